#include "trainer/gpu/updates.h"

#include "common/base/exact_sum.h"
#include "common/ops/registry.h"
#include "common/passes/distribute.h"
#include "common/passes/optimize.h"
#include "common/passes/transform.h"

sc_status sc_updates_init(const sc_holdings *holdings, const sc_worker *owner, sc_updates *u) {
    const sc_program *program = holdings->program;
    *u = (sc_updates){holdings, owner, .step_feed = sc_find_var(program, SC_FEED_STEP),
                      .rows_feed = sc_find_var(program, SC_FEED_ROWS),
                      .norm_feed = sc_find_var(program, SC_FEED_SQUARED_NORM)};
    sc_args scalars = {3, (sc_var_id[]){u->step_feed, u->rows_feed, u->norm_feed}};
    SC_TRY(sc_transform(program, SC_CUDA, scalars, (sc_args){0}, &u->plan));
    for (size_t b = 0; b < program->blocks.count; b++) {
        SC_TRY(SC_APPEND(u->blocks, (sc_lockstep){0}));
        SC_TRY(sc_lockstep_init(&u->plan, b, (sc_args){0}, holdings->gpus, &u->blocks.at[b]));
    }
    return SC_OK;
}

void sc_updates_free(sc_updates *u) {
    for (size_t b = 0; b < u->blocks.count; b++)
        sc_lockstep_free(&u->blocks.at[b]);
    sc_free(&u->blocks);
    sc_free(&u->squares);
    sc_program_free(&u->plan);
    *u = (sc_updates){0};
}

static sc_var_id slot_of(const sc_updates *u, size_t block, int slot) {
    return sc_arg(sc_update_of(u->holdings->program, block)->inputs[slot]);
}

static const sc_id_intake *ids_of(const sc_updates *u, const sc_gradients *gradients,
                                  sc_var_id table) {
    return sc_intake_ids(gradients->intake, sc_table_number(u->holdings->placement, table));
}

// The terms are a pserver's: each row of a table, and each block of a dense parameter. Returns how
// many a block's gradient has, and unless `squares` is NULL has the first GPU write them there.
static size_t square_terms(const sc_updates *u, const sc_gradients *gradients, size_t block,
                           double *squares) {
    sc_var_id id = slot_of(u, block, SC_UPDATE_PARAM);
    const sc_tensor *type = &u->plan.types.at[id];
    if (u->plan.vars.at[id].role != SC_PARAMETER)
        return 0;
    bool table = type->kind == SC_TABLE;
    size_t count = table ? ids_of(u, gradients, id)->distinct * sc_width(type) : sc_elements(type);
    size_t term = sc_width(type) * (table ? 1 : sc_block_rows(type));
    if (squares)
        u->holdings->gpus->at[0]->driver->kernels->squares(count, term, gradients->grads[0][id],
                                                           squares);
    return (count + term - 1) / term;
}

static sc_status find_squared_norm(sc_updates *u, const sc_gradients *gradients, double *norm) {
    size_t terms = 0;
    for (size_t b = 0; b < u->blocks.count; b++)
        terms += square_terms(u, gradients, b, NULL);
    SC_TRY(SC_RESERVE(u->squares, terms));
    sc_gpu *gpu = u->holdings->gpus->at[0];
    const sc_gpu_driver *driver = sc_use_gpu(gpu, SC_COMPUTE_STREAM);
    double *squares = driver->scratch(terms * sizeof *squares);
    for (size_t b = 0, done = 0; squares && b < u->blocks.count; b++)
        done += square_terms(u, gradients, b, squares + done);
    driver->copy(SC_TO_HOST, terms * sizeof *squares, squares, u->squares.at);
    SC_TRY(sc_gpu_check(gpu));
    sc_exact_sum sum = {0};
    for (size_t i = 0; i < terms; i++)
        sc_exact_add(&sum, u->squares.at[i]);
    *norm = sc_exact_value(&sum);
    return SC_OK;
}

// Lends the executor the parameter and its state, or the step's rows of them, and their gradient.
static sc_status feed_block(const sc_updates *u, size_t block, size_t gpu,
                            const sc_gradients *gradients) {
    const sc_holdings *h = u->holdings;
    sc_executor *executor = u->blocks.at[block].replicas[gpu].executor;
    sc_var_id param = slot_of(u, block, SC_UPDATE_PARAM);
    bool is_table = u->plan.types.at[param].kind == SC_TABLE;
    const sc_held_table *table = is_table ? &h->tables[sc_table_number(h->placement, param)] : NULL;
    const sc_id_intake *ids = is_table ? ids_of(u, gradients, param) : NULL;
    for (int s = SC_UPDATE_PARAM, f = 0; s < SC_MAX_SLOTS && slot_of(u, block, s);
         s = SC_MAX(s + 1, SC_UPDATE_STATES), f++) {
        sc_var_id id = slot_of(u, block, s);
        sc_tensor field = u->plan.types.at[id];
        if (table) {
            field.shape.dims[0] = (int64_t)ids->distinct;
            field.addresses = table->copies[gpu].addresses.at;
            field.offset = table->fields.at[f].offset;
        } else {
            field.data = sc_dense_at(&h->dense, gpu, id);
        }
        SC_TRY(sc_executor_feed(executor, id, field));
    }
    sc_tensor grad = u->plan.types.at[slot_of(u, block, SC_UPDATE_GRAD)];
    grad.shape = u->plan.types.at[param].shape;
    grad.data = (void *)gradients->grads[gpu][param];
    if (table) {
        grad.shape.dims[0] = (int64_t)ids->distinct;
        grad.rows = ids->loads[gpu].found.keys;
    }
    return sc_executor_feed(executor, slot_of(u, block, SC_UPDATE_GRAD), grad);
}

sc_status sc_updates_apply(sc_updates *u, const sc_gradients *gradients) {
    int64_t rows = (int64_t)gradients->intake->rows;
    double squared_norm = 0;
    if (u->norm_feed)
        SC_TRY(find_squared_norm(u, gradients, &squared_norm));
    for (size_t b = 0; b < u->blocks.count; b++) {
        for (size_t g = 0; g < u->holdings->gpus->count; g++) {
            sc_executor *executor = u->blocks.at[b].replicas[g].executor;
            SC_TRY(feed_block(u, b, g, gradients));
            SC_TRY(sc_executor_feed_scalar(executor, u->step_feed, SC_I64, &gradients->step));
            SC_TRY(sc_executor_feed_scalar(executor, u->rows_feed, SC_I64, &rows));
            SC_TRY(sc_executor_feed_scalar(executor, u->norm_feed, SC_F64, &squared_norm));
        }
        SC_TRY(sc_lockstep_run(&u->blocks.at[b], u->owner));
    }
    return SC_OK;
}
