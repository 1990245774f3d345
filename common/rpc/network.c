#include "common/rpc/network.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/rpc/peers.h"

static const size_t largest_greeting = 1 << 16; // from a peer that has not been let in
static const double withdrawal_patience = 0.1;

static sc_status start_discovery(sc_network *network, sc_discovery_config config) {
    config.port = config.port ? config.port : network->port;
    SC_TRY(sc_discovery_create(&config, &network->discovery));
    return sc_discovery_await(network->discovery, network->config.timeout);
}

sc_status sc_network_create(const sc_network_config *config, sc_network **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_network *network = *created;
    bool serves = config->post.address.role == SCULL__ROLE__PSERVER;
    network->config = *config;
    network->links.bag = config->post.bag;
    // A frame is in memory twice as it arrives.
    network->largest_frame = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)getpagesize();
    network->calls = serves ? config->post.address.rank > 0 : config->post.cluster.pservers;
    SC_TRY(SC_NEW(network->routes, sc_node_count(&config->post.cluster)));
    SC_TRY(SC_NEW(network->attempts, network->calls));
    SC_TRY(sc_streams_create(&config->streams, &network->links.streams));
    if (serves)
        SC_TRY_IN(sc_streams_listen(network->links.streams, config->listen, &network->port), "%s",
                  sc_address_text(config->post.address).text);
    if (config->discovery)
        SC_TRY(start_discovery(network, *config->discovery));
    network->deadline = sc_seconds() + config->timeout;
    return sc_calls_attend(network);
}

void sc_network_destroy(sc_network **destroyed) {
    sc_network *network = *destroyed;
    if (!network)
        return;
    for (size_t i = 0; i < network->peers.count; i++)
        sc_free(&network->peers.at[i]);
    sc_discovery_destroy(&network->discovery);
    sc_links_free(&network->links);
    sc_free(&network->peers);
    sc_free(&network->routes);
    sc_free(&network->attempts);
    sc_free(destroyed);
}

int sc_network_port(const sc_network *network) {
    return network->port;
}

bool sc_network_calls(const sc_network *network) {
    return network->calls > 0;
}

sc_status sc_network_send(sc_network *network, sc_mail **mail) {
    sc_peer *to = sc_peer_of(network, sc_mail_receiver(*mail));
    network->generation = SC_MAX(network->generation, (*mail)->message->generation);
    network->took_part |= sc_is_sequenced(*mail);
    return to && to->admitted && !to->over ? sc_link_send(&network->links, &to->link, mail) : SC_OK;
}

// ---- What arrives

void sc_news_free(sc_news *news) {
    sc_mail_release(&news->mail);
    sc_status_free(&news->error);
    sc_stream_drop(&news->client.stream);
}

static sc_status on_leave(sc_network *network, sc_peer *from, const Scull__Leave *leave,
                          sc_news *news) {
    // We fit our job, so another has taken the address of a pserver that is yet to be replaced.
    bool fits = network->generation > 0 || (network->discovery && network->proven);
    if (fits && from->called && !from->admitted && leave->status == SC_INVALID) {
        sc_stream_event absent = {.ending = SC_NO_CONNECTION, .why = "another job is there"};
        return sc_calls_on_closed(network, from, &absent, news);
    }
    bool known = leave->status == SC_INVALID || (leave->status > SC_STOPPED && leave->status < 256);
    sc_status error =
        leave->status ? sc_fail(known ? leave->status : SC_FAILED, "%s", leave->error) : SC_OK;
    from->over = true;
    if (!from->called) {
        *news = (sc_news){SC_LOST, .peer = sc_peer_address(network, from), .error = error};
        network->routes[from->node] = NULL;
        return SC_OK;
    }
    network->heard_error |= error != SC_OK;
    if (!error && sc_peer_address(network, from).rank == 0)
        news->kind = SC_OVER;
    return error;
}

// The cores check the rest.
static sc_status check_envelope(const sc_network *network, const sc_peer *from,
                                const sc_mail *mail) {
    if (!from->admitted)
        return sc_fail(SC_INVALID, "its first message is not a Hello");
    SC_TRY(sc_check_sender(&network->config.post.cluster, mail));
    if (mail->message->body_case == SCULL__MESSAGE__BODY_HELLO ||
        sc_peer_of(network, sc_mail_sender(mail)) != from)
        return sc_fail(SC_INVALID, "a message is not that daemon's to send");
    if (!sc_is_here(network, sc_mail_receiver(mail)))
        return sc_fail(SC_INVALID, "a message is for %s, which is not here",
                       sc_address_text(sc_mail_receiver(mail)).text);
    return SC_OK;
}

// Takes the error. We can do without a caller, but not without a pserver that we call.
static sc_status on_fault(sc_network *network, sc_peer *from, sc_status fault, sc_news *news) {
    if (fault->code != SC_INVALID)
        return fault;
    if (from->called) {
        network->shut_out = true;
        return sc_wrap(fault, "%s cannot follow %s",
                       sc_address_text(network->config.post.address).text,
                       sc_address_text(sc_peer_address(network, from)).text);
    }
    sc_caller_refuse(network, from, fault->message, news);
    sc_status_free(&fault);
    return SC_OK;
}

