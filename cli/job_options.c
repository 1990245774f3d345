#include "cli/job_options.h"

#include <inttypes.h>

#include "api/run.h"
#include "cli/signals.h"
#include "common/rpc/endpoint.h"
#include "common/rpc/network.h"

static sc_status default_out(sc_invocation *call, const char **out) {
    const char *name = basename(call->operands.at[0]);
    const char *dot = strrchr(name, '.');
    size_t stem = dot && dot > name ? (size_t)(dot - name) : strlen(name);
    return sc_arena_print(&call->arena, out, "runs/%.*s", (int)stem, name);
}

static sc_status read_device(sc_invocation *call, const char *device, sc_job_options *options) {
    SC_DEFER(sc_status_free) sc_status error = sc_parse_device(device, &options->gpus);
    if (error)
        return sc_misuse(call, "--device: %s; expected cpu, cuda or a list such as cuda:0,1",
                         error->message);
    if (options->gpus.count == 0 && (options->gpus.tf32 || options->tables == SC_TABLES_GPU))
        return sc_misuse(call, "%s needs --device cuda",
                         options->gpus.tf32 ? "--tf32" : "--tables gpu");
    return SC_OK;
}

static sc_status check(sc_invocation *call, sc_job_options *options) {
    if (options->out && options->no_save)
        return sc_misuse(call, "--out and --no-save exclude each other");
    if (options->relearn && !options->from && !options->partitions)
        return sc_misuse(call, "--relearn needs --from");
    if (!options->out && !options->no_save)
        SC_TRY(default_out(call, &options->out));
    options->watch.out = options->out;
    if (options->metrics_listen &&
        !sc_parse_endpoint(options->metrics_listen, &(sc_text){0}, &(int){0}))
        return sc_misuse(call,
                         "--metrics-listen: found '%s'; expected HOST:PORT, as in "
                         "0.0.0.0:9164",
                         options->metrics_listen);
    SC_TRY(sc_check_budget(call, &options->budget));
    return sc_security_check(call, &options->security);
}

sc_status sc_job_options_parse(sc_invocation *call, const sc_option *own, sc_job_options *options) {
    *options = (sc_job_options){
        .timeout = SC_DEFAULT_TIMEOUT, .silence = SC_DEFAULT_SILENCE, .message_limit = 64 << 20};
    const char *device = "cpu";
    int tables = SC_TABLES_AUTO;
    const sc_option shared[] = {
        {"out", "DIR", "where to save the model (default: runs/<the job file's stem>)",
         .text = &options->out},
        {"no-save", NULL, "save nothing", .flag = &options->no_save},
        {"from", "MODEL", "start from that model, and not from nothing", .text = &options->from},
        {"relearn", NULL, "learn even the files that it has learnt", .flag = &options->relearn},
        {"set", "KEY=VALUE", "override a key of the job, with YAML; may be repeated",
         .repeated = &options->overrides},
        {"job-dir", "DIR", "where the job's relative paths start (default: beside its file)",
         .text = &options->job_dir},
        SC_THREADS_OPTION(&options->threads),
        {"device", "DEVICE", "for trainers: cpu (the default), cuda, or a list as in cuda:0,1",
         .text = &device},
        {"tables",
         "WHERE",
         "gpu, pservers, or auto: in one process, gpu while they fit",
         .choice = &tables,
         {SC_TABLE_HOMES, sc_table_home_names}},
        {"tf32", NULL, "let a GPU's products round their operands to 10 bits",
         .flag = &options->gpus.tf32},
        {"preload", NULL, "parse the data once, and keep its rows in memory",
         .flag = &options->preload},
        SC_BUDGET_OPTIONS(&options->budget),
        {"timeout", "SECONDS", "how long to wait for daemons to start or come back (default: 120)",
         .integer = &options->timeout, 1, INT32_MAX},
        {"lost-after", "SECONDS", "how long a daemon may be silent or frozen (default: 10)",
         .integer = &options->silence, 1, 1000000},
        {"any-arithmetic", NULL, "resume a run even on a CPU that rounds differently",
         .flag = &options->any_arithmetic},
        {"max-message-bytes", "N",
         "the largest to send or take; alike in all daemons (default: 64 MiB)",
         .integer = &options->message_limit, SC_SMALLEST_MESSAGE_LIMIT, INT32_MAX},
        SC_SECURITY_OPTIONS(&options->security),
        {"metrics-listen", "HOST:PORT", "serve /metrics and /healthz there",
         .text = &options->metrics_listen},
        {"profile", NULL, "report the time of each phase and each operator",
         .flag = &options->watch.profile},
        SC_JSON_OPTION(&options->watch.json),
        {0},
    };
    const sc_option *all = NULL;
    SC_TRY(sc_join_options(call, own, shared, &all));
    SC_TRY(sc_parse_options(call, all));
    options->tables = (sc_table_home)tables;
    SC_TRY(read_device(call, device, options));
    return check(call, options);
}

