// The parser of separated values.
#include "trainer/data/cells.h"
#include "trainer/data/csv/cut.h"
#include "trainer/data/format_parser.h"
#include "trainer/data/short_cells.h"

// Rows are parsed a block at a time: each is cut into cells, then the kernels take all the block's
// usual cells at once, and cells.h takes the rest.
enum {
    TASK_ROWS = 64,
    BLOCK_ROWS = 16, // whole vectors, so no kernel writes into the next block
};

// The cells of one kind of feature, row after row, as the kernels take them.
typedef struct {
    size_t first, per_row; // among the schema's features
    uint64_t *words;
    uint32_t *lengths;
} picked;

// One worker's space.
typedef struct {
    _Alignas(SC_CACHE_LINE) sc_arena arena; // for the block's bounds, and rows that had quotes
    sc_cut_row rows[BLOCK_ROWS];
    size_t count;
    picked ids, dense;
    uint32_t *numbers, *left;
} workbench;

typedef struct {
    sc_parser base;
    sc_arena arena;
    uint64_t *seeds;   // by id of a block
    uint32_t *offsets; // by dense value of a block: its half of the table
    bool has_buckets, has_vectors;
    workbench *benches;
    int workers;
    sc_short_cells short_cells;
} csv_parser;

static sc_status equip(csv_parser *parser, workbench *bench) {
    const sc_schema *schema = parser->base.schema;
    size_t cells = BLOCK_ROWS * SC_MAX(schema->ids, schema->dense) + SC_INPUT_SLACK;
    bench->ids = (picked){0, schema->ids};
    bench->dense = (picked){schema->ids, schema->dense};
    SC_TRY(SC_ARENA_NEW(&parser->arena, bench->ids.words, cells));
    SC_TRY(SC_ARENA_NEW(&parser->arena, bench->ids.lengths, cells));
    SC_TRY(SC_ARENA_NEW(&parser->arena, bench->dense.words, cells));
    SC_TRY(SC_ARENA_NEW(&parser->arena, bench->dense.lengths, cells));
    SC_TRY(SC_ARENA_NEW(&parser->arena, bench->numbers, cells));
    return SC_ARENA_NEW(&parser->arena, bench->left, cells);
}

static inline sc_cells pick(const workbench *bench, picked into) {
    uint64_t *restrict words = into.words;
    uint32_t *restrict lengths = into.lengths;
    for (size_t r = 0; r < bench->count; r++, words += into.per_row, lengths += into.per_row) {
        const sc_cut_row row = bench->rows[r];
        const uint32_t *columns = row.layout->cells + into.first;
#pragma GCC unroll 2
        for (size_t f = 0; f < into.per_row; f++) {
            sc_text cell = sc_cell_at(&row, columns[f]);
            memcpy(&words[f], cell.at, sizeof *words);
            lengths[f] = (uint32_t)cell.length;
        }
    }
    return (sc_cells){bench->count * into.per_row, into.words, into.lengths};
}

static sc_status parse_key(const sc_schema *schema, const sc_cut_row *row, size_t feature,
                           uint64_t *key) {
    return sc_parse_marked_key(schema, &schema->features[feature], row->layout->marks,
                               sc_cell_at(row, row->layout->cells[feature]), key);
}

static sc_status parse_value(const sc_schema *schema, const sc_cut_row *row, size_t feature,
                             float *value) {
    const sc_feature *wanted = &schema->features[feature];
    sc_text cell = sc_cell_at(row, row->layout->cells[feature]);
    sc_number_room room;
    SC_TRY(sc_plain_number(schema, wanted->column, row->layout->marks, &room, &cell));
    return sc_parse_value(schema, wanted, cell, value);
}

// The kernels take 3,0 for a usual id.
static sc_status mend_decimal_ids(const sc_schema *schema, const sc_cut_row *row, uint64_t *keys) {
    for (size_t f = 0; f < schema->ids; f++) {
        sc_text cell = sc_cell_at(row, row->layout->cells[f]);
        if (!schema->features[f].bucket && memchr(cell.at, ',', cell.length))
            SC_TRY(parse_key(schema, row, f, &keys[f]));
    }
    return SC_OK;
}

