#include "trainer/client.h"

typedef struct {
    _Alignas(SC_CACHE_LINE) sc_client *client;
    uint32_t lane;
    size_t subtree;
    const float **grads; // by variable
} lane_state;

struct sc_client {
    const sc_team *team;
    const sc_placement *placement;
    const sc_engine *engine;
    sc_node *node;
    sc_arena arena;
    lane_state *lanes;
    float **dense; // by variable: the whole of a dense parameter

    const sc_wants *wants;
    uint64_t step;
    size_t *active; // the subtrees that have rows, which are the shares of the messages
    size_t active_count;
    size_t *share_of; // by subtree
    uint32_t awaited;
    sc_mail **answers, **pushes; // by pserver
};

sc_status sc_client_create(const sc_program *program, const sc_team *team, const sc_engine *engine,
                           sc_node *node, sc_client **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_client *client = *created;
    const sc_placement *placement = team->placement;
    *client = (sc_client){team, placement, engine, node};
    sc_arena *arena = &client->arena;
    SC_TRY(SC_ARENA_NEW(arena, client->answers, placement->servers));
    SC_TRY(SC_ARENA_NEW(arena, client->pushes, placement->servers));
    SC_TRY(SC_ARENA_NEW(arena, client->active, team->subtrees.count));
    SC_TRY(SC_ARENA_NEW(arena, client->share_of, team->subtrees.count));
    SC_TRY(SC_ARENA_NEW(arena, client->lanes, team->lanes.count));
    for (size_t s = 0; s < team->subtrees.count; s++) {
        for (uint32_t i = 0; i < team->subtrees.at[s].count; i++) {
            uint32_t lane = team->subtrees.at[s].first + i;
            client->lanes[lane] = (lane_state){client, lane, s};
            SC_TRY(SC_ARENA_NEW(arena, client->lanes[lane].grads, program->vars.count));
        }
    }
    SC_TRY(SC_ARENA_NEW(arena, client->dense, program->vars.count));
    for (size_t p = 0; p < placement->pieces.count; p++) {
        sc_var_id id = placement->pieces.at[p].var;
        if (program->types.at[id].kind == SC_DENSE && !client->dense[id])
            SC_TRY(SC_ARENA_NEW(arena, client->dense[id], sc_elements(&program->types.at[id])));
    }
    return SC_OK;
}

static void release_all(const sc_client *client, sc_mail **mails) {
    for (uint32_t server = 0; mails && server < client->placement->servers; server++)
        sc_mail_release(&mails[server]);
}

void sc_client_destroy(sc_client **destroyed) {
    sc_client *client = *destroyed;
    if (!client)
        return;
    release_all(client, client->answers);
    release_all(client, client->pushes);
    sc_arena_free(&client->arena);
    sc_free(destroyed);
}

// A piece, as the share of a message sees it.
typedef struct {
    const sc_piece *piece;
    size_t table;                 // for a shard
    const sc_merged_keys *merged; // NULL for a dense block
    size_t rows;
} portion;

static const sc_merged_keys *shard_keys(const sc_client *client, size_t share, uint32_t server,
                                        size_t index) {
    uint32_t shards = client->placement->shards_per_server;
    return sc_wants_merged(client->wants, client->active[share], index / shards,
                           server * shards + (uint32_t)(index % shards));
}

static portion portion_of(const sc_client *client, size_t share, uint32_t server, size_t index) {
    const sc_placement *placement = client->placement;
    const sc_piece *piece = &placement->pieces.at[placement->holdings[server].first + index];
    if (index >= sc_shard_pieces(placement))
        return (portion){piece, 0, NULL, piece->rows};
    const sc_merged_keys *merged = shard_keys(client, share, server, index);
    return (portion){piece, index / placement->shards_per_server, merged, merged->keys.count};
}

static size_t value_bytes(portion p) {
    return p.rows * p.piece->width * sizeof(float);
}

// Gives a message a share for each active subtree, each with `pieces` empty arrays.
static sc_status add_shares(const sc_client *client, sc_mail *mail, size_t pieces,
                            Scull__Share ***shares, size_t *count) {
    *count = client->active_count;
    SC_TRY(sc_proto_new_list(&mail->arena, &scull__share__descriptor, *count, shares));
    for (size_t s = 0; s < *count; s++) {
        Scull__Share *share = (*shares)[s];
        share->first_lane =
            client->team->lanes.first + client->team->subtrees.at[client->active[s]].first;
        share->n_pieces = pieces;
        SC_TRY(SC_ARENA_NEW(&mail->arena, share->pieces, pieces));
    }
    return SC_OK;
}

