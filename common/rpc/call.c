#include "common/rpc/call.h"

#include <grpc/byte_buffer.h>
#include <grpc/support/log.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/rpc/channel.h"

// A stream is not read while this much of it waits as events, so flow control holds its sender
// back. A message weighs its bytes and a little more, which bounds their number too.
enum { LARGEST_BACKLOG = 8 << 20, LEAST_WEIGHT = 16 << 10 };

// ---- Queues

static void push(sc_parcels *queue, sc_parcel *added) {
    added->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = added;
    queue->last = added;
}

static sc_parcel pop(sc_parcels *queue) {
    sc_parcel *first = queue->first;
    sc_parcel popped = first ? *first : (sc_parcel){0};
    queue->first = popped.next;
    free(first);
    return popped;
}

static void enqueue(sc_parcels *queue, sc_stream *stream, int event, grpc_byte_buffer *bytes) {
    sc_parcel *added = stream->dropped ? NULL : malloc(sizeof *added);
    if (!added) {
        stream->owner->exhausted |= !stream->dropped;
        grpc_byte_buffer_destroy(bytes);
        return;
    }
    *added = (sc_parcel){NULL, stream, event, bytes};
    push(queue, added);
}

static void remove_parcels(sc_parcels *queue, const sc_stream *stream) {
    sc_parcels others = {0};
    for (sc_parcel *parcel = queue->first, *next = NULL; parcel; parcel = next) {
        next = parcel->next;
        if (parcel->stream != stream) {
            push(&others, parcel);
            continue;
        }
        grpc_byte_buffer_destroy(parcel->bytes);
        free(parcel);
    }
    *queue = others;
}

static size_t weight_of(grpc_byte_buffer *message) {
    return grpc_byte_buffer_length(message) + LEAST_WEIGHT;
}

// ---- Batches

static sc_call_batch *launch(sc_stream *stream, sc_batch_kind kind) {
    stream->batches[kind] = (sc_call_batch){stream, kind, true};
    stream->owner->batches_in_flight++;
    return &stream->batches[kind];
}

static void start_batch(sc_stream *stream, sc_batch_kind kind, const grpc_op *ops, size_t count) {
    GPR_ASSERT(grpc_call_start_batch(stream->call, ops, count, launch(stream, kind), NULL) ==
               GRPC_CALL_OK);
}

static void read_on(sc_stream *stream) {
    if (!stream->opened || stream->read_all || stream->batches[SC_BATCH_READ].in_flight ||
        stream->backlog >= LARGEST_BACKLOG)
        return;
    grpc_op op = {GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &stream->incoming};
    start_batch(stream, SC_BATCH_READ, &op, 1);
}

// Writes the next message or, when the queue is empty and the stream is closing, the end.
static void write_on(sc_stream *stream) {
    if (!stream->opened || stream->finished || stream->batches[SC_BATCH_WRITE].in_flight)
        return;
    if (stream->outgoing.first) {
        grpc_op op = {GRPC_OP_SEND_MESSAGE,
                      .data.send_message.send_message = stream->outgoing.first->bytes};
        start_batch(stream, SC_BATCH_WRITE, &op, 1);
    } else if (stream->closing) {
        grpc_op op = {stream->channel ? GRPC_OP_SEND_CLOSE_FROM_CLIENT
                                      : GRPC_OP_SEND_STATUS_FROM_SERVER};
        stream->finished = true;
        start_batch(stream, SC_BATCH_FINISH, &op, 1);
    }
}

void sc_call_write(sc_stream *stream, grpc_byte_buffer *bytes) {
    enqueue(&stream->outgoing, stream, SC_STREAM_MESSAGE, bytes);
    write_on(stream);
}

void sc_call_close(sc_stream *stream) {
    stream->closing = true;
    write_on(stream);
}

sc_parcel sc_call_take_event(sc_streams *streams) {
    sc_parcel event = pop(&streams->events);
    if (event.bytes) {
        event.stream->backlog -= weight_of(event.bytes);
        read_on(event.stream);
    }
    return event;
}

// ---- The beginning and the end

static sc_stream *add_stream(sc_streams *streams) {
    sc_stream *stream = calloc(1, sizeof *stream);
    streams->exhausted |= !stream;
    if (stream) {
        *stream = (sc_stream){streams, streams->streams, .details = grpc_empty_slice()};
        grpc_slice_buffer_init(&stream->kept);
        streams->streams = stream;
    }
    return stream;
}