void sc_job_options_free(sc_job_options *options) {
    sc_free(&options->overrides);
}

sc_train_options sc_train_options_of(const sc_invocation *call, sc_job_options *options) {
    return (sc_train_options){
        .job = call->operands.at[0],
        .job_dir = options->job_dir,
        .overrides = sc_names_of(options->overrides),
        .out = options->out,
        .from = options->from,
        .relearn = options->relearn,
        .threads = options->threads ? (int)options->threads : sc_available_cores(),
        .profile = options->watch.profile,
        .observer = sc_watch_observer(&options->watch),
        .monitor = {true, options->metrics_listen, (double)options->timeout},
        .gpus = options->gpus,
        .tables = options->tables,
        .preload = options->preload,
        .budget = options->budget,
        .any_arithmetic = options->any_arithmetic,
        .stop = sc_signals_request(),
    };
}

sc_status sc_job_options_check_daemons(sc_invocation *call, const sc_job_options *options) {
    if (options->tables == SC_TABLES_GPU)
        return sc_misuse(call, "--tables gpu is for a job in one process; daemons' tables are on "
                               "their pservers");
    return SC_OK;
}

sc_status sc_job_options_check_launch(sc_invocation *call, const sc_job_options *options,
                                      uint32_t pservers, uint32_t trainers, bool at_hand) {
    SC_TRY(sc_job_options_check_daemons(call, options));
    int port = 0;
    if (options->metrics_listen &&
        sc_parse_endpoint(options->metrics_listen, &(sc_text){0}, &port) &&
        port + pservers + trainers - 1 > UINT16_MAX)
        return sc_misuse(call,
                         "--metrics-listen: each daemon takes a port, from %d up, and there "
                         "are too few",
                         port);
    SC_DEFER(sc_plan_free) sc_plan plan = {.job.directory = at_hand ? options->job_dir : NULL};
    if (at_hand)
        plan.ancestry.descent = (sc_descent){options->from, options->out, options->relearn};
    SC_TRY(sc_plan_job(call->operands.at[0], sc_names_of(options->overrides), &plan));
    sc_plan_needs needs = {
        .files = true, .fingerprints = options->out && sc_exists(options->out), .shared = true};
    if (at_hand)
        SC_TRY(sc_plan_complete(&plan, needs));
    if (at_hand && options->out)
        SC_TRY(sc_run_check(options->out, &plan));
    SC_TRY(sc_plan_check_lanes(&plan, trainers, "trainers"));
    return sc_plan_check_lanes(&plan, options->gpus.count, "GPUs");
}

#define ADD_WORD(...) SC_ADD_WORD(&call->arena, words, __VA_ARGS__)

sc_status sc_job_options_words(sc_invocation *call, const sc_job_options *options, const char *job,
                               sc_words *words) {
    for (size_t i = 0; i < options->overrides.count; i++)
        ADD_WORD("--set=%s", options->overrides.at[i]);
    if (options->out)
        ADD_WORD("--out=%s", options->out);
    else
        ADD_WORD("--no-save");
    if (options->from)
        ADD_WORD("--from=%s", options->from);
    if (options->from && options->relearn)
        ADD_WORD("--relearn");
    if (options->watch.json)
        ADD_WORD("--json");
    if (options->watch.profile)
        ADD_WORD("--profile");
    if (options->preload)
        ADD_WORD("--preload");
    if (options->gpus.tf32)
        ADD_WORD("--tf32");
    if (options->any_arithmetic)
        ADD_WORD("--any-arithmetic");
    if (options->job_dir)
        ADD_WORD("--job-dir=%s", options->job_dir);
    SC_TRY(sc_budget_words(call, &options->budget, words));
    SC_TRY(sc_security_words(call, &options->security, words));
    ADD_WORD("--lost-after=%" PRId64, options->silence);
    ADD_WORD("--timeout=%" PRId64, options->timeout);
    ADD_WORD("--max-message-bytes=%" PRId64, options->message_limit);
    SC_TRY(sc_log_option_words(call, words));
    ADD_WORD("--");
    return SC_APPEND(*words, job);
}
