#include "api/tables/table_client.h"

#include <inttypes.h>

#include "common/rpc/endpoint.h"
#include "common/rpc/token.h"
#include "pserver/guests.h"

enum {
    EXCHANGE_BYTES = 16 << 20, // of rows, well within a pserver's limit on a message
    MOST_PSERVERS = 4096,
    CURSOR_SHIFT = 48, // a cursor is a pserver's rank, and then its own
};

// ---- One exchange with every pserver

// Some keys, and perhaps a row of values for each.
typedef struct {
    sc_ids keys;
    const float *values;
    size_t width;
} cargo;

// Gives each pserver a copy of the request, with its own part of the cargo.
static sc_status address(sc_table_client *c, Scull__TableRequest request, cargo load,
                         Scull__TableRequest **requests) {
    size_t *counts = NULL;
    sc_arena_reset(&c->scratch);
    SC_TRY(SC_ARENA_NEW(&c->scratch, *requests, c->pservers));
    SC_TRY(SC_ARENA_NEW(&c->scratch, counts, c->pservers));
    for (size_t i = 0; i < load.keys.count; i++)
        counts[sc_shard_of(load.keys.at[i], c->pservers)]++;
    for (request.pservers = c->pservers; request.rank < c->pservers; request.rank++) {
        SC_TRY(sc_proto_new(&c->scratch, &scull__rows_request__descriptor, &request.rows));
        SC_TRY(SC_ARENA_NEW(&c->scratch, request.rows->keys, counts[request.rank]));
        SC_TRY(
            SC_ARENA_NEW(&c->scratch, request.rows->gradients, counts[request.rank] * load.width));
        request.rows->table = (char *)c->spec.name;
        (*requests)[request.rank] = request;
    }
    for (size_t i = 0; i < load.keys.count; i++) {
        Scull__RowsRequest *rows = (*requests)[sc_shard_of(load.keys.at[i], c->pservers)].rows;
        rows->keys[rows->n_keys++] = load.keys.at[i];
        if (load.values)
            memcpy(rows->gradients + rows->n_gradients, load.values + i * load.width,
                   load.width * sizeof(float));
        rows->n_gradients += load.width;
    }
    return SC_OK;
}

static sc_status call_pservers(sc_table_client *c, const Scull__TableRequest *requests,
                               Scull__TableReply **replies) {
    ProtobufCBinaryData *sent = NULL, *received = NULL;
    SC_TRY(SC_ARENA_NEW(&c->scratch, sent, c->pservers));
    SC_TRY(SC_ARENA_NEW(&c->scratch, received, c->pservers));
    for (uint32_t p = 0; p < c->pservers; p++)
        SC_TRY(sc_proto_pack(&c->scratch, &requests[p].base, &sent[p]));
    SC_TRY(sc_fanout_call(c->fanout, sent, &c->scratch, received));
    for (uint32_t p = 0; p < c->pservers; p++) {
        SC_TRY(sc_proto_unpack(&c->scratch, &scull__table_reply__descriptor, received[p].data,
                               received[p].len, &replies[p]));
        if (replies[p]->error[0])
            return sc_fail(SC_FAILED, "pserver %u: %s", p, replies[p]->error);
        const Scull__RowsReply *rows = replies[p]->rows;
        if (!rows || rows->n_weights != rows->n_keys * rows->width)
            return sc_fail(SC_FAILED, "the reply of pserver %u makes no sense", p);
    }
    return SC_OK;
}

