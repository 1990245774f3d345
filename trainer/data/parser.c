#include "trainer/data/parser.h"

#include <float.h>
#include <inttypes.h>

#include "trainer/data/csv.h"
#include "trainer/data/keys.h"

enum {
    TASK_ROWS = 64,
    ROWS_AHEAD = 4, // a shuffled row is a cache miss, so it is asked for early
    SMALL_COUNTS = 4096,
};

// One worker's space for the cells of a row.
typedef struct {
    _Alignas(SC_CACHE_LINE) SC_ARRAY(uint32_t) ends;
    SC_ARRAY(sc_text) cells;
    sc_bytes unquoted;
} workbench;

struct sc_parser {
    const sc_schema *schema;
    sc_scan scan;
    uint64_t missing_lengths; // bit n is set if some marker has n bytes, modulo 64
    bool digits_can_be_missing;
    workbench *benches;
    int workers;
    float log1p_of[SMALL_COUNTS];
};

void sc_batch_free(sc_batch *batch) {
    sc_free(&batch->labels);
    sc_free(&batch->keys);
    sc_free(&batch->dense);
    *batch = (sc_batch){0};
}

sc_status sc_parser_create(const sc_schema *schema, sc_scan scan, int workers,
                           sc_parser **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_parser *parser = *created;
    parser->schema = schema;
    parser->scan = scan;
    sc_names missing = schema->job->data.missing;
    for (size_t i = 0; i < missing.count; i++) {
        size_t length = strlen(missing.at[i]);
        parser->missing_lengths |= UINT64_C(1) << length % 64;
        parser->digits_can_be_missing |=
            length > 0 && strspn(missing.at[i], "0123456789") == length;
    }
    for (int i = 0; i < SMALL_COUNTS; i++)
        parser->log1p_of[i] = (float)log1p(i);
    SC_TRY(SC_NEW(parser->benches, workers));
    parser->workers = workers;
    return SC_OK;
}

void sc_parser_destroy(sc_parser **destroyed) {
    sc_parser *parser = *destroyed;
    if (!parser)
        return;
    for (int i = 0; i < parser->workers; i++) {
        sc_free(&parser->benches[i].ends);
        sc_free(&parser->benches[i].cells);
        sc_free(&parser->benches[i].unquoted);
    }
    sc_free(&parser->benches);
    sc_free(destroyed);
}

static sc_status wrong_cell_count(const sc_layout *layout, sc_text row, workbench *bench) {
    size_t count = 0;
    SC_TRY(SC_RESERVE(bench->unquoted, row.length));
    SC_TRY(sc_csv_split(row, layout->separator, 0, bench->unquoted.at, NULL, &count));
    return sc_fail(SC_INVALID, "found %zu cell%s in %s; expected %u, as in %s", count,
                   count == 1 ? "" : "s", sc_quote(row).text, layout->cell_count,
                   layout->has_header ? "the header" : "data.columns");
}

// Fills the bench's cells, each with eight readable bytes from its start.
static inline sc_status split_row(const sc_parser *parser, const sc_layout *layout, sc_text row,
                                  workbench *bench, bool *plain) {
    SC_TRY(SC_RESERVE(bench->ends, layout->cell_count + SC_SCAN_SLACK + 8));
    SC_TRY(SC_RESERVE(bench->cells, layout->cell_count));
    const uint32_t *ends = bench->ends.at;
    sc_text *cells = bench->cells.at;
    size_t count = parser->scan(row.at, (uint32_t)row.length, layout->separator, layout->cell_count,
                                bench->ends.at, plain);
    // A scan that stops early has not seen whether the rest has quotes.
    if ((!*plain || count > layout->cell_count) && memchr(row.at, '"', row.length)) {
        *plain = false;
        SC_TRY(SC_RESERVE(bench->unquoted, row.length + sizeof(uint64_t)));
        SC_TRY(sc_csv_split(row, layout->separator, layout->cell_count, bench->unquoted.at, cells,
                            &count));
        return count == layout->cell_count ? SC_OK : wrong_cell_count(layout, row, bench);
    }
    if (count != layout->cell_count)
        return wrong_cell_count(layout, row, bench);
    cells[0] = (sc_text){row.at, ends[0]};
    for (size_t c = 1; c < count; c++)
        cells[c] = (sc_text){row.at + ends[c - 1] + 1, ends[c] - ends[c - 1] - 1};
    for (size_t c = 0; !*plain && c < count; c++)
        cells[c] = sc_text_trim(cells[c]);
    return SC_OK;
}

