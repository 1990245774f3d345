#include "pserver/depot/lone_table.h"

#include "common/graph/builder.h"
#include "common/job/print.h"
#include "common/ops/registry.h"
#include "common/passes/distribute.h"
#include "pserver/guests.h"

enum {
    MOST_RECEIPTS = 4096,
    MOST_FLOATS = 1 << 24, // in a reply
    CURSOR_SHIFT = 32,     // a cursor is a shard, and then a row's number in it
};

// The passes derive the update as they do a job's, from a loss that is the rows themselves.
static sc_status make_program(const sc_table_spec *spec, sc_program *serving) {
    SC_DEFER(sc_program_free) sc_program whole = {0};
    SC_DEFER(sc_free) sc_param_grads grads = {0};
    sc_builder b = {&whole};
    sc_var rows = {spec->name, SC_PARAMETER, {SC_INIT_GAUSSIAN, spec->std}};
    sc_var_id table =
        sc_declare(&b, rows, (sc_tensor){SC_TABLE, SC_F32, .shape = SC_SHAPE(SC_ANY, spec->dim)});
    sc_var_id keys =
        sc_declare(&b, (sc_var){NULL, SC_FEED}, sc_dense(SC_U64, SC_SHAPE(SC_ANY), NULL));
    sc_var_id found = SC_APPLY(&b, sc_op_lookup_table, {SC_ARG(table), SC_ARG(keys)});
    SC_TRY(b.error);
    SC_TRY(sc_append_backward(&whole, found, (sc_args){0}, &grads));
    SC_TRY(sc_append_optimize(&whole, &grads, &(sc_optimizers){spec->optimizer}));
    return sc_make_pserver_program(&whole, serving);
}

sc_status sc_lone_table_open(const char *settings, const sc_engine *engine, uint32_t rank,
                             uint32_t pservers, sc_lone_table *table) {
    SC_TRY(sc_arena_print(&table->arena, &table->settings, "%s", settings));
    SC_TRY(sc_table_spec_parse(settings, &table->arena, &table->spec));
    SC_TRY(make_program(&table->spec, &table->program));
    SC_TRY(sc_place(&table->program, pservers, 0, &table->placement));
    sc_desk_config config = {&table->program, &table->placement, engine, (uint64_t)table->spec.seed,
                             .rules = {.admit_after = 1}};
    return sc_desk_open(&config, rank, &table->desk);
}

void sc_lone_table_close(sc_lone_table *table) {
    sc_free(&table->receipts);
    sc_desk_close(&table->desk);
    sc_placement_free(&table->placement);
    sc_program_free(&table->program);
    sc_arena_free(&table->arena);
}

static size_t whole_width(const sc_lone_table *table) {
    return table->desk.store.held->fields.width;
}

static sc_status check_settings(sc_lone_table *table, const char *settings, sc_arena *arena) {
    sc_table_spec spec;
    const char *own = NULL, *asked = NULL;
    SC_TRY(sc_table_spec_parse(settings, arena, &spec));
    *sc_table_spec_lr(&spec) = *sc_table_spec_lr(&table->spec);
    SC_TRY(sc_table_spec_print(&table->spec, arena, &own));
    SC_TRY(sc_table_spec_print(&spec, arena, &asked));
    sc_phrase has, wanted;
    if (!sc_first_difference(own, asked, &has, &wanted))
        return SC_OK;
    return sc_fail(SC_INVALID, "the table %s has %s, not %s; keep that, or choose another name",
                   sc_quote(sc_text_of(spec.name)).text, has.text, wanted.text);
}

// ---- Pushes

// Moves the caller's receipt to the end of the list, in place of the oldest if that is full.
static sc_status find_receipt(sc_lone_table *table, uint64_t caller, sc_receipt **receipt) {
    size_t place = table->receipts.count;
    while (place > 0 && table->receipts.at[place - 1].caller != caller)
        place--;
    sc_receipt found = place > 0 ? table->receipts.at[place - 1] : (sc_receipt){caller};
    place = place == 0 && table->receipts.count == MOST_RECEIPTS ? 1 : place;
    if (place > 0)
        memmove(table->receipts.at + place - 1, table->receipts.at + place,
                (table->receipts.count-- - place) * sizeof found);
    SC_TRY(SC_APPEND(table->receipts, found));
    *receipt = &table->receipts.at[table->receipts.count - 1];
    return SC_OK;
}

static sc_status push(sc_lone_table *table, const Scull__TableRequest *request, sc_arena *arena) {
    sc_receipt *receipt = NULL;
    if (!(request->lr >= 0 && isfinite(request->lr)))
        return sc_fail(SC_INVALID, "lr: found %g; expected 0 or more", request->lr);
    SC_TRY(find_receipt(table, request->caller, &receipt));
    if (request->sequence <= receipt->sequence)
        return SC_OK;
    // The program is this table's alone, and its executors read attributes anew at each run.
    sc_block update = table->program.blocks.at[0];
    sc_op *optimizer = (sc_op *)update.at[update.count - 1];
    optimizer->attrs[sc_attr_find(optimizer->def->attrs, "lr")].number = request->lr;

    uint64_t step = SC_MAX(table->steps + !request->continues, 1);
    SC_TRY(sc_guest_push(&table->desk, request->rows, step, arena));
    table->steps = step;
    receipt->sequence = request->sequence;
    return SC_OK;
}