// A pserver that was killed comes back with its last save. That must not pass in silence.
static sc_status note_replies(sc_table_client *c, const Scull__TableRequest *request,
                              Scull__TableReply *const *replies) {
    bool pushed = request->verb == SCULL__TABLE_REQUEST__VERB__PUSH && !request->continues;
    sc_status loss = SC_OK;
    c->ids = c->steps = 0;
    for (uint32_t p = 0; p < c->pservers; p++) {
        sc_last_heard now = {replies[p]->process, replies[p]->rows->steps};
        if (!loss && c->heard[p].process != now.process && now.steps < c->heard[p].steps + pushed &&
            request->verb != SCULL__TABLE_REQUEST__VERB__CLEAR)
            loss = sc_fail(SC_FAILED,
                           "pserver %u ended without saving, and has gone back from step %" PRIu64
                           " to %" PRIu64 "; load a saved state, or go on from there",
                           p, c->heard[p].steps, now.steps - pushed);
        c->heard[p] = now;
        c->ids += replies[p]->ids;
        c->steps = SC_MAX(c->steps, now.steps);
    }
    return loss;
}

// The replies last until the next requests are addressed.
static sc_status send_requests(sc_table_client *c, const Scull__TableRequest *requests,
                               Scull__TableReply ***replies) {
    SC_TRY(sc_proto_new_list(&c->scratch, &scull__table_reply__descriptor, c->pservers, replies));
    SC_TRY(c->fanout ? call_pservers(c, requests, *replies)
                     : sc_depot_serve(&c->depot, requests, &c->scratch, **replies));
    return note_replies(c, requests, *replies);
}

static sc_status exchange(sc_table_client *c, Scull__TableRequest request, cargo load,
                          Scull__TableReply ***replies) {
    Scull__TableRequest *requests = NULL;
    SC_TRY(address(c, request, load, &requests));
    return send_requests(c, requests, replies);
}

sc_status sc_table_client_tell(sc_table_client *c, Scull__TableRequest request) {
    return exchange(c, request, (cargo){0}, &(Scull__TableReply **){NULL});
}

static size_t rows_at_once(const sc_table_client *c) {
    return EXCHANGE_BYTES / (sizeof(uint64_t) + c->row_width * sizeof(float));
}

// As much of the cargo, from `first` on, as one exchange takes.
static cargo portion(const sc_table_client *c, cargo all, size_t first) {
    if (all.keys.count == 0)
        return all;
    return (cargo){{all.keys.at + first, SC_MIN(all.keys.count - first, rows_at_once(c))},
                   all.values ? all.values + first * all.width : NULL,
                   all.width};
}

// ---- Rows

sc_status sc_table_client_pull(sc_table_client *c, sc_ids keys, bool training, float *weights) {
    size_t dim = (size_t)c->spec.dim;
    for (size_t first = 0; first < keys.count; first += rows_at_once(c)) {
        cargo some = portion(c, (cargo){keys}, first);
        Scull__TableReply **replies = NULL;
        SC_TRY(exchange(c, SC_TABLE_REQUEST(PULL, .training = training), some, &replies));
        for (size_t i = 0; i < some.keys.count; i++, weights += dim) {
            Scull__RowsReply *left = replies[sc_shard_of(some.keys.at[i], c->pservers)]->rows;
            if (left->n_weights < dim)
                return sc_fail(SC_FAILED, "a pserver's reply lacks rows");
            memcpy(weights, left->weights, dim * sizeof *weights);
            left->weights += dim;
            left->n_weights -= dim;
        }
    }
    return SC_OK;
}

