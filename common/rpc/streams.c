#include "common/rpc/streams.h"

#include <errno.h>
#include <grpc/byte_buffer.h>
#include <grpc/support/log.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/rpc/call.h"
#include "common/rpc/channel.h"

static const double farewell_seconds = 5;

static void *poll_completions(void *argument) {
    sc_streams *streams = argument;
    for (;;) {
        grpc_event event = grpc_completion_queue_next(streams->completions,
                                                      gpr_inf_future(GPR_CLOCK_REALTIME), NULL);
        if (event.type == GRPC_QUEUE_SHUTDOWN)
            return NULL;
        pthread_mutex_lock(&streams->mutex);
        if (event.tag == streams)
            streams->serving = false;
        else
            sc_call_on_completed(event.tag, event.success);
        bool awaited = streams->events.first || streams->stopping || streams->exhausted;
        pthread_mutex_unlock(&streams->mutex);
        if (awaited)
            pthread_cond_signal(&streams->changed);
    }
}

// Returns false once the deadline, in sc_seconds, has passed.
static bool await_change(sc_streams *streams, double deadline) {
    struct timespec until = {(time_t)deadline, (long)((deadline - (double)(time_t)deadline) * 1e9)};
    return pthread_cond_timedwait(&streams->changed, &streams->mutex, &until) != ETIMEDOUT;
}

static void keep_quiet(gpr_log_func_args *line) {
}

void sc_start_grpc(void) {
    if (!getenv("GRPC_VERBOSITY"))
        gpr_set_log_function(keep_quiet);
    grpc_init();
}

sc_status sc_streams_create(const sc_streams_config *config, sc_streams **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_streams *streams = *created;
    streams->config = *config;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&streams->changed, &attributes);
    pthread_mutex_init(&streams->mutex, NULL);
    sc_start_grpc();
    streams->pass = sc_gate_pass(config->credentials.token);
    grpc_slice_buffer_init(&streams->message);
    streams->completions = grpc_completion_queue_create_for_next(NULL);
    errno = pthread_create(&streams->poller, NULL, poll_completions, streams);
    streams->polling = errno == 0;
    return streams->polling ? SC_OK : sc_fail_errno("cannot start the network thread");
}

sc_status sc_streams_listen(sc_streams *streams, const char *address, int *port) {
    SC_TRY(
        sc_channel_listen(&streams->config, address, streams->completions, &streams->server, port));
    pthread_mutex_lock(&streams->mutex);
    streams->serving = true;
    sc_call_accept(streams);
    pthread_mutex_unlock(&streams->mutex);
    return SC_OK;
}

sc_status sc_streams_connect(sc_streams *streams, const char *address, sc_stream **stream) {
    SC_TRY(sc_may_call(&streams->config.credentials, address));
    pthread_mutex_lock(&streams->mutex);
    *stream = sc_call_dial(streams, address);
    pthread_mutex_unlock(&streams->mutex);
    return *stream ? SC_OK : sc_out_of_memory();
}

// ---- Sending

static sc_status send_slices(sc_stream *stream, grpc_slice_buffer *slices, size_t size) {
    grpc_byte_buffer *bytes = grpc_raw_byte_buffer_create(NULL, 0);
    grpc_slice_buffer_move_first(slices, size, &bytes->data.raw.slice_buffer);
    pthread_mutex_lock(&stream->owner->mutex);
    sc_call_write(stream, bytes);
    bool exhausted = stream->owner->exhausted;
    pthread_mutex_unlock(&stream->owner->mutex);
    return exhausted ? sc_out_of_memory() : SC_OK;
}

sc_status sc_stream_send(sc_stream *stream, const sc_spans *spans, sc_loan *loan) {
    SC_DEFER(grpc_slice_buffer_destroy) grpc_slice_buffer slices;
    grpc_slice_buffer_init(&slices);
    for (const ProtobufCBinaryData *span = spans->at; span < spans->at + spans->count; span++) {
        sc_loan_hold(loan);
        grpc_slice_buffer_add(
            &slices, grpc_slice_new_with_user_data(span->data, span->len, sc_loan_let_go, loan));
    }
    while (slices.length > 0)
        SC_TRY(send_slices(stream, &slices, SC_MIN(slices.length, stream->owner->config.limit)));
    return SC_OK;
}

void sc_stream_close(sc_stream *stream) {
    pthread_mutex_lock(&stream->owner->mutex);
    sc_call_close(stream);
    pthread_mutex_unlock(&stream->owner->mutex);
}

void sc_stream_drop(sc_stream **stream) {
    if (!*stream)
        return;
    sc_streams *streams = (*stream)->owner;
    pthread_mutex_lock(&streams->mutex);
    (*stream)->finished = true;
    grpc_call_cancel((*stream)->call, NULL);
    sc_call_drop(*stream);
    pthread_mutex_unlock(&streams->mutex);
    *stream = NULL;
}

