#include "api/host.h"

#include <sys/random.h>

#include "pserver/copy.h"
#include "pserver/server.h"
#include "trainer/trainer.h"

enum { MOST_TRAINERS = 4096 };

void sc_host_free(sc_host *h) {
    sc_gpus_disconnect(&h->gpus);
    sc_journal_close(&h->journal);
    sc_router_free(&h->router);
    for (size_t i = 0; i < h->copies.count; i++)
        sc_proxy_destroy(&h->copies.at[i]);
    sc_free(&h->copies);
    sc_run_release(&h->run);
    sc_residence_free(&h->residence);
    sc_gpus_close(&h->gpus);
    sc_engine_stop(&h->engine);
    sc_placement_free(&h->placement);
    sc_plan_free(&h->plan);
}

static bool keeps_journal(const sc_train_options *options) {
    return options->monitor.journal && options->out;
}

static sc_status start_monitoring(sc_host *h) {
    const sc_train_options *options = h->options;
    h->engine.device.timed = options->profile;
    if (options->profile || options->monitor.listen || keeps_journal(options))
        SC_TRY(sc_profile_start(h->engine.pool));
    return SC_OK;
}

sc_status sc_host_init(sc_host *h, uint32_t pservers, uint32_t trainers) {
    const sc_job *job = &h->plan.job;
    h->plan.given = h->options->given;
    h->plan.job.directory = h->options->job_dir;
    h->plan.ancestry.descent = (sc_descent){h->options->from, h->options->out, h->options->relearn};
    SC_TRY(sc_plan_job(h->options->job, h->options->overrides, &h->plan));
    SC_TRY(sc_plan_check_lanes(&h->plan, trainers, "trainers"));
    h->cluster = (sc_cluster){h->plan.id, 0, pservers, trainers,
                              (uint32_t)SC_MAX(SC_MIN(job->train.lanes, MOST_TRAINERS), trainers)};
    if (!h->process && getrandom(&h->process, sizeof h->process, 0) != sizeof h->process)
        return sc_fail_errno("cannot draw a random number");
    bool pinned = job->train.kernels != SC_BEST_KERNELS;
    SC_TRY(sc_engine_start(h->options->threads,
                           pinned ? (sc_cpu_level)job->train.kernels : sc_cpu_best_level(),
                           &h->engine));
    return start_monitoring(h);
}

static sc_status complete_plan(sc_host *h, sc_plan_needs needs) {
    SC_TRY(sc_plan_complete(&h->plan, needs));
    sc_file_list_heed(&h->plan.train_files, h->options->stop);
    sc_file_list_heed(&h->plan.valid_files, h->options->stop);
    return sc_place(&h->plan.model, h->cluster.pservers, h->plan.job.train.batch, &h->placement);
}

static sc_status open_gpus(sc_host *h, bool alone) {
    const sc_train_options *options = h->options;
    SC_TRY(sc_plan_check_lanes(&h->plan, options->gpus.count, "GPUs"));
    SC_TRY(sc_gpus_open(&options->gpus, &h->engine.device, &h->gpus));
    h->device = sc_gpus_text(&h->gpus, options->gpus.tf32);
    bool relaxed = h->plan.job.train.mode != SC_SYNC;
    bool plain = !h->plan.job.rows.counts && !h->plan.job.rows.bfloat16 && !options->budget.bytes;
    if (!plain && options->tables == SC_TABLES_GPU)
        return sc_fail(SC_INVALID, "--tables gpu holds rows of float32 without counts or a "
                                   "--memory-limit; for this job, pservers hold them");
    if (options->from && options->tables == SC_TABLES_GPU)
        return sc_fail(SC_INVALID,
                       "--tables gpu starts from nothing; with --from, pservers hold them");
    if (relaxed && options->tables == SC_TABLES_GPU)
        return sc_fail(SC_INVALID, "--tables gpu is for sync mode; in %s mode, pservers hold them",
                       sc_mode_names[h->plan.job.train.mode]);
    if (h->gpus.count == 0 || !alone || relaxed || !plain || options->from ||
        options->tables == SC_TABLES_PSERVERS)
        return SC_OK;
    return sc_residence_init(&h->plan.job, &h->plan.serving, &h->placement, &h->engine, &h->gpus,
                             options->tables, options->out, &h->residence);
}

sc_post sc_host_post(sc_host *h, sc_address address) {
    return (sc_post){h->cluster, address, &h->router.bag};
}

