#include "pserver/guests.h"

#include <math.h>

#include "common/base/key_set.h"

enum { MOST_FLOATS = 1 << 26 }; // in a reply

// Its square is finite, so a push cannot spoil an optimizer's state and so the next save.
static const float largest_gradient = 1e15f;

// A request's keys that this pserver holds.
typedef struct {
    sc_desk *desk;
    const Scull__RowsRequest *request;
    size_t first_shard; // of its table, among the store's pieces
    size_t width;
} call;

static sc_status find_table(call *c) {
    const sc_store *store = &c->desk->store;
    for (c->first_shard = 0; c->first_shard < store->shards; c->first_shard++) {
        const sc_piece *piece = store->held[c->first_shard].piece;
        c->width = piece->width;
        if (strcmp(store->program->vars.at[piece->var].name, c->request->table) != 0)
            continue;
        if (c->request->n_keys > MOST_FLOATS / c->width)
            return sc_fail(SC_INVALID, "found %zu keys; a call may have %zu of this table",
                           c->request->n_keys, MOST_FLOATS / c->width);
        return SC_OK;
    }
    if (store->shards == 0)
        return sc_fail(SC_INVALID, "the model has no table");
    return sc_fail(SC_INVALID, "the model has no table %s; it has '%s'",
                   sc_quote(sc_text_of(c->request->table)).text,
                   store->program->vars.at[store->held->piece->var].name);
}

// The piece that holds the key, or -1 if another pserver does.
static ptrdiff_t piece_of(const call *c, uint64_t key) {
    const sc_placement *placement = c->desk->config.placement;
    uint32_t shard = sc_shard_of(key, sc_shard_count(placement));
    if (shard / placement->shards_per_server != c->desk->store.rank)
        return -1;
    return (ptrdiff_t)(c->first_shard + shard % placement->shards_per_server);
}

sc_status sc_check_guest_gradients(size_t count, const float *gradients) {
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(gradients[i]) <= largest_gradient))
            return sc_fail(SC_INVALID, "a gradient is not finite, or beyond %g", largest_gradient);
    return SC_OK;
}

// Every pserver checks all of it, so that all refuse the same push.
static sc_status check_push(const call *c, sc_arena *arena) {
    const Scull__RowsRequest *request = c->request;
    if (request->n_gradients != request->n_keys * c->width)
        return sc_fail(SC_INVALID, "found %zu gradients; %zu keys need %zu each",
                       request->n_gradients, request->n_keys, c->width);
    SC_TRY(sc_check_guest_gradients(request->n_gradients, request->gradients));
    uint32_t *numbers = NULL;
    SC_DEFER(sc_key_set_free) sc_key_set distinct = {0};
    SC_TRY(SC_ARENA_NEW(arena, numbers, request->n_keys));
    SC_TRY(sc_key_set_reset(&distinct, request->n_keys));
    sc_key_set_add(&distinct, request->keys, request->n_keys, numbers);
    if (distinct.keys.count < request->n_keys)
        return sc_fail(SC_INVALID, "a key is pushed twice; add up its gradients");
    return SC_OK;
}

static void append(ProtobufCBinaryData *bytes, const void *more, size_t size) {
    memcpy(bytes->data + bytes->len, more, size);
    bytes->len += size;
}