void sc_stream_refuse(sc_stream **stream, const char *who, const char *why) {
    sc_streams *streams = (*stream)->owner;
    pthread_mutex_lock(&streams->mutex);
    sc_call_refuse(*stream, GRPC_STATUS_INVALID_ARGUMENT, who, why);
    sc_call_drop(*stream);
    pthread_mutex_unlock(&streams->mutex);
    *stream = NULL;
}

void sc_stream_answer(sc_stream **stream, ProtobufCBinaryData reply) {
    sc_streams *streams = (*stream)->owner;
    grpc_slice copy = grpc_slice_from_copied_buffer((const char *)reply.data, reply.len);
    pthread_mutex_lock(&streams->mutex);
    sc_call_write(*stream, grpc_raw_byte_buffer_create(&copy, 1));
    sc_call_close(*stream);
    sc_call_drop(*stream);
    pthread_mutex_unlock(&streams->mutex);
    grpc_slice_unref(copy);
    *stream = NULL;
}

// ---- Receiving

sc_status sc_streams_next(sc_streams *streams, double seconds, sc_stream_event *event) {
    double deadline = sc_seconds() + seconds;
    pthread_mutex_lock(&streams->mutex);
    for (bool in_time = seconds > 0; in_time && !streams->events.first && !streams->exhausted;)
        in_time = await_change(streams, deadline);
    sc_parcel next = sc_call_take_event(streams);
    *event = (sc_stream_event){next.event, next.stream};
    if (next.stream)
        *event = (sc_stream_event){next.event,          next.stream,         0,
                                   next.stream->method, next.stream->ending, next.stream->why.text};
    sc_status status = streams->exhausted ? sc_out_of_memory() : SC_OK;
    pthread_mutex_unlock(&streams->mutex);
    grpc_slice_buffer_reset_and_unref(&streams->message);
    if (next.stream && next.bytes) {
        grpc_slice_buffer_swap(&next.stream->kept, &streams->message);
        grpc_slice_buffer_move_into(&next.bytes->data.raw.slice_buffer, &streams->message);
        grpc_byte_buffer_destroy(next.bytes);
    }
    event->size = streams->message.length;
    return status;
}

void sc_streams_read(sc_streams *streams, void *to, size_t size) {
    grpc_slice_buffer_move_first_into_buffer(&streams->message, size, to);
}

void sc_stream_keep(sc_stream *stream) {
    grpc_slice_buffer_swap(&stream->owner->message, &stream->kept);
}

// ---- The end

static bool any_lingers(const sc_streams *streams) {
    for (const sc_stream *stream = streams->streams; stream; stream = stream->next)
        if (stream->opened && stream->batches[SC_BATCH_END].in_flight)
            return true;
    return false;
}

// Brings every batch to its end, so that the poller has nothing left to do.
static void wind_down(sc_streams *streams) {
    double deadline = sc_seconds() + farewell_seconds;
    pthread_mutex_lock(&streams->mutex);
    streams->stopping = true;
    while (streams->events.first)
        grpc_byte_buffer_destroy(sc_call_take_event(streams).bytes);
    for (sc_stream *stream = streams->streams; stream; stream = stream->next)
        if (stream->method == SC_EXCHANGE)
            sc_call_close(stream);
        else if (!stream->closing)
            grpc_call_cancel_with_status(stream->call, GRPC_STATUS_UNAVAILABLE, "the job has ended",
                                         NULL);
    for (bool in_time = true; in_time && any_lingers(streams);)
        in_time = await_change(streams, deadline);
    for (sc_stream *stream = streams->streams; stream; stream = stream->next)
        if (stream->batches[SC_BATCH_END].in_flight)
            grpc_call_cancel(stream->call, NULL);
    if (streams->serving) {
        // Dropping a connection at once could reset it before the peer has read our last words.
        grpc_server_shutdown_and_notify(streams->server, streams->completions, streams);
        for (bool in_time = true; in_time && streams->serving;)
            in_time = await_change(streams, deadline);
        grpc_server_cancel_all_calls(streams->server);
    }
    while (streams->batches_in_flight > 0 || streams->serving)
        pthread_cond_wait(&streams->changed, &streams->mutex);
    pthread_mutex_unlock(&streams->mutex);
}

void sc_streams_destroy(sc_streams **destroyed) {
    sc_streams *streams = *destroyed;
    if (!streams)
        return;
    wind_down(streams);
    while (streams->streams)
        sc_call_drop(streams->streams);
    if (streams->server)
        grpc_server_destroy(streams->server);
    grpc_completion_queue_shutdown(streams->completions);
    if (streams->polling)
        pthread_join(streams->poller, NULL);
    grpc_completion_queue_destroy(streams->completions);
    grpc_slice_buffer_destroy(&streams->message);
    grpc_slice_unref(streams->pass.value);
    grpc_shutdown();
    pthread_cond_destroy(&streams->changed);
    pthread_mutex_destroy(&streams->mutex);
    sc_free(destroyed);
}
