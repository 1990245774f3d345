// The executor: its feeds, its buffers from run to run, and its threads.
#include "tests/support/model.h"

START_TEST(wrong_and_missing_feeds_are_named) {
    FIXTURE(f, 1);
    MODEL(m);
    RUNNER(r);
    model_build(&m, SC_DENSE);
    sc_tensor *values = draw_stored(&f, &m.program);
    runner_open(&r, &m.program, 0, IDS(m.loss));
    feed_all(&r, values, m.program.vars.count);
    feed_all(&r, values, m.program.vars.count);
    ck_assert_fails(runner_run(&r), SC_INVALID, "ids was not fed");

    draw_feeds(&f, &m, 4, values);
    sc_tensor wrong[] = {values[m.labels], values[m.labels], values[m.labels], values[m.labels]};
    wrong[0].dtype = SC_F64;
    wrong[1].kind = SC_SPARSE_ROWS;
    wrong[2].shape = SC_SHAPE(2, 2);
    wrong[3].shape = SC_SHAPE(SC_ANY, 1);
    for (size_t i = 0; i < SC_COUNT(wrong); i++)
        ck_assert_fails(sc_executor_feed(r.executor, m.labels, wrong[i]), SC_INVALID,
                        "; expected dense float32 [?, 1]");
    static const int64_t offsets[][3] = {{1, 2, 3}, {0, 4, 3}, {0, 1, 2}, {0, 1, 3}};
    for (size_t i = 0; i < SC_COUNT(offsets); i++) {
        sc_tensor tags = draw_tensor(&f, SC_U64, SC_SHAPE(3), 0, 1);
        tags.lod = (sc_lod){i < 3, {2}, {offsets[i]}};
        ck_assert_fails(sc_executor_feed(r.executor, m.tags, tags), SC_INVALID,
                        "tags needs 1 levels of offsets");
    }

    values[m.labels].shape.dims[0] = 3;
    feed_all(&r, values, m.program.vars.count);
    ck_assert_fails(runner_run(&r), SC_INVALID, "Label has shape [3, 1]; expected [4, 1]");
}
END_TEST

START_TEST(a_missing_kernel_is_found_in_planning) {
    PROGRAM(program);
    RUNNER(r);
    sc_builder b = {&program};
    sc_var_id x = sc_declare(&b, (sc_var){"x", SC_FEED}, sc_dense(SC_I32, SC_SHAPE(2), NULL));
    sc_op_def trusting = sc_op_relu;
    trusting.infer = sc_infer_elementwise;
    SC_APPLY(&b, trusting, {IDS(x)});
    ck_assert_ok(b.error);
    ck_assert_ok(sc_engine_start(1, SC_CPU_PORTABLE, &r.engine));
    ck_assert_fails(sc_executor_create(&program, 0, (sc_args){0}, &r.engine.device, &r.executor),
                    SC_INVALID, "relu has no kernel for int32 on cpu");
}
END_TEST

static void assert_same(const runner *a, const runner *b, sc_var_id id) {
    const sc_tensor *found = sc_executor_fetch(a->executor, id);
    const sc_tensor *expected = sc_executor_fetch(b->executor, id);
    ck_assert(sc_shapes_agree(&found->shape, &expected->shape));
    ck_assert(memcmp(found->data, expected->data, sc_elements(found) * sizeof(float)) == 0);
}