static sc_status parse_keys(const csv_parser *parser, workbench *bench, uint64_t *keys) {
    const sc_schema *schema = parser->base.schema;
    uint32_t ids = (uint32_t)schema->ids;
    sc_cells cells = pick(bench, bench->ids);
    size_t leftovers = parser->base.kernels->hash(&cells, parser->seeds,
                                                  parser->short_cells.markers, keys, bench->left);
    for (const uint32_t *i = bench->left; i < bench->left + leftovers; i++)
        if (!schema->features[*i % ids].bucket)
            SC_TRY(parse_key(schema, &bench->rows[*i / ids], *i % ids, &keys[*i]));
    for (size_t f = 0; parser->has_buckets && f < ids; f++)
        for (size_t r = 0; schema->features[f].bucket && r < bench->count; r++)
            SC_TRY(parse_key(schema, &bench->rows[r], f, &keys[r * ids + f]));
    for (size_t r = 0; r < bench->count; r++)
        if (bench->rows[r].layout->marks == SC_COMMAS)
            SC_TRY(mend_decimal_ids(schema, &bench->rows[r], &keys[r * ids]));
    return SC_OK;
}

static sc_status parse_values(const csv_parser *parser, workbench *bench, float *values) {
    const sc_schema *schema = parser->base.schema;
    uint32_t dense = (uint32_t)schema->dense;
    sc_cells cells = pick(bench, bench->dense);
    size_t leftovers =
        parser->base.kernels->count(&cells, parser->short_cells.limit, bench->numbers, bench->left);
#pragma GCC unroll 4
    for (size_t i = 0; i < cells.count; i++)
        values[i] = parser->short_cells.values[parser->offsets[i] + bench->numbers[i]];
    for (const uint32_t *i = bench->left; i < bench->left + leftovers; i++)
        SC_TRY(
            parse_value(schema, &bench->rows[*i / dense], schema->ids + *i % dense, &values[*i]));
    return SC_OK;
}

typedef struct {
    const csv_parser *parser;
    const sc_lane_text *text;
    sc_batch *batch;
} lane_job;

static sc_status parse_weight(const sc_schema *schema, const sc_cut_row *row, float *weight) {
    sc_text cell = sc_cell_at(row, row->layout->weight);
    sc_number_room room;
    SC_TRY(sc_plain_number(schema, schema->job->data.weight, row->layout->marks, &room, &cell));
    return sc_parse_weight(schema, cell, weight);
}

static inline sc_status parse_label(const sc_schema *schema, const sc_cut_row *row, size_t which,
                                    float *label) {
    sc_text cell = sc_cell_at(row, row->layout->labels[which]);
    sc_marks marks = row->layout->marks;
    sc_number_room room;
    if (cell.length > 1 && sc_label_is_number(schema->job))
        SC_TRY(sc_plain_number(schema, sc_label_column(schema, which), marks, &room, &cell));
    else if (marks == SC_COMMAS)
        cell = sc_plain_id(schema, &room, cell);
    return sc_parse_label(schema, which, cell, label);
}

static inline sc_status parse_target(const sc_schema *schema, const sc_cut_row *row, size_t index,
                                     sc_batch *batch) {
    float *labels = batch->labels.at + index * schema->labels;
    if (!schema->labelled) {
        memset(labels, 0, schema->labels * sizeof *labels);
        if (schema->weighted)
            batch->weights.at[index] = 1;
        return SC_OK;
    }
    if (schema->weighted)
        SC_TRY(parse_weight(schema, row, &batch->weights.at[index]));
    for (size_t l = 0; l < schema->labels; l++)
        SC_TRY(parse_label(schema, row, l, &labels[l]));
    return SC_OK;
}

