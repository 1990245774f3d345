#include "common/rpc/router.h"

#include "common/base/clock.h"

// How long to wait for the network before nodes get to look at the time.
static const double patience_seconds = 0.1;

sc_status sc_router_add(sc_router *router, sc_node ***place) {
    SC_TRY(SC_APPEND(router->nodes, NULL));
    *place = &router->nodes.at[router->nodes.count - 1];
    return SC_OK;
}

void sc_router_free(sc_router *router) {
    sc_network_destroy(&router->network);
    for (size_t i = 0; i < router->nodes.count; i++)
        sc_node_destroy(&router->nodes.at[i]);
    sc_free(&router->nodes);
    sc_mailbag_free(&router->bag);
    *router = (sc_router){0};
}

static sc_node *local_node(const sc_router *router, sc_address address) {
    for (size_t i = 0; i < router->nodes.count; i++) {
        sc_node *node = router->nodes.at[i];
        if (node->post.address.role == address.role && node->post.address.rank == address.rank)
            return node;
    }
    return NULL;
}

static sc_status route(sc_router *router, sc_mail **mail, bool outgoing, double now) {
    sc_node *node = local_node(router, sc_mail_receiver(*mail));
    if (node) {
        node->now = now;
        return sc_node_deliver(node, mail);
    }
    if (!outgoing || !router->network)
        return sc_unexpected(*mail, "its receiver is not here");
    return sc_network_send(router->network, mail);
}

static bool all_done(const sc_router *router) {
    for (size_t i = 0; i < router->nodes.count; i++)
        if (!router->nodes.at[i]->done)
            return false;
    return true;
}

static sc_status offer_leisure(sc_router *router, double now, bool *worked) {
    for (size_t i = 0; i < router->nodes.count && !*worked; i++) {
        sc_node *node = router->nodes.at[i];
        node->now = now;
        if (node->ops->idle && !node->done)
            SC_TRY(node->ops->idle(node, worked));
    }
    return SC_OK;
}

sc_status sc_router_run(sc_router *router) {
    double start = sc_seconds();
    while (router->bag.first || !all_done(router)) {
        SC_DEFER(sc_mail_release) sc_mail *mail = sc_mailbag_take(&router->bag);
        if (mail) {
            SC_TRY(route(router, &mail, true, sc_seconds() - start));
            continue;
        }
        bool worked = false;
        SC_TRY(offer_leisure(router, sc_seconds() - start, &worked));
        if (worked)
            continue;
        if (!router->network)
            return sc_fail(SC_FAILED, "every node waits for another; this is a bug in Scull");
        SC_TRY(sc_network_receive(router->network, patience_seconds, &mail));
        if (mail)
            SC_TRY(route(router, &mail, false, sc_seconds() - start));
    }
    return SC_OK;
}