static sc_status pull_from(sc_client *client, uint32_t server, bool read_only) {
    SC_DEFER(sc_mail_release) sc_mail *mail = NULL;
    SC_TRY(SC_COMPOSE(client->node, SC_PSERVER(server), PULL, &mail));
    Scull__Pull *pull = mail->message->pull;
    pull->step = client->step;
    pull->rows = sc_wants_rows(client->wants, (sc_lanes){0, client->team->lanes.count});
    pull->read_only = read_only;
    SC_TRY(add_shares(client, mail, sc_shard_pieces(client->placement), &pull->shares,
                      &pull->n_shares));
    for (size_t s = 0; s < pull->n_shares; s++) {
        for (size_t i = 0; i < pull->shares[s]->n_pieces; i++) {
            const sc_merged_keys *wanted = shard_keys(client, s, server, i);
            ProtobufCBinaryData *keys = &pull->shares[s]->pieces[i];
            SC_TRY(sc_mail_bytes(mail, wanted->keys.count * sizeof(uint64_t), keys));
            memcpy(keys->data, wanted->keys.at, keys->len);
        }
    }
    sc_node_send(client->node, &mail);
    return SC_OK;
}

sc_status sc_client_pull(sc_client *client, const sc_wants *wants, uint64_t step, bool read_only) {
    SC_DURING(client->engine->owner, SC_PULL);
    release_all(client, client->answers);
    client->wants = wants;
    client->step = step;
    client->awaited = client->placement->servers;
    client->active_count = 0;
    for (size_t s = 0; s < client->team->subtrees.count; s++) {
        client->share_of[s] = client->active_count;
        if (sc_wants_rows(wants, client->team->subtrees.at[s]) > 0)
            client->active[client->active_count++] = s;
    }
    for (uint32_t server = 0; server < client->placement->servers; server++)
        SC_TRY(pull_from(client, server, read_only));
    return SC_OK;
}

static bool answer_fits(const sc_client *client, uint32_t server, const Scull__Values *values) {
    size_t shards = sc_shard_pieces(client->placement);
    size_t blocks = client->active_count ? client->placement->holdings[server].count - shards : 0;
    bool fits = values->step == client->step && values->n_shares == client->active_count &&
                values->n_dense == blocks;
    for (size_t s = 0; fits && s < values->n_shares; s++) {
        fits = values->shares[s]->n_pieces == shards;
        for (size_t i = 0; fits && i < shards; i++)
            fits =
                values->shares[s]->pieces[i].len == value_bytes(portion_of(client, s, server, i));
    }
    for (size_t i = 0; fits && i < blocks; i++)
        fits = values->dense[i].len == value_bytes(portion_of(client, 0, server, shards + i));
    return fits;
}

typedef struct {
    const sc_client *client;
    uint32_t server;
} answer_job;

static sc_status copy_block(void *context, size_t index, const sc_worker *worker) {
    const answer_job *job = context;
    const sc_client *client = job->client;
    const sc_piece *piece =
        portion_of(client, 0, job->server, sc_shard_pieces(client->placement) + index).piece;
    ProtobufCBinaryData block = client->answers[job->server]->message->values->dense[index];
    memcpy(client->dense[piece->var] + piece->first_row * piece->width, block.data, block.len);
    return SC_OK;
}

sc_status sc_client_receive(sc_client *client, sc_mail **mail, bool *complete,
                            uint64_t *step_rows) {
    SC_DURING(client->engine->owner, SC_PULL);
    sc_address sender = sc_mail_sender(*mail);
    const Scull__Values *values = (*mail)->message->values;
    if (sender.role != SCULL__ROLE__PSERVER || client->awaited == 0 ||
        client->answers[sender.rank] || !answer_fits(client, sender.rank, values))
        return sc_unexpected(*mail, "it does not match the pull");
    client->answers[sender.rank] = *mail;
    *mail = NULL;
    *complete = --client->awaited == 0;
    *step_rows = values->rows;
    answer_job job = {client, sender.rank};
    return sc_parallel_for(client->engine->owner, values->n_dense, copy_block, &job);
}

static void serve_prefetch(void *context, sc_var_id var, sc_tensor *rows, sc_tensor *const *indexes,
                           size_t count) {
    const lane_state *lane = context;
    const sc_client *client = lane->client;
    const sc_placement *placement = client->placement;
    size_t table = 0;
    while (placement->tables.at[table] != var)
        table++;
    const sc_lane_keys *listed = sc_wants_keys(client->wants, lane->lane, table);
    const uint32_t *starts = listed->starts.at;
    size_t width = sc_width(rows);
    for (uint32_t shard = 0; shard < sc_shard_count(placement); shard++) {
        const sc_mail *answer = client->answers[shard / placement->shards_per_server];
        const Scull__Share *share =
            answer->message->values->shares[client->share_of[lane->subtree]];
        size_t piece = table * placement->shards_per_server + shard % placement->shards_per_server;
        client->engine->cpu.f32->gather(
            starts[shard + 1] - starts[shard], width, listed->positions.at + starts[shard],
            share->pieces[piece].data, width, sc_element_at(rows, starts[shard] * width));
    }
    rows->shape.dims[0] = starts[sc_shard_count(placement)];
    for (size_t i = 0, done = 0; i < count; done += sc_elements(indexes[i++]))
        indexes[i]->data = listed->index.at + done;
}