// All is checked here first, so that a push is refused by every pserver or by none.
sc_status sc_table_client_push(sc_table_client *c, sc_ids keys, const float *gradients, double lr) {
    size_t dim = (size_t)c->spec.dim;
    SC_DEFER(sc_key_set_free) sc_key_set distinct = {0};
    SC_DEFER(sc_free) uint32_t *numbers = NULL;
    SC_DEFER(sc_free) float *sums = NULL;
    if (keys.count > INT32_MAX / 2)
        return sc_fail(SC_INVALID, "%zu keys are too many for one step", keys.count);
    SC_TRY(SC_NEW(numbers, keys.count));
    SC_TRY(sc_key_set_reset(&distinct, keys.count));
    sc_key_set_add(&distinct, keys.at, keys.count, numbers);
    SC_TRY(SC_NEW(sums, distinct.keys.count * dim));
    for (size_t i = 0; i < keys.count; i++)
        for (size_t j = 0; j < dim; j++)
            sums[numbers[i] * dim + j] += gradients[i * dim + j];
    SC_TRY(sc_check_guest_gradients(distinct.keys.count * dim, sums));

    cargo all = {{distinct.keys.at, distinct.keys.count}, sums, dim};
    for (size_t first = 0; first == 0 || first < all.keys.count; first += rows_at_once(c))
        SC_TRY(exchange(c,
                        SC_TABLE_REQUEST(PUSH, .lr = lr, .continues = first > 0,
                                         .caller = c->caller, .sequence = ++c->pushes),
                        portion(c, all, first), &(Scull__TableReply **){NULL}));
    return SC_OK;
}

sc_status sc_table_client_write(sc_table_client *c, sc_ids keys, const float *rows, size_t width) {
    if (width != (size_t)c->spec.dim && width != c->row_width)
        return sc_fail(SC_INVALID,
                       "found rows of %zu values; expected %" PRId64
                       " weights, or %zu with the state of %s",
                       width, c->spec.dim, c->row_width, c->spec.optimizer.def->name);
    for (size_t i = 0; i < keys.count * width; i++)
        if (!isfinite(rows[i]))
            return sc_fail(SC_INVALID, "the row of key %" PRIu64 " is not finite",
                           keys.at[i / width]);
    for (size_t first = 0; first < keys.count; first += rows_at_once(c))
        SC_TRY(exchange(c, SC_TABLE_REQUEST(WRITE, ), portion(c, (cargo){keys, rows, width}, first),
                        &(Scull__TableReply **){NULL}));
    return SC_OK;
}

sc_status sc_table_client_read(sc_table_client *c, uint64_t *cursor, size_t most, uint64_t *keys,
                               float *rows, size_t *count) {
    const uint64_t own = ((uint64_t)1 << CURSOR_SHIFT) - 1;
    for (*count = 0; *count < most && *cursor >> CURSOR_SHIFT < c->pservers;) {
        uint64_t rank = *cursor >> CURSOR_SHIFT;
        Scull__TableRequest *requests = NULL;
        Scull__TableReply **replies = NULL;
        SC_TRY(address(c, SC_TABLE_REQUEST(READ, .cursor = *cursor & own), (cargo){0}, &requests));
        requests[rank].most = SC_MIN(most - *count, rows_at_once(c));
        SC_TRY(send_requests(c, requests, &replies));
        const Scull__RowsReply *found = replies[rank]->rows;
        if (found->n_keys > most - *count || found->width != c->row_width)
            return sc_fail(SC_FAILED, "a pserver's reply has other rows than were asked for");
        if (found->n_keys == 0) {
            *cursor = (rank + 1) << CURSOR_SHIFT;
            continue;
        }
        memcpy(keys + *count, found->keys, found->n_keys * sizeof *keys);
        memcpy(rows + *count * c->row_width, found->weights, found->n_weights * sizeof *rows);
        *count += found->n_keys;
        *cursor = rank << CURSOR_SHIFT | (replies[rank]->cursor & own);
    }
    return SC_OK;
}

// ---- Opening

typedef struct {
    sc_names pservers;
    const char *token_file, *authority_file;
    sc_credentials credentials;
    double timeout;
} whereabouts;

