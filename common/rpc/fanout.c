#include "common/rpc/fanout.h"

#include <grpc/byte_buffer.h>
#include <grpc/support/log.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/rpc/call.h"
#include "common/rpc/channel.h"

enum { PAUSE_MICROSECONDS = 50000 };

// One pserver, and where gRPC puts the results of a call to it.
typedef struct {
    const char *address;
    grpc_channel *channel; // or NULL
    bool answered;
    grpc_call *call;
    grpc_byte_buffer *request, *reply;
    grpc_metadata_array headers, trailers;
    grpc_status_code status;
    grpc_slice details;
} line;

struct sc_fanout {
    sc_streams_config config;
    double timeout;
    grpc_metadata pass;
    grpc_completion_queue *completions;
    line *lines;
    size_t count;
};

sc_status sc_fanout_create(const char *const *addresses, size_t count,
                           const sc_credentials *credentials, double timeout, sc_fanout **created) {
    for (size_t i = 0; i < count; i++)
        SC_TRY(sc_may_call(credentials, addresses[i]));
    SC_TRY(SC_NEW(*created, 1));
    sc_fanout *fanout = *created;
    sc_start_grpc();
    *fanout = (sc_fanout){{.silence = timeout, .credentials = *credentials},
                          timeout,
                          sc_gate_pass(credentials->token),
                          grpc_completion_queue_create_for_next(NULL)};
    SC_TRY(SC_NEW(fanout->lines, count));
    for (; fanout->count < count; fanout->count++)
        fanout->lines[fanout->count].address = addresses[fanout->count];
    return SC_OK;
}

// A new channel has none of gRPC's own delays between attempts.
static void hang_up(line *l) {
    if (l->channel)
        grpc_channel_destroy(l->channel);
    l->channel = NULL;
}

void sc_fanout_destroy(sc_fanout **destroyed) {
    sc_fanout *fanout = *destroyed;
    if (!fanout)
        return;
    for (size_t i = 0; i < fanout->count; i++)
        hang_up(&fanout->lines[i]);
    grpc_completion_queue_shutdown(fanout->completions);
    grpc_completion_queue_destroy(fanout->completions);
    grpc_slice_unref(fanout->pass.value);
    grpc_shutdown();
    sc_free(&fanout->lines);
    sc_free(destroyed);
}

// A save may take any time, so there is no deadline. Pings find a pserver that has fallen silent.
static void start_call(sc_fanout *fanout, line *l, ProtobufCBinaryData request) {
    *l = (line){l->address, l->channel ?: sc_channel_open(&fanout->config, l->address)};
    l->call = grpc_channel_create_call(l->channel, NULL, 0, fanout->completions,
                                       sc_method_path(SC_CALL_TABLE), NULL,
                                       gpr_inf_future(GPR_CLOCK_REALTIME), NULL);
    grpc_slice slice = grpc_slice_from_copied_buffer((const char *)request.data, request.len);
    l->request = grpc_raw_byte_buffer_create(&slice, 1);
    l->details = grpc_empty_slice();
    grpc_slice_unref(slice);
    grpc_op ops[] = {
        {GRPC_OP_SEND_INITIAL_METADATA, .data.send_initial_metadata = {1, &fanout->pass}},
        {GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = l->request},
        {GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {GRPC_OP_RECV_INITIAL_METADATA,
         .data.recv_initial_metadata.recv_initial_metadata = &l->headers},
        {GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &l->reply},
        {GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data.recv_status_on_client = {&l->trailers, &l->status, &l->details}},
    };
    GPR_ASSERT(grpc_call_start_batch(l->call, ops, SC_COUNT(ops), l, NULL) == GRPC_CALL_OK);
}

// SC_FAILED says that another attempt may succeed.
static sc_status read_reply(const sc_fanout *fanout, const line *l, sc_arena *arena,
                            ProtobufCBinaryData *reply) {
    if (l->status == GRPC_STATUS_OK && l->reply) {
        grpc_slice_buffer *slices = &l->reply->data.raw.slice_buffer;
        reply->len = slices->length;
        SC_TRY(SC_ARENA_NEW(arena, reply->data, reply->len + 1));
        grpc_slice_buffer_move_first_into_buffer(slices, reply->len, reply->data);
        return SC_OK;
    }
    sc_phrase why = sc_plain_text((const char *)GRPC_SLICE_START_PTR(l->details),
                                  GRPC_SLICE_LENGTH(l->details));
    switch (sc_ending_of(l->status, why.text)) {
    case SC_WRONG_TOKEN:
        return sc_fail(SC_INVALID, "it refused the token; give it the same $SCULL_TOKEN or file");
    case SC_NO_HANDSHAKE:
        return sc_fail(SC_INVALID, "the TLS handshake failed; it needs a --tls-cert that names its "
                                   "host, and that tls_ca vouches for");
    case SC_REFUSED: // but it may only be busy
        return sc_fail(l->status == GRPC_STATUS_RESOURCE_EXHAUSTED ? SC_FAILED : SC_INVALID, "%s",
                       why.text);
    default:
        return sc_fail(SC_FAILED, "it has not answered in %g s (%s)%s", fanout->timeout, why.text,
                       fanout->config.credentials.authority ? "" : "; if it uses TLS, give tls_ca");
    }
}

static sc_status end_call(const sc_fanout *fanout, line *l, sc_arena *arena,
                          ProtobufCBinaryData *reply) {
    sc_status error = read_reply(fanout, l, arena, reply);
    grpc_call_unref(l->call);
    grpc_byte_buffer_destroy(l->request);
    grpc_byte_buffer_destroy(l->reply);
    grpc_metadata_array_destroy(&l->headers);
    grpc_metadata_array_destroy(&l->trailers);
    grpc_slice_unref(l->details);
    l->answered = !error;
    if (!error)
        return SC_OK;
    hang_up(l);
    return sc_wrap(error, "pserver %zu at %s", (size_t)(l - fanout->lines), l->address);
}

// Calls all that have not answered. Of several errors, it keeps one that no retry can help.
static sc_status attempt(sc_fanout *fanout, const ProtobufCBinaryData *requests, sc_arena *arena,
                         ProtobufCBinaryData *replies) {
    size_t calls = 0;
    for (size_t i = 0; i < fanout->count; i++) {
        calls += !fanout->lines[i].answered;
        if (!fanout->lines[i].answered)
            start_call(fanout, &fanout->lines[i], requests[i]);
    }
    sc_status worst = SC_OK;
    for (; calls > 0; calls--) {
        line *l = grpc_completion_queue_next(fanout->completions,
                                             gpr_inf_future(GPR_CLOCK_REALTIME), NULL)
                      .tag;
        sc_status error = end_call(fanout, l, arena, &replies[l - fanout->lines]);
        bool worse = error && (!worst || error->code > worst->code);
        sc_status_free(worse ? &worst : &error);
        worst = worse ? error : worst;
    }
    return worst;
}

sc_status sc_fanout_call(sc_fanout *fanout, const ProtobufCBinaryData *requests, sc_arena *arena,
                         ProtobufCBinaryData *replies) {
    double deadline = sc_seconds() + fanout->timeout;
    for (size_t i = 0; i < fanout->count; i++)
        fanout->lines[i].answered = false;
    for (;; usleep(PAUSE_MICROSECONDS)) {
        sc_status error = attempt(fanout, requests, arena, replies);
        if (!error || error->code != SC_FAILED || sc_seconds() >= deadline)
            return error;
        sc_status_free(&error);
    }
}