static void *serve_recv(void *context, sc_var_id parameter) {
    return ((const lane_state *)context)->client->dense[parameter];
}

static void serve_send(void *context, sc_var_id parameter, const void *grad) {
    ((lane_state *)context)->grads[parameter] = grad;
}

void sc_client_serve(sc_client *client, uint32_t lane, sc_run_context *context) {
    static const sc_remote remote = {serve_prefetch, serve_recv, serve_send};
    context->remote = &remote;
    context->lane = &client->lanes[lane];
}

static sc_leaf leaf_of(const sc_client *client, uint32_t lane, portion p) {
    const float *grad = client->lanes[lane].grads[p.piece->var];
    sc_leaf leaf = {client->team->lanes.first + lane};
    size_t first_row = p.piece->first_row;
    if (p.merged) {
        const sc_lane_keys *listed = sc_wants_keys(client->wants, lane, p.table);
        first_row = listed->starts.at[p.piece->shard];
        leaf.rows = listed->starts.at[p.piece->shard + 1] - first_row;
        leaf.positions = listed->positions.at + first_row;
    }
    leaf.values = grad + first_row * p.piece->width;
    return leaf;
}

static sc_status sum_piece(void *context, size_t task, const sc_worker *worker) {
    const sc_client *client = context;
    const sc_placement *placement = client->placement;
    size_t share = task / placement->pieces.count;
    uint32_t server = placement->pieces.at[task % placement->pieces.count].server;
    size_t index = task % placement->pieces.count - placement->holdings[server].first;
    portion p = portion_of(client, share, server, index);
    float *sum = (float *)client->pushes[server]->message->push->shares[share]->pieces[index].data;

    sc_lanes lanes = client->team->subtrees.at[client->active[share]];
    sc_arena *scratch = &sc_engine_scratch(client->engine, worker)->arena;
    sc_leaf *leaves = NULL;
    size_t count = 0;
    SC_TRY(SC_ARENA_NEW(scratch, leaves, lanes.count));
    for (uint32_t lane = lanes.first; lane < lanes.first + lanes.count; lane++)
        if (client->wants->rows[lane] > 0 && client->lanes[lane].grads[p.piece->var])
            leaves[count++] = leaf_of(client, lane, p);
    const sc_math *math = client->engine->cpu.f32;
    if (count == 0) { // the program does not train this parameter
        math->fill(p.rows * p.piece->width, 0, sum);
        return SC_OK;
    }
    if (p.merged)
        return sc_sum_rows(math, leaves, count, p.rows, p.piece->width, scratch, sum);
    return sc_sum_dense(math, leaves, count, p.rows * p.piece->width, scratch, sum);
}

static sc_status draft_push(sc_client *client, uint32_t server) {
    SC_TRY(SC_COMPOSE(client->node, SC_PSERVER(server), PUSH, &client->pushes[server]));
    sc_mail *mail = client->pushes[server];
    Scull__Push *push = mail->message->push;
    push->step = client->step;
    SC_TRY(add_shares(client, mail, client->placement->holdings[server].count, &push->shares,
                      &push->n_shares));
    for (size_t s = 0; s < push->n_shares; s++)
        for (size_t i = 0; i < push->shares[s]->n_pieces; i++)
            SC_TRY(sc_mail_bytes(mail, value_bytes(portion_of(client, s, server, i)),
                                 &push->shares[s]->pieces[i]));
    return SC_OK;
}

sc_status sc_client_push(sc_client *client) {
    SC_DURING(client->engine->owner, SC_PUSH);
    const sc_placement *placement = client->placement;
    release_all(client, client->answers); // their memory is warm, and the pushes get it
    for (uint32_t server = 0; server < placement->servers; server++)
        SC_TRY(draft_push(client, server));
    SC_TRY(sc_parallel_for(client->engine->owner, client->active_count * placement->pieces.count,
                           sum_piece, client));
    for (uint32_t server = 0; server < placement->servers; server++)
        sc_node_send(client->node, &client->pushes[server]);
    return SC_OK;
}
