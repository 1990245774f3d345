// The operator harness on a GPU.
#include "common/passes/backward.h"
#include "tests/common/ops/harness.h"
#include "tests/common/ops/update_cases.h"
#include "tests/support/gpu.h"

START_TEST(operators_match_the_cpu) {
    GPUS(gpus, 1);
    check_case_at(_i, gpus.devices);
}
END_TEST

START_TEST(updates_give_the_bits_of_the_cpu) {
    GPUS(gpus, 1);
    check_update(&update_cases[_i], gpus.devices);
}
END_TEST

// Else the tests above could pass on the CPU's kernels alone.
START_TEST(only_marked_cases_and_sparse_rows_fall_to_the_cpu) {
    GPUS(gpus, 1);
    for (size_t k = 0; k < op_case_count(); k++) {
        const op_case *c = op_case_at(k);
        CASE_PROGRAM(built);
        RUNNER(r);
        r.gpu = gpus.devices;
        build_case(c, &built);
        runner_open(&r, &built.program, 0, (sc_args){0});
        sc_block block = sc_block_at(&r.plan, 0);
        for (size_t i = 0; i < block.count; i++) {
            const sc_op *op = block.at[i];
            bool excused = c->on_cpu || !sc_find_op(op->def->name);
            for (int side = 0; side < 2; side++)
                for (sc_arg_walk arg = {side ? op->outputs : op->inputs}; sc_next_arg(&arg);)
                    excused |= r.plan.types.at[arg.id].kind == SC_SPARSE_ROWS;
            ck_assert_msg(op->device == SC_CUDA || excused, "%s runs on the CPU", op->def->name);
        }
    }
}
END_TEST

START_TEST(an_id_out_of_range_is_refused) {
    FIXTURE(f, 1);
    GPUS(gpus, 1);
    PROGRAM(program);
    RUNNER(r);
    r.gpu = gpus.devices;
    sc_builder b = {&program};
    sc_dtype dtype = _i ? SC_I64 : SC_I32;
    sc_var_id w = declare(&b, "w", SC_PARAMETER, SC_SHAPE(5, 2));
    sc_var_id ids = sc_declare(&b, (sc_var){"ids", SC_FEED}, sc_dense(dtype, SC_SHAPE(300), NULL));
    sc_var_id out = SC_APPLY(&b, sc_op_lookup_table, {IDS(w), IDS(ids)});
    ck_assert_ok(b.error);
    runner_open(&r, &program, 0, IDS(out));
    runner_feed(&r, w, draw_tensor(&f, SC_F32, SC_SHAPE(5, 2), 0, 1));
    sc_tensor values = draw_tensor(&f, dtype, SC_SHAPE(300), 0, 4.99);
    set_element(&values, 277, 5);
    runner_feed(&r, ids, values);
    ck_assert_fails(runner_run(&r), SC_INVALID, "id 5 is not among the 5 rows");
    set_element(&values, 277, -1);
    runner_feed(&r, ids, values);
    ck_assert_fails(runner_run(&r), SC_INVALID, "id -1 is not among the 5 rows");
}
END_TEST

// Runs images through an operator and its gradient, as lanes of 2, 2, 1 and 3. Returns their
// gradient.
static sc_tensor slopes_in_lanes(fixture *f, const sc_device *gpu, sc_request request,
                                 const sc_tensor *values, size_t count) {
    static const size_t starts[] = {0, 2, 4, 5, 8};
    static const uint64_t streams[4];
    PROGRAM(program);
    RUNNER(r);
    SC_DEFER(sc_free) sc_param_grads grads = {0};
    sc_builder b = {&program};
    sc_var_id ids[MAX_OPERANDS];
    for (size_t i = 0; i < count; i++) {
        ids[i] = declare(&b, NULL, i == 0 ? SC_PARAMETER : SC_FEED, values[i].shape);
        request.inputs[i] = (sc_args){1, &ids[i]};
    }
    sc_var_id loss = SC_APPLY(&b, sc_op_sigmoid, {IDS(sc_apply(&b, &request))});
    ck_assert_ok(b.error);
    ck_assert_ok(sc_append_backward(&program, loss, (sc_args){0}, &grads));
    r.gpu = gpu;
    runner_open(&r, &program, 0, IDS(grads.at[0].grad));
    r.context.lanes = (sc_lane_list){SC_COUNT(streams), starts, streams};
    for (size_t i = 0; i < count; i++)
        runner_feed(&r, ids[i], values[i]);
    ck_assert_ok(runner_run(&r));
    sc_tensor found = runner_fetch(&r, f, grads.at[0].grad);
    return sc_dense(SC_F64, found.shape, dense_values(f, &found, 0));
}

// Plain backgrounds make ties common, and finite differences cannot check those.
START_TEST(lanes_of_images_and_ties_in_a_window_go_as_on_the_cpu) {
    FIXTURE(f, _i);
    GPUS(gpus, 1);
    sc_tensor whole = draw_tensor(&f, SC_I32, SC_SHAPE(8, 5, 5, 5), 0, 2.99);
    sc_tensor values[5] = {converted(&f, &whole, SC_F32)};
    for (size_t i = 1; i < SC_COUNT(values); i++)
        values[i] = draw_tensor(&f, SC_F32, SC_SHAPE(5), 1, 2);
    const sc_request requests[] = {
        {&sc_op_batch_norm},
        {&sc_op_batch_norm, .settings = {SC_CHOICE("layout", "NHWC")}},
        {&sc_op_pool2d, .settings = {LIST("kernel_size", 2)}},
        {&sc_op_pool2d,
         .settings = {LIST("kernel_size", 3), LIST("stride", 2), LIST("padding", 1)}},
    };
    size_t count = (size_t)sc_slot_count(requests[_i].def->inputs);
    sc_tensor found = slopes_in_lanes(&f, gpus.devices, requests[_i], values, count);
    sc_tensor expected = slopes_in_lanes(&f, NULL, requests[_i], values, count);
    assert_close("XGrad", found.data, expected.data, sc_elements(&expected), 2e-5);
}
END_TEST

void add_tests(TCase *tests) {
    skip_without_cuda();
    tcase_add_loop_test(tests, operators_match_the_cpu, 0, (int)op_case_count());
    tcase_add_loop_test(tests, updates_give_the_bits_of_the_cpu, 0, (int)update_case_count);
    tcase_add_test(tests, only_marked_cases_and_sparse_rows_fall_to_the_cpu);
    tcase_add_loop_test(tests, lanes_of_images_and_ties_in_a_window_go_as_on_the_cpu, 0, 4);
    tcase_add_loop_test(tests, an_id_out_of_range_is_refused, 0, 2);
}
