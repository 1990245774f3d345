#include "api/tables/table_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/rpc/token.h"
#include "pserver/depot/depot.h"

static const double nap_seconds = 0.05; // between looks at the signal and the clock

typedef struct {
    const sc_table_daemon_options *options;
    int lock;
    uint64_t process;
    sc_engine engine;
    sc_depot depot;
    sc_streams *streams;
    sc_arena arena; // of one call
} table_daemon;

static void table_daemon_free(table_daemon *d) {
    sc_streams_destroy(&d->streams);
    sc_depot_free(&d->depot);
    sc_engine_stop(&d->engine);
    sc_arena_free(&d->arena);
    sc_close(&d->lock);
}

// Two pservers of one rank would overwrite each other's saves.
static sc_status claim_directory(table_daemon *d) {
    const char *out = d->options->out;
    sc_path path;
    SC_TRY(sc_make_directories(out));
    SC_TRY(sc_path_print(&path, "%s/lock-%05u", out, d->options->rank));
    d->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (d->lock < 0)
        return sc_fail_errno("cannot write in %s", out);
    if (flock(d->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return sc_fail(SC_INVALID, "%s is in use by another pserver %u; choose another --out", out,
                       d->options->rank);
    return sc_depot_load(&d->depot);
}

// A fault of this machine's goes in the reply, since a refusal would blame the caller.
static sc_status make_reply(table_daemon *d, size_t size, ProtobufCBinaryData *packed) {
    uint8_t *bytes = sc_arena_take(&d->arena, size);
    Scull__TableRequest *request = NULL;
    Scull__TableReply reply = SCULL__TABLE_REPLY__INIT;
    if (!bytes)
        return sc_out_of_memory();
    sc_streams_read(d->streams, bytes, size);
    SC_TRY(sc_proto_unpack(&d->arena, &scull__table_request__descriptor, bytes, size, &request));
    sc_status error = sc_depot_serve(&d->depot, request, &d->arena, &reply);
    if (error && error->code == SC_INVALID)
        return error;
    SC_DEFER(sc_status_free) sc_status fault = error;
    if (fault) {
        sc_log(SC_WARNING, "%s", fault->message);
        reply.rows = NULL;
        reply.error = (char *)fault->message;
    }
    reply.process = d->process;
    return sc_proto_pack(&d->arena, &reply.base, packed);
}

static sc_status answer_next(table_daemon *d) {
    sc_stream_event event;
    SC_TRY(sc_streams_next(d->streams, nap_seconds, &event));
    if (event.kind == SC_STREAM_QUIET)
        return SC_OK;
    if (event.kind != SC_STREAM_REQUEST || event.method != SC_CALL_TABLE) {
        sc_stream_refuse(&event.stream, "a caller", "this pserver has --tables-only, and no job");
        return SC_OK;
    }
    ProtobufCBinaryData reply = {0};
    sc_arena_reset(&d->arena);
    SC_DEFER(sc_status_free) sc_status refusal = make_reply(d, event.size, &reply);
    if (refusal)
        sc_stream_refuse(&event.stream, "a client", refusal->message);
    else
        sc_stream_answer(&event.stream, reply);
    return SC_OK;
}

// The rows may be nowhere else, so a failure to save them does not end the process.
static bool try_to_save(table_daemon *d) {
    SC_DEFER(sc_status_free) sc_status error = d->options->out ? sc_depot_save(&d->depot) : SC_OK;
    if (error)
        sc_log(SC_WARNING, "the tables are not saved, so this pserver goes on serving them: %s",
               error->message);
    return !error;
}

static sc_status serve(table_daemon *d) {
    const sc_table_daemon_options *options = d->options;
    for (double saved_at = sc_seconds();;) {
        SC_TRY(answer_next(d));
        bool stops = options->stop->signal != 0;
        if (!stops &&
            !(options->every_seconds > 0 && sc_seconds() > saved_at + options->every_seconds))
            continue;
        if (try_to_save(d) && stops)
            return sc_unless_stopped(options->stop);
        saved_at = sc_seconds();
        if (stops)
            options->stop->signal = 0;
    }
}

sc_status sc_serve_tables(const sc_table_daemon_options *options) {
    SC_DEFER(table_daemon_free) table_daemon d = {options, -1};
    int port = 0;
    d.depot = (sc_depot){&d.engine, options->rank, options->pservers, options->out};
    SC_TRY(sc_draw_identity(&d.process));
    SC_TRY(sc_engine_start(options->threads, sc_cpu_best_level(), &d.engine));
    if (options->out)
        SC_TRY(claim_directory(&d));
    options->stop->heeded = true;
    SC_TRY(sc_streams_create(&options->streams, &d.streams));
    SC_TRY(sc_streams_listen(d.streams, options->listen, &port));
    sc_log(SC_INFO, "serving tables on port %d, starting with %zu", port, d.depot.tables.count);
    sc_status outcome = serve(&d);
    if (outcome->code < SC_STOPPED)
        try_to_save(&d);
    return outcome;
}
