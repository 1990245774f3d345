// The public functions that make a job, and give it its rows.
#include "api/public/job.h"

#include <unistd.h>

#include "common/base/cores.h"
#include "common/base/encoding.h"
#include "common/base/tape.h"
#include "common/job/program.h"
#include "trainer/data/parsed/converted.h"

#define REQUIRE_SET(rows)                \
    if ((unsigned)(rows) >= SC_ROW_SETS) \
    return error_of(                     \
        sc_fail(SC_INVALID, "%s: expected SCULL_DATA_TRAIN or SCULL_DATA_VALID", __func__))

static sc_status fill_job(const char *path, sc_text text, scull_job *job) {
    sc_train_options *options = &job->options;
    *options = (sc_train_options){
        .threads = sc_available_cores(), .monitor.journal = true, .stop = &job->stop};
    char *copy = NULL;
    SC_TRY(SC_ARENA_NEW(&job->arena, copy, text.length + 1));
    options->given.job = (sc_text){memcpy(copy, text.at, text.length), text.length};
    return sc_arena_print(&job->arena, &options->job, "%s", path);
}

static sc_status create_job(const char *path, sc_text text, scull_job **job) {
    SC_TRY(SC_NEW(*job, 1));
    sc_status error = fill_job(path, text, *job);
    if (error) {
        scull_job_free(*job);
        *job = NULL;
    }
    return error;
}

static sc_status load_job(const char *path, scull_job **job) {
    SC_DEFER(sc_free) sc_bytes text = {0};
    SC_TRY_IN(sc_read_text_file(path, SC_LONGEST_JOB, &text), "cannot read the job file");
    return create_job(path, (sc_text){text.at, text.count}, job);
}

scull_error *scull_job_load(const char *path, scull_job **job) {
    REQUIRE(job);
    *job = NULL;
    REQUIRE(path);
    return error_of(load_job(path, job));
}

scull_error *scull_job_parse(const char *text, scull_job **job) {
    REQUIRE(job);
    *job = NULL;
    REQUIRE(text);
    return error_of(create_job("job", sc_text_of(text), job));
}

void scull_job_free(scull_job *job) {
    if (!job)
        return;
    for (size_t i = 0; i < job->descriptors.count; i++)
        sc_close(&job->descriptors.at[i]);
    sc_free(&job->descriptors);
    for (size_t set = 0; set < SC_ROW_SETS; set++)
        sc_file_list_free(&job->streams[set]);
    sc_free(&job->overrides);
    sc_arena_free(&job->arena);
    sc_free(&job);
}

void scull_job_stop(scull_job *job) {
    if (job)
        job->stop.signal = SIGINT;
}

// ---- Keys and options

static sc_status set_key(scull_job *job, const char *key, const char *value) {
    const char *assignment = NULL;
    SC_TRY(sc_arena_print(&job->arena, &assignment, "%s=%s", key, value));
    return SC_APPEND(job->overrides, assignment);
}

scull_error *scull_job_set(scull_job *job, const char *key, const char *value) {
    REQUIRE(job);
    REQUIRE(key);
    REQUIRE(value);
    return error_of(set_key(job, key, value));
}

static sc_status read_flag(const char *value, bool *flag) {
    int choice = sc_names_find(SC_WORDS("false", "true"), value);
    if (choice < 0)
        return sc_fail(SC_INVALID, "found '%s'; expected true or false", value);
    *flag = choice;
    return SC_OK;
}

static sc_status read_threads(const char *value, int *threads) {
    int64_t number = 0;
    if (!sc_parse_integer(sc_text_of(value), &number) || number < 1 || number > SC_MAX_THREADS)
        return sc_fail(SC_INVALID, "found '%s'; expected 1 to %d", value, SC_MAX_THREADS);
    *threads = (int)number;
    return SC_OK;
}

static sc_status read_device(const char *value, sc_gpu_choice *gpus) {
    sc_gpu_choice choice = {.tf32 = gpus->tf32};
    SC_DEFER(sc_status_free) sc_status error = sc_parse_device(value, &choice);
    if (error)
        return sc_fail(SC_INVALID, "%s; expected cpu, cuda or a list such as cuda:0,1",
                       error->message);
    *gpus = choice;
    return SC_OK;
}

static sc_status read_path(const char *value, sc_arena *arena, const char **path) {
    if (!value[0])
        return sc_fail(SC_INVALID, "it is empty; expected a path");
    return sc_arena_print(arena, path, "%s", value);
}