static sc_status parse_block(const lane_job *job, size_t first, workbench *bench) {
    const sc_schema *schema = job->parser->base.schema;
    sc_batch *batch = job->batch;
    sc_arena_reset(&bench->arena);
    bench->count = SC_MIN(BLOCK_ROWS, job->text->count - first);
    for (size_t r = 0; r < bench->count; r++) {
        sc_cut_row *row = &bench->rows[r];
        sc_prefetch_after(job->text, first + r);
        SC_TRY(sc_cut(&job->parser->base, job->text, first + r, &bench->arena, row));
        SC_TRY(parse_target(schema, row, first + r, batch));
    }
    SC_TRY(parse_keys(job->parser, bench, batch->keys.at + first * schema->ids));
    return parse_values(job->parser, bench, batch->dense.at + first * schema->dense);
}

static sc_status parse_some_rows(void *context, size_t task, const sc_worker *worker) {
    const lane_job *job = context;
    size_t end = SC_MIN((task + 1) * TASK_ROWS, job->text->count);
    for (size_t first = task * TASK_ROWS; first < end; first += BLOCK_ROWS)
        SC_TRY(parse_block(job, first, &job->parser->benches[worker->index]));
    return SC_OK;
}

static sc_status parse_all(const sc_parser *base, const sc_lane_text *text, const sc_worker *worker,
                           sc_batch *batch) {
    lane_job job = {(const csv_parser *)base, text, batch};
    if (base->schema->ragged || job.parser->has_vectors)
        return SC_OK;
    SC_TRY(
        sc_parallel_for(worker, (text->count + TASK_ROWS - 1) / TASK_ROWS, parse_some_rows, &job));
    batch->rows = text->count;
    batch->keys.count = text->count * base->schema->ids;
    return SC_OK;
}

// Appends a field's keys to a ragged batch.
static sc_status parse_field(const sc_schema *schema, const sc_cut_row *row, size_t field,
                             char *space, sc_batch *batch) {
    const sc_feature *feature = &schema->features[field];
    sc_text cell = sc_cell_at(row, row->layout->cells[field]);
    size_t room = SC_MIN(cell.length / 2, SC_MOST_IDS) + 1;
    SC_TRY(sc_batch_reserve_keys(room, batch));
    uint64_t *keys = batch->keys.at + batch->keys.count;
    size_t count = 1;
    if (feature->group->as == SC_AS_IDS)
        SC_TRY(sc_parse_list(schema, feature, cell, space, room, keys, &count));
    else
        SC_TRY(parse_key(schema, row, field, keys));
    batch->lengths.at[batch->rows * schema->ids + field] = (int32_t)count;
    for (size_t i = 0; i < count; i++)
        batch->values.at[batch->keys.count++] = 1;
    return SC_OK;
}

static sc_status parse_dense(const sc_schema *schema, const sc_cut_row *row, char *space,
                             float *values) {
    for (size_t f = schema->ids; f < schema->ids + schema->dense;) {
        const sc_feature *feature = &schema->features[f];
        size_t width = (size_t)feature->group->width;
        sc_text cell = sc_cell_at(row, row->layout->cells[f]);
        SC_TRY(width > 1 ? sc_parse_vector(schema, feature, cell, space, values)
                         : parse_value(schema, row, f, values));
        f += width;
        values += width;
    }
    return SC_OK;
}

// `space` is as long as the row.
static sc_status parse_cells(const sc_schema *schema, const sc_cut_row *row, char *space,
                             sc_batch *batch) {
    size_t first_key = batch->keys.count;
    SC_TRY(parse_target(schema, row, batch->rows, batch));
    SC_TRY(parse_dense(schema, row, space, batch->dense.at + batch->rows * schema->dense));
    for (size_t f = 0; f < schema->ids; f++) {
        SC_TRY(schema->ragged ? parse_field(schema, row, f, space, batch)
                              : parse_key(schema, row, f, &batch->keys.at[batch->keys.count++]));
        if (batch->keys.count - first_key > SC_MOST_IDS)
            return sc_fail(SC_INVALID, "column %s: the row has more than %s ids",
                           schema->features[f].column, sc_thousands(SC_MOST_IDS).text);
    }
    return SC_OK;
}

