// `scull submit`: hands a job, or the scoring of many files, to a cluster.
#include <stdlib.h>

#include "api/model.h"
#include "cli/cluster_options.h"
#include "cli/job_options.h"
#include "cli/results.h"
#include "cli/scoring.h"
#include "cli/signals.h"
#include "common/base/encoding.h"
#include "common/base/log.h"
#include "common/rpc/certificate.h"
#include "deploy/submit/course.h"

static sc_status see_through(sc_invocation *call, const sc_submission *s) {
    SC_DEFER(sc_free) sc_standing standing = {0};
    SC_TRY(sc_await(s, (sc_vigil){stderr, 0, SIZE_MAX, sc_signals_request()}, &standing));
    sc_fate fate = sc_judge(s, &standing);
    int signal = sc_signals_request()->signal;
    call->exit_status =
        fate.exit_status > SC_STOPPED && signal ? SC_STOPPED + signal : fate.exit_status;
    if (fate.exit_status == 0 && s->workers > 0)
        sc_log(SC_INFO, "all scores are in %s; 'scull logs %s' shows each worker's files", s->out,
               s->id);
    if (fate.exit_status == 0)
        return sc_print_result(s, stdout);
    if (fate.exit_status < SC_STOPPED)
        SC_TRY(sc_print_last_words(s, &standing, 0, stderr));
    sc_log(SC_ERROR, "%s has ended: %s; 'scull logs %s' shows each daemon's log", s->id, fate.state,
           s->id);
    return SC_OK;
}

// It is no error, since one job may be queued to go on where another reaches its time limit.
static void warn_of_twins(const sc_submission *s) {
    SC_DEFER(sc_submissions_free) sc_submissions all = {0};
    SC_DEFER(sc_status_free) sc_status unlisted = sc_list_submissions(&all);
    for (size_t i = 0; s->out && i < all.count; i++) {
        const sc_submission *other = &all.at[i];
        if (strcmp(sc_submission_out(other).text, sc_submission_out(s).text) != 0)
            continue;
        SC_DEFER(sc_free) sc_standing standing = {0};
        SC_DEFER(sc_status_free) sc_status unknown = sc_look_at(other, &standing);
        if (!unknown && standing.active)
            sc_log(SC_WARNING, "%s, which is %s, has the same --out; 'scull cancel %s' stops it",
                   other->id, sc_judge(other, &standing).state, other->id);
    }
}

static sc_status hand_in(sc_invocation *call, sc_cluster_options *options, bool json) {
    sc_submission *s = &options->submission;
    const sc_scheduler *scheduler = sc_scheduler_of(s);
    if (options->dry_run)
        return scheduler->print(s, &options->request, stdout);
    warn_of_twins(s);
    signal(SIGHUP, sc_signal_ignored(SIGHUP) ? SIG_IGN : SIG_DFL); // the job outlives a terminal
    sc_signals_request()->heeded = true; // a job that is half submitted must be cancelled
    SC_TRY(sc_submit(s, &options->request));
    sc_log(SC_INFO, "submitted %s", s->id);
    if (options->wait || !scheduler->queues || sc_signals_request()->signal)
        return see_through(call, s);
    if (json)
        return sc_print_json(json_pack("{s:s}", "id", s->id));
    puts(s->id);
    return SC_OK;
}

// ---- Training

// It is the last override, so the daemons read the copy wherever the job names its program.
static sc_status enclose_program(sc_invocation *call, sc_job_options *options,
                                 sc_cluster_options *cluster) {
    SC_DEFER(sc_job_free)
    sc_job job = {.directory = sc_shares_files(cluster) ? options->job_dir : NULL};
    SC_DEFER(sc_job_program_free) sc_job_program program = {0};
    SC_TRY(sc_job_load(call->operands.at[0], sc_names_of(options->overrides), &job));
    SC_TRY(sc_job_load_program(&job, &program));
    if (!job.program)
        return SC_OK;
    char *bytes = NULL;
    const char *copy = NULL;
    SC_TRY(SC_ARENA_NEW(&call->arena, bytes, program.bytes.count));
    memcpy(bytes, program.bytes.at, program.bytes.count);
    SC_TRY(sc_enclose(cluster, (sc_enclosure){SC_PROGRAM_COPY, bytes, .size = program.bytes.count},
                      &copy));
    SC_TRY(sc_double_each('\'', copy, &call->arena, &copy));
    SC_TRY(sc_arena_print(&call->arena, &copy, "model.program='%s'", copy));
    return SC_APPEND(options->overrides, copy);
}