static sc_status set_option(scull_job *job, const char *name, const char *value) {
    sc_train_options *options = &job->options;
    const struct {
        const char *name;
        const char **path;
        bool *flag;
        int *threads;
        sc_gpu_choice *gpus;
    } known[] = {
        {"out", &options->out},
        {"from", &options->from},
        {"relearn", .flag = &options->relearn},
        {"preload", .flag = &options->preload},
        {"tf32", .flag = &options->gpus.tf32},
        {"threads", .threads = &options->threads},
        {"device", .gpus = &options->gpus},
    };
    const char *names[SC_COUNT(known)];
    for (size_t i = 0; i < SC_COUNT(known); i++) {
        names[i] = known[i].name;
        if (strcmp(name, names[i]) != 0)
            continue;
        SC_TRY_IN(known[i].path      ? read_path(value, &job->arena, known[i].path)
                  : known[i].flag    ? read_flag(value, known[i].flag)
                  : known[i].threads ? read_threads(value, known[i].threads)
                                     : read_device(value, known[i].gpus),
                  "%s", name);
        return SC_OK;
    }
    return sc_fail(SC_INVALID, "unknown option '%s'; %s", name,
                   sc_hint(name, names, SC_COUNT(names)).text);
}

scull_error *scull_job_set_option(scull_job *job, const char *name, const char *value) {
    REQUIRE(job);
    REQUIRE(name);
    REQUIRE(value);
    return error_of(set_option(job, name, value));
}

// ---- Rows

sc_status sc_overrides_for(const scull_job *job, const bool streamed[SC_ROW_SETS], sc_arena *arena,
                           sc_names *overrides) {
    // A run's job.yaml shows these names, which are no paths.
    static const char *const stand_ins[SC_ROW_SETS][2] = {
        {"data.train=" SC_STREAMED "train", "data.list=null"},
        {"data.valid=" SC_STREAMED "valid", "data.valid_list=null"},
    };
    const char **all = NULL;
    SC_TRY(SC_ARENA_NEW(arena, all, job->overrides.count + SC_ROW_SETS * SC_COUNT(*stand_ins)));
    size_t count = 0;
    for (; count < job->overrides.count; count++)
        all[count] = job->overrides.at[count];
    for (size_t set = 0; set < SC_ROW_SETS; set++)
        for (size_t i = 0; streamed[set] && i < SC_COUNT(*stand_ins); i++)
            all[count++] = stand_ins[set][i];
    *overrides = (sc_names){count, all};
    return SC_OK;
}

static sc_status read_keys(const scull_job *job, const bool streamed[SC_ROW_SETS], sc_job *keys) {
    sc_names overrides;
    SC_TRY(sc_overrides_for(job, streamed, &keys->arena, &overrides));
    return sc_job_parse(job->options.job, job->options.given.job, overrides, keys);
}

// What a job wants of a stream. A zeroed one is empty, and a filled one must not move.
typedef struct {
    sc_job keys;
    sc_job_program program;
    sc_schema schema;
} wants;

static void wants_free(wants *w) {
    sc_schema_free(&w->schema);
    sc_job_free(&w->keys);
    sc_job_program_free(&w->program);
}

// Streams may be yet to come for either set, so the job need name no files.
static sc_status find_wants(const scull_job *job, wants *w) {
    SC_TRY(read_keys(job, (bool[]){true, true}, &w->keys));
    SC_TRY(sc_job_load_program(&w->keys, &w->program));
    if (w->keys.data.format == SC_UNDETECTED)
        SC_TRY(sc_job_amend(&w->keys, SC_WORDS("data.format=csv")));
    return sc_schema_init(&w->keys, true, (sc_names){0}, &w->schema);
}

static sc_status name_columns(const scull_job *job, scull_name_callback callback, void *context) {
    SC_DEFER(wants_free) wants w = {0};
    SC_TRY(find_wants(job, &w));
    const sc_schema *schema = &w.schema;
    for (size_t l = 0; l < schema->labels; l++)
        callback(context, sc_label_column(schema, l));
    if (w.keys.data.weight)
        callback(context, w.keys.data.weight);
    for (size_t f = 0; f < schema->ids + schema->dense; f++)
        if (schema->features[f].element == 0)
            callback(context, schema->features[f].column);
    return SC_OK;
}

