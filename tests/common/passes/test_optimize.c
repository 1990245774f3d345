// The optimize pass: which update each parameter gets, and what reaches it.
#include "tests/support/model.h"

static void feed_scalars(runner *r, const sc_program *program, int64_t *step, int64_t *rows) {
    runner_feed(r, sc_find_var(program, SC_FEED_STEP), sc_dense(SC_I64, (sc_shape){0}, step));
    runner_feed(r, sc_find_var(program, SC_FEED_ROWS), sc_dense(SC_I64, (sc_shape){0}, rows));
}

START_TEST(the_kind_of_gradient_picks_the_optimizer) {
    MODEL(m);
    model_build(&m, SC_TABLE);
    model_train(&m, (sc_optimizers){default_optimizer(&sc_op_rowwise_adagrad),
                                    default_optimizer(&sc_op_adam)});
    ck_assert_uint_eq(count_ops(&m.program, 0, &sc_op_rowwise_adagrad), 1);
    ck_assert_uint_eq(count_ops(&m.program, 0, &sc_op_adam), 5);
    ck_assert_uint_eq(count_ops(&m.program, 0, &sc_op_moving_average), 2);
    sc_var_id sum = sc_find_var(&m.program, "embedding.sum");
    ck_assert(m.program.vars.at[sum].role == SC_STATE);
    ck_assert(m.program.vars.at[sum].owner == m.embedding);
    ck_assert(m.program.types.at[sum].kind == SC_TABLE && sc_width(&m.program.types.at[sum]) == 1);
    ck_assert(!sc_find_var(&m.program, SC_FEED_SQUARED_NORM));
}
END_TEST

// The gradient is (30, 40) over 10 rows: a mean of (3, 4), whose norm is 5. The rate is 1, and
// half of that after one step of two of warm-up. FTRL's first weight is -rate g / (1 + |g|).
static const struct {
    const sc_op_def *def;
    double clip_norm, expected[2];
} steps[] = {
    {&sc_op_sgd, 0, {-1.5, -2}},
    {&sc_op_sgd, 6, {-1.5, -2}},
    {&sc_op_sgd, 1, {-0.3, -0.4}},
    {&sc_op_ftrl, 0, {-15.0 / 31, -20.0 / 41}},
    {&sc_op_ftrl, 1, {-3.0 / 7, -4.0 / 9}},
};

START_TEST(gradients_are_averaged_clipped_and_scheduled) {
    FIXTURE(f, 0);
    PROGRAM(program);
    RUNNER(r);
    sc_builder b = {&program};
    sc_param_grad pair = {declare(&b, "p", SC_PARAMETER, SC_SHAPE(2))};
    pair.grad = declare(&b, "g", SC_FEED, SC_SHAPE(2));
    sc_optimizers all = {.dense = default_optimizer(steps[_i].def), steps[_i].clip_norm};
    ck_assert_ok(
        sc_attrs_set(all.dense.def->attrs, all.dense.attrs, &(sc_setting)SC_NUMBER("lr", 1)));
    ck_assert_ok(sc_attrs_set(sc_op_lr_schedule.attrs, all.dense.schedule,
                              &(sc_setting)SC_INT("warmup_steps", 2)));
    ck_assert_ok(sc_append_optimize(&program, &(sc_param_grads){&pair, 1}, &all));

    sc_tensor *values = draw_stored(&f, &program);
    values[pair.param] = sc_dense(SC_F32, SC_SHAPE(2), (float[]){0, 0});
    values[pair.grad] = sc_dense(SC_F32, SC_SHAPE(2), (float[]){30, 40});
    values[sc_find_var(&program, SC_FEED_SQUARED_NORM)] =
        sc_dense(SC_F64, (sc_shape){0}, &(double){50 * 50});
    runner_open(&r, &program, 0, (sc_args){0});
    feed_all(&r, values, program.vars.count);
    feed_scalars(&r, &program, &(int64_t){1}, &(int64_t){10});
    ck_assert_ok(runner_run(&r));
    assert_close("p", dense_values(&f, &values[pair.param], 0), steps[_i].expected, 2, 1e-6);
}
END_TEST

// The batch has a mean of 3 and an unbiased variance of 7.
START_TEST(running_statistics_follow_the_batch_only_in_training) {
    PROGRAM(program);
    RUNNER(r);
    sc_builder b = {&program};
    sc_var_id x = declare(&b, "x", SC_FEED, SC_SHAPE(SC_ANY, 1));
    sc_var_id gain = declare(&b, "gain", SC_PARAMETER, SC_SHAPE(1));
    sc_var_id mean = declare(&b, "mean", SC_STATISTIC, SC_SHAPE(1));
    sc_var_id variance = declare(&b, "variance", SC_STATISTIC, SC_SHAPE(1));
    SC_APPLY(&b, sc_op_batch_norm, {IDS(x), IDS(gain), IDS(gain), IDS(mean), IDS(variance)},
             .settings = {SC_NUMBER("momentum", 0.25), SC_BOOL("training", _i)});
    ck_assert_ok(b.error);
    ck_assert_ok(sc_append_optimize(&program, &(sc_param_grads){0}, &(sc_optimizers){0}));
    float running[] = {1, 2};
    runner_open(&r, &program, 0, (sc_args){0});
    runner_feed(&r, x, sc_dense(SC_F32, SC_SHAPE(3, 1), (float[]){1, 2, 6}));
    runner_feed(&r, gain, sc_dense(SC_F32, SC_SHAPE(1), &(float){1}));
    runner_feed(&r, mean, sc_dense(SC_F32, SC_SHAPE(1), &running[0]));
    runner_feed(&r, variance, sc_dense(SC_F32, SC_SHAPE(1), &running[1]));
    feed_scalars(&r, &program, &(int64_t){1}, &(int64_t){3});
    ck_assert_ok(runner_run(&r));
    ck_assert_float_eq_tol(running[0], _i ? 1.5 : 1, 1e-6);
    ck_assert_float_eq_tol(running[1], _i ? 3.25 : 2, 1e-6);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_kind_of_gradient_picks_the_optimizer);
    tcase_add_loop_test(tests, gradients_are_averaged_clipped_and_scheduled, 0, SC_COUNT(steps));
    tcase_add_loop_test(tests, running_statistics_follow_the_batch_only_in_training, 0, 2);
}
