// One run of a routine: feeds and stored values go in, gradients are checked and applied, and
// fetches come out.
#include <math.h>

#include "api/builder/session.h"
#include "common/base/random.h"
#include "common/exec/vault.h"
#include "common/passes/optimize.h"

typedef struct {
    sc_session *session;
    const sc_program *source;
    const sc_routine *routine;
    sc_arena *scratch;
    // By variable of the source:
    sc_tensor *fed; // without data where it is not
    sc_value **stored;
    sc_ids *keys; // of a table's rows
    // What the updates are fed:
    int64_t step, *rows;
    double squared_norm;
} run;

static sc_status lend(const run *r, sc_var_id id, sc_tensor value) {
    return sc_executor_feed(r->routine->executor, id, value);
}

static bool steers_updates(const run *r, sc_var_id id) {
    return id == r->routine->step || id == r->routine->rows || id == r->routine->squared_norm;
}

static sc_status take_feed(run *r, const scull_binding *feed) {
    SC_TRY_IN(sc_check_var(r->source, feed->var), "feed");
    const sc_var *var = &r->source->vars.at[feed->var];
    const sc_tensor *type = &r->source->types.at[feed->var];
    sc_tensor *value = &r->fed[feed->var];
    if (var->role != SC_FEED || steers_updates(r, feed->var))
        return sc_fail(SC_INVALID, "%s is fed, but is not one of the program's inputs", var->name);
    if (value->data)
        return sc_fail(SC_INVALID, "%s is fed twice", var->name);
    SC_TRY_IN(sc_import_value(&feed->value, value), "%s", var->name);
    if (!sc_is_of_type(value, type))
        return sc_fail(SC_INVALID, "%s is fed %s; expected %s", var->name, sc_type_text(value).text,
                       sc_type_text(type).text);
    return lend(r, feed->var, *value);
}

// Lists the distinct keys of all the table's look-ups, and feeds each its places among them.
static sc_status number_keys(run *r, sc_var_id table) {
    const sc_key_feed *first = r->routine->key_feeds.at;
    size_t count = r->routine->key_feeds.count, total = 0;
    for (size_t i = 0; i < count; i++)
        total += first[i].table == table ? sc_elements(&r->fed[first[i].keys]) : 0;
    sc_key_set *distinct = &r->session->workspace.scratch.keys;
    SC_TRY(sc_key_set_reset(distinct, total));
    for (size_t i = 0; i < count; i++) {
        if (first[i].table != table)
            continue;
        sc_tensor places = r->fed[first[i].keys];
        uint32_t *numbers = NULL;
        SC_TRY(SC_ARENA_NEW(r->scratch, numbers, sc_elements(&places)));
        sc_key_set_add(distinct, places.data, sc_elements(&places), numbers);
        places.dtype = SC_I32;
        places.data = numbers;
        SC_TRY(lend(r, first[i].places, places));
    }
    uint64_t *keys = NULL;
    SC_TRY(SC_ARENA_NEW(r->scratch, keys, distinct->keys.count));
    for (size_t i = 0; i < distinct->keys.count; i++)
        keys[i] = distinct->keys.at[i];
    r->keys[table] = (sc_ids){keys, distinct->keys.count};
    return SC_OK;
}

static sc_status lend_stored(run *r, sc_var_id id) {
    const sc_values *values = &r->session->values;
    const sc_tensor *type = &r->source->types.at[id];
    SC_TRY(sc_values_find(values, r->source->vars.at[id].name, &r->stored[id]));
    sc_value *value = r->stored[id];
    if (!sc_is_of_type(&value->type, type))
        return sc_fail(SC_INVALID, "%s is %s in the program, but %s in the executor", value->name,
                       sc_type_text(type).text, sc_type_text(&value->type).text);
    sc_tensor tensor = sc_value_at_hand(values, value);
    sc_var_id table = r->routine->table_of[id];
    if (table == id)
        SC_TRY(number_keys(r, table));
    if (table)
        SC_TRY(sc_value_pull(values, value, r->keys[table], r->routine->learning, r->scratch,
                             &tensor));
    return lend(r, id, tensor);
}