// The daemons read a copy, so that the file may change while the job waits.
static sc_status enclose_job(sc_invocation *call, sc_job_options *job, sc_cluster_options *cluster,
                             const char **copy) {
    const char *path = call->operands.at[0];
    SC_DEFER(sc_free) sc_bytes contents = {0};
    const char *text = NULL;
    SC_TRY(sc_read_text_file(path, INT32_MAX, &contents));
    SC_TRY(sc_arena_print(&call->arena, &text, "%s", contents.at));
    const char *slash = strrchr(path, '/');
    if (!job->job_dir && slash && sc_shares_files(cluster))
        SC_TRY(sc_arena_print(&call->arena, &job->job_dir, "%.*s", (int)(slash + 1 - path), path));
    job->job_dir = job->job_dir ? job->job_dir : ".";
    return sc_enclose(cluster, (sc_enclosure){SC_JOB_COPY, text}, copy);
}

// A user's own key is copied only where the nodes cannot see it.
static sc_status enclose_secrets(sc_invocation *call, sc_security_options *security,
                                 sc_cluster_options *cluster) {
    sc_submission *s = &cluster->submission;
    sc_credentials own;
    const char *token = NULL;
    SC_TRY(sc_security_for_launch(call, security, &own));
    SC_TRY(sc_enclose(cluster, (sc_enclosure){SC_TOKEN_FILE, own.token, true}, &token));
    SC_ADD_WORD(&s->arena, &s->arguments, "--token-file=%s", token);
    if (security->insecure || (own.certificate && sc_shares_files(cluster)))
        return SC_OK;
    if (!own.certificate)
        SC_TRY(sc_credentials_mint(s->id, &call->arena, &own));
    security->name = own.name;
    SC_TRY(sc_enclose(cluster, (sc_enclosure){SC_KEY_FILE, own.key, true}, &security->key_file));
    SC_TRY(sc_enclose(cluster, (sc_enclosure){SC_CERTIFICATE_FILE, own.certificate},
                      &security->certificate_file));
    return sc_enclose(cluster, (sc_enclosure){SC_AUTHORITY_FILE, own.authority},
                      &security->authority_file);
}

static sc_status submit_training(sc_invocation *call) {
    int64_t pservers = 1, trainers = 1;
    const sc_option own[] = {
        {"pservers", "N", "how many (default: 1)", .integer = &pservers, 1, SC_MAX_DAEMONS},
        {"trainers", "N", "how many (default: 1)", .integer = &trainers, 1, SC_MAX_DAEMONS},
        {0},
    };
    SC_DEFER(sc_cluster_options_free) sc_cluster_options cluster = {0};
    SC_DEFER(sc_job_options_free) sc_job_options job = {0};
    const sc_option *options = NULL;
    SC_TRY(sc_cluster_options_list(call, own, &cluster, &options));
    SC_TRY(sc_job_options_parse(call, options, &job));
    SC_TRY(sc_cluster_options_settle(call, job.out, (int)job.threads, &cluster));
    SC_TRY(sc_job_options_check_launch(call, &job, (uint32_t)pservers, (uint32_t)trainers,
                                       sc_shares_files(&cluster)));
    sc_submission *s = &cluster.submission;
    s->pservers = (int)pservers;
    s->trainers = (int)trainers;
    s->timeout = (int)job.timeout;
    s->silence = (int)job.silence;
    s->metrics = job.metrics_listen;
    for (size_t i = 0; i < job.gpus.count; i++)
        cluster.request.gpus = SC_MAX(cluster.request.gpus, job.gpus.numbers[i] + 1);
    const char *copy = NULL;
    SC_TRY(enclose_program(call, &job, &cluster));
    SC_TRY(enclose_job(call, &job, &cluster, &copy));
    SC_TRY(enclose_secrets(call, &job.security, &cluster));
    SC_ADD_WORD(&s->arena, &s->arguments, "--device=%s", sc_device_text(&job.gpus).text);
    SC_TRY(sc_job_options_words(call, &job, copy, &s->arguments));
    return hand_in(call, &cluster, job.watch.json);
}

// ---- Prediction