static sc_status add_coordinator(sc_host *h, double timeout) {
    const char *out = h->options->out;
    if (out)
        SC_TRY(sc_run_claim(out, &h->plan, h->engine.cpu.arithmetic, &h->run));
    sc_coordinator_config config = {
        .archive = {&h->plan.job, h->plan.resolved, h->plan.stored, h->engine.cpu.arithmetic,
                    h->options->any_arithmetic, out, h->process, h->plan.ancestry.warm,
                    h->plan.ancestry.lineage.at, h->plan.ancestry.lineage.count},
        .data = h->plan.data,
        .reads_pipes = h->plan.train_files.pipes,
        .timeout = timeout,
        .observer = h->options->observer,
    };
    if (keeps_journal(h->options)) {
        config.observer = sc_journal_observer(out, h->plan.resolved, &h->journal);
        config.observer.next = &h->options->observer;
    }
    sc_post post = sc_host_post(h, SC_COORDINATOR);
    sc_node **node = NULL;
    SC_TRY(sc_router_add(&h->router, &node));
    return sc_coordinator_create(&config, &post, node);
}

static sc_desk_config desk_of(const sc_host *h) {
    const sc_job *job = &h->plan.job;
    return (sc_desk_config){&h->plan.serving,
                            &h->placement,
                            &h->engine,
                            (uint64_t)job->train.seed,
                            job->train.bfloat16,
                            .rules = job->rows,
                            .earlier_steps = h->plan.earlier_steps};
}

// Only a daemon has a finite timeout.
static sc_status add_pserver(sc_host *h, uint32_t rank, double timeout) {
    sc_server_config config = {desk_of(h), h->plan.job.train.mode, h->options->out,
                               .lent = h->residence.held, .patience = timeout};
    config.bequest = h->plan.ancestry.warm ? &h->plan.ancestry.bequest : NULL;
    config.desk.wary = isfinite(timeout);
    config.desk.budget = h->options->budget;
    config.desk.labels = sc_job_label_count(&h->plan.job);
    h->router.stop = h->options->out ? h->options->stop : NULL; // else there is nothing to wait for
    sc_post post = sc_host_post(h, SC_PSERVER(rank));
    sc_node **node = NULL;
    SC_TRY(sc_router_add(&h->router, &node));
    return sc_server_create(&config, &post, node);
}

static sc_status add_trainer(sc_host *h, uint32_t rank) {
    const sc_plan *plan = &h->plan;
    sc_desk_config desk = desk_of(h);
    SC_TRY(SC_APPEND(h->copies, NULL));
    sc_proxy **copy = &h->copies.at[h->copies.count - 1];
    if (plan->job.train.mode == SC_GEO)
        SC_TRY(sc_copy_create(&desk, copy));
    sc_trainer_config config = {
        .job = &plan->dealing,
        .train_files = &plan->train_files,
        .valid_files = &plan->valid_files,
        .data = plan->data,
        .training = &plan->training,
        .scoring = &plan->scoring,
        .placement = &h->placement,
        .engine = &h->engine,
        .preload = h->options->preload,
        .gpus = &h->gpus,
        .device = h->device.text,
        .residence = &h->residence,
        .proxy = *copy,
    };
    sc_post post = sc_host_post(h, SC_TRAINER(rank));
    sc_node **node = NULL;
    SC_TRY(sc_router_add(&h->router, &node));
    return sc_trainer_create(&config, &post, node);
}

sc_status sc_host_add_daemon(sc_host *h, sc_address self, double timeout) {
    bool trains = self.role == SCULL__ROLE__TRAINER;
    bool reads = trains || self.rank == 0;
    SC_TRY(
        complete_plan(h, (sc_plan_needs){reads, reads, .log = reads && !trains, .shared = true}));
    if (trains) {
        SC_TRY_IN(open_gpus(h, false), "%s", sc_address_text(self).text);
        return add_trainer(h, self.rank);
    }
    if (self.rank == 0)
        SC_TRY(add_coordinator(h, timeout));
    return add_pserver(h, self.rank, timeout);
}

sc_status sc_host_add_all(sc_host *h) {
    SC_TRY(complete_plan(h, (sc_plan_needs){true, h->options->out, .log = true}));
    SC_TRY(add_coordinator(h, INFINITY));
    SC_TRY(open_gpus(h, h->cluster.pservers == 1 && h->cluster.trainers == 1));
    for (uint32_t rank = 0; rank < h->cluster.pservers; rank++)
        SC_TRY(add_pserver(h, rank, INFINITY));
    for (uint32_t rank = 0; rank < h->cluster.trainers; rank++)
        SC_TRY(add_trainer(h, rank));
    return SC_OK;
}
