// Training through libscull.so, from an Arrow stream that is made by hand.
#include <scull.h>

#include <errno.h>

#include "tests/support/scratch.h"

#define OK(call)                                                                 \
    do {                                                                         \
        scull_error *error_ = (call);                                            \
        ck_assert_msg(!error_, "%s", error_ ? scull_error_message(error_) : ""); \
    } while (0)

static void assert_error(scull_error *error, scull_code code, const char *text) {
    ck_assert_msg(error, "expected '%s'", text);
    ck_assert_msg(strstr(scull_error_message(error), text), "%s", scull_error_message(error));
    ck_assert_int_eq(scull_error_code(error), code);
    scull_error_free(error);
}

static const char job_text[] = "data: {label: y}\n"
                               "features: [{columns: [shop], as: id}, {columns: [ads], as: ids}]\n"
                               "model: {type: fm, dim: 2}\n"
                               "train: {batch: 2, epochs: 3}\n";

// The stream's chunk, twice. It starts at its arrays' second row.
#define CHUNK_AS_CSV "1,north,5 -6\n0,,\n0,south,7\n"
static const char csv[] = "y,shop,ads\n" CHUNK_AS_CSV CHUNK_AS_CSV;

enum { CHUNKS = 2, ROWS = 3 * CHUNKS, COLUMNS = 3 };

typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowSchema type, types[COLUMNS + 1], *type_list[COLUMNS + 1];
    struct ArrowArray chunk, arrays[COLUMNS + 1], *array_list[COLUMNS + 1];
    int chunks_given, failure;
    int lent; // what Scull has yet to release
} table;

static void release_type(struct ArrowSchema *type) {
    ((table *)type->private_data)->lent--;
    type->release = NULL;
}

static void release_chunk(struct ArrowArray *chunk) {
    ((table *)chunk->private_data)->lent--;
    chunk->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    ((table *)stream->private_data)->lent--;
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    table *t = stream->private_data;
    t->lent++;
    *out = t->type;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    table *t = stream->private_data;
    if (t->chunks_given++ == CHUNKS) {
        out->release = NULL;
        return t->failure;
    }
    t->lent++;
    *out = t->chunk;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return "the line has dropped";
}

static struct ArrowArrayStream *fill(table *t) {
    static const uint8_t labels[] = {0x03}, shops_present[] = {0x0b};
    static const int32_t shop_ends[] = {0, 1, 6, 6, 11}, ad_ends[] = {0, 1, 3, 3, 4};
    static const int16_t ads[] = {8, 9, 5, -6, 7};
    static const void *buffers[][3] = {
        {NULL, labels}, {shops_present, shop_ends, "xnorthsouth"}, {NULL, ad_ends}, {NULL, ads}};
    *t = (table){
        {get_schema, get_next, get_last_error, release_stream, t},
        {"+s", .n_children = COLUMNS, t->type_list, .release = release_type, t},
        {{"b", "y"}, {"u", "shop"}, {"+l", "ads", .n_children = 1, t->type_list + 3}, {"s"}},
        .chunk = {3, 0, 1, 1, COLUMNS, buffers[0], t->array_list, .release = release_chunk, t},
        {{4, 0, 0, 2}, {4, -1, 0, 3}, {4, 0, 0, 2, 1, .children = t->array_list + 3}, {4, 0, 1, 2}},
        .lent = 1,
    };
    for (size_t i = 0; i <= COLUMNS; i++) {
        t->type_list[i] = &t->types[i];
        t->array_list[i] = &t->arrays[i];
        t->arrays[i].buffers = buffers[i];
    }
    return &t->stream;
}

static scull_job *make_job(const sc_path *directory, const char *out) {
    scull_job *job = NULL;
    OK(scull_job_parse(job_text, &job));
    OK(scull_job_set_option(job, "out", scratch_path(directory, out).text));
    OK(scull_job_set_option(job, "threads", "2"));
    return job;
}

// Trains the job, and frees it.
static sc_phrase digest_of(scull_job *job) {
    char *summary = NULL;
    sc_phrase digest;
    OK(scull_job_train(job, NULL, NULL, &summary));
    ck_assert_ptr_nonnull(strstr(summary, "\"digest\": "));
    snprintf(digest.text, sizeof digest.text, "%.28s", strstr(summary, "\"digest\": "));
    scull_text_free(summary);
    scull_job_free(job);
    return digest;
}