scull_error *scull_job_columns(const scull_job *job, scull_name_callback callback, void *context) {
    REQUIRE(job);
    REQUIRE(callback);
    IN_C_LOCALE;
    return error_of(name_columns(job, callback, context));
}

static sc_status name_files(const scull_job *job, scull_data rows, scull_name_callback callback,
                            void *context) {
    SC_DEFER(sc_job_free) sc_job keys = {0};
    SC_DEFER(sc_file_list_free) sc_file_list list = {0};
    SC_TRY(read_keys(job, (bool[]){rows != SCULL_DATA_TRAIN, rows != SCULL_DATA_VALID}, &keys));
    const sc_sources *sources = rows == SCULL_DATA_TRAIN ? &keys.data.train : &keys.data.valid;
    SC_TRY_IN(sc_file_list_expand(sources, &list), "%s", sources->where);
    for (size_t i = 0; i < list.files.count; i++)
        if (list.files.at[i].local && !list.files.at[i].command)
            callback(context, list.files.at[i].local);
    return SC_OK;
}

scull_error *scull_job_files(const scull_job *job, scull_data rows, scull_name_callback callback,
                             void *context) {
    REQUIRE(job);
    REQUIRE_SET(rows);
    REQUIRE(callback);
    IN_C_LOCALE;
    return error_of(name_files(job, rows, callback, context));
}

static sc_status convert(scull_job *job, const char *name, struct ArrowArrayStream *stream,
                         sc_draft *draft, uint64_t *rows) {
    SC_DEFER(wants_free) wants w = {0};
    SC_DEFER(sc_pool_destroy) sc_pool *pool = NULL;
    SC_TRY(find_wants(job, &w));
    SC_TRY(sc_pool_create(job->options.threads, &pool));
    sc_status error = sc_convert(&(sc_conversion){&w.schema, name, stream, &job->stop},
                                 sc_pool_owner(pool), draft, rows);
    if (error && error->code > SC_STOPPED)
        job->stop.signal = 0;
    return error;
}

// It is read as any converted file is, so a job may resume from the one after the other.
static sc_status add_stream(scull_job *job, const char *name, struct ArrowArrayStream *stream,
                            sc_file_list *list) {
    sc_file memory = {-1};
    SC_TRY(sc_open_scratch(NULL, &memory));
    SC_DEFER(sc_close) int descriptor = memory.descriptor;
    sc_draft draft = {.descriptor = descriptor};
    SC_TRY(sc_path_print(&draft.path, "%s", memory.name));
    SC_TRY(convert(job, name, stream, &draft, &(uint64_t){0}));
    sc_data_file file = {.size = (uint64_t)lseek(descriptor, 0, SEEK_END)};
    SC_TRY(sc_arena_print(&list->arena, &file.path, "%s", name));
    SC_TRY(sc_arena_print(&list->arena, &file.local, "/proc/self/fd/%d", descriptor));
    SC_TRY(SC_APPEND(job->descriptors, descriptor));
    descriptor = -1;
    return SC_APPEND(list->files, file);
}

scull_error *scull_job_add_arrow(scull_job *job, scull_data rows, const char *name,
                                 struct ArrowArrayStream *stream) {
    REQUIRE(stream);
    SC_DEFER(sc_arrow_release) struct ArrowArrayStream taken = sc_arrow_take(stream);
    REQUIRE(job);
    REQUIRE_SET(rows);
    REQUIRE(name);
    IN_C_LOCALE;
    return error_of(add_stream(job, name, &taken, &job->streams[rows]));
}

static sc_status convert_to_file(scull_job *job, const char *name, struct ArrowArrayStream *stream,
                                 const char *path, uint64_t *rows) {
    SC_DEFER(sc_draft_discard) sc_draft draft = {0};
    SC_TRY(sc_draft_open(path, &draft));
    SC_TRY(convert(job, name, stream, &draft, rows));
    return sc_draft_commit(&draft);
}

scull_error *scull_job_convert_arrow(scull_job *job, const char *name,
                                     struct ArrowArrayStream *stream, const char *path,
                                     uint64_t *rows) {
    REQUIRE(stream);
    SC_DEFER(sc_arrow_release) struct ArrowArrayStream taken = sc_arrow_take(stream);
    REQUIRE(job);
    REQUIRE(name);
    REQUIRE(path);
    REQUIRE(rows);
    IN_C_LOCALE;
    return error_of(convert_to_file(job, name, &taken, path, rows));
}
