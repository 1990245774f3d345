// The inside of streams.h: each stream is a gRPC call, which its completed batches drive on.
// Whoever calls these functions holds the owner's mutex.
#pragma once

#include <grpc/grpc.h>
#include <grpc/slice_buffer.h>
#include <pthread.h>

#include "common/rpc/gate.h"

// A stream has at most one batch of each kind in flight.
typedef enum {
    SC_BATCH_ACCEPT,
    SC_BATCH_START,
    SC_BATCH_READ,
    SC_BATCH_WRITE,
    SC_BATCH_FINISH,
    SC_BATCH_END,
    SC_BATCH_KINDS
} sc_batch_kind;

typedef struct {
    sc_stream *stream;
    sc_batch_kind kind;
    bool in_flight;
} sc_call_batch;

// An entry of a stream's outgoing queue, or of the queue of events.
typedef struct sc_parcel {
    struct sc_parcel *next;
    sc_stream *stream;
    int event;
    grpc_byte_buffer *bytes;
} sc_parcel;

typedef struct {
    sc_parcel *first, *last;
} sc_parcels;

struct sc_stream {
    sc_streams *owner;
    sc_stream *next;
    grpc_channel *channel; // NULL if we accepted it
    grpc_call *call;
    sc_method method;
    sc_call_batch batches[SC_BATCH_KINDS];
    sc_parcels outgoing;
    size_t backlog; // the weight of its messages in the queue of events
    bool opened, read_all, closing, finished;
    bool dropped; // nobody holds it, so it is freed after its last batch
    sc_ending ending;
    sc_phrase why;
    grpc_slice_buffer kept; // not guarded
    // Where gRPC puts results.
    grpc_byte_buffer *incoming;
    grpc_metadata_array headers, trailers;
    grpc_call_details request;
    grpc_status_code status;
    grpc_slice details;
    int cancelled;
};

struct sc_streams {
    pthread_mutex_t mutex; // guards all of this and every stream
    pthread_cond_t changed;
    pthread_t poller;
    bool polling, stopping, exhausted;
    sc_streams_config config;
    grpc_metadata pass;
    grpc_completion_queue *completions;
    grpc_server *server;
    bool serving;
    sc_gate gate;
    sc_stream *streams;
    int batches_in_flight;
    sc_parcels events;
    grpc_slice_buffer message; // what the caller has yet to read; not guarded
};

// Where memory runs out, these set `exhausted`.
void sc_call_accept(sc_streams *streams);
sc_stream *sc_call_dial(sc_streams *streams, const char *address);
void sc_call_write(sc_stream *stream, grpc_byte_buffer *bytes);

void sc_call_close(sc_stream *stream);

// Ends the call with that status, and logs it if it is one that we accepted.
void sc_call_refuse(sc_stream *stream, grpc_status_code code, const char *who, const char *why);

// Forgets its events. The stream may be gone on return.
void sc_call_drop(sc_stream *stream);

void sc_call_on_completed(sc_call_batch *completed, bool success);

// Has no stream if there is no event.
sc_parcel sc_call_take_event(sc_streams *streams);

// ---- These need no mutex.

// grpc_init, with gRPC's log kept quiet unless the environment asks for it.
void sc_start_grpc(void);

sc_ending sc_ending_of(grpc_status_code status, const char *details);

// For text that goes into a header or onto a terminal, and part of which may be a stranger's.
sc_phrase sc_plain_text(const char *text, size_t length);
