#include "tests/support/runner.h"

sc_var_id declare(sc_builder *builder, const char *name, sc_var_role role, sc_shape shape) {
    return sc_declare(builder, (sc_var){name, role}, sc_dense(SC_F32, shape, NULL));
}

size_t count_ops(const sc_program *program, size_t block, const sc_op_def *def) {
    sc_block ops = sc_block_at(program, block);
    size_t count = 0;
    for (size_t i = 0; i < ops.count; i++)
        count += ops.at[i]->def == def;
    return count;
}

sc_optimizer default_optimizer(const sc_op_def *def) {
    sc_optimizer optimizer = {def};
    sc_attrs_reset(def->attrs, optimizer.attrs);
    sc_attrs_reset(sc_op_lr_schedule.attrs, optimizer.schedule);
    return optimizer;
}

void runner_open(runner *r, const sc_program *program, size_t block, sc_args fetches) {
    if (!r->engine.pool)
        ck_assert_ok(sc_engine_start(1, SC_CPU_PORTABLE, &r->engine));
    r->context.worker = r->engine.owner;
    sc_executor_destroy(&r->executor);
    ck_assert_ok(sc_executor_create(program, block, fetches, &r->engine.device, &r->executor));
}

void runner_feed(runner *r, sc_var_id id, sc_tensor value) {
    ck_assert_ok(sc_executor_feed(r->executor, id, value));
}

sc_status runner_run(runner *r) {
    return sc_executor_run(r->executor, &r->context, r->engine.workspaces);
}

void runner_close(runner *r) {
    sc_executor_destroy(&r->executor);
    sc_engine_stop(&r->engine);
}

static int32_t number_of(fake_lane *lane, uint64_t key) {
    size_t number = 0;
    while (number < lane->key_count && lane->keys[number] != key)
        number++;
    if (number == lane->key_count)
        lane->keys[lane->key_count++] = key;
    return (int32_t)number;
}

static void prefetch(void *context, sc_var_id table, sc_tensor *rows, sc_tensor *const *indexes,
                     size_t count) {
    fake_lane *lane = context;
    lane->keys = take(lane->f, sc_height(rows), sizeof *lane->keys);
    lane->key_count = 0;
    for (size_t s = 0; s < SC_COUNT(lane->ids) && lane->ids[s]; s++) {
        int32_t *index = take(lane->f, sc_elements(lane->ids[s]), sizeof *index);
        for (size_t i = 0; i < sc_elements(lane->ids[s]); i++)
            index[i] = number_of(lane, ((const uint64_t *)lane->ids[s]->data)[i]);
        indexes[s]->data = index;
    }
    size_t width = sc_width(rows);
    rows->shape.dims[0] = (int64_t)lane->key_count;
    for (size_t i = 0; i < sc_elements(rows); i++)
        set_element(rows, i,
                    element(&lane->stored[table], lane->keys[i / width] * width + i % width));
}

static void *receive(void *context, sc_var_id parameter) {
    return ((fake_lane *)context)->stored[parameter].data;
}

static void keep_sent(void *context, sc_var_id parameter, const void *grad) {
    fake_lane *lane = context;
    require(parameter < FAKE_VARS && !lane->sent[parameter], "variable %u is sent twice",
            parameter);
    lane->sent[parameter] = grad;
}

const sc_remote fake_remote = {prefetch, receive, keep_sent};
