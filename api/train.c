#include "api/train.h"

#include <inttypes.h>

#include "common/base/hash.h"
#include "deploy/monitor/endpoint.h"

static const double withdrawal_seconds = 2;

// It is not the host's, so that the library links no web server.
static sc_status open_endpoint(sc_host *h, sc_endpoint **endpoint) {
    const sc_train_options *options = h->options;
    if (!options->monitor.listen)
        return SC_OK;
    SC_TRY(sc_endpoint_create(options->monitor.listen, options->monitor.patience, h->engine.pool,
                              endpoint));
    h->router.pulse = sc_endpoint_pulse(*endpoint);
    return SC_OK;
}

sc_status sc_train_embedded(const sc_train_options *options, uint32_t pservers, uint32_t trainers) {
    SC_DEFER(sc_host_free) sc_host h = {options};
    SC_DEFER(sc_endpoint_destroy) sc_endpoint *endpoint = NULL;
    SC_TRY(sc_host_init(&h, pservers, trainers));
    SC_TRY(open_endpoint(&h, &endpoint));
    SC_TRY(sc_host_add_all(&h));
    return sc_router_run(&h.router);
}

// Spares the others their wait for a trainer that cannot start, if pserver 0 is up.
static bool withdraw(sc_host *h, sc_network_config config, sc_status error) {
    config.timeout = SC_MIN(config.timeout, withdrawal_seconds);
    SC_DEFER(sc_status_free) sc_status offline = sc_network_create(&config, &h->router.network);
    return !offline && sc_network_withdraw(h->router.network, error);
}

// Two runs of one job differ in --out, unless they save nothing or lie in different places.
static sc_status plan_discovery(sc_host *h, const sc_daemon_options *daemon,
                                sc_discovery_config *config) {
    *config = (sc_discovery_config){
        .etcd = daemon->etcd,
        .credentials = daemon->streams.credentials,
        .name = daemon->name,
        .pservers = h->cluster.pservers,
        .silence = daemon->streams.silence,
        .rank = daemon->self.rank,
        .process = h->process,
    };
    if (daemon->advertise && !sc_parse_endpoint(daemon->advertise, &config->host, &config->port))
        return sc_fail(SC_INVALID, "cannot advertise '%s'; expected HOST:PORT", daemon->advertise);
    if (config->name)
        return SC_OK;
    uint64_t run = sc_hash_text(h->options->out ? h->options->out : "", h->plan.id);
    return sc_arena_print(&h->plan.arena, &config->name, "%016" PRIx64, run);
}

sc_status sc_train_as_daemon(const sc_train_options *options, const sc_daemon_options *daemon,
                             bool *passed_on) {
    SC_DEFER(sc_host_free) sc_host h = {options};
    SC_DEFER(sc_endpoint_destroy) sc_endpoint *endpoint = NULL;
    SC_TRY(sc_host_init(&h, (uint32_t)daemon->pservers.count, daemon->trainers));
    SC_TRY(open_endpoint(&h, &endpoint));
    if (daemon->self.role == SCULL__ROLE__TRAINER && daemon->self.rank >= h.cluster.ranks)
        return sc_fail(SC_INVALID, "--rank: found %u; a trainer's must be below train.lanes, %u",
                       daemon->self.rank, h.cluster.ranks);
    sc_pool_share_cores(h.engine.pool);
    sc_discovery_config discovery;
    SC_TRY(plan_discovery(&h, daemon, &discovery));
    sc_network_config config = {
        .post = sc_host_post(&h, daemon->self),
        .pservers = daemon->pservers.at,
        .listen = daemon->listen,
        .streams = daemon->streams,
        .timeout = daemon->timeout,
        .process = h.process,
        .discovery = daemon->etcd.count > 0 ? &discovery : NULL,
    };
    sc_status unfit = sc_host_add_daemon(&h, daemon->self, daemon->timeout);
    if (unfit) {
        *passed_on = daemon->self.role == SCULL__ROLE__TRAINER && withdraw(&h, config, unfit);
        return unfit;
    }
    SC_TRY(sc_network_create(&config, &h.router.network));
    if (daemon->listening)
        daemon->listening(sc_network_port(h.router.network));
    sc_status outcome = sc_router_run(&h.router);
    *passed_on = sc_network_leave(h.router.network, outcome);
    return outcome;
}
