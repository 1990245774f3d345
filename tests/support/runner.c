#include "tests/support/runner.h"

#include "common/passes/transform.h"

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

// Scalars that steer optimizers stay on the host, as a trainer has them.
static void plan_for_gpu(runner *r, const sc_program *program, sc_args fetches) {
    FIXTURE(f, 0);
    sc_var_id *scalars = take(&f, program->vars.count, sizeof *scalars);
    for (sc_var_id id = 1; id < program->vars.count; id++)
        if (program->types.at[id].shape.rank == 0 && program->types.at[id].dtype != SC_F32)
            scalars[id] = id;
    sc_program_free(&r->plan);
    ck_assert_ok(
        sc_transform(program, SC_CUDA, (sc_args){program->vars.count, scalars}, fetches, &r->plan));
}

void runner_open(runner *r, const sc_program *program, size_t block, sc_args fetches) {
    if (!r->engine.pool)
        ck_assert_ok(sc_engine_start(1, SC_CPU_PORTABLE, &r->engine));
    r->context.worker = r->engine.owner;
    sc_executor_destroy(&r->executor);
    if (r->gpu)
        plan_for_gpu(r, program, fetches);
    ck_assert_ok(sc_executor_create(r->gpu ? &r->plan : program, block, fetches,
                                    r->gpu ? r->gpu : &r->engine.device, &r->executor));
}

void *runner_upload(runner *r, const void *data, size_t bytes) {
    const sc_gpu_driver *driver = sc_use_gpu(r->gpu->gpu, SC_COMPUTE_STREAM);
    sc_gpu_buffer copy = {0};
    ck_assert_ok(sc_gpu_reserve(r->gpu->gpu, bytes, &copy));
    ck_assert_ok(SC_APPEND(r->uploads, copy));
    driver->copy(SC_FROM_HOST, bytes, data, copy.at);
    return copy.at;
}

void runner_download(const runner *r, const void *from, size_t bytes, void *to) {
    sc_use_gpu(r->gpu->gpu, SC_COMPUTE_STREAM)->copy(SC_TO_HOST, bytes, from, to);
    ck_assert_ok(sc_gpu_check(r->gpu->gpu));
}

void runner_feed(runner *r, sc_var_id id, sc_tensor value) {
    value.device = r->gpu ? r->plan.types.at[id].device : SC_CPU;
    if (value.device == SC_CUDA && value.kind != SC_TABLE)
        value.data = runner_upload(r, value.data, sc_data_bytes(&value));
    if (value.device == SC_CUDA && value.kind == SC_SPARSE_ROWS)
        value.rows = runner_upload(r, value.rows, sc_height(&value) * sizeof *value.rows);
    ck_assert_ok(sc_executor_feed(r->executor, id, value));
}

sc_tensor runner_fetch(const runner *r, fixture *f, sc_var_id id) {
    const sc_tensor *found = sc_executor_fetch(r->executor, id);
    sc_tensor copy = *found;
    if (found->device == SC_CPU)
        return copy;
    copy.device = SC_CPU;
    copy.data = take(f, sc_data_bytes(found), 1);
    runner_download(r, found->data, sc_data_bytes(found), copy.data);
    if (found->kind == SC_SPARSE_ROWS) {
        copy.rows = take(f, sc_height(found), sizeof *copy.rows);
        runner_download(r, found->rows, sc_height(found) * sizeof *copy.rows, copy.rows);
    }
    return copy;
}

sc_status runner_run(runner *r) {
    return sc_executor_run(r->executor, &r->context, r->engine.workspaces);
}

void runner_close(runner *r) {
    sc_executor_destroy(&r->executor);
    for (size_t i = 0; i < r->uploads.count; i++)
        sc_gpu_buffer_free(&r->uploads.at[i]);
    sc_free(&r->uploads);
    sc_program_free(&r->plan);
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