void sc_call_accept(sc_streams *streams) {
    sc_stream *stream = streams->stopping ? NULL : add_stream(streams);
    if (stream)
        GPR_ASSERT(grpc_server_request_call(streams->server, &stream->call, &stream->request,
                                            &stream->headers, streams->completions,
                                            streams->completions,
                                            launch(stream, SC_BATCH_ACCEPT)) == GRPC_CALL_OK);
}

// A call that waited for its channel to be ready would never say why it is not.
sc_stream *sc_call_dial(sc_streams *streams, const char *address) {
    sc_stream *stream = add_stream(streams);
    if (!stream)
        return NULL;
    stream->channel = sc_channel_open(&streams->config, address);
    stream->call = grpc_channel_create_call(stream->channel, NULL, 0, streams->completions,
                                            sc_method_path(SC_EXCHANGE), NULL,
                                            gpr_inf_future(GPR_CLOCK_REALTIME), NULL);
    grpc_op start[] = {
        {GRPC_OP_SEND_INITIAL_METADATA, .data.send_initial_metadata = {1, &streams->pass}},
        {GRPC_OP_RECV_INITIAL_METADATA,
         .data.recv_initial_metadata.recv_initial_metadata = &stream->headers},
    };
    grpc_op end = {
        GRPC_OP_RECV_STATUS_ON_CLIENT,
        .data.recv_status_on_client = {&stream->trailers, &stream->status, &stream->details}};
    start_batch(stream, SC_BATCH_START, start, SC_COUNT(start));
    start_batch(stream, SC_BATCH_END, &end, 1);
    return stream;
}

