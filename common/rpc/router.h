// Runs the nodes of one process until they are done. Mail for a node in the process is handed
// over as it is; the rest goes to the network, if there is one.
#pragma once

#include "common/base/memory.h"
#include "common/rpc/network.h"

// A zeroed router has no nodes. It owns its nodes and its network, and must not move.
typedef struct {
    sc_mailbag bag;
    SC_ARRAY(sc_node *) nodes;
    sc_network *network;
} sc_router;

// Makes a place for a node's constructor to fill. It is valid until the next call.
SC_MUST_USE sc_status sc_router_add(sc_router *router, sc_node ***place);

SC_MUST_USE sc_status sc_router_run(sc_router *router);
void sc_router_free(sc_router *router);
