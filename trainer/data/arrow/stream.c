#include "trainer/data/arrow/stream.h"

#include <errno.h>
#include <inttypes.h>

#include "common/base/name_index.h"
#include "trainer/data/arrow/values.h"

static void drop_chunk(sc_arrow_stream *stream) {
    if (stream->chunk.release)
        stream->chunk.release(&stream->chunk);
    stream->chunk = (struct ArrowArray){0};
}

void sc_arrow_close(sc_arrow_stream *stream) {
    drop_chunk(stream);
    if (stream->type.release)
        stream->type.release(&stream->type);
    sc_arena_free(&stream->arena);
    *stream = (sc_arrow_stream){0};
}

// The source's functions return an errno.
static sc_status source_failed(const sc_arrow_stream *stream, int number) {
    const char *why = stream->source->get_last_error(stream->source);
    return sc_fail(number == EINVAL ? SC_INVALID : SC_FAILED, "cannot read its rows: %s",
                   why ? why : strerror(number));
}

// ---- Columns

// The stream's columns, by name.
typedef struct {
    sc_name_index index;
    const char **names; // by place
    size_t *places;     // by the name's number; TWICE if two columns have it
} column_map;

#define TWICE SIZE_MAX

static sc_status map_columns(sc_arrow_stream *stream, column_map *map) {
    size_t count = (size_t)stream->type.n_children;
    SC_TRY(SC_ARENA_NEW(&stream->arena, stream->columns, count));
    SC_TRY(SC_ARENA_NEW(&stream->arena, map->names, count));
    SC_TRY(SC_ARENA_NEW(&stream->arena, map->places, count));
    SC_TRY(sc_name_index_init(&stream->arena, count, &map->index));
    for (size_t place = 0; place < count; place++) {
        map->names[place] = stream->type.children[place]->name ?: "";
        size_t before = map->index.count;
        size_t number = sc_name_index_add(&map->index, sc_text_trim(sc_text_of(map->names[place])));
        map->places[number] = number == before ? place : TWICE;
    }
    return SC_OK;
}

// `instead` is the advice for a column of lists, or NULL if it may be one.
static sc_status find_column(sc_arrow_stream *stream, const column_map *map, const char *name,
                             const char *instead, const sc_column **found) {
    int number = sc_name_index_find(&map->index, sc_text_of(name));
    if (number < 0)
        return sc_fail(SC_INVALID, "there is no column '%s'; %s", name,
                       sc_hint(name, map->names, (size_t)stream->type.n_children).text);
    size_t place = map->places[number];
    if (place == TWICE)
        return sc_fail(SC_INVALID, "two columns are called '%s'; rename one", name);
    sc_column **column = &stream->columns[place];
    if (!*column) {
        SC_TRY(SC_ARENA_NEW(&stream->arena, *column, 1));
        SC_TRY_IN(sc_column_init(stream->type.children[place], &stream->arena, *column),
                  "column %s", name);
    }
    *found = *column;
    if (instead && sc_column_has_lists(*column))
        return sc_fail(SC_INVALID, "column %s: found lists; %s", name, instead);
    return SC_OK;
}

// An id is its text, and a boolean has none: a guess would miss the model's rows in silence.
static sc_status refuse_truths_as_ids(const sc_feature *feature, const sc_column *column) {
    if (feature->bucket || feature->group->as == SC_AS_DENSE || !sc_column_has_truths(column))
        return SC_OK;
    return sc_fail(
        SC_INVALID,
        "column %s: found booleans, and as ids 'True', 'true' and '1' differ; use 'as: "
        "bucket', which reads them alike, or cast it to the strings that your files have",
        feature->column);
}

static sc_status find_columns(sc_arrow_stream *stream) {
    static const char single[] = "expected one value for each row";
    const sc_schema *schema = stream->schema;
    column_map map;
    SC_TRY(map_columns(stream, &map));
    SC_TRY(SC_ARENA_NEW(&stream->arena, stream->features, schema->ids + schema->dense));
    SC_TRY(SC_ARENA_NEW(&stream->arena, stream->labels, schema->labels));
    for (size_t l = 0; schema->labelled && l < schema->labels; l++)
        SC_TRY(find_column(stream, &map, sc_label_column(schema, l), single, &stream->labels[l]));
    if (schema->labelled && schema->weighted)
        SC_TRY(find_column(stream, &map, schema->job->data.weight, single, &stream->weight));
    for (size_t f = 0; f < schema->ids + schema->dense; f++) {
        const sc_feature *feature = &schema->features[f];
        bool one = feature->group->as == SC_AS_ID || feature->bucket;
        SC_TRY(find_column(stream, &map, feature->column,
                           one ? "use 'as: ids', or 'as: dense' with a width" : NULL,
                           &stream->features[f]));
        SC_TRY(refuse_truths_as_ids(feature, stream->features[f]));
    }
    return SC_OK;
}

static sc_status open_stream(sc_arrow_stream *stream) {
    sc_format format = stream->schema->job->data.format;
    if (format != SC_CSV)
        return sc_fail(SC_INVALID,
                       "the job's rows are in the format %s, and columns stand only for csv",
                       sc_format_names[format]);
    if (!stream->source->release)
        return sc_fail(SC_INVALID, "the stream has been released; a stream is read only once");
    int failure = stream->source->get_schema(stream->source, &stream->type);
    if (failure) {
        stream->type.release = NULL;
        return source_failed(stream, failure);
    }
    if (strcmp(stream->type.format, "+s") != 0 || stream->type.n_children < 0)
        return sc_fail(SC_INVALID, "found a single column; expected a table of named ones");
    return find_columns(stream);
}