// The other executor is new for each batch and fetches everything, so it shares no buffer.
START_TEST(reused_buffers_change_no_result) {
    static const int64_t batches[] = {3, 40, 0, 1, 200, 7, 200};
    FIXTURE(f, 2);
    MODEL(m);
    RUNNER(warm);
    model_build(&m, SC_DENSE);
    ck_assert_ok(sc_append_backward(&m.program, m.loss, (sc_args){0}, &m.grads));
    sc_var_id all[FAKE_VARS];
    for (sc_var_id id = 1; id < m.program.vars.count; id++)
        all[id - 1] = id;
    sc_var_id fetches[] = {m.loss, m.grads.at[0].grad, m.grads.at[1].grad};
    sc_tensor *values = draw_stored(&f, &m.program);
    runner_open(&warm, &m.program, 0, (sc_args){SC_COUNT(fetches), fetches});
    for (size_t i = 0; i < SC_COUNT(batches); i++) {
        RUNNER(fresh);
        runner_open(&fresh, &m.program, 0, (sc_args){m.program.vars.count - 1, all});
        draw_feeds(&f, &m, batches[i], values);
        feed_all(&warm, values, m.program.vars.count);
        feed_all(&fresh, values, m.program.vars.count);
        const void *before = sc_executor_fetch(warm.executor, m.loss)->data;
        ck_assert_ok(runner_run(&warm));
        ck_assert_ok(runner_run(&fresh));
        ck_assert(i <= 4 || sc_executor_fetch(warm.executor, m.loss)->data == before);
        for (size_t k = 0; k < SC_COUNT(fetches); k++)
            assert_same(&warm, &fresh, fetches[k]);
    }
}
END_TEST

START_TEST(threads_change_no_bit_of_a_product) {
    FIXTURE(f, 3);
    PROGRAM(program);
    SC_DEFER(sc_free) sc_param_grads grads = {0};
    sc_builder b = {&program};
    sc_var_id x = declare(&b, "x", SC_PARAMETER, SC_SHAPE(301, 295));
    sc_var_id y = declare(&b, "y", SC_PARAMETER, SC_SHAPE(295, 140));
    sc_var_id out = SC_APPLY(&b, sc_op_sigmoid, {IDS(SC_APPLY(&b, sc_op_mul, {IDS(x), IDS(y)}))});
    ck_assert_ok(b.error);
    ck_assert_ok(sc_append_backward(&program, out, (sc_args){0}, &grads));
    sc_args fetches = IDS(out, grads.at[0].grad, grads.at[1].grad);
    const sc_tensor *values = draw_stored(&f, &program);
    FOR_EACH_LEVEL (level) {
        if (!sc_cpu_open(level).thread_safe)
            continue;
        RUNNER(one);
        RUNNER(many);
        ck_assert_ok(sc_engine_start(1, level, &one.engine));
        ck_assert_ok(sc_engine_start(3, level, &many.engine));
        for (int i = 0; i < 2; i++) {
            runner *r = i ? &many : &one;
            runner_open(r, &program, 0, fetches);
            feed_all(r, values, program.vars.count);
            ck_assert_ok(runner_run(r));
        }
        for (size_t i = 0; i < fetches.count; i++)
            assert_same(&many, &one, fetches.ids[i]);
    }
}
END_TEST

START_TEST(a_value_from_another_block_must_be_fed) {
    PROGRAM(program);
    RUNNER(r);
    sc_builder b = {&program};
    sc_var_id x = declare(&b, "x", SC_FEED, SC_SHAPE(1));
    sc_var_id hidden = SC_APPLY(&b, sc_op_relu, {IDS(x)}, .name = "hidden");
    b.block = 1;
    sc_var_id out = SC_APPLY(&b, sc_op_add, {IDS(hidden), IDS(hidden)});
    ck_assert_ok(b.error);
    runner_open(&r, &program, 1, IDS(out));
    ck_assert_fails(runner_run(&r), SC_INVALID, "hidden was not fed");
    runner_feed(&r, hidden, sc_dense(SC_F32, SC_SHAPE(1), &(float){3}));
    ck_assert_ok(runner_run(&r));
    ck_assert_double_eq(element(sc_executor_fetch(r.executor, out), 0), 6);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, wrong_and_missing_feeds_are_named);
    tcase_add_test(tests, a_missing_kernel_is_found_in_planning);
    tcase_add_test(tests, reused_buffers_change_no_result);
    tcase_add_test(tests, threads_change_no_bit_of_a_product);
    tcase_add_test(tests, a_value_from_another_block_must_be_fed);
}
