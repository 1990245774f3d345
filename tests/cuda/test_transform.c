// Whole programs on a GPU, with copies, casts and transposes where kernels are missing.
#include "common/exec/lockstep.h"
#include "common/passes/transform.h"
#include "tests/support/gpu.h"
#include "tests/support/model.h"

static void assert_same_values(fixture *f, const runner *found, const runner *expected,
                               sc_var_id id, const char *what) {
    sc_tensor a = runner_fetch(found, f, id);
    sc_tensor b = runner_fetch(expected, f, id);
    ck_assert(a.dtype == b.dtype && sc_shapes_agree(&a.shape, &b.shape));
    assert_close(what, dense_values(f, &a, 0), dense_values(f, &b, 0), sc_elements(&b), 1e-5);
}

// Takes a seeded share of the operators' CUDA kernels away.
static void drop_kernels(fixture *f, sc_program *program, size_t percent) {
    sc_block block = sc_block_at(program, 0);
    for (size_t i = 0; i < block.count; i++) {
        if (draw_below(f, 100) >= percent)
            continue;
        sc_op_def *def = take(f, 1, sizeof *def);
        *def = *block.at[i]->def;
        for (sc_kernel *k = def->kernels; k < def->kernels + SC_MAX_KERNELS; k++)
            if (k->device == SC_CUDA)
                *k = (sc_kernel){0};
        ((sc_op *)block.at[i])->def = def;
    }
}

START_TEST(any_gaps_in_the_kernels_give_the_cpus_model) {
    FIXTURE(f, _i);
    GPUS(gpus, 1);
    MODEL(m);
    RUNNER(cpu);
    RUNNER(gpu);
    gpu.gpu = gpus.devices;
    model_build(&m, SC_DENSE);
    sc_optimizer optimizer = default_optimizer(&sc_op_momentum);
    optimizer.attrs[0].number = 0.1;
    model_train(&m, (sc_optimizers){optimizer, optimizer});
    drop_kernels(&f, &m.program, (size_t[]){0, 100, 50, 20, 80}[_i % 5]);
    sc_tensor *values = draw_stored(&f, &m.program);
    for (runner *const *r = (runner *[]){&gpu, &cpu, NULL}; *r; r++) {
        runner_open(*r, &m.program, 0, IDS(m.loss));
        feed_all(*r, values, m.program.vars.count);
    }
    ck_assert_uint_gt(count_ops(&gpu.plan, 0, &sc_op_copy_back), 0);

    for (int64_t step = 1, rows = 12; step <= 3; step++, rows += 5) {
        sc_tensor *feeds = take(&f, m.program.vars.count, sizeof *feeds);
        draw_feeds(&f, &m, rows, feeds);
        feeds[sc_find_var(&m.program, SC_FEED_STEP)] = sc_dense(SC_I64, (sc_shape){0}, &step);
        feeds[sc_find_var(&m.program, SC_FEED_ROWS)] = sc_dense(SC_I64, (sc_shape){0}, &rows);
        for (runner *const *r = (runner *[]){&gpu, &cpu, NULL}; *r; r++) {
            feed_all(*r, feeds, m.program.vars.count);
            ck_assert_ok(runner_run(*r));
        }
        assert_same_values(&f, &gpu, &cpu, m.loss, "the loss");
    }
    for (sc_var_id id = 1; id < m.program.vars.count; id++)
        if (values[id].data)
            assert_same_values(&f, &gpu, &cpu, id, m.program.vars.at[id].name);
}
END_TEST

// The softmax tells the layouts apart, since it works along the last axis.
static sc_var_id build_picky(const sc_op_def *def, sc_tensor type, sc_program *program) {
    sc_builder b = {program};
    sc_var_id x = sc_declare(&b, (sc_var){"x", SC_FEED}, type);
    sc_var_id out = SC_APPLY(&b, *def, {IDS(x)});
    out = SC_APPLY(&b, sc_op_add, {IDS(out), IDS(SC_APPLY(&b, *def, {IDS(x)}))});
    ck_assert_ok(b.error);
    return out;
}