static bool is_among(sc_text cell, sc_names texts) {
    for (size_t i = 0; i < texts.count; i++)
        if (sc_text_equal(cell, sc_text_of(texts.at[i])))
            return true;
    return false;
}

static inline bool is_marker(const sc_parser *parser, sc_text cell) {
    return (parser->missing_lengths >> cell.length % 64 & 1) &&
           is_among(cell, parser->schema->job->data.missing);
}

static sc_status bad_cell(const char *column, sc_text cell, const char *expected) {
    return sc_fail(SC_INVALID, "column %s: found %s; expected %s", column,
                   cell.length ? sc_quote(cell).text : "an empty cell", expected);
}

static sc_status parse_label(const sc_parser *parser, sc_text cell, float *label) {
    static const char *const words[] = {"0", "1", "-1", "+1", "no", "yes", "false", "true"};
    const sc_job *job = parser->schema->job;
    if (cell.length == 1 && (cell.at[0] | 1) == '1' && job->data.positive.count == 0) {
        *label = (float)(cell.at[0] & 1);
        return SC_OK;
    }
    sc_text canonical = sc_canonical_id(cell);
    if (job->data.positive.count > 0) {
        *label = is_among(cell, job->data.positive) || is_among(canonical, job->data.positive);
        bool absent = *label == 0 && (cell.length == 0 || is_marker(parser, canonical));
        return absent ? bad_cell(job->data.label, cell, "a label") : SC_OK;
    }
    for (size_t i = 0; i < SC_COUNT(words); i++) {
        *label = (float)(i % 2);
        if (sc_text_alike(canonical, sc_text_of(words[i])))
            return SC_OK;
    }
    double number = 0;
    if (sc_parse_number(cell, &number) && (number == 0 || fabs(number) == 1)) {
        *label = number > 0;
        return SC_OK;
    }
    return bad_cell(job->data.label, cell,
                    "1/0, 1/-1, yes/no or true/false, or else a list in data.label.positive");
}

// Leaves `number` at NaN for a missing value.
static sc_status parse_number(const sc_parser *parser, const sc_feature *feature, sc_text cell,
                              double *number) {
    *number = NAN;
    if (cell.length == 0 || is_marker(parser, sc_canonical_id(cell)))
        return SC_OK;
    if (!sc_parse_number(cell, number) || fabs(*number) > FLT_MAX)
        return bad_cell(feature->column, cell,
                        "a finite number such as -1.5, or one of the markers in data.missing");
    return SC_OK;
}

// Reads up to eight digits at once, without a branch on how many. An empty cell is 0.
static inline bool parse_count(sc_text cell, uint32_t *count) {
    uint64_t word = 0;
    memcpy(&word, cell.at, sizeof word);
    unsigned half_shift = 4 * (8 - (unsigned)SC_MIN(cell.length, 8));
    word = (word ^ 0x3030303030303030u) << half_shift << half_shift;
    bool all_digits = !((word | (word + 0x7676767676767676u)) & 0x8080808080808080u);
    word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ffu;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffffu;
    *count = (uint32_t)(word * (1 + (10000ull << 32)) >> 32);
    return all_digits & (cell.length <= 8);
}

static inline sc_status parse_dense(const sc_parser *parser, const sc_feature *feature,
                                    sc_text cell, float *value) {
    uint32_t count = 0;
    if (parse_count(cell, &count) && count < SMALL_COUNTS && !parser->digits_can_be_missing) {
        *value = feature->log1p ? parser->log1p_of[count] : (float)count;
        return SC_OK;
    }
    double number = 0;
    SC_TRY(parse_number(parser, feature, cell, &number));
    if (isnan(number) || number == 0)
        *value = 0;
    else
        *value = (float)(feature->log1p ? copysign(log1p(fabs(number)), number) : number);
    return SC_OK;
}