static sc_status on_message(sc_network *network, sc_peer *from, size_t size, sc_news *news) {
    SC_DEFER(sc_mail_release) sc_mail *mail = NULL;
    size_t largest = from->admitted ? network->largest_frame : largest_greeting;
    sc_status fault = sc_link_receive(&network->links, &from->link, size, largest, &mail);
    if (fault || !mail)
        return fault ? on_fault(network, from, fault, news) : SC_OK;
    Scull__Message__BodyCase kind = mail->message->body_case;
    network->came_late |=
        (kind == SCULL__MESSAGE__BODY_HELLO || !from->admitted) && mail->message->generation > 0;
    if (kind == SCULL__MESSAGE__BODY_LEAVE && from->node != 0)
        return on_leave(network, from, mail->message->leave, news);
    if (kind == SCULL__MESSAGE__BODY_HELLO && from->node == 0)
        return sc_caller_on_hello(network, from, mail, news);
    if (kind == SCULL__MESSAGE__BODY_HELLO && !from->admitted) {
        sc_calls_on_admitted(network, from, news);
        return SC_OK;
    }
    fault = check_envelope(network, from, mail);
    if (fault)
        return on_fault(network, from, fault, news);
    network->generation = SC_MAX(network->generation, mail->message->generation);
    *news = (sc_news){SC_MAIL, mail};
    mail = NULL;
    return SC_OK;
}

static sc_peer *find_peer(const sc_network *network, const sc_stream *stream) {
    for (size_t i = 0; i < network->peers.count; i++)
        if (network->peers.at[i]->link.stream == stream)
            return network->peers.at[i];
    return NULL;
}

// A stream that we have not seen yet is a new caller's, or one that closed before it could open.
static sc_status on_new_stream(sc_network *network, sc_stream_event *event) {
    if (event->kind == SC_STREAM_OPENED)
        return sc_caller_add(network, event->stream);
    sc_stream_drop(&event->stream);
    return SC_OK;
}

sc_status sc_network_receive(sc_network *network, double seconds, sc_news *news) {
    *news = (sc_news){SC_NO_NEWS};
    SC_TRY(sc_calls_follow(network, news));
    if (news->kind != SC_NO_NEWS)
        return SC_OK;
    SC_TRY(sc_calls_attend(network));
    sc_stream_event event;
    SC_TRY(sc_streams_next(network->links.streams,
                           SC_MIN(seconds, network->redial_at - sc_seconds()), &event));
    if (event.kind == SC_STREAM_QUIET)
        return SC_OK;
    if (event.kind == SC_STREAM_REQUEST && event.method == SC_CALL_TABLE) {
        sc_stream_refuse(&event.stream, "a client", "it runs a job; start one with --tables-only");
        return SC_OK;
    }
    if (event.kind == SC_STREAM_REQUEST) {
        *news = (sc_news){SC_REQUEST, .client = {event.stream, event.method == SC_PUSH_ROWS}};
        SC_TRY(sc_mail_new(network->links.bag, &news->mail));
        SC_TRY(sc_mail_bytes(news->mail, event.size, &news->client.request));
        sc_streams_read(network->links.streams, news->client.request.data, event.size);
        return SC_OK;
    }
    sc_peer *from = find_peer(network, event.stream);
    if (!from)
        return on_new_stream(network, &event);
    from->ring_until = 0;
    if (event.kind == SC_STREAM_CLOSED && !from->called)
        sc_caller_lose(network, from, news);
    else if (event.kind == SC_STREAM_CLOSED && !from->over)
        return sc_calls_on_closed(network, from, &event, news);
    else if (event.kind == SC_STREAM_MESSAGE && !from->over)
        return on_message(network, from, event.size, news);
    return SC_OK;
}

void sc_network_refuse(sc_network *network, sc_address trainer, const char *why, sc_news *news) {
    sc_caller_refuse(network, sc_peer_of(network, trainer), why, news);
}

// ---- The end

// A replacement that was started wrongly must not take down the job that waits for the right one.
static bool fails_alone(const sc_network *network, sc_status outcome) {
    return network->config.post.address.role == SCULL__ROLE__PSERVER && network->came_late &&
           !network->took_part && outcome && outcome->code == SC_INVALID;
}

bool sc_network_leave(sc_network *network, sc_status outcome) {
    if (network->shut_out || fails_alone(network, outcome))
        return false;
    const sc_peer *first =
        sc_is_here(network, SC_COORDINATOR) ? NULL : sc_peer_of(network, SC_COORDINATOR);
    bool known = network->heard_error || (first && first->admitted && !first->over);
    // Those that have only just called us hear it too.
    for (sc_stream_event event = {SC_STREAM_OPENED}; event.kind != SC_STREAM_QUIET;) {
        sc_status broken = sc_streams_next(network->links.streams, 0, &event);
        if (!broken && event.kind == SC_STREAM_OPENED && !find_peer(network, event.stream))
            broken = sc_caller_add(network, event.stream);
        sc_status_free(&broken);
    }
    for (size_t i = 0; i < network->peers.count; i++)
        if (!network->peers.at[i]->over)
            sc_peer_bid_farewell(network, network->peers.at[i], outcome);
    return known;
}

bool sc_network_withdraw(sc_network *network, sc_status error) {
    SC_DEFER(sc_status_free) sc_status unreached = SC_OK;
    for (const sc_peer *first = NULL; !unreached && !(first && first->admitted);
         first = sc_peer_of(network, SC_COORDINATOR)) {
        SC_DEFER(sc_news_free) sc_news news = {0};
        unreached = sc_network_receive(network, withdrawal_patience, &news);
    }
    return sc_network_leave(network, error) && !unreached;
}
