#include "trainer/data/parsed/converted.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "trainer/data/arrow/stream.h"

// ---- What the records depend on. Unlike a cache, such a file must outlast a change of a group's
// dim or optimizer, of data.time or of Scull's release.

static uint64_t with_number(uint64_t number, uint64_t hash) {
    return sc_hash_bytes(&number, sizeof number, hash);
}

static uint64_t with_texts(const sc_texts *texts, uint64_t hash) {
    for (size_t i = 0; i < texts->count; i++)
        hash = sc_hash_bytes(texts->at[i].at, texts->at[i].length, hash);
    return with_number(texts->count, hash);
}

static uint64_t stamp_of(const sc_schema *schema) {
    const sc_job *job = schema->job;
    uint64_t hash = with_number(job->data.label_type, with_number(job->data.decimal, 0));
    hash = with_texts(&schema->missing, with_texts(&schema->positive, hash));
    hash = sc_hash_text(job->data.weight ?: "", with_texts(&schema->classes, hash));
    for (size_t l = 0; l < schema->labels; l++)
        hash = sc_hash_text(sc_label_column(schema, l), hash);
    for (size_t f = 0; f < schema->ids + schema->dense; f++) {
        const sc_feature *feature = &schema->features[f];
        const uint64_t facts[] = {feature->seed, feature->group->as, feature->log1p,
                                  feature->element, (uint8_t)feature->group->separator};
        hash = sc_hash_bytes(facts, sizeof facts, sc_hash_text(feature->column, hash));
    }
    return SC_MAX(hash, 1);
}

// ---- Writing

enum {
    MOST_PIECES = 32,
    PIECE_VALUES = 1 << 16, // so that a piece stays in a core's cache
};

// The pieces of a round are parsed at once, and then written in order.
typedef struct {
    sc_arrow_stream stream;
    sc_cache_writer writer;
    size_t piece_rows;
    size_t first; // of the round's rows, in the chunk
    sc_batch batches[MOST_PIECES];
    sc_bytes records[MOST_PIECES];
} converter;

static void converter_free(converter *c) {
    sc_arrow_close(&c->stream);
    sc_cache_writer_free(&c->writer);
    for (size_t piece = 0; piece < MOST_PIECES; piece++) {
        sc_batch_free(&c->batches[piece]);
        sc_free(&c->records[piece]);
    }
}

static sc_status pack_piece(void *context, size_t piece, const sc_worker *worker) {
    converter *c = context;
    size_t first = c->first + piece * c->piece_rows;
    size_t count = SC_MIN(c->piece_rows, c->stream.rows - first);
    SC_TRY(sc_arrow_parse(&c->stream, first, count, &c->batches[piece]));
    return sc_pack_batch(c->stream.schema, &c->batches[piece], &c->records[piece]);
}

static sc_status write_chunk(converter *c, const sc_stop_request *stop, const sc_worker *worker) {
    for (c->first = 0; c->first < c->stream.rows; c->first += MOST_PIECES * c->piece_rows) {
        size_t pieces = SC_MIN((c->stream.rows - c->first - 1) / c->piece_rows + 1, MOST_PIECES);
        SC_TRY(sc_unless_stopped(stop));
        SC_TRY(sc_parallel_for(worker, pieces, pack_piece, c));
        for (const sc_bytes *piece = c->records; piece < c->records + pieces; piece++)
            SC_TRY(sc_cache_writer_add(&c->writer, (sc_text){piece->at, piece->count}));
    }
    return SC_OK;
}

sc_status sc_convert(const sc_conversion *conversion, const sc_worker *worker, sc_draft *draft,
                     uint64_t *rows) {
    const sc_schema *schema = conversion->schema;
    SC_DEFER(converter_free)
    converter c = {.piece_rows = PIECE_VALUES / (schema->ids + schema->dense + 1) + 1};
    SC_TRY(sc_arrow_open(schema, conversion->name, conversion->source, &c.stream));
    SC_TRY(sc_cache_writer_init(draft, stamp_of(schema), &c.writer));
    do {
        SC_TRY(sc_arrow_next(&c.stream));
        SC_TRY(write_chunk(&c, conversion->stop, worker));
    } while (c.stream.rows > 0);
    *rows = c.writer.contents.rows;
    return sc_cache_writer_finish(&c.writer);
}

// ---- Reading

static bool has_magic(int descriptor) {
    char head[sizeof SC_CACHE_MAGIC] = "";
    return pread(descriptor, head, sizeof head - 1, 0) > 0 && strcmp(head, SC_CACHE_MAGIC) == 0;
}

static int open_local(const sc_data_file *source) {
    return source->local && !source->command ? open(source->local, O_RDONLY | O_CLOEXEC) : -1;
}

bool sc_is_converted(const sc_file_list *files) {
    SC_DEFER(sc_close) int descriptor = files->files.count > 0 ? open_local(files->files.at) : -1;
    return descriptor >= 0 && has_magic(descriptor);
}

sc_status sc_converted_failed(const sc_data_file *source, const sc_cache_file *file,
                              sc_status error) {
    if (!error || !file->damaged)
        return error;
    SC_DEFER(sc_status_free) sc_status damage = error;
    return sc_fail(SC_INVALID, "%s is damaged: %s; copy it or convert it again", source->path,
                   damage->message);
}

sc_status sc_converted_open(const sc_data_file *source, const sc_schema *schema, sc_arena *home,
                            sc_cache_file *file) {
    SC_DEFER(sc_close) int descriptor = open_local(source);
    if (descriptor < 0 && source->local)
        return sc_fail_errno("%s", source->path);
    if (descriptor < 0 || !has_magic(descriptor))
        return sc_fail(SC_INVALID,
                       "%s is among converted rows, and is not such a file; convert all or none",
                       source->path);
    sc_status error = sc_cache_file_open(&descriptor, schema, home, file);
    SC_TRY(sc_converted_failed(source, file, error));
    if (file->contents.stamp == 0)
        return sc_fail(SC_INVALID, "%s was converted by another release of Scull; convert it again",
                       source->path);
    if (file->contents.stamp != stamp_of(schema) || schema->job->data.format != SC_CSV)
        return sc_fail(SC_INVALID,
                       "%s was converted for other features, labels or data.missing; convert it "
                       "again with this job",
                       source->path);
    return SC_OK;
}
