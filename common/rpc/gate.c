#include "common/rpc/gate.h"

#include <grpc/support/alloc.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/rpc/token.h"

enum { MOST_REQUESTS = 128 };

// A flood of strangers must not fill the disk, or bury the job's own lines.
static const double seconds_per_line = 1;
static const double lines_in_a_burst = 30;

static const char header_name[] = "authorization";
static const char scheme[] = "Bearer ";

static const char *const paths[SC_METHODS] = {
    [SC_EXCHANGE] = "/scull.Cluster/Exchange",
    [SC_PULL_ROWS] = "/scull.Tables/Pull",
    [SC_PUSH_ROWS] = "/scull.Tables/Push",
    [SC_CALL_TABLE] = "/scull.TableServer/Call",
};

grpc_slice sc_method_path(sc_method method) {
    return grpc_slice_from_static_string(paths[method]);
}

grpc_metadata sc_gate_pass(const char *token) {
    size_t prefix = strlen(scheme);
    grpc_slice value = grpc_slice_malloc(prefix + strlen(token));
    memcpy(GRPC_SLICE_START_PTR(value), scheme, prefix);
    memcpy(GRPC_SLICE_START_PTR(value) + prefix, token, GRPC_SLICE_LENGTH(value) - prefix);
    return (grpc_metadata){grpc_slice_from_static_string(header_name), value};
}

static sc_text text_of(const grpc_slice *slice) {
    return (sc_text){(const char *)GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice)};
}

// Only the first such header counts, so a call is one guess.
static sc_text find_token(const grpc_metadata_array *headers) {
    size_t prefix = strlen(scheme);
    for (size_t i = 0; i < headers->count; i++) {
        sc_text value = text_of(&headers->metadata[i].value);
        if (grpc_slice_str_cmp(headers->metadata[i].key, header_name) == 0 &&
            value.length > prefix && sc_text_alike((sc_text){value.at, prefix}, sc_text_of(scheme)))
            return (sc_text){value.at + prefix, value.length - prefix};
    }
    return (sc_text){0};
}

sc_verdict sc_gate_judge(const sc_gate *gate, const char *token, grpc_slice path,
                         const grpc_metadata_array *headers) {
    sc_text offered = find_token(headers);
    if (offered.length == 0)
        return (sc_verdict){GRPC_STATUS_UNAUTHENTICATED,
                            {"the call has no token; send 'authorization: Bearer TOKEN'"}};
    if (!sc_token_matches(token, offered))
        return (sc_verdict){GRPC_STATUS_UNAUTHENTICATED, {"the call's token is not this job's"}};

    sc_method method = 0;
    while (method < SC_METHODS && grpc_slice_str_cmp(path, paths[method]) != 0)
        method++;
    if (method == SC_METHODS) {
        sc_verdict unknown = {GRPC_STATUS_UNIMPLEMENTED};
        snprintf(unknown.why.text, sizeof unknown.why.text, "there is no method %.200s",
                 sc_quote(text_of(&path)).text);
        return unknown;
    }
    if (method != SC_EXCHANGE && gate->requests >= MOST_REQUESTS)
        return (sc_verdict){GRPC_STATUS_RESOURCE_EXHAUSTED,
                            {"too many calls of scull.Tables are under way; call again later"}};
    return (sc_verdict){GRPC_STATUS_OK, .method = method};
}

void sc_gate_log(sc_gate *gate, grpc_call *call, const char *who, const char *why) {
    double now = sc_seconds();
    if (gate->logged_until > now + lines_in_a_burst * seconds_per_line) {
        gate->unlogged++;
        return;
    }
    gate->logged_until = SC_MAX(gate->logged_until, now) + seconds_per_line;
    if (gate->unlogged > 0)
        sc_log(SC_WARNING, "turned away %zu more, too fast to list", gate->unlogged);
    gate->unlogged = 0;
    char *origin = grpc_call_get_peer(call); // as in ipv4:127.0.0.1:40112
    const char *colon = strchr(origin, ':');
    sc_log(SC_WARNING, "turned away %s at %s: %s", who, colon ? colon + 1 : origin, why);
    gpr_free(origin);
}
