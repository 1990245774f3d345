#include "api/builder/routine.h"

#include "api/builder/args.h"
#include "common/graph/nested.h"
#include "common/ops/registry.h"
#include "common/passes/optimize.h"
#include "common/passes/transform.h"

enum { LOOKUP_W, LOOKUP_IDS };

typedef struct {
    const sc_program *source;
    sc_block block;
    sc_routine *routine;
    sc_program local; // before it is given devices
    bool *needed;     // by operator
    sc_var_id loss;
} planning;

static void planning_free(planning *pass) {
    sc_program_free(&pass->local);
}

void sc_routine_free(sc_routine *routine) {
    sc_executor_destroy(&routine->executor);
    sc_program_free(&routine->program);
    sc_free(&routine->key_feeds);
    sc_free(&routine->row_counts);
    sc_free(&routine->updates);
    sc_arena_free(&routine->arena);
}

static void find_needed(planning *pass, sc_args fetches) {
    bool *used = pass->routine->used;
    for (size_t i = 0; i < fetches.count; i++)
        used[fetches.ids[i]] = true;
    for (size_t i = pass->block.count; i-- > 0;) {
        const sc_op *op = pass->block.at[i];
        pass->needed[i] = sc_has_effects(op->def);
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
            pass->needed[i] |= used[arg.id];
        for (sc_arg_walk arg = {op->inputs}; pass->needed[i] && sc_next_arg(&arg);)
            used[arg.id] = true;
        if (op->phase == SC_BACKWARD) // the first of them fills the loss's own gradient
            pass->loss = sc_arg(op->inputs[0]);
    }
    pass->routine->learning = pass->loss != 0;
}

// ---- Tables

static void turn_tables_into_feeds(planning *pass) {
    for (sc_var_id id = 1; id < pass->local.vars.count; id++) {
        sc_var *var = &pass->local.vars.at[id];
        sc_tensor *type = &pass->local.types.at[id];
        if (type->kind != SC_TABLE)
            continue;
        pass->routine->table_of[id] = var->owner ? var->owner : id;
        *var = (sc_var){var->name, SC_FEED};
        *type = sc_dense(type->dtype, SC_SHAPE(SC_ANY, type->shape.dims[1]), NULL);
    }
}

static sc_status find_places(planning *pass, sc_key_feed *feed) {
    sc_routine *routine = pass->routine;
    for (size_t i = 0; i < routine->key_feeds.count; i++)
        if (routine->key_feeds.at[i].table == feed->table &&
            routine->key_feeds.at[i].keys == feed->keys)
            feed->places = routine->key_feeds.at[i].places;
    if (feed->places)
        return SC_OK;
    sc_tensor type = pass->source->types.at[feed->keys];
    if (pass->source->vars.at[feed->keys].role != SC_FEED || type.dtype != SC_U64)
        return sc_fail(SC_INVALID, "the ids of table %s must be a feed of uint64 keys",
                       pass->source->vars.at[feed->table].name);
    type.dtype = SC_I32;
    SC_TRY(sc_add_var(&pass->local, (sc_var){.role = SC_FEED}, &type, &feed->places));
    return SC_APPEND(routine->key_feeds, *feed);
}

// Whether the operator means the same on the rows of one run as on the whole table.
static bool keeps_to_rows(const planning *pass, const sc_op *op, sc_var_id table) {
    const sc_var_id *table_of = pass->routine->table_of;
    bool alike = op->def == &sc_op_sum || sc_is_update(op->def);
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
        alike &= table_of[arg.id] == table || pass->source->types.at[arg.id].shape.rank == 0;
    return alike;
}

