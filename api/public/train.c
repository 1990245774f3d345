// The public function that trains a job, and tells the caller of its course.
#include <pthread.h>

#include "api/narration.h"
#include "api/public/job.h"
#include "api/results.h"
#include "common/base/listener.h"

typedef struct {
    scull_event_callback callback; // may be NULL
    void *context;
    char **summary;
    pthread_mutex_t mutex; // held through a callback
} audience;

static void tell(audience *a, scull_event event, const char *text) {
    if (!a->callback)
        return;
    pthread_mutex_lock(&a->mutex);
    a->callback(a->context, event, text);
    pthread_mutex_unlock(&a->mutex);
}

// News that memory is too short for is not worth the job.
static void tell_json(audience *a, scull_event event, json_t *value) {
    SC_DEFER(sc_free) char *text = NULL;
    SC_DEFER(sc_status_free) sc_status lost = sc_json_dump(value, &text);
    if (!lost)
        tell(a, event, text);
}

static void on_log(void *context, sc_log_level level, const char *text) {
    tell(context, level > SC_INFO ? SCULL_EVENT_WARNING : SCULL_EVENT_INFO, text);
}

static void on_progress(void *context, const Scull__Progress *progress, double seconds) {
    tell_json(context, SCULL_EVENT_PROGRESS,
              json_pack("{s:I, s:I, s:I, s:I, s:o, s:o, s:o}", "epoch", (json_int_t)progress->epoch,
                        "steps", (json_int_t)progress->steps, "rows", (json_int_t)progress->rows,
                        "ids", (json_int_t)progress->ids, "seconds", sc_number_json(seconds),
                        "fraction_done", sc_number_json(progress->fraction_done), "train",
                        sc_metrics_json(progress->so_far)));
}

static void on_report(void *context, const sc_report *report) {
    tell_json(context, SCULL_EVENT_REPORT,
              json_pack("{s:I, s:I, s:o, s:o}", "epoch", (json_int_t)report->epoch, "steps",
                        (json_int_t)report->steps, "train", sc_metrics_json(report->train), "valid",
                        sc_metrics_json(report->valid)));
}

static sc_status on_finish(void *context, const sc_result *result) {
    const audience *a = context;
    return sc_json_dump(sc_summary_json(result->summary, result->saved), a->summary);
}

static sc_status heed_stop(void *stop, const sc_router *router) {
    return sc_unless_stopped(stop);
}

static sc_status train(scull_job *job, audience *a) {
    sc_train_options options = job->options;
    if (options.relearn && !options.from)
        return sc_fail(SC_INVALID, "relearn needs a model to start from");
    if (options.gpus.tf32 && options.gpus.count == 0)
        return sc_fail(SC_INVALID, "tf32 needs the device cuda");
    const bool streamed[] = {job->streams[SCULL_DATA_TRAIN].files.count > 0,
                             job->streams[SCULL_DATA_VALID].files.count > 0};
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    SC_TRY(sc_overrides_for(job, streamed, &arena, &options.overrides));
    options.given.train = streamed[SCULL_DATA_TRAIN] ? &job->streams[SCULL_DATA_TRAIN] : NULL;
    options.given.valid = streamed[SCULL_DATA_VALID] ? &job->streams[SCULL_DATA_VALID] : NULL;
    const sc_observer observer = {a, on_progress, on_report, on_finish};
    options.observer = sc_narrator(options.out, &observer);

    SC_TRY(sc_unless_stopped(&job->stop));
    SC_DEFER(sc_host_free) sc_host host = {&options};
    SC_TRY(sc_host_init(&host, 1, 1));
    SC_TRY(sc_host_add_all(&host));
    if (!options.out) // with nothing to save, the command would just exit
        host.router.pulse = (sc_pulse){&job->stop, heed_stop};
    return sc_router_run(&host.router);
}

scull_error *scull_job_train(scull_job *job, scull_event_callback callback, void *context,
                             char **summary) {
    REQUIRE(summary);
    *summary = NULL;
    REQUIRE(job);
    IN_C_LOCALE;
    audience a = {callback, context, summary, PTHREAD_MUTEX_INITIALIZER};
    const sc_listener listener = {&a, on_log};
    SC_DEFER(sc_listen_again) const sc_listener *before = sc_listen(&listener);
    sc_status error = train(job, &a);
    job->stop.signal = 0;
    if (error)
        sc_free(summary);
    return error_of(error);
}