sc_status sc_arrow_open(const sc_schema *schema, const char *name, struct ArrowArrayStream *source,
                        sc_arrow_stream *stream) {
    *stream = (sc_arrow_stream){schema, name, source};
    SC_TRY_IN(open_stream(stream), "%s", name);
    return SC_OK;
}

// ---- Chunks

static sc_status take_chunk(sc_arrow_stream *stream) {
    const struct ArrowArray *chunk = &stream->chunk;
    drop_chunk(stream);
    int failure = stream->source->get_next(stream->source, &stream->chunk);
    if (failure) {
        stream->chunk.release = NULL;
        return source_failed(stream, failure);
    }
    if (!chunk->release)
        return SC_OK;
    if (chunk->n_children != stream->type.n_children || chunk->n_buffers < 1 || chunk->length < 0 ||
        chunk->offset < 0)
        return sc_fail(SC_INVALID, "a chunk of its rows is not of the stream's type");
    for (int64_t place = 0; place < chunk->n_children; place++)
        if (stream->columns[place])
            SC_TRY_IN(sc_column_bind(stream->columns[place], chunk->children[place],
                                     (size_t)chunk->offset + (size_t)chunk->length),
                      "column %s", stream->type.children[place]->name);
    stream->rows = (size_t)chunk->length;
    return SC_OK;
}

sc_status sc_arrow_next(sc_arrow_stream *stream) {
    stream->rows_before += stream->rows;
    stream->rows = 0;
    do
        SC_TRY_IN(take_chunk(stream), "%s", stream->name);
    while (stream->chunk.release && stream->rows == 0);
    return SC_OK;
}

// ---- Rows

static sc_value value_at(const sc_arrow_stream *stream, const sc_column *column, size_t row) {
    if (sc_arrow_is_null(&stream->chunk, row))
        return (sc_value){SC_NO_VALUE};
    return sc_column_at(column, (size_t)stream->chunk.offset + row);
}

static sc_status parse_target(const sc_arrow_stream *stream, size_t row, const sc_interpreter *in,
                              sc_batch *batch) {
    const sc_schema *schema = stream->schema;
    float *labels = batch->labels.at + batch->rows * schema->labels;
    if (!schema->labelled) {
        memset(labels, 0, schema->labels * sizeof *labels);
        if (schema->weighted)
            batch->weights.at[batch->rows] = 1;
        return SC_OK;
    }
    if (schema->weighted)
        SC_TRY(sc_value_as_weight(in, value_at(stream, stream->weight, row),
                                  &batch->weights.at[batch->rows]));
    for (size_t l = 0; l < schema->labels; l++)
        SC_TRY(sc_value_as_label(in, l, value_at(stream, stream->labels[l], row), &labels[l]));
    return SC_OK;
}

// Appends a field's keys to a ragged batch.
static sc_status parse_field(sc_interpreter *in, size_t field, sc_value value, sc_batch *batch) {
    const sc_feature *feature = &in->schema->features[field];
    size_t first = batch->keys.count;
    SC_TRY(sc_batch_reserve_keys(1, batch));
    SC_TRY(feature->group->as == SC_AS_IDS
               ? sc_value_as_keys(in, feature, value, batch)
               : sc_value_as_key(in, feature, value, &batch->keys.at[batch->keys.count++]));
    batch->lengths.at[batch->rows * in->schema->ids + field] = (int32_t)(batch->keys.count - first);
    for (size_t i = first; i < batch->keys.count; i++)
        batch->values.at[i] = 1;
    return SC_OK;
}

static sc_status parse_row(const sc_arrow_stream *stream, size_t row, sc_interpreter *in,
                           sc_batch *batch) {
    const sc_schema *schema = stream->schema;
    const sc_feature *features = schema->features;
    size_t first_key = batch->keys.count;
    SC_TRY(parse_target(stream, row, in, batch));
    float *dense = batch->dense.at + batch->rows * schema->dense;
    for (size_t f = schema->ids; f < schema->ids + schema->dense; f += features[f].group->width)
        SC_TRY(sc_value_as_dense(in, &features[f], value_at(stream, stream->features[f], row),
                                 &dense[f - schema->ids]));
    for (size_t f = 0; f < schema->ids; f++) {
        sc_value value = value_at(stream, stream->features[f], row);
        SC_TRY(schema->ragged ? parse_field(in, f, value, batch)
                              : sc_value_as_key(in, &features[f], value,
                                                &batch->keys.at[batch->keys.count++]));
        if (batch->keys.count - first_key > SC_MOST_IDS)
            return sc_fail(SC_INVALID, "column %s: the row has more than %s ids",
                           features[f].column, sc_thousands(SC_MOST_IDS).text);
    }
    return SC_OK;
}

sc_status sc_arrow_parse(const sc_arrow_stream *stream, size_t first, size_t count,
                         sc_batch *batch) {
    SC_DEFER(sc_interpreter_free) sc_interpreter in = sc_interpreter_of(stream->schema);
    SC_TRY(sc_batch_begin(stream->schema, count, batch));
    for (size_t row = first; row < first + count; row++) {
        size_t keys = batch->keys.count;
        sc_status error = parse_row(stream, row, &in, batch);
        batch->rows += !error;
        if (!error)
            continue;
        if (error->code != SC_INVALID)
            return error;
        batch->keys.count = keys;
        SC_DEFER(sc_status_free)
        sc_status located =
            sc_wrap(error, "%s: row %" PRIu64, stream->name, stream->rows_before + row);
        SC_TRY(located->code == SC_INVALID ? sc_batch_add_bad(located->message, batch)
                                           : sc_out_of_memory());
    }
    return SC_OK;
}