// The executor still points at the last run's feeds, so each must be given again.
static sc_status lend_all(run *r, sc_exchange exchange) {
    const sc_routine *routine = r->routine;
    const sc_var *vars = r->source->vars.at;
    for (size_t i = 0; i < exchange.feed_count; i++)
        SC_TRY(take_feed(r, &exchange.feeds[i]));
    for (sc_var_id id = 1; id < r->source->vars.count; id++)
        if (routine->used[id] && vars[id].role == SC_FEED && !r->fed[id].data &&
            !steers_updates(r, id))
            return sc_fail(SC_INVALID, "%s was not fed", vars[id].name);
    for (sc_var_id id = 1; id < r->source->vars.count; id++)
        if (routine->used[id] && vars[id].role != SC_FEED && vars[id].role != SC_TEMPORARY)
            SC_TRY(lend_stored(r, id));

    SC_TRY(SC_ARENA_NEW(r->scratch, r->rows, routine->row_counts.count));
    for (size_t i = 0; i < routine->row_counts.count; i++)
        SC_TRY(sc_executor_feed_scalar(routine->executor, routine->row_counts.at[i].feed, SC_I64,
                                       &r->rows[i]));
    SC_TRY(sc_executor_feed_scalar(routine->executor, routine->step, SC_I64, &r->step));
    return sc_executor_feed_scalar(routine->executor, routine->squared_norm, SC_F64,
                                   &r->squared_norm);
}

// ---- Updates

static sc_status sum_squares(const run *r, sc_tensor x, double *sum) {
    enum { TERM = 4096 };
    const sc_device *device = r->session->values.device;
    if (x.device == SC_CPU || x.dtype != SC_F32) {
        if (x.device != SC_CPU)
            SC_TRY(sc_copy_to_host(device, &x, r->scratch, &x));
        *sum = device->math[SC_CPU][x.dtype]->sum_squares(sc_elements(&x), x.data);
        return SC_OK;
    }
    const sc_gpu_driver *driver = sc_use_gpu(device->gpu, SC_COMPUTE_STREAM);
    sc_tensor terms = {.dtype = SC_F64, .device = SC_CUDA};
    terms.shape = SC_SHAPE((int64_t)(sc_round_up(sc_elements(&x), TERM) / TERM));
    terms.data = driver->scratch(sc_data_bytes(&terms));
    SC_TRY(sc_gpu_check(device->gpu));
    driver->kernels->squares(sc_elements(&x), TERM, x.data, terms.data);
    SC_TRY(sc_copy_to_host(device, &terms, r->scratch, &terms));
    *sum = 0;
    for (size_t i = 0; i < sc_elements(&terms); i++)
        *sum += ((const double *)terms.data)[i];
    return SC_OK;
}

// Works out what the updates are fed, or why they must not run.
static sc_status prepare_updates(run *r) {
    const sc_routine *routine = r->routine;
    for (size_t i = 0; i < routine->row_counts.count; i++) {
        const sc_tensor *x =
            sc_executor_fetch(routine->executor, routine->row_counts.at[i].counted);
        r->rows[i] = x->lod.levels > 0 ? x->lod.counts[0] : (int64_t)sc_height(x);
        if (r->rows[i] == 0)
            return sc_fail(SC_INVALID, "the batch has no rows to learn from");
    }
    for (size_t i = 0; i < routine->updates.count; i++) {
        sc_param_grad pair = routine->updates.at[i];
        const sc_var *var = &r->source->vars.at[pair.param];
        double squares = 0;
        if (!r->stored[pair.param])
            return sc_fail(SC_INVALID, "%s is updated, but is not stored", var->name);
        SC_TRY(sum_squares(r, *sc_executor_fetch(routine->executor, pair.grad), &squares));
        if (!isfinite(squares))
            return sc_fail(SC_INVALID,
                           "the %s of %s is not finite, so nothing was updated; check the feeds, "
                           "lower the learning rate, or set clip_norm",
                           var->role == SC_STATISTIC ? "new value" : "gradient", var->name);
        // A statistic may also move in another program, whose steps are not this one's.
        if (var->role != SC_PARAMETER)
            continue;
        r->squared_norm += squares;
        r->step = SC_MAX(r->step, r->stored[pair.param]->steps + 1);
    }
    return SC_OK;
}

