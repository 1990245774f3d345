// Lanes that run as one must each get what they would alone.
#include "tests/support/runner.h"

enum { LANES = 7, WIDTH = 3 };

typedef struct {
    sc_var_id x, vectors[4], out, mean_sum;
} ids;

static ids build(int levels, sc_program *program) {
    sc_builder b = {program};
    sc_tensor rows = {.shape = SC_SHAPE(SC_ANY, WIDTH), .lod = {levels}};
    ids v = {sc_declare(&b, (sc_var){"x", SC_FEED}, rows)};
    for (size_t i = 0; i < SC_COUNT(v.vectors); i++)
        v.vectors[i] = declare(&b, NULL, SC_FEED, SC_SHAPE(WIDTH));
    sc_var_id normal = SC_APPLY(
        &b, sc_op_batch_norm,
        {IDS(v.x), IDS(v.vectors[0]), IDS(v.vectors[1]), IDS(v.vectors[2]), IDS(v.vectors[3])});
    v.mean_sum = normal + 2;
    v.out = SC_APPLY(&b, sc_op_dropout, {IDS(normal)});
    v.out =
        SC_APPLY(&b, sc_op_add, {IDS(v.out), IDS(SC_APPLY(&b, sc_op_uniform_random, {IDS(v.x)}))});
    v.out =
        SC_APPLY(&b, sc_op_add, {IDS(v.out), IDS(SC_APPLY(&b, sc_op_gaussian_random, {IDS(v.x)}))});
    ck_assert_ok(b.error);
    return v;
}

START_TEST(noise_and_batch_norm_keep_lanes_apart) {
    FIXTURE(f, _i);
    PROGRAM(program);
    RUNNER(r);
    int levels = _i % 2;
    ids v = build(levels, &program);
    size_t starts[LANES + 1] = {0};
    uint64_t random[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        starts[lane + 1] = starts[lane] + 1 + draw_below(&f, 2);
        random[lane] = draw_bits(&f);
    }
    int64_t *offsets = take(&f, starts[LANES] + 1, sizeof *offsets);
    for (size_t i = 0; i < starts[LANES]; i++)
        offsets[i + 1] = offsets[i] + (levels ? (int64_t)draw_below(&f, 4) : 1);
    sc_tensor x = draw_tensor(&f, SC_F32, SC_SHAPE(offsets[starts[LANES]], WIDTH), -2, 2);
    x.lod = (sc_lod){levels, {(int64_t)starts[LANES]}, {offsets}};

    runner_open(&r, &program, 0, IDS(v.out, v.mean_sum));
    for (size_t i = 0; i < SC_COUNT(v.vectors); i++)
        runner_feed(&r, v.vectors[i], draw_tensor(&f, SC_F32, SC_SHAPE(WIDTH), 1, 2));
    runner_feed(&r, v.x, x);
    r.context.lanes = (sc_lane_list){LANES, starts, random};
    ck_assert_ok(runner_run(&r));
    const double *together = dense_values(&f, sc_executor_fetch(r.executor, v.out), 0);
    const double *mean_sum = dense_values(&f, sc_executor_fetch(r.executor, v.mean_sum), 0);

    double expected_sum[WIDTH] = {0};
    r.context.lanes = (sc_lane_list){0};
    for (size_t lane = 0; lane < LANES; lane++) {
        int64_t first = offsets[starts[lane]];
        size_t count = starts[lane + 1] - starts[lane];
        int64_t own_offsets[3];
        for (size_t i = 0; i <= count; i++)
            own_offsets[i] = offsets[starts[lane] + i] - first;
        sc_tensor own =
            sc_dense(SC_F32, SC_SHAPE(own_offsets[count], WIDTH), sc_element_at(&x, first * WIDTH));
        own.lod = (sc_lod){levels, {(int64_t)count}, {own_offsets}};
        runner_feed(&r, v.x, own);
        r.context.random = random[lane];
        ck_assert_ok(runner_run(&r));
        assert_close("Out", together + first * WIDTH,
                     dense_values(&f, sc_executor_fetch(r.executor, v.out), 0), sc_elements(&own),
                     0);
        for (size_t j = 0; j < WIDTH; j++)
            expected_sum[j] += element(sc_executor_fetch(r.executor, v.mean_sum), j);
    }
    assert_close("MeanSum", mean_sum, expected_sum, WIDTH, 1e-6);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, noise_and_batch_norm_keep_lanes_apart, 0, 20);
}
