// A table that belongs to no job, in this process or on pservers that serve tables only. Either way
// its rows are in depots. One thread at a time; scull.h describes the functions.
#pragma once

#include "common/rpc/fanout.h"
#include "pserver/depot/depot.h"

// What a client last heard from a pserver.
typedef struct {
    uint64_t process, steps;
} sc_last_heard;

// A zeroed one is closed. An open one must not move.
typedef struct {
    sc_arena arena;
    sc_table_spec spec;
    size_t row_width;    // with the optimizer's state
    uint64_t ids, steps; // as of the last call
    uint32_t pservers;
    sc_last_heard *heard; // by pserver
    uint64_t caller, pushes;
    sc_arena scratch;  // of one exchange
    sc_fanout *fanout; // or else the next two are in use
    sc_engine engine;
    sc_depot depot;
} sc_table_client;

SC_MUST_USE sc_status sc_table_client_open(const char *settings, sc_table_client *client);
void sc_table_client_close(sc_table_client *client);

// Keys may repeat. In a push, their gradients are summed in order.
SC_MUST_USE sc_status sc_table_client_pull(sc_table_client *client, sc_ids keys, bool training,
                                           float *weights);
SC_MUST_USE sc_status sc_table_client_push(sc_table_client *client, sc_ids keys,
                                           const float *gradients, double lr);

SC_MUST_USE sc_status sc_table_client_write(sc_table_client *client, sc_ids keys, const float *rows,
                                            size_t width);
SC_MUST_USE sc_status sc_table_client_read(sc_table_client *client, uint64_t *cursor, size_t most,
                                           uint64_t *keys, float *rows, size_t *count);

#define SC_TABLE_REQUEST(verb, ...)                                                    \
    ((Scull__TableRequest){PROTOBUF_C_MESSAGE_INIT(&scull__table_request__descriptor), \
                           SCULL__TABLE_REQUEST__VERB__##verb, .settings = "", __VA_ARGS__})

// For the verbs that take no rows.
SC_MUST_USE sc_status sc_table_client_tell(sc_table_client *client, Scull__TableRequest request);