static sc_phrase digest_of_csv(const sc_path *directory) {
    scull_job *job = make_job(directory, "csv");
    OK(scull_job_set(job, "data.train", scratch_write(directory, "rows.csv", csv).text));
    return digest_of(job);
}

typedef struct {
    float scores[ROWS];
    size_t rows;
    int answer;
} collector;

static int collect(void *context, const float *scores, size_t rows) {
    collector *c = context;
    ck_assert_uint_le(c->rows + rows, ROWS);
    memcpy(c->scores + c->rows, scores, rows * sizeof *scores);
    c->rows += rows;
    return c->answer;
}

START_TEST(a_stream_is_learnt_and_scored_as_its_text) {
    SCRATCH(directory);
    table t;
    sc_phrase expected = digest_of_csv(&directory);
    scull_job *job = make_job(&directory, "stream");
    OK(scull_job_add_arrow(job, SCULL_DATA_TRAIN, "rows", fill(&t)));
    ck_assert(t.lent == 0 && !t.stream.release);
    ck_assert(strcmp(digest_of(job).text, expected.text) == 0);

    uint64_t count = 0;
    sc_path file = scratch_path(&directory, "file.rows");
    job = make_job(&directory, "file");
    OK(scull_job_convert_arrow(job, "rows", fill(&t), file.text, &count));
    OK(scull_job_set(job, "data.train", file.text));
    ck_assert(strcmp(digest_of(job).text, expected.text) == 0 && count == ROWS);

    scull_model *model = NULL;
    float scores[ROWS];
    collector streamed = {0}, filed = {0}, impatient = {.answer = 1};
    OK(scull_model_load(scratch_path(&directory, "csv").text, &model));
    OK(scull_model_score_text(model, csv, strlen(csv), ROWS, scores, &(size_t){0}));
    OK(scull_model_score_arrow(model, "rows", fill(&t), collect, &streamed));
    OK(scull_model_score_files(model, file.text, collect, &filed));
    ck_assert_mem_eq(streamed.scores, scores, sizeof scores);
    ck_assert_mem_eq(filed.scores, scores, sizeof scores);
    assert_error(scull_model_score_arrow(model, "rows", fill(&t), collect, &impatient),
                 SCULL_STOPPED, "stopped");
    ck_assert(t.lent == 0 && impatient.rows == ROWS / CHUNKS);
    scull_model_free(model);
}

START_TEST(weights_are_read_only_into_room_that_fits) {
    SCRATCH(directory);
    digest_of_csv(&directory);
    scull_model *model = NULL;
    OK(scull_model_load(scratch_path(&directory, "csv").text, &model));
    char *json = NULL;
    OK(scull_model_describe(model, &json));
    ck_assert_str_eq(json, "{\"columns\": [\"shop\", \"ads\"], \"parameters\": {\"linear.bias\": "
                           "[1]}, \"tables\": {\"embedding\": {\"width\": 3, \"dim\": 2, "
                           "\"columns\": [\"shop\", \"ads\"]}}}");
    scull_text_free(json);
    uint64_t keys[2] = {0};
    size_t count = 0;
    float rows[2][3];
    OK(scull_model_table_keys(model, "embedding", 1, keys, &count));
    OK(scull_model_table_rows(model, "embedding", keys, 2, 3, *rows));
    ck_assert(count == 6 && rows[0][0] != 0 && keys[1] == 0 && rows[1][0] == 0);
    assert_error(scull_model_table_rows(model, "embedding", keys, 2, 2, *rows), SCULL_INVALID,
                 "has 3 values");
    assert_error(scull_model_parameter(model, "linear.bias", 2, *rows), SCULL_INVALID,
                 "has 1 values");
    assert_error(scull_model_parameter(model, "linear.bais", 1, *rows), SCULL_INVALID,
                 "did you mean 'linear.bias'");
    scull_model_free(model);
}