// `places` must last until the operator is appended.
static sc_status localize_table(planning *pass, sc_op *op, sc_var_id *places) {
    sc_var_id *table_of = pass->routine->table_of;
    sc_var_id table = 0;
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
        table = table ? table : table_of[arg.id];
    if (!table)
        return SC_OK;
    int sparse = sc_attr_find(op->def->attrs, "sparse");
    if (sparse >= 0 && sc_arg(op->inputs[LOOKUP_W]) == table) {
        sc_key_feed feed = {table, sc_arg(op->inputs[LOOKUP_IDS])};
        SC_TRY(find_places(pass, &feed));
        *places = feed.places;
        op->inputs[LOOKUP_IDS] = (sc_args){1, places};
        op->attrs[sparse].integer = false;
    } else if (!keeps_to_rows(pass, op, table)) {
        return sc_fail(SC_INVALID,
                       "%s cannot take table %s or its gradient; only look-ups and "
                       "optimizers can",
                       op->def->name, pass->source->vars.at[table].name);
    }
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
        if (pass->source->types.at[arg.id].kind == SC_SPARSE_ROWS)
            table_of[arg.id] = table;
    return SC_OK;
}

// ---- Updates

static const sc_op *find_op_with(const planning *pass, bool output, sc_var_id id) {
    for (size_t i = 0; i < pass->block.count; i++) {
        const sc_op *op = pass->block.at[i];
        for (sc_arg_walk arg = {output ? op->outputs : op->inputs}; sc_next_arg(&arg);)
            if (arg.id == id)
                return op;
    }
    return NULL;
}

// A job divides all sums by its batch. Here the loss may be a mean already, so a gradient goes by
// the loss's rows, and a statistic by those of what it has observed.
static sc_status count_rows_for(planning *pass, sc_op *scale, sc_var_id *feed) {
    const sc_op *update = find_op_with(pass, false, sc_arg(scale->outputs[0]));
    const sc_op *observer = update && update->def == &sc_op_moving_average
                                ? find_op_with(pass, true, sc_arg(update->inputs[SC_UPDATE_GRAD]))
                                : NULL;
    sc_var_id counted = observer ? sc_arg(observer->inputs[0]) : pass->loss;
    if (!counted)
        return sc_fail(SC_INVALID, "the program has updates, but no backward pass");
    SC_TRY(
        sc_add_var(&pass->local, (sc_var){.role = SC_FEED}, &(sc_tensor){.dtype = SC_I64}, feed));
    scale->inputs[0] = (sc_args){1, feed};
    return SC_APPEND(pass->routine->row_counts, (sc_row_count){*feed, counted});
}

static sc_status note_update(planning *pass, const sc_op *update) {
    sc_param_grad pair = {sc_arg(update->inputs[SC_UPDATE_PARAM]),
                          sc_arg(update->inputs[SC_UPDATE_GRAD])};
    const sc_op *maker = find_op_with(pass, true, pair.grad);
    if (!pair.grad || (maker && maker->phase == SC_OPTIMIZE))
        return sc_fail(SC_INVALID, "%s: its gradient must be computed before the updates begin",
                       update->def->name);
    return SC_APPEND(pass->routine->updates, pair);
}

static sc_status copy_op(planning *pass, const sc_op *original) {
    sc_op op = *original;
    for (sc_arg_walk arg = {op.inputs}; sc_next_arg(&arg);) {
        const sc_var *var = &pass->source->vars.at[arg.id];
        if ((op.def->inputs[arg.slot].flags & SC_SLOT_UPDATED) && var->role == SC_FEED)
            return sc_fail(SC_INVALID, "%s would change the feed %s; make it a parameter",
                           op.def->name, var->name);
    }
    sc_var_id places = 0, rows = 0;
    SC_TRY(localize_table(pass, &op, &places));
    if (op.phase == SC_OPTIMIZE && op.def == &sc_op_grad_scale)
        SC_TRY(count_rows_for(pass, &op, &rows));
    if (op.phase == SC_OPTIMIZE && sc_is_update(op.def))
        SC_TRY(note_update(pass, &op));
    return sc_append_op(&pass->local, 0, &op);
}

// ---- The whole

static sc_status copy_ops(planning *pass, bool updates) {
    for (size_t i = 0; i < pass->block.count; i++)
        if (pass->needed[i] && (pass->block.at[i]->phase == SC_OPTIMIZE) == updates)
            SC_TRY(copy_op(pass, pass->block.at[i]));
    return SC_OK;
}

