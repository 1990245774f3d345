// Where a plan for the CPU has its transposes. tests/cuda has the copies, and their values.
#include "common/passes/backward.h"
#include "common/passes/transform.h"
#include "tests/support/runner.h"

typedef struct {
    sc_var_id middle, out;
    sc_param_grads grads;
} net;

static void net_free(net *n) {
    sc_free(&n->grads);
}

// Two residual convolutions and a pooling, with their gradients.
static void build(const char *layout, sc_program *program, net *n) {
    sc_builder b = {program};
    sc_setting order = SC_CHOICE("layout", layout);
    sc_setting two = SC_INTS("kernel_size", (int64_t[]){2}, 1);
    sc_var_id x = declare(&b, "x", SC_FEED, SC_SHAPE(SC_ANY, 4, 4, 4));
    for (int layer = 0; layer < 2; layer++) {
        sc_var_id w = declare(&b, NULL, SC_PARAMETER, SC_SHAPE(4, 4, 1, 1));
        n->middle = SC_APPLY(&b, sc_op_conv2d, {IDS(x), IDS(w)}, .settings = {order});
        x = SC_APPLY(&b, sc_op_add, {IDS(x), IDS(SC_APPLY(&b, sc_op_relu, {IDS(n->middle)}))});
    }
    n->out = SC_APPLY(&b, sc_op_pool2d, {IDS(x)}, .settings = {order, two});
    ck_assert_ok(b.error);
    ck_assert_ok(sc_append_backward(program, n->out, (sc_args){0}, &n->grads));
}

START_TEST(images_are_transposed_at_the_ends_of_a_net_and_where_they_are_fetched) {
    PROGRAM(program);
    PROGRAM(plan);
    SC_DEFER(net_free) net n = {0};
    build("NCHW", &program, &n);
    const sc_program *runnable = &program;
    ck_assert_ok(sc_transform_if_needed(&runnable, _i ? IDS(n.out, n.middle) : IDS(n.out), &plan));
    ck_assert_ptr_eq(runnable, &plan);
    // The feed, the result, and the result's gradient.
    ck_assert_uint_eq(count_ops(&plan, 0, &sc_op_transpose), 3 + _i);
    ck_assert_int_eq(plan.vars.at[n.middle].written, _i);
}
END_TEST

START_TEST(a_program_that_has_its_kernels_is_left_as_it_is) {
    PROGRAM(program);
    PROGRAM(plan);
    SC_DEFER(net_free) net n = {0};
    build("NHWC", &program, &n);
    const sc_program *runnable = &program;
    ck_assert_ok(sc_transform_if_needed(&runnable, IDS(n.out), &plan));
    ck_assert_ptr_eq(runnable, &program);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(
        tests, images_are_transposed_at_the_ends_of_a_net_and_where_they_are_fetched, 0, 2);
    tcase_add_test(tests, a_program_that_has_its_kernels_is_left_as_it_is);
}
