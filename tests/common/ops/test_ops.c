// Runs every case, and sees that the cases leave out no operator of the registry.
#include "tests/common/ops/harness.h"
#include "tests/common/ops/update_cases.h"
#include "tests/support/guard.h"

START_TEST(operators_match_their_cases) {
    check_case_at(_i, NULL);
}
END_TEST

START_TEST(nothing_is_close_to_nan_or_infinity) {
    static const double pairs[][2] = {{NAN, 1},      {1, NAN},      {NAN, NAN},          {1, 1.01},
                                      {INFINITY, 1}, {1, INFINITY}, {INFINITY, INFINITY}};
    size_t where = 0;
    for (size_t i = 0; i < SC_COUNT(pairs); i++)
        ck_assert(!all_close(&pairs[i][0], &pairs[i][1], 1, 1e-3, &where));
    ck_assert(all_close(&(double){1.001}, &(double){1}, 1, 1e-3, &where));
}
END_TEST

static sc_status run_astray(const sc_call *call) {
    float *out = sc_out(call, 0)->data;
    float *places[] = {out - 1, out + sc_elements(sc_out(call, 0)), sc_in(call, 0)->data, out};
    *places[call->op->def->variant] = 7;
    return SC_OK;
}

START_TEST(guards_catch_a_kernel_that_strays) {
    static const char *const complaints[] = {"outside Out", "outside Out", "changed its input X"};
    FIXTURE(f, 1);
    PROGRAM(program);
    RUNNER(r);
    sc_op_def astray = sc_op_relu;
    astray.kernels[0].run = run_astray;
    astray.variant = _i;
    sc_builder b = {&program};
    sc_var_id x = declare(&b, "x", SC_FEED, SC_SHAPE(3));
    sc_var_id out = SC_APPLY(&b, astray, {IDS(x)});
    ck_assert_ok(b.error);
    guard_kernels(&program);
    runner_open(&r, &program, 0, IDS(out));
    runner_feed(&r, x, draw_tensor(&f, SC_F32, SC_SHAPE(3), 0, 1));
    if (_i < (int)SC_COUNT(complaints)) {
        ck_assert_fails(runner_run(&r), SC_FAILED, complaints[_i]);
    } else {
        ck_assert_ok(runner_run(&r));
        const float *values = sc_executor_fetch(r.executor, out)->data;
        ck_assert(values[0] == 7 && isnan(values[1]) && isnan(values[2]));
    }
}
END_TEST

// The variables of the case for the operators that reach the pservers.
enum { TABLE_VAR = 1, BIAS, FIRST_IDS, SECOND_IDS, ROWS, FIRST_INDEX, SECOND_INDEX, RECEIVED };

static void build_remote_case(sc_program *program) {
    sc_builder b = {program};
    sc_declare(&b, (sc_var){"table", SC_PARAMETER},
               (sc_tensor){SC_TABLE, .shape = {2, {SC_ANY, 2}}});
    declare(&b, "bias", SC_PARAMETER, SC_SHAPE(2));
    sc_declare(&b, (sc_var){"first", SC_FEED}, sc_dense(SC_U64, SC_SHAPE(SC_ANY), NULL));
    sc_declare(&b, (sc_var){"second", SC_FEED}, sc_dense(SC_U64, SC_SHAPE(SC_ANY, 2), NULL));
    SC_APPLY(&b, sc_op_prefetch, {IDS(TABLE_VAR), IDS(FIRST_IDS, SECOND_IDS)}, .list_length = 2);
    SC_APPLY(&b, sc_op_recv, {IDS(BIAS)});
    sc_var_id shifted = SC_APPLY(&b, sc_op_add, {IDS(ROWS), IDS(RECEIVED)});
    SC_APPLY(&b, sc_op_send, {IDS(TABLE_VAR), IDS(shifted)});
    // These would take the buffer of what was sent, if it were not kept.
    SC_APPLY(&b, sc_op_fill_constant, {IDS(SC_APPLY(&b, sc_op_fill_constant, {IDS(ROWS)}))});
    ck_assert_ok(b.error);
}