static sc_arena *arena_of(const sc_parser *base, const sc_worker *worker) {
    return &((const csv_parser *)base)->benches[worker->index].arena;
}

static sc_status cut_alone(const sc_parser *base, const sc_lane_text *text, size_t index,
                           const sc_worker *worker, sc_cut_row *row) {
    sc_arena *arena = arena_of(base, worker);
    sc_arena_reset(arena);
    return sc_cut(base, text, index, arena, row);
}

static sc_status parse_row(const sc_parser *base, const sc_lane_text *text, size_t index,
                           const sc_worker *worker, sc_batch *batch) {
    sc_cut_row row;
    SC_TRY(cut_alone(base, text, index, worker, &row));
    char *space = sc_arena_take(arena_of(base, worker), text->rows[index].length);
    if (!space)
        return sc_out_of_memory();
    size_t keys = batch->keys.count;
    sc_status error = parse_cells(base->schema, &row, space, batch);
    if (error)
        batch->keys.count = keys;
    else
        batch->rows++;
    return error;
}

static sc_status check_bad(const sc_parser *base, const sc_lane_text *text, size_t index,
                           const sc_worker *worker) {
    return sc_refuse_header(base->schema, &text->layouts[text->rows[index].file],
                            sc_lane_row(text, index), arena_of(base, worker));
}

static sc_status parse_kept(const sc_parser *base, const sc_lane_text *text, size_t index,
                            const sc_worker *worker, sc_text *kept) {
    const sc_schema *schema = base->schema;
    sc_cut_row row;
    SC_TRY(cut_alone(base, text, index, worker, &row));
    const uint32_t *columns = row.layout->cells + schema->ids + schema->dense;
    sc_text whole = sc_lane_row(text, index);
    if (row.text == whole.at) {
        for (size_t k = 0; k < schema->keep.count; k++)
            kept[k] = sc_text_trim(sc_cell_at(&row, columns[k]));
        return SC_OK;
    }
    sc_csv_cells cells;
    SC_TRY(sc_split_row(row.layout, whole, true, arena_of(base, worker), &cells));
    for (size_t k = 0; k < schema->keep.count; k++)
        kept[k] = cells.at[columns[k]];
    return SC_OK;
}

static void destroy(sc_parser *base) {
    csv_parser *parser = (csv_parser *)base;
    for (int i = 0; i < parser->workers; i++)
        sc_arena_free(&parser->benches[i].arena);
    sc_arena_free(&parser->arena);
}

sc_status sc_csv_parser_create(const sc_schema *schema, const sc_input *kernels, int workers,
                               sc_parser **created) {
    static const sc_parser_ops ops = {parse_all, parse_row, check_bad, parse_kept, destroy};
    csv_parser *parser = NULL;
    SC_TRY(SC_NEW(parser, 1));
    parser->base = (sc_parser){&ops, schema, kernels};
    *created = &parser->base;
    sc_short_cells_init(schema, &parser->short_cells);
    SC_TRY(SC_ARENA_NEW(&parser->arena, parser->seeds, BLOCK_ROWS * schema->ids + SC_INPUT_SLACK));
    SC_TRY(SC_ARENA_NEW(&parser->arena, parser->offsets, BLOCK_ROWS * schema->dense));
    for (size_t i = 0; i < BLOCK_ROWS * schema->ids; i++) {
        parser->seeds[i] = schema->features[i % schema->ids].seed;
        parser->has_buckets |= schema->features[i % schema->ids].bucket;
    }
    for (size_t i = 0; i < BLOCK_ROWS * schema->dense; i++) {
        const sc_feature *feature = &schema->features[schema->ids + i % schema->dense];
        parser->offsets[i] = sc_values_of(feature);
        parser->has_vectors |= feature->element > 0;
    }
    SC_TRY(SC_ARENA_NEW(&parser->arena, parser->benches, workers));
    for (; parser->workers < workers; parser->workers++)
        SC_TRY(equip(parser, &parser->benches[parser->workers]));
    return SC_OK;
}