START_TEST(a_vector_is_one_cell) {
    SCRATCH(directory);
    static const char rows[] = "y,v,x\n1,\"1,2\",3\n0,[4 null],5\n0,,6\n";
    scull_job *job = make_job(&directory, "run");
    OK(scull_job_set(job, "data.train", scratch_write(&directory, "rows.csv", rows).text));
    OK(scull_job_set(job, "model", "{type: lr}"));
    OK(scull_job_set(job, "features",
                     "[{columns: v, as: dense, width: 2}, {columns: x, as: dense}]"));
    digest_of(job);
    scull_model *model = NULL;
    float scores[3], expected[3];
    const char *const columns[] = {"x", "v"};
    const char *const cells[] = {"3", "1 2", "5", "4|0", "6", "0;0", "7", "1 2 3"};
    OK(scull_model_load(scratch_path(&directory, "run").text, &model));
    OK(scull_model_score_text(model, rows, strlen(rows), 3, expected, &(size_t){0}));
    OK(scull_model_score_cells(model, columns, 2, cells, 3, scores));
    ck_assert_mem_eq(scores, expected, sizeof scores);
    assert_error(scull_model_score_cells(model, columns, 2, cells + 6, 1, scores), SCULL_INVALID,
                 "column v: found 3 numbers; expected 2");
    scull_model_free(model);
}

static void stop_at_report(void *job, scull_event event, const char *text) {
    if (event == SCULL_EVENT_REPORT)
        scull_job_stop(job);
}

START_TEST(a_stopped_job_resumes) {
    SCRATCH(directory);
    table t;
    char *summary = NULL;
    scull_job *job = make_job(&directory, "run");
    scull_job_stop(job);
    assert_error(scull_job_add_arrow(job, SCULL_DATA_TRAIN, "rows", fill(&t)), SCULL_STOPPED,
                 "stopped");
    OK(scull_job_add_arrow(job, SCULL_DATA_TRAIN, "rows", fill(&t)));
    assert_error(scull_job_train(job, stop_at_report, job, &summary), SCULL_STOPPED, "saved in");
    ck_assert_ptr_null(summary);
    ck_assert(strcmp(digest_of(job).text, digest_of_csv(&directory).text) == 0);
}

static void assert_refused(scull_job *job, table *t, scull_code code, const char *text) {
    assert_error(scull_job_add_arrow(job, SCULL_DATA_TRAIN, "rows", &t->stream), code, text);
    ck_assert_int_eq(t->lent, 0);
    fill(t);
}

START_TEST(a_stream_that_is_refused_is_released) {
    SCRATCH(directory);
    table t;
    fill(&t);
    scull_job *job = make_job(&directory, "run");
    assert_refused(NULL, &t, SCULL_INVALID, "job is NULL");
    t.failure = EIO;
    assert_refused(job, &t, SCULL_FAILED, "rows: cannot read its rows: the line has dropped");
    t.types[1].format = "tsu:";
    assert_refused(job, &t, SCULL_INVALID, "rows: column shop: found times");
    t.arrays[0].length = 3;
    assert_refused(job, &t, SCULL_INVALID, "column y: its array breaks");
    t.arrays[3].length = 3;
    assert_refused(job, &t, SCULL_INVALID, "column ads: its array breaks");
    t.arrays[1].n_buffers = 2;
    assert_refused(job, &t, SCULL_INVALID, "not of the stream's type");
    release_stream(&t.stream);
    assert_refused(job, &t, SCULL_INVALID, "has been released");

    char *summary = NULL;
    OK(scull_job_add_arrow(job, SCULL_DATA_TRAIN, "rows", &t.stream));
    OK(scull_job_set(job, "features.0.as", "ids"));
    assert_error(scull_job_train(job, NULL, NULL, &summary), SCULL_INVALID, "for other features");
    assert_error(scull_job_set_option(job, "thread", "1"), SCULL_INVALID, "did you mean 'threads'");
    scull_job_free(job);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_stream_is_learnt_and_scored_as_its_text);
    tcase_add_test(tests, weights_are_read_only_into_room_that_fits);
    tcase_add_test(tests, a_vector_is_one_cell);
    tcase_add_test(tests, a_stopped_job_resumes);
    tcase_add_test(tests, a_stream_that_is_refused_is_released);
}
