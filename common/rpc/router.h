// Runs the nodes of one process until they are done. Mail for a node in the process is handed
// over as it is; the rest goes to the network, if there is one.
#pragma once

#include "common/base/memory.h"
#include "common/base/signals.h"
#include "common/rpc/network.h"

typedef struct sc_router sc_router;

// Is called several times a second, between events.
typedef struct {
    void *context;
    sc_status (*beat)(void *context, const sc_router *router); // may be NULL
} sc_pulse;

// A zeroed router has no nodes. It owns its nodes and its network, and must not move.
struct sc_router {
    sc_mailbag bag;
    SC_ARRAY(sc_node *) nodes;
    sc_network *network;
    sc_stop_request *stop; // may be NULL
    sc_pulse pulse;
};

// Makes a place for a node's constructor to fill. It is valid until the next call.
SC_MUST_USE sc_status sc_router_add(sc_router *router, sc_node ***place);

SC_MUST_USE sc_status sc_router_run(sc_router *router);
void sc_router_free(sc_router *router);

// Adds the readings of every node.
SC_MUST_USE sc_status sc_router_examine(const sc_router *router, sc_vitals *vitals);

// What sc_router_run is made of, for a host with its own clock and network. `now` is in seconds.

// Hands one mail to its node, or else offers the nodes a moment of leisure. A mail for another
// process is left in `leaving`.
SC_MUST_USE sc_status sc_router_turn(sc_router *router, double now, sc_mail **leaving,
                                     bool *worked);
SC_MUST_USE sc_status sc_router_tell(sc_router *router, sc_news *news, double now);
bool sc_router_is_done(const sc_router *router);
