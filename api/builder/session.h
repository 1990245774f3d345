// Runs users' programs in one process: what the public header calls an executor. It holds their
// stored values, and the routines that it ran last. One thread at a time, but any may set `stop`.
#pragma once

#include "api/builder/editor.h"
#include "api/builder/routine.h"
#include "api/builder/values.h"
#include "common/base/file.h"
#include "common/exec/gpus.h"

enum { SC_KEPT_ROUTINES = 8 };

typedef struct {
    uint64_t key;      // a hash of its program and fetches
    uint64_t last_run; // 0 if there is none
    sc_routine routine;
} sc_kept_routine;

// It must not move.
typedef struct {
    sc_workspace workspace;
    sc_pool *pool;
    sc_cpu cpu;
    sc_device host;
    sc_gpus gpus;
    sc_values values;
    sc_path directory; // of `save` and `restore`; empty for none
    sc_kept_routine routines[SC_KEPT_ROUTINES];
    uint64_t runs;
    int64_t updates;  // runs that have changed values
    atomic_bool stop; // of the run that is under way
    sc_arena scratch;
    // What calls give out. They take turns, since one call's results may be the next one's feeds.
    sc_arena results[2];
    size_t turn;
} sc_session;

// Fills a zeroed one. These functions do as their namesakes in scull.h.
SC_MUST_USE sc_status sc_session_open(const scull_arg *args, sc_session *session);
void sc_session_close(sc_session *session);

typedef struct {
    const scull_binding *feeds;
    size_t feed_count;
    scull_binding *fetches;
    size_t fetch_count;
} sc_exchange;

SC_MUST_USE sc_status sc_session_run(sc_session *session, const sc_editor *editor,
                                     sc_exchange exchange);
SC_MUST_USE sc_status sc_session_get(sc_session *session, const char *name, scull_tensor *value);
SC_MUST_USE sc_status sc_session_set(sc_session *session, const char *name,
                                     const scull_tensor *value);

// One run of a routine of the source program, whose fetches are copied into `results`.
SC_MUST_USE sc_status sc_run_routine(sc_session *session, const sc_program *source,
                                     const sc_routine *routine, sc_exchange exchange,
                                     sc_arena *results);