// Without `grads`, it sorts only the keys.
static sc_status sort_into_shards(const call *c, sc_arena *arena, Scull__Share *keys,
                                  Scull__Share *grads) {
    const Scull__RowsRequest *request = c->request;
    size_t pieces = c->desk->store.count;
    size_t row_bytes = c->width * sizeof(float);
    size_t *counts = NULL;
    SC_TRY(SC_ARENA_NEW(arena, counts, pieces));
    SC_TRY(SC_ARENA_NEW(arena, keys->pieces, pieces));
    if (grads)
        SC_TRY(SC_ARENA_NEW(arena, grads->pieces, pieces));
    for (size_t i = 0; i < request->n_keys; i++)
        if (piece_of(c, request->keys[i]) >= 0)
            counts[piece_of(c, request->keys[i])]++;
    for (size_t p = 0; p < pieces; p++) {
        SC_TRY(SC_ARENA_NEW(arena, keys->pieces[p].data, counts[p] * sizeof(uint64_t)));
        if (grads)
            SC_TRY(SC_ARENA_NEW(arena, grads->pieces[p].data, counts[p] * row_bytes));
    }
    for (size_t i = 0; i < request->n_keys; i++) {
        ptrdiff_t p = piece_of(c, request->keys[i]);
        if (p < 0)
            continue;
        append(&keys->pieces[p], &request->keys[i], sizeof(uint64_t));
        if (grads)
            append(&grads->pieces[p], request->gradients + i * c->width, row_bytes);
    }
    return SC_OK;
}

// The optimizer sees a batch of one row, so the gradients count as they are.
sc_status sc_guest_push(sc_desk *desk, const Scull__RowsRequest *request, uint64_t step,
                        sc_arena *arena) {
    call c = {desk, request};
    Scull__Share keys = SCULL__SHARE__INIT;
    Scull__Share grads = SCULL__SHARE__INIT;
    sc_exchange exchange = {&keys, NULL, &grads};
    sc_exact_sum squares = {0};
    SC_TRY(find_table(&c));
    SC_TRY(check_push(&c, arena));
    SC_TRY(sort_into_shards(&c, arena, &keys, &grads));
    SC_TRY(sc_step_pull(desk->step, &exchange, 1, false, NULL, 0));
    SC_TRY(sc_step_sum(desk->step, &squares));
    return sc_step_apply(desk->step, (int64_t)step, 1, sc_exact_value(&squares));
}

// A shard at a time, so that its rows are loaded together.
sc_status sc_guest_pull(sc_desk *desk, const Scull__RowsRequest *request, bool read_only,
                        sc_arena *arena, Scull__RowsReply *reply) {
    call c = {desk, request};
    Scull__Share keys = SCULL__SHARE__INIT;
    void **rows = NULL;
    float **next = NULL; // by shard: the weights of its next key
    SC_TRY(find_table(&c));
    SC_TRY(sort_into_shards(&c, arena, &keys, NULL));
    SC_TRY(SC_ARENA_NEW(arena, rows, request->n_keys));
    SC_TRY(SC_ARENA_NEW(arena, next, desk->store.shards));
    for (size_t p = 0; p < desk->store.shards; p++) {
        sc_ids own = sc_keys_in(keys.pieces[p]);
        SC_TRY(SC_ARENA_NEW(arena, next[p], own.count * c.width));
        SC_TRY(sc_store_pull(&desk->store, &desk->store.held[p], own.at, own.count, read_only, rows,
                             next[p]));
    }
    reply->width = (uint32_t)c.width;
    SC_TRY(SC_ARENA_NEW(arena, reply->keys, request->n_keys));
    SC_TRY(SC_ARENA_NEW(arena, reply->weights, request->n_keys * c.width));
    for (size_t i = 0; i < request->n_keys; i++) {
        ptrdiff_t p = piece_of(&c, request->keys[i]);
        if (p < 0)
            continue;
        memcpy(reply->weights + reply->n_weights, next[p], c.width * sizeof(float));
        next[p] += c.width;
        reply->keys[reply->n_keys++] = request->keys[i];
        reply->n_weights += c.width;
    }
    return SC_OK;
}

sc_status sc_serve_guest(sc_desk *desk, const Scull__RowsRequest *request, bool push,
                         sc_arena *arena, Scull__RowsReply *reply) {
    if (push)
        SC_TRY(sc_guest_push(desk, request, reply->steps + 1, arena));
    return sc_guest_pull(desk, request, true, arena, reply);
}
