// Which look-ups are fused, and that they give what they did.
#include "common/passes/fuse.h"
#include "tests/support/runner.h"

enum { KEYS = 9, ROWS = 5, FIELDS = 4 };

typedef enum { SOLE_READERS, READ_TWICE, FETCHED, OTHER_AXIS, USES } use;

static double *run(fixture *f, const sc_program *program, const sc_tensor *feeds, sc_var_id out) {
    RUNNER(r);
    runner_open(&r, program, 0, IDS(out));
    runner_feed(&r, 1, feeds[0]);
    runner_feed(&r, 2, feeds[1]);
    ck_assert_ok(runner_run(&r));
    return dense_values(f, sc_executor_fetch(r.executor, out), 0);
}

START_TEST(a_section_is_fused_with_its_only_reader) {
    FIXTURE(f, _i);
    PROGRAM(program);
    PROGRAM(fused);
    sc_builder b = {&program};
    sc_var_id w = declare(&b, "w", SC_PARAMETER, SC_SHAPE(KEYS, 4));
    sc_var_id ids =
        sc_declare(&b, (sc_var){"ids", SC_FEED}, sc_dense(SC_I32, SC_SHAPE(SC_ANY, FIELDS), NULL));
    sc_var_id vectors =
        SC_APPLY(&b, sc_op_lookup_table, {SC_ARG(w), SC_ARG(ids)},
                 .settings = {SC_INTS("sections", ((int64_t[]){3, 1}), 2)}, .list_length = 2);
    sc_var_id outs[] = {
        SC_APPLY(&b, sc_op_fm_interaction, {SC_ARG(vectors)}),
        SC_APPLY(&b, sc_op_reduce_sum, {SC_ARG(vectors + 1)},
                 .settings = {SC_INTS("axes", (int64_t[]){_i == OTHER_AXIS ? 2 : 1}, 1)}),
        vectors,
    };
    if (_i == READ_TWICE)
        SC_APPLY(&b, sc_op_relu, {SC_ARG(vectors)});
    ck_assert_ok(b.error);
    ck_assert_ok(sc_fuse(&program, (sc_args){2 + (_i == FETCHED), outs}, &fused));
    ck_assert_uint_eq(count_ops(&fused, 0, &sc_op_pooled_lookup), 1);
    ck_assert_uint_eq(count_ops(&fused, 0, &sc_op_fm_interaction),
                      _i == READ_TWICE || _i == FETCHED);
    ck_assert_uint_eq(count_ops(&fused, 0, &sc_op_reduce_sum), _i == OTHER_AXIS);

    sc_tensor feeds[] = {draw_tensor(&f, SC_F32, SC_SHAPE(KEYS, 4), -1, 1),
                         draw_tensor(&f, SC_I32, SC_SHAPE(ROWS, FIELDS), 0, KEYS - 1)};
    for (size_t i = 0; i < 2; i++)
        assert_close("an output", run(&f, &fused, feeds, outs[i]),
                     run(&f, &program, feeds, outs[i]), ROWS, 1e-6);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_section_is_fused_with_its_only_reader, 0, USES);
}
