// Two-way streams of messages between processes, and single requests from outside the job. This is
// all that the rest of Scull sees of gRPC. A call without the job's token never shows here.
//
// A thread of its own moves the bytes; one other thread calls these functions. gRPC does not
// survive fork, so a process that has called sc_streams_create must exec after it.
#pragma once

#include "common/rpc/credentials.h"
#include "common/rpc/loan.h"
#include "common/rpc/wire.h"

typedef struct sc_streams sc_streams;
typedef struct sc_stream sc_stream; // lives until it is dropped, refused or answered

typedef struct {
    size_t limit;   // a stream that carries a message of more bytes is refused
    double silence; // in seconds. The two sides' threads ping each other, however busy the rest are
    sc_credentials credentials;
} sc_streams_config;

// The time that a new connection gets. That takes several threads on both sides, and on a busy
// machine a short silence would let nobody in.
static inline double sc_connecting_seconds(const sc_streams_config *config) {
    return SC_MAX(config->silence, 5);
}

typedef enum { SC_EXCHANGE, SC_PULL_ROWS, SC_PUSH_ROWS, SC_CALL_TABLE, SC_METHODS } sc_method;

// How a call that we made has ended.
typedef enum {
    SC_HUNG_UP,
    SC_NO_CONNECTION, // none could be made, or it broke or fell silent
    SC_NO_HANDSHAKE,  // of TLS
    SC_WRONG_TOKEN,
    SC_REFUSED, // for what it carried
} sc_ending;

typedef struct {
    enum {
        SC_STREAM_QUIET, // nothing happened in time
        SC_STREAM_OPENED,
        SC_STREAM_MESSAGE,
        SC_STREAM_CLOSED,  // the last event of a stream
        SC_STREAM_REQUEST, // the only event of a call to scull.Tables or scull.TableServer
    } kind;
    sc_stream *stream;
    size_t size; // of the message or request
    sc_method method;
    sc_ending ending;
    const char *why; // it ended, for as long as the stream lives
} sc_stream_event;

// The configuration's text must outlive the streams.
SC_MUST_USE sc_status sc_streams_create(const sc_streams_config *config, sc_streams **streams);

// Closes every stream, after giving what is queued on the open ones a few seconds to leave.
void sc_streams_destroy(sc_streams **streams);

// Accepts streams at HOST:PORT, and tells the port, which is any free one for port 0.
SC_MUST_USE sc_status sc_streams_listen(sc_streams *streams, const char *address, int *port);

// Makes one attempt. Messages may be queued meanwhile.
SC_MUST_USE sc_status sc_streams_connect(sc_streams *streams, const char *address,
                                         sc_stream **stream);

// Queues the spans' bytes, in as many messages as the limit asks for, and holds the loan until they
// have left. On a stream that has closed they never do.
SC_MUST_USE sc_status sc_stream_send(sc_stream *stream, const sc_spans *spans, sc_loan *loan);

// Closes the stream once its queue has left.
void sc_stream_close(sc_stream *stream);

// Ends the stream at once, and frees it. It has no more events.
void sc_stream_drop(sc_stream **stream);

// The same, and tells both the caller and the log why. `who` is as in "trainer 3".
void sc_stream_refuse(sc_stream **stream, const char *who, const char *why);

// Answers a request with a copy of the bytes, and frees the stream once they have left.
void sc_stream_answer(sc_stream **stream, ProtobufCBinaryData reply);

SC_MUST_USE sc_status sc_streams_next(sc_streams *streams, double seconds, sc_stream_event *event);

// Copies out the next bytes of the last event's message, which must have that many left.
void sc_streams_read(sc_streams *streams, void *to, size_t size);

// Puts the rest of that message aside, to be the start of its stream's next one.
void sc_stream_keep(sc_stream *stream);