START_TEST(a_kernel_gets_its_device_dtype_and_layout) {
    FIXTURE(f, _i);
    GPUS(gpus, 1);
    PROGRAM(program);
    RUNNER(r);
    r.gpu = gpus.devices;
    sc_op_def picky = sc_op_softmax;
    sc_kernel only = picky.kernels[_i % 3];
    only.layout = SC_NHWC;
    picky.inputs[0].flags = picky.outputs[0].flags = SC_SLOT_IMAGE;
    picky.attrs[sc_attr_count(picky.attrs)] = (sc_attr_def)SC_ATTR_LAYOUT;
    memset(picky.kernels, 0, sizeof picky.kernels);
    picky.kernels[0] = only;
    sc_tensor x = draw_tensor(&f, _i / 3 ? SC_F64 : SC_F32, SC_SHAPE(2, 3, 4, 5), -2, 2);
    sc_var_id out = build_picky(&picky, x, &program);
    runner_open(&r, &program, 0, IDS(out));
    runner_feed(&r, 1, x);
    ck_assert_ok(runner_run(&r));

    // The input is converted once for both readers. Each result is cast back, and their sum
    // transposed back.
    ck_assert_uint_eq(count_ops(&r.plan, 0, &sc_op_transpose), 2);
    ck_assert_uint_eq(count_ops(&r.plan, 0, &sc_op_cast), only.dtype == x.dtype ? 0 : 3);
    sc_tensor found = runner_fetch(&r, &f, out);
    ck_assert(found.dtype == x.dtype);
    ck_assert(sc_shapes_agree(&found.shape, &x.shape));
    for (size_t i = 0; i < sc_elements(&x); i++) {
        double total = 0;
        for (size_t channel = 0; channel < 3; channel++)
            total += exp(element(&x, i / 60 * 60 + channel * 20 + i % 20) - element(&x, i));
        ck_assert_double_eq_tol(element(&found, i), 2 / total, 1e-5);
    }
}
END_TEST

START_TEST(a_copy_is_made_again_after_an_update) {
    FIXTURE(f, 1);
    GPUS(gpus, 1);
    PROGRAM(program);
    RUNNER(r);
    r.gpu = gpus.devices;
    sc_op_def on_cpu = sc_op_relu;
    on_cpu.kernels[2] = (sc_kernel){0};
    sc_builder b = {&program};
    sc_var_id w = declare(&b, "w", SC_PARAMETER, SC_SHAPE(1));
    sc_var_id step = sc_declare(&b, (sc_var){"step", SC_FEED}, (sc_tensor){.dtype = SC_I64});
    sc_var_id before = SC_APPLY(&b, on_cpu, {IDS(w)});
    SC_APPLY(&b, sc_op_sgd, {IDS(w), IDS(before), IDS(step)}, .settings = {SC_NUMBER("lr", 0.25)});
    sc_var_id after = SC_APPLY(&b, on_cpu, {IDS(w)});
    ck_assert_ok(b.error);
    runner_open(&r, &program, 0, IDS(after));
    runner_feed(&r, w, sc_dense(SC_F32, SC_SHAPE(1), &(float){8}));
    runner_feed(&r, step, sc_dense(SC_I64, (sc_shape){0}, &(int64_t){1}));
    ck_assert_ok(runner_run(&r));
    ck_assert_float_eq(*(const float *)runner_fetch(&r, &f, after).data, 6);
}
END_TEST

static void lockstep_close(sc_lockstep *lockstep) {
    sc_gpus_disconnect(lockstep->gpus);
    sc_lockstep_free(lockstep);
}

// The GPUs start with 1 and 2.
static const struct {
    const sc_op_def *def;
    sc_attr root;
    float result;
} exchanges[] = {{&sc_op_allreduce, {0}, 3},
                 {&sc_op_broadcast, {0}, 1},
                 {&sc_op_broadcast, {1}, 2},
                 {&sc_op_broadcast, {2}, NAN}};