static sc_status check_prediction(sc_invocation *call, const sc_predict_options *scoring,
                                  size_t workers) {
    SC_DEFER(sc_model_close) sc_model model = {0};
    SC_TRY(sc_model_open(call->operands.at[0], &model));
    SC_TRY(sc_model_adapt(&model, sc_names_of(scoring->overrides)));
    sc_sources sources = {{call->operands.count - 1, call->operands.at + 1},
                          .command = model.command};
    SC_DEFER(sc_file_list_free) sc_file_list files = {0};
    SC_TRY(sc_file_list_expand(&sources, &files));
    if (files.files.count < workers)
        return sc_misuse(call, "--workers: found %zu, but each needs a file, and there are %zu",
                         workers, files.files.count);
    SC_TRY(sc_file_list_refuse_inside(&files, scoring->out));
    return sc_file_list_refuse_pipes(&files, "the workers are elsewhere");
}

static sc_status submit_prediction(sc_invocation *call) {
    int64_t workers = 1;
    SC_DEFER(sc_predict_options_free) sc_predict_options scoring = {0};
    const sc_option own[] = {
        {"workers", "N", "how many share out the files (default: 1)", .integer = &workers, 1,
         SC_MAX_DAEMONS},
        SC_PREDICT_OPTIONS(&scoring),
        {0},
    };
    SC_DEFER(sc_cluster_options_free) sc_cluster_options cluster = {0};
    const sc_option *options = NULL;
    SC_TRY(sc_cluster_options_list(call, own, &cluster, &options));
    SC_TRY(sc_parse_options(call, options));
    if (!scoring.out)
        return sc_misuse(call, "--predict needs --out, a folder for the scores");
    SC_TRY(sc_cluster_options_settle(call, scoring.out, (int)scoring.threads, &cluster));
    if (sc_shares_files(&cluster))
        SC_TRY(check_prediction(call, &scoring, (size_t)workers));
    sc_submission *s = &cluster.submission;
    s->workers = (int)workers;
    s->timeout = SC_DEFAULT_TIMEOUT;
    s->silence = SC_DEFAULT_SILENCE;
    SC_ADD_WORD(&s->arena, &s->arguments, "--out=%s", scoring.out);
    SC_TRY(sc_check_budget(call, &scoring.budget));
    SC_TRY(sc_budget_words(call, &scoring.budget, &s->arguments));
    for (size_t i = 0; i < scoring.keep.count; i++)
        SC_ADD_WORD(&s->arena, &s->arguments, "--keep=%s", scoring.keep.at[i]);
    for (size_t i = 0; i < scoring.overrides.count; i++)
        SC_ADD_WORD(&s->arena, &s->arguments, "--set=%s", scoring.overrides.at[i]);
    SC_TRY(sc_log_option_words(call, &s->arguments));
    SC_TRY(sc_words_extend(&s->arguments, scoring.raw ? SC_WORDS("--raw", "--") : SC_WORDS("--")));
    SC_TRY(sc_words_extend(&s->arguments, call->operands));
    return hand_in(call, &cluster, false);
}

static const sc_command predicting = {
    .name = "submit --predict",
    .operands = "MODEL FILE...",
    .fewest = 2,
    .most = SIZE_MAX,
    .summary = "Score files on a cluster",
    .details = "Workers share out the files, and write a CSV file for each into --out.\n",
    .examples = "  scull submit --predict runs/job today/ --out scores --on slurm --workers 8\n",
};

static sc_status submit(sc_invocation *call) {
    if (sc_names_find(call->arguments, "--predict") < 0)
        return submit_training(call);
    call->command = &predicting;
    return submit_prediction(call);
}

const sc_command sc_submit_command = {
    .name = "submit",
    .operands = "JOB.yaml",
    .fewest = 1,
    .most = 1,
    .summary = "Train on a cluster, through ssh, Slurm, MPI or Kubernetes",
    .details = "It makes the job's token and TLS key, and starts its daemons. On ssh and mpi it\n"
               "waits, and Ctrl-C cancels the job. On slurm and k8s it prints the job's id, for\n"
               "'scull status', 'logs' and 'cancel'. The same command again resumes the run.\n"
               "All nodes must see the data and --out, and but for k8s so must this machine.\n",
    .examples = "  scull submit job.yaml --on ssh --hosts hosts.txt --pservers 2 --trainers 4\n"
                "  scull submit job.yaml --on slurm --trainers 4 --pass=--partition=batch\n"
                "  scull submit job.yaml --on k8s --image scull --volume clicks:/work --dry-run\n",
    .run = submit,
};