// These get their values only after the gradients, so nothing but the updates may read them.
static sc_status find_steering_feed(const planning *pass, sc_args fetches, const char *name,
                                    sc_var_id *feed) {
    sc_var_id id = sc_find_var(pass->source, name);
    bool read = false;
    for (size_t i = 0; i < fetches.count; i++)
        read |= fetches.ids[i] == id;
    for (size_t i = 0; i < pass->block.count; i++) {
        const sc_op *op = pass->block.at[i];
        for (sc_arg_walk arg = {op->inputs}; pass->needed[i] && sc_next_arg(&arg);)
            read |= arg.id == id && op->phase != SC_OPTIMIZE;
    }
    if (read)
        return sc_fail(SC_INVALID,
                       "'%s' is for the optimizers alone; use a variable of another name", name);
    *feed = id && pass->routine->used[id] ? id : 0;
    return SC_OK;
}

// Feeds arrive on the host, and the plan copies them to where they are needed.
static sc_status give_devices(planning *pass, sc_args kept, const sc_device *device) {
    sc_routine *routine = pass->routine;
    sc_var_id *on_host = NULL;
    SC_TRY(SC_ARENA_NEW(&routine->arena, on_host, pass->local.vars.count));
    for (sc_var_id id = 1; id < pass->local.vars.count; id++)
        if (pass->local.vars.at[id].role == SC_FEED &&
            (id >= pass->source->vars.count || !routine->table_of[id]))
            on_host[id] = id;
    return sc_transform(&pass->local, device->gpu ? SC_CUDA : SC_CPU,
                        (sc_args){pass->local.vars.count, on_host}, kept, &routine->program);
}

// What is looked at before the updates run is kept like the fetches.
static sc_status create_executor(planning *pass, sc_args fetches, const sc_device *device) {
    sc_routine *routine = pass->routine;
    SC_DEFER(sc_free) SC_ARRAY(sc_var_id) kept = {0};
    for (size_t i = 0; i < fetches.count; i++)
        SC_TRY(SC_APPEND(kept, fetches.ids[i]));
    for (size_t i = 0; i < routine->updates.count; i++)
        SC_TRY(SC_APPEND(kept, routine->updates.at[i].grad));
    for (size_t i = 0; i < routine->row_counts.count; i++)
        SC_TRY(SC_APPEND(kept, routine->row_counts.at[i].counted));
    SC_TRY(give_devices(pass, (sc_args){kept.count, kept.at}, device));
    sc_block block = sc_block_at(&routine->program, 0);
    routine->op_count = block.count;
    while (routine->first_update < block.count &&
           block.at[routine->first_update]->phase != SC_OPTIMIZE)
        routine->first_update++;
    return sc_executor_create(&routine->program, 0, (sc_args){kept.count, kept.at}, device,
                              &routine->executor);
}

sc_status sc_routine_plan(const sc_program *source, sc_args fetches, const sc_device *device,
                          sc_routine *routine) {
    SC_DEFER(planning_free) planning pass = {source, sc_block_at(source, 0), routine};
    SC_TRY(SC_ARENA_NEW(&routine->arena, routine->used, source->vars.count));
    SC_TRY(SC_ARENA_NEW(&routine->arena, routine->table_of, source->vars.count));
    SC_TRY(SC_ARENA_NEW(&routine->arena, pass.needed, pass.block.count));
    find_needed(&pass, fetches);
    SC_TRY(sc_copy_vars(source, &pass.local));
    turn_tables_into_feeds(&pass);
    SC_TRY(copy_ops(&pass, false));
    SC_TRY(copy_ops(&pass, true));
    if (routine->updates.count > 0) {
        SC_TRY(find_steering_feed(&pass, fetches, SC_FEED_STEP, &routine->step));
        SC_TRY(find_steering_feed(&pass, fetches, SC_FEED_ROWS, &routine->rows));
        SC_TRY(find_steering_feed(&pass, fetches, SC_FEED_SQUARED_NORM, &routine->squared_norm));
    }
    return create_executor(&pass, fetches, device);
}