// Later operators would take the buffers of the exchange, if they could.
START_TEST(an_exchange_overlaps_the_operators_after_it) {
    enum { COUNT = 2 };
    GPUS(gpus, COUNT);
    PROGRAM(program);
    PROGRAM(plan);
    SC_DEFER(sc_pool_destroy) sc_pool *pool = NULL;
    sc_builder b = {&program};
    sc_var_id x = declare(&b, "x", SC_FEED, SC_SHAPE(1));
    sc_var_id own_part = SC_APPLY(&b, sc_op_relu, {IDS(x)});
    sc_var_id result = SC_APPLY(&b, *exchanges[_i].def, {IDS(own_part)},
                                .attrs = (sc_attr[SC_MAX_ATTRS]){exchanges[_i].root});
    SC_APPLY(&b, sc_op_allreduce, {IDS(x)});
    sc_var_id ten =
        SC_APPLY(&b, sc_op_fill_constant, {IDS(x)}, .settings = {SC_NUMBER("value", 10)});
    sc_var_id twenty = SC_APPLY(&b, sc_op_add, {IDS(ten), IDS(ten)});
    sc_var_id out = SC_APPLY(&b, sc_op_sum, {IDS(result, ten, twenty)});
    ck_assert_ok(b.error);
    ck_assert_ok(sc_transform(&program, SC_CUDA, (sc_args){0}, IDS(out), &plan));
    ck_assert_ok(sc_pool_create(1, &pool));
    runner lenders[COUNT] = {{.gpu = &gpus.devices[0]}, {.gpu = &gpus.devices[1]}};
    {
        SC_DEFER(lockstep_close) sc_lockstep lockstep = {0};
        ck_assert_ok(sc_lockstep_init(&plan, 0, IDS(out), &gpus, &lockstep));
        for (size_t g = 0; g < COUNT; g++) {
            sc_tensor own = plan.types.at[x];
            own.data = runner_upload(&lenders[g], &(float){1.0f + (float)g}, sizeof(float));
            ck_assert_ok(sc_executor_feed(lockstep.replicas[g].executor, x, own));
        }
        sc_status outcome = sc_lockstep_run(&lockstep, sc_pool_owner(pool));
        bool valid = !isnan(exchanges[_i].result);
        if (valid)
            ck_assert_ok(outcome);
        else
            ck_assert_fails(outcome, SC_INVALID, "broadcast: root is 2; expected one of the 2");
        for (size_t g = 0; valid && g < COUNT; g++) {
            float found = 0;
            runner_download(&lenders[g],
                            sc_executor_fetch(lockstep.replicas[g].executor, out)->data,
                            sizeof found, &found);
            ck_assert_float_eq(found, 30 + exchanges[_i].result);
        }
    }
    for (size_t g = 0; g < COUNT; g++)
        runner_close(&lenders[g]);
}
END_TEST

START_TEST(a_missing_copy_is_refused) {
    PROGRAM(program);
    sc_builder b = {&program};
    sc_var_id x = declare(&b, "x", SC_FEED, SC_SHAPE(3));
    sc_var_id out = sc_declare(&b, (sc_var){0}, (sc_tensor){0});
    sc_op relu = {&sc_op_relu, .inputs = {IDS(x)}, .outputs = {IDS(out)}, .device = SC_CUDA};
    ck_assert_fails(sc_append_op(&program, 0, &relu), SC_INVALID, "X is on cpu; expected cuda");
}
END_TEST

void add_tests(TCase *tests) {
    skip_without_cuda();
    tcase_add_loop_test(tests, any_gaps_in_the_kernels_give_the_cpus_model, 0, rounds_of(15, 3));
    tcase_add_loop_test(tests, a_kernel_gets_its_device_dtype_and_layout, 0, 6);
    tcase_add_test(tests, a_copy_is_made_again_after_an_update);
    if (gpus_at_hand() >= 2)
        tcase_add_loop_test(tests, an_exchange_overlaps_the_operators_after_it, 0,
                            SC_COUNT(exchanges));
    tcase_add_test(tests, a_missing_copy_is_refused);
}
