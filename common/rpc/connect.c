// The one function of a router that needs gRPC.
#include "common/rpc/router.h"

sc_status sc_router_connect(sc_router *router, const sc_network_config *config) {
    static const sc_network_ops ops = {sc_network_calls,  sc_network_send,      sc_network_receive,
                                       sc_network_refuse, sc_client_call_serve, sc_news_free,
                                       sc_network_destroy};
    router->ops = &ops;
    return sc_network_create(config, &router->network);
}
