// A pserver that serves tables only: a depot, behind a port.
#pragma once

#include "common/base/signals.h"
#include "common/rpc/streams.h"

typedef struct {
    uint32_t rank, pservers;
    const char *listen;
    sc_streams_config streams;
    const char *out;      // or NULL, to save nothing
    double every_seconds; // between saves; 0 for only when asked or stopped
    int threads;
    sc_stop_request *stop;
} sc_table_daemon_options;

// Serves until it is asked to stop and has saved, and then fails with SC_STOPPED and the signal.
SC_MUST_USE sc_status sc_serve_tables(const sc_table_daemon_options *options);