static void read_whereabouts(sc_field settings, whereabouts *w) {
    static const char *const keys[] = {"token_file", "tls_ca", "tls_name", "insecure", "timeout"};
    sc_field pservers = sc_field_at(settings, "pservers");
    *w = (whereabouts){.timeout = 120};
    sc_field_texts(pservers, &w->pservers);
    if (pservers.value && (w->pservers.count == 0 || w->pservers.count > MOST_PSERVERS))
        sc_field_fail(pservers, "expected 1 to %d of them", MOST_PSERVERS);
    for (size_t i = 0; i < w->pservers.count && !settings.fields->error; i++)
        if (!sc_parse_endpoint(w->pservers.at[i], &(sc_text){0}, &(int){0}))
            sc_field_fail(pservers, "found '%s'; expected HOST:PORT, as in 127.0.0.1:7164",
                          w->pservers.at[i]);
    for (size_t i = 0; !pservers.value && i < SC_COUNT(keys); i++)
        if (sc_field_at(settings, keys[i]).value)
            sc_field_fail(sc_field_at(settings, keys[i]), "it needs 'pservers'");
    sc_field_text(sc_field_at(settings, "token_file"), &w->token_file);
    sc_field_text(sc_field_at(settings, "tls_ca"), &w->authority_file);
    sc_field_text(sc_field_at(settings, "tls_name"), &w->credentials.name);
    sc_field_bool(sc_field_at(settings, "insecure"), &w->credentials.insecure);
    sc_field_number(sc_field_at(settings, "timeout"), 0.1, 1e6, &w->timeout);
    if (w->credentials.insecure && w->authority_file)
        sc_field_fail(sc_field_at(settings, "insecure"), "it and 'tls_ca' exclude each other");
    if (w->credentials.name && !w->authority_file)
        sc_field_fail(sc_field_at(settings, "tls_name"), "it needs 'tls_ca'");
}

static sc_status reach_pservers(sc_table_client *c, whereabouts *w) {
    sc_credentials *credentials = &w->credentials;
    if (w->authority_file)
        SC_TRY(sc_credentials_read_authority(w->authority_file, &c->arena, credentials));
    SC_TRY(sc_token_given(w->token_file, &c->arena, &credentials->token));
    if (!credentials->token)
        SC_TRY(sc_token_of_user(&c->arena, &credentials->token));
    SC_TRY(sc_draw_identity(&c->caller));
    return sc_fanout_create(w->pservers.at, w->pservers.count, credentials, w->timeout, &c->fanout);
}

sc_status sc_table_client_open(const char *text, sc_table_client *c) {
    sc_yaml root;
    whereabouts w;
    SC_TRY(sc_yaml_parse(&c->arena, "settings", text, strlen(text), &root));
    sc_fields fields = {&c->arena};
    sc_field settings = {&fields, &root, root.where, ""};
    sc_field_keys(settings, SC_WORDS("name", "dim", "seed", "std", "optimizer", "pservers",
                                     "token_file", "tls_ca", "tls_name", "insecure", "timeout"));
    sc_read_table_spec(settings, &c->spec);
    read_whereabouts(settings, &w);
    SC_TRY(fields.error);

    c->pservers = (uint32_t)SC_MAX(w.pservers.count, 1);
    c->depot = (sc_depot){&c->engine, 0, 1};
    SC_TRY(SC_ARENA_NEW(&c->arena, c->heard, c->pservers));
    SC_TRY(w.pservers.count > 0 ? reach_pservers(c, &w)
                                : sc_engine_start(1, sc_cpu_best_level(), &c->engine));
    Scull__TableRequest request = SC_TABLE_REQUEST(OPEN, );
    Scull__TableReply **replies = NULL;
    SC_TRY(sc_table_spec_print(&c->spec, &c->arena, (const char **)&request.settings));
    SC_TRY(exchange(c, request, (cargo){0}, &replies));
    c->row_width = SC_MIN(replies[0]->rows->width, SC_MAX_FIELDS * (size_t)c->spec.dim);
    return SC_OK;
}

void sc_table_client_close(sc_table_client *c) {
    sc_depot_free(&c->depot);
    sc_engine_stop(&c->engine);
    sc_fanout_destroy(&c->fanout);
    sc_arena_free(&c->scratch);
    sc_arena_free(&c->arena);
}