static sc_status keep_updates(const run *r) {
    const sc_routine *routine = r->routine;
    for (size_t i = 0; i < routine->updates.count; i++) {
        sc_var_id param = routine->updates.at[i].param;
        r->stored[param]->steps = r->step;
        for (sc_var_id id = param; routine->table_of[param] && id < r->source->vars.count; id++)
            if (routine->table_of[id] == param && r->stored[id])
                SC_TRY(
                    sc_value_push(&r->session->values, r->stored[id], r->keys[param], r->scratch));
    }
    r->session->updates += routine->updates.count > 0;
    return SC_OK;
}

// ---- The whole

// A step draws what the first lane of a job's would. Other runs leave that series alone.
static uint64_t stream_of(const run *r) {
    const sc_session *session = r->session;
    if (r->routine->updates.count == 0)
        return sc_random(sc_random_stream(session->values.seed, "runs"), session->runs);
    uint64_t lanes = sc_random_stream(session->values.seed, "lanes");
    return sc_random(sc_random(lanes, (uint64_t)session->updates + 1), 0);
}

static sc_status fetch(const run *r, sc_arena *results, scull_binding *wanted) {
    const sc_values *values = &r->session->values;
    sc_var_id id = wanted->var;
    sc_tensor copy = *sc_executor_fetch(r->routine->executor, id);
    SC_TRY(r->stored[id] ? sc_value_read(values, r->stored[id], results, &copy)
                         : sc_copy_to_host(values->device, &copy, results, &copy));
    if (r->routine->table_of[id] && !r->stored[id]) { // a gradient, with a row for each key
        sc_ids keys = r->keys[r->routine->table_of[id]];
        copy.kind = SC_SPARSE_ROWS;
        SC_TRY(SC_ARENA_NEW(results, copy.rows, keys.count));
        memcpy(copy.rows, keys.at, keys.count * sizeof *keys.at);
    }
    wanted->value = sc_export_tensor(&copy);
    return SC_OK;
}

sc_status sc_run_routine(sc_session *session, const sc_program *source, const sc_routine *routine,
                         sc_exchange exchange, sc_arena *results) {
    run r = {session, source, routine, &session->scratch, .step = 1};
    SC_TRY(SC_ARENA_NEW(r.scratch, r.fed, source->vars.count));
    SC_TRY(SC_ARENA_NEW(r.scratch, r.stored, source->vars.count));
    SC_TRY(SC_ARENA_NEW(r.scratch, r.keys, source->vars.count));
    SC_TRY(lend_all(&r, exchange));

    sc_run_context context = {sc_pool_owner(session->pool), stream_of(&r), .stop = &session->stop};
    sc_vault vault = sc_vault_in(session->directory.text);
    context.vault = session->directory.text[0] ? &vault : NULL;
    SC_TRY(sc_executor_run_part(routine->executor, 0, routine->first_update, &context,
                                &session->workspace));
    SC_TRY(prepare_updates(&r));
    SC_TRY(sc_executor_run_part(routine->executor, routine->first_update, routine->op_count,
                                &context, &session->workspace));
    SC_TRY(keep_updates(&r));
    for (size_t i = 0; i < exchange.fetch_count; i++)
        SC_TRY(fetch(&r, results, &exchange.fetches[i]));
    return SC_OK;
}
