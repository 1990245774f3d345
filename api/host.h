// A process's share of a job: its plan, its threads and devices, and the cores that it runs.
#pragma once

#include "api/run.h"
#include "common/base/budget.h"
#include "common/rpc/proxy.h"
#include "common/rpc/router.h"
#include "deploy/monitor/journal.h"
#include "pserver/coordinator.h"
#include "trainer/gpu/residence.h"

typedef struct {
    const char *job; // its file
    sc_names overrides;
    const char *out;  // NULL to save nothing
    const char *from; // the model to start from, or NULL
    bool relearn;     // files that it has learnt
    int threads;
    bool profile;
    sc_observer observer; // called where the coordinator is: embedded, or in pserver 0
    struct {
        bool journal;       // keep curves and a report in `out`
        const char *listen; // for /metrics and /healthz, or NULL
        double patience;    // in seconds, before /healthz calls the process stuck
    } monitor;
    sc_gpu_choice gpus;   // for each trainer
    sc_table_home tables; // they can be on the GPUs only with one embedded trainer and pserver
    bool preload;
    sc_budget budget;      // of each process that has a pserver
    bool any_arithmetic;   // may resume a run that was begun with another
    sc_stop_request *stop; // may be NULL
    const char *job_dir;   // where the job's relative paths start, if not beside its file
    sc_given given;
} sc_train_options;

// Starts zeroed but for its options, and must not move.
typedef struct {
    const sc_train_options *options;
    uint64_t process; // drawn at random, unless it is set; nothing that is learnt depends on it
    sc_plan plan;
    sc_cluster cluster;
    sc_placement placement;
    sc_engine engine;
    sc_gpus gpus;
    sc_phrase device; // what they are
    sc_residence residence;
    SC_ARRAY(sc_proxy *) copies; // each trainer's, in geo mode
    sc_run run;
    sc_router router;
    sc_journal journal;
} sc_host;

SC_MUST_USE sc_status sc_host_init(sc_host *host, uint32_t pservers, uint32_t trainers);
void sc_host_free(sc_host *host);

sc_post sc_host_post(sc_host *host, sc_address address);

// Gives its router every core of the job.
SC_MUST_USE sc_status sc_host_add_all(sc_host *host);

// Gives it one daemon's. `timeout` is how long pserver 0 waits for the others, in seconds.
SC_MUST_USE sc_status sc_host_add_daemon(sc_host *host, sc_address self, double timeout);