// ---- Whole rows

static sc_status write_rows(sc_lone_table *table, const Scull__RowsRequest *rows) {
    sc_store *store = &table->desk.store;
    size_t whole = whole_width(table);
    size_t width = rows->n_gradients == rows->n_keys * whole ? whole : (size_t)table->spec.dim;
    if (rows->n_gradients != rows->n_keys * width ||
        !store->math->all_finite(rows->n_gradients, rows->gradients))
        return sc_fail(SC_INVALID, "expected %zu finite values for each key", width);
    uint32_t shards = table->placement.shards_per_server;
    for (size_t i = 0; i < rows->n_keys; i++) {
        uint32_t shard = sc_shard_of(rows->keys[i], sc_shard_count(&table->placement));
        if (shard / shards != store->rank)
            continue;
        void *row = NULL;
        SC_TRY(sc_shelf_insert(&store->held[shard % shards].rows, rows->keys[i], &row));
        memset(row, 0, whole * sizeof(float));
        memcpy(row, rows->gradients + i * width, width * sizeof(float));
    }
    return SC_OK;
}

// No row is ever dropped or on a disk, so each keeps its number.
static sc_status read_rows(const sc_lone_table *table, const Scull__TableRequest *request,
                           sc_arena *arena, Scull__TableReply *reply) {
    const sc_store *store = &table->desk.store;
    Scull__RowsReply *rows = reply->rows;
    size_t whole = whole_width(table);
    size_t most = SC_MIN(SC_MIN(request->most, MOST_FLOATS / whole), sc_store_ids(store));
    SC_TRY(SC_ARENA_NEW(arena, rows->keys, most));
    SC_TRY(SC_ARENA_NEW(arena, rows->weights, most * whole));
    uint64_t shard = request->cursor >> CURSOR_SHIFT;
    uint32_t number = (uint32_t)request->cursor;
    while (shard < store->shards && rows->n_keys < most) {
        const sc_table *held = &store->held[shard].rows.table;
        if (number >= held->rows) {
            shard++;
            number = 0;
            continue;
        }
        const void *row = sc_table_row(held, number++);
        rows->keys[rows->n_keys++] = sc_row_key(row);
        memcpy(rows->weights + rows->n_weights, row, whole * sizeof(float));
        rows->n_weights += whole;
    }
    reply->cursor = shard << CURSOR_SHIFT | number;
    return SC_OK;
}

static sc_status clear(sc_lone_table *table, uint64_t steps) {
    sc_store *store = &table->desk.store;
    if (steps > INT64_MAX / 2)
        return sc_fail(SC_INVALID, "the count of steps is too large");
    for (sc_held *held = store->held; held < store->held + store->shards; held++) {
        size_t bytes = held->rows.bytes;
        sc_shelf_free(&held->rows);
        held->rows = sc_empty_shelf(&store->heap, bytes, NULL);
    }
    table->steps = steps;
    return SC_OK;
}

static sc_status obey(sc_lone_table *table, const Scull__TableRequest *request, sc_arena *arena,
                      Scull__TableReply *reply) {
    switch (request->verb) {
    case SCULL__TABLE_REQUEST__VERB__COUNT:
    case SCULL__TABLE_REQUEST__VERB__SAVE: // which is the depot's to do
        return SC_OK;
    case SCULL__TABLE_REQUEST__VERB__OPEN:
        return check_settings(table, request->settings, arena);
    case SCULL__TABLE_REQUEST__VERB__PULL:
        return sc_guest_pull(&table->desk, request->rows, !request->training, arena, reply->rows);
    case SCULL__TABLE_REQUEST__VERB__PUSH:
        return push(table, request, arena);
    case SCULL__TABLE_REQUEST__VERB__WRITE:
        return write_rows(table, request->rows);
    case SCULL__TABLE_REQUEST__VERB__READ:
        return read_rows(table, request, arena, reply);
    case SCULL__TABLE_REQUEST__VERB__CLEAR:
        return clear(table, request->steps);
    default:
        return sc_fail(SC_INVALID, "this pserver does not know the request; upgrade it");
    }
}

sc_status sc_lone_table_serve(sc_lone_table *table, const Scull__TableRequest *request,
                              sc_arena *arena, Scull__TableReply *reply) {
    reply->rows->width = (uint32_t)whole_width(table);
    SC_TRY(obey(table, request, arena, reply));
    reply->rows->steps = table->steps;
    reply->ids = sc_store_ids(&table->desk.store);
    return SC_OK;
}