START_TEST(remote_operators_hand_over_what_the_client_has) {
    FIXTURE(f, 1);
    PROGRAM(program);
    RUNNER(r);
    build_remote_case(&program);
    sc_tensor vars[] = {
        [TABLE_VAR] = sc_dense(SC_F32, SC_SHAPE(4, 2), (float[]){0, 1, 2, 3, 4, 5, 6, 7}),
        [BIAS] = sc_dense(SC_F32, SC_SHAPE(2), (float[]){10, 20}),
        [FIRST_IDS] = sc_dense(SC_U64, SC_SHAPE(3), (uint64_t[]){3, 0, 3}),
        [SECOND_IDS] = sc_dense(SC_U64, SC_SHAPE(1, 2), (uint64_t[]){2, 0}),
    };
    runner_open(&r, &program, 0, IDS(SECOND_INDEX, RECEIVED));
    runner_feed(&r, FIRST_IDS, vars[FIRST_IDS]);
    runner_feed(&r, SECOND_IDS, vars[SECOND_IDS]);
    ck_assert_fails(runner_run(&r), SC_INVALID, "prefetch: it runs only in a trainer");

    fake_lane lane = {&f, vars, {&vars[FIRST_IDS], &vars[SECOND_IDS]}};
    r.context.remote = &fake_remote;
    r.context.lane = &lane;
    ck_assert_ok(runner_run(&r));
    const sc_tensor *index = sc_executor_fetch(r.executor, SECOND_INDEX);
    ck_assert(index->dtype == SC_I32 && sc_shapes_agree(&index->shape, &SC_SHAPE(1, 2)));
    ck_assert(memcmp(index->data, (int32_t[]){2, 1}, 2 * sizeof(int32_t)) == 0);
    ck_assert_ptr_eq(sc_executor_fetch(r.executor, RECEIVED)->data, vars[BIAS].data);
    ck_assert(memcmp(lane.sent[TABLE_VAR], (float[]){16, 27, 10, 21, 14, 25}, 6 * sizeof(float)) ==
              0);
}
END_TEST

static bool is_remote(const sc_op_def *def) {
    return def == &sc_op_prefetch || def == &sc_op_recv || def == &sc_op_send;
}

// The transform pass and the lockstep have the tests of these, in tests/cuda.
static bool crosses_devices(const sc_op_def *def) {
    return def->kernels[0].device == SC_CUDA;
}

// test_files.c has the tests of these.
static bool uses_files(const sc_op_def *def) {
    return def == &sc_op_save || def == &sc_op_restore;
}

// A line of shapes cannot describe a block, so tests/common/ops/control has the tests of these.
static bool runs_blocks(const sc_op_def *def) {
    return sc_nested_count(def) > 0;
}

// An operator that some backward pass merely borrows, such as reduce_sum, needs its own case.
static bool has_case(const sc_op_def *def) {
    for (size_t i = 0; i < op_case_count(); i++) {
        if (op_case_at(i)->def == def)
            return true;
        if (op_case_at(i)->def->grad_op != def)
            continue;
        CASE_PROGRAM(built);
        build_case(op_case_at(i), &built);
        if (count_ops(&built.program, 0, def) > 0)
            return true;
    }
    for (size_t i = 0; i < update_case_count; i++)
        if (update_cases[i].def == def)
            return true;
    PROGRAM(remote);
    build_remote_case(&remote);
    return is_remote(def) && count_ops(&remote, 0, def) > 0;
}

START_TEST(every_operator_has_a_case) {
    for (size_t i = 0; i < sc_op_count; i++) {
        const sc_op_def *def = sc_ops[i];
        ck_assert_msg(has_case(def) || crosses_devices(def) || uses_files(def) || runs_blocks(def),
                      "%s has no case in tests/common/ops/cases/", def->name);
        ck_assert_msg(sc_find_op(def->name) == def, "two operators are called %s", def->name);
        ck_assert_msg(def->doc && def->doc[0], "%s has no doc line", def->name);
    }
    ck_assert_ptr_null(sc_find_op("no_such_operator"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, operators_match_their_cases, 0, (int)op_case_count());
    tcase_add_test(tests, nothing_is_close_to_nan_or_infinity);
    tcase_add_loop_test(tests, guards_catch_a_kernel_that_strays, 0, 4);
    tcase_add_test(tests, remote_operators_hand_over_what_the_client_has);
    tcase_add_test(tests, every_operator_has_a_case);
}