sc_phrase sc_plain_text(const char *text, size_t length) {
    sc_phrase plain = {0};
    for (size_t i = 0; i < SC_MIN(length, sizeof plain.text - 1); i++)
        plain.text[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    return plain;
}

void sc_call_refuse(sc_stream *stream, grpc_status_code code, const char *who, const char *why) {
    sc_phrase reason = sc_plain_text(why, strlen(why));
    if (!stream->channel)
        sc_gate_log(&stream->owner->gate, stream->call, who, reason.text);
    grpc_call_cancel_with_status(stream->call, code, reason.text, NULL);
    stream->finished = true;
}

static void free_if_over(sc_stream *stream) {
    for (sc_batch_kind kind = 0; kind < SC_BATCH_KINDS; kind++)
        if (!stream->dropped || stream->batches[kind].in_flight)
            return;
    sc_stream **link = &stream->owner->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    stream->owner->gate.requests -= stream->method != SC_EXCHANGE;
    remove_parcels(&stream->outgoing, stream);
    grpc_slice_buffer_destroy(&stream->kept);
    grpc_metadata_array_destroy(&stream->headers);
    grpc_metadata_array_destroy(&stream->trailers);
    grpc_call_details_destroy(&stream->request);
    grpc_slice_unref(stream->details);
    if (stream->call)
        grpc_call_unref(stream->call);
    if (stream->channel)
        grpc_channel_destroy(stream->channel);
    free(stream);
}

void sc_call_drop(sc_stream *stream) {
    remove_parcels(&stream->owner->events, stream);
    stream->dropped = stream->read_all = true;
    free_if_over(stream);
}

// ---- Completions

static void on_accepted(sc_stream *stream) {
    sc_streams *streams = stream->owner;
    sc_call_accept(streams);
    sc_verdict verdict = sc_gate_judge(&streams->gate, streams->config.credentials.token,
                                       stream->request.method, &stream->headers);
    stream->dropped = verdict.code != GRPC_STATUS_OK || streams->stopping;
    if (verdict.code != GRPC_STATUS_OK)
        sc_call_refuse(stream, verdict.code, "a caller", verdict.why.text);
    else if (streams->stopping)
        grpc_call_cancel_with_status(stream->call, GRPC_STATUS_UNAVAILABLE, "it is ending", NULL);
    if (stream->dropped)
        return;
    stream->method = verdict.method;
    streams->gate.requests += stream->method != SC_EXCHANGE;
    grpc_op start = {GRPC_OP_SEND_INITIAL_METADATA};
    grpc_op end = {GRPC_OP_RECV_CLOSE_ON_SERVER,
                   .data.recv_close_on_server.cancelled = &stream->cancelled};
    start_batch(stream, SC_BATCH_START, &start, 1);
    start_batch(stream, SC_BATCH_END, &end, 1);
}

// gRPC has one status for every failure to connect, and only its text tells those of TLS apart.
sc_ending sc_ending_of(grpc_status_code status, const char *details) {
    switch (status) {
    case GRPC_STATUS_UNAVAILABLE:
        return strstr(details, "Ssl handshake failed") || strstr(details, "in peer certificate")
                   ? SC_NO_HANDSHAKE
                   : SC_NO_CONNECTION;
    case GRPC_STATUS_UNAUTHENTICATED:
        return SC_WRONG_TOKEN;
    case GRPC_STATUS_INVALID_ARGUMENT:
    case GRPC_STATUS_RESOURCE_EXHAUSTED:
    case GRPC_STATUS_UNIMPLEMENTED:
        return SC_REFUSED;
    default:
        return SC_HUNG_UP;
    }
}

// A call of ours has closed once it has both its last message and its status.
static void close_if_ended(sc_stream *stream) {
    if (!stream->read_all || stream->batches[SC_BATCH_END].in_flight)
        return;
    stream->why = sc_plain_text((const char *)GRPC_SLICE_START_PTR(stream->details),
                                GRPC_SLICE_LENGTH(stream->details));
    stream->ending = sc_ending_of(stream->status, stream->why.text);
    enqueue(&stream->owner->events, stream, SC_STREAM_CLOSED, NULL);
}

static void on_read_all(sc_stream *stream) {
    stream->read_all = stream->closing = true;
    if (stream->channel) {
        close_if_ended(stream);
    } else if (stream->method == SC_EXCHANGE) {
        enqueue(&stream->owner->events, stream, SC_STREAM_CLOSED, NULL);
    } else {
        grpc_call_cancel_with_status(stream->call, GRPC_STATUS_INVALID_ARGUMENT,
                                     "the call has no request", NULL);
        stream->dropped = stream->finished = true;
    }
}

static void on_message(sc_stream *stream, grpc_byte_buffer *message) {
    size_t size = grpc_byte_buffer_length(message);
    size_t limit = stream->owner->config.limit;
    if (size > limit) {
        sc_phrase why;
        snprintf(why.text, sizeof why.text,
                 "a message has %zu bytes, and its receiver's --max-message-bytes is %zu", size,
                 limit);
        grpc_byte_buffer_destroy(message);
        sc_call_refuse(stream, GRPC_STATUS_RESOURCE_EXHAUSTED, "a caller", why.text);
        on_read_all(stream);
    } else if (stream->owner->stopping) { // nobody will read it, and the stream's end is behind it
        grpc_byte_buffer_destroy(message);
    } else {
        bool request = stream->method != SC_EXCHANGE;
        stream->read_all |= request;
        stream->backlog += weight_of(message);
        enqueue(&stream->owner->events, stream, request ? SC_STREAM_REQUEST : SC_STREAM_MESSAGE,
                message);
    }
}

void sc_call_on_completed(sc_call_batch *completed, bool success) {
    sc_stream *stream = completed->stream;
    sc_batch_kind kind = completed->kind;
    completed->in_flight = false;
    stream->owner->batches_in_flight--;
    if (kind == SC_BATCH_ACCEPT && success) {
        on_accepted(stream);
    } else if (kind == SC_BATCH_ACCEPT) {
        stream->dropped = true;
        sc_call_accept(stream->owner);
    } else if (kind == SC_BATCH_START && success) {
        stream->opened = true;
        if (stream->method == SC_EXCHANGE)
            enqueue(&stream->owner->events, stream, SC_STREAM_OPENED, NULL);
    } else if (kind == SC_BATCH_READ && stream->incoming) {
        on_message(stream, stream->incoming);
        stream->incoming = NULL;
    } else if (kind == SC_BATCH_START || kind == SC_BATCH_READ) {
        on_read_all(stream);
    } else if (kind == SC_BATCH_WRITE) {
        grpc_byte_buffer_destroy(pop(&stream->outgoing).bytes);
        stream->finished |= !success;
    } else if (kind == SC_BATCH_END && stream->channel) {
        close_if_ended(stream);
    }
    read_on(stream);
    write_on(stream);
    free_if_over(stream);
}
