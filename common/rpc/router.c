#include "common/rpc/router.h"

#include "common/base/clock.h"

// How long to wait for the network before nodes get to look at the time.
static const double patience_seconds = 0.1;

static const double longest_wait = 60;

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

bool sc_router_is_done(const sc_router *router) {
    for (size_t i = 0; i < router->nodes.count; i++)
        if (!router->nodes.at[i]->done)
            return false;
    return !router->bag.first;
}

sc_status sc_router_examine(const sc_router *router, sc_vitals *vitals) {
    for (size_t i = 0; i < router->nodes.count; i++)
        if (router->nodes.at[i]->ops->examine)
            SC_TRY(router->nodes.at[i]->ops->examine(router->nodes.at[i], vitals));
    return SC_OK;
}

// A refusal that ends the job is a failure like any other.
static sc_status as_failure(sc_status status) {
    if (!status || status->code != SC_UNEXPECTED)
        return status;
    SC_DEFER(sc_status_free) sc_status refusal = status;
    return sc_fail(SC_FAILED, "%s", refusal->message);
}

static sc_status deliver(const sc_router *router, sc_mail **mail, double now) {
    sc_node *node = local_node(router, sc_mail_receiver(*mail));
    if (!node)
        return sc_unexpected(*mail, "its receiver is not here");
    node->now = now;
    return sc_node_deliver(node, mail);
}

static sc_status offer_leisure(sc_router *router, double now, bool *worked) {
    for (size_t i = 0; i < router->nodes.count && !*worked; i++) {
        sc_node *node = router->nodes.at[i];
        node->now = now;
        node->signal = router->stop ? router->stop->signal : 0;
        if (node->ops->idle && !node->done)
            SC_TRY(node->ops->idle(node, worked));
    }
    return SC_OK;
}

sc_status sc_router_turn(sc_router *router, double now, sc_mail **leaving, bool *worked) {
    *leaving = sc_mailbag_take(&router->bag);
    *worked = *leaving;
    if (!*leaving)
        return as_failure(offer_leisure(router, now, worked));
    if (!local_node(router, sc_mail_receiver(*leaving)))
        return SC_OK;
    return as_failure(deliver(router, leaving, now));
}

// A job can do without any one trainer, so only that trainer pays for a mail that is refused.
static sc_status deliver_news(sc_router *router, sc_news *news, double now) {
    sc_address sender = sc_mail_sender(news->mail);
    sc_status error = deliver(router, &news->mail, now);
    if (!error || error->code != SC_UNEXPECTED || sender.role != SCULL__ROLE__TRAINER ||
        !router->network)
        return as_failure(error);
    SC_DEFER(sc_news_free) sc_news loss = {0};
    sc_network_refuse(router->network, sender, error->message, &loss);
    sc_status_free(&error);
    return sc_router_tell(router, &loss, now);
}

static sc_status serve(const sc_router *router, sc_news *news, double now) {
    sc_node *server = NULL;
    for (size_t i = 0; i < router->nodes.count; i++)
        if (router->nodes.at[i]->ops->serve) {
            server = router->nodes.at[i];
            server->now = now;
        }
    return sc_client_call_serve(&news->client, server, &news->mail->arena);
}

sc_status sc_router_tell(sc_router *router, sc_news *news, double now) {
    if (news->kind == SC_MAIL)
        return deliver_news(router, news, now);
    if (news->kind == SC_REQUEST)
        return serve(router, news, now);
    for (size_t i = 0; i < router->nodes.count; i++) {
        sc_node *node = router->nodes.at[i];
        node->now = now;
        node->signal = router->stop ? router->stop->signal : 0;
        node->cut_off |= news->kind == SC_UNLINKED;
        node->done |= news->kind == SC_OVER;
        if (news->kind == SC_LINKED && node->ops->join)
            SC_TRY(node->ops->join(node));
        if (news->kind == SC_LOST && node->ops->lose) {
            sc_status error = news->error;
            news->error = SC_OK;
            SC_TRY(node->ops->lose(node, news->peer, error));
        }
    }
    return SC_OK;
}

sc_status sc_router_run(sc_router *router) {
    double start = sc_seconds();
    if (router->stop)
        router->stop->heeded = true;
    if (!router->network || !sc_network_calls(router->network))
        SC_TRY(sc_router_tell(router, &(sc_news){SC_LINKED}, 0));
    double busy_at = start;
    double beat_at = 0;
    while (!sc_router_is_done(router)) {
        if (router->pulse.beat && sc_seconds() >= beat_at + patience_seconds) {
            beat_at = sc_seconds();
            SC_TRY(router->pulse.beat(router->pulse.context, router));
        }
        SC_DEFER(sc_mail_release) sc_mail *leaving = NULL;
        bool worked = false;
        SC_TRY(sc_router_turn(router, sc_seconds() - start, &leaving, &worked));
        if (leaving)
            SC_TRY(router->network
                       ? sc_network_send(router->network, &leaving)
                       : as_failure(sc_unexpected(leaving, "its receiver is not here")));
        if (worked) {
            busy_at = sc_seconds();
            continue;
        }
        if (!router->network) { // for a disk, as all else is in this process
            if (sc_seconds() > busy_at + longest_wait)
                return sc_fail(SC_FAILED, "every node waits for another; this is a bug in Scull");
            nanosleep(&(struct timespec){0, 10000000}, NULL);
            continue;
        }
        SC_DEFER(sc_news_free) sc_news news = {0};
        SC_TRY(sc_network_receive(router->network, patience_seconds, &news));
        SC_TRY(sc_router_tell(router, &news, sc_seconds() - start));
    }
    return SC_OK;
}