static sc_status parse_bucket(const sc_parser *parser, const sc_feature *feature, sc_text cell,
                              uint64_t *key) {
    double number = 0;
    SC_TRY(parse_number(parser, feature, cell, &number));
    *key = isnan(number) ? sc_key((sc_text){"", 0}, feature->seed)
                         : sc_integer_key(sc_bucket(number), feature->seed);
    return SC_OK;
}

static inline sc_status parse_row(const sc_parser *parser, const sc_layout *layout, sc_text row,
                                  workbench *bench, sc_batch *batch, size_t index) {
    const sc_schema *schema = parser->schema;
    bool plain = false;
    SC_TRY(split_row(parser, layout, row, bench, &plain));
    const sc_text *cells = bench->cells.at;
    batch->labels.at[index] = 0;
    if (schema->labelled)
        SC_TRY(parse_label(parser, cells[layout->label], &batch->labels.at[index]));

    const sc_feature *feature = schema->features;
    const uint32_t *column = layout->cells;
    uint64_t *key = batch->keys.at + index * schema->ids;
    for (const uint64_t *end = key + schema->ids; key < end; key++, feature++) {
        sc_text cell = cells[*column++];
        if (feature->bucket) {
            SC_TRY(parse_bucket(parser, feature, cell, key));
            continue;
        }
        cell = plain ? cell : sc_canonical_id(cell);
        cell.length = is_marker(parser, cell) ? 0 : cell.length;
        *key = sc_key(cell, feature->seed);
    }
    float *value = batch->dense.at + index * schema->dense;
    for (const float *end = value + schema->dense; value < end; value++, feature++)
        SC_TRY(parse_dense(parser, feature, cells[*column++], value));
    return SC_OK;
}

static inline void prefetch_row(const sc_lane_text *text, size_t index) {
    if (index + ROWS_AHEAD < text->count)
        __builtin_prefetch(&text->rows[text->order[index + ROWS_AHEAD]]);
    sc_text row = index < text->count ? sc_lane_row(text, index) : (sc_text){0};
    for (size_t at = 0; row.at && at < row.length + SC_CACHE_LINE; at += SC_CACHE_LINE)
        __builtin_prefetch(row.at + at);
}

typedef struct {
    const sc_parser *parser;
    const sc_lane_text *text;
    sc_batch *batch;
} lane_job;

static sc_status parse_some_rows(void *context, size_t task, const sc_worker *worker) {
    const lane_job *job = context;
    const sc_lane_text *text = job->text;
    workbench *bench = &job->parser->benches[worker->index];
    for (size_t i = task * TASK_ROWS; i < SC_MIN((task + 1) * TASK_ROWS, text->count); i++) {
        const sc_row *row = &text->rows[text->order[i]];
        const sc_layout *layout = &text->layouts[row->file];
        prefetch_row(text, i + ROWS_AHEAD);
        SC_TRY_IN(parse_row(job->parser, layout, sc_lane_row(text, i), bench, job->batch, i),
                  "%s:%" PRIu64, layout->path, row->line);
    }
    return SC_OK;
}

sc_status sc_parse_lane(const sc_parser *parser, const sc_lane_text *text, const sc_worker *worker,
                        sc_batch *batch) {
    batch->rows = text->count;
    SC_TRY(SC_RESERVE(batch->labels, batch->rows + 1));
    SC_TRY(SC_RESERVE(batch->keys, batch->rows * parser->schema->ids + 1));
    SC_TRY(SC_RESERVE(batch->dense, batch->rows * parser->schema->dense + 1));
    lane_job job = {parser, text, batch};
    return sc_parallel_for(worker, (batch->rows + TASK_ROWS - 1) / TASK_ROWS, parse_some_rows,
                           &job);
}

sc_status sc_parse_kept(const sc_parser *parser, const sc_lane_text *text, size_t index,
                        const sc_worker *worker, sc_text *kept) {
    const sc_schema *schema = parser->schema;
    const sc_row *row = &text->rows[text->order[index]];
    const sc_layout *layout = &text->layouts[row->file];
    workbench *bench = &parser->benches[worker->index];
    bool plain = false;
    SC_TRY(split_row(parser, layout, sc_lane_row(text, index), bench, &plain));
    for (size_t k = 0; k < schema->keep.count; k++)
        kept[k] = bench->cells.at[layout->cells[schema->ids + schema->dense + k]];
    return SC_OK;
}
