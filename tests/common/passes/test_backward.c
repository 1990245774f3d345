// The backward pass, on programs whose gradients are known exactly.
#include "tests/support/model.h"

typedef struct {
    fixture f;
    sc_program program;
    sc_builder b;
    sc_param_grads grads;
    sc_tensor values[FAKE_VARS]; // by variable
    runner r;
} graph;

static void graph_free(graph *g) {
    runner_close(&g->r);
    sc_free(&g->grads);
    sc_program_free(&g->program);
    fixture_free(&g->f);
}

#define GRAPH(name) SC_DEFER(graph_free) graph name = {.b = {&name.program}}

static sc_var_id input(graph *g, sc_var_role role, sc_tensor value) {
    sc_var_id id = sc_declare(&g->b, (sc_var){.role = role}, value);
    g->values[id] = value;
    return id;
}

static sc_var_id parameter(graph *g, sc_shape shape, double value) {
    return input(g, SC_PARAMETER, draw_tensor(&g->f, SC_F32, shape, value, value));
}

static sc_var_id look_up(graph *g, sc_var_id matrix, bool sparse, int32_t ids[3]) {
    sc_var_id feed = input(g, SC_FEED, sc_dense(SC_I32, SC_SHAPE(3), ids));
    return SC_APPLY(&g->b, sc_op_lookup_table, {IDS(matrix), IDS(feed)},
                    .settings = {SC_BOOL("sparse", sparse)});
}

static void differentiate(graph *g, sc_var_id loss, sc_args no_grad) {
    ck_assert_ok(g->b.error);
    ck_assert_ok(sc_append_backward(&g->program, loss, no_grad, &g->grads));
}

static void expect_grad(graph *g, sc_var_id param, sc_tensor_kind kind, const double *expected) {
    sc_var_id grad = 0;
    for (size_t i = 0; i < g->grads.count; i++)
        grad = g->grads.at[i].param == param ? g->grads.at[i].grad : grad;
    ck_assert_msg(grad, "variable %u has no gradient", param);
    runner_open(&g->r, &g->program, 0, IDS(grad));
    feed_all(&g->r, g->values, FAKE_VARS);
    ck_assert_ok(runner_run(&g->r));
    const sc_tensor *found = sc_executor_fetch(g->r.executor, grad);
    ck_assert_int_eq(found->kind, kind);
    assert_close("the gradient", dense_values(&g->f, found, sc_height(&g->values[param])), expected,
                 sc_elements(&g->values[param]), 0);
}

START_TEST(dense_fan_out_is_summed) {
    GRAPH(g);
    sc_var_id p = parameter(&g, SC_SHAPE(1, 1), 3);
    sc_var_id square = SC_APPLY(&g.b, sc_op_mul, {IDS(p), IDS(p)});
    sc_var_id cube = SC_APPLY(&g.b, sc_op_mul, {IDS(square), IDS(p)});
    differentiate(&g, SC_APPLY(&g.b, sc_op_sum, {IDS(cube, square, square, p)}), (sc_args){0});
    expect_grad(&g, p, SC_DENSE, (double[]){3 * 3 * 3 + 2 * 2 * 3 + 1});
}
END_TEST

START_TEST(fan_out_stays_sparse_only_if_every_use_is) {
    GRAPH(g);
    sc_var_id matrix = parameter(&g, SC_SHAPE(5, 1), 1);
    sc_var_id first = look_up(&g, matrix, _i & 1, (int32_t[]){4, 1, 4});
    sc_var_id second = look_up(&g, matrix, _i & 2, (int32_t[]){0, 4, 0});
    differentiate(&g, SC_APPLY(&g.b, sc_op_sum, {IDS(first, second, second)}), (sc_args){0});
    expect_grad(&g, matrix, _i == 3 ? SC_SPARSE_ROWS : SC_DENSE, (double[]){4, 1, 0, 0, 4});
}
END_TEST

START_TEST(nothing_flows_to_or_through_the_no_grad_set) {
    GRAPH(g);
    sc_var_id p = parameter(&g, SC_SHAPE(1, 1), 3);
    sc_var_id frozen = parameter(&g, SC_SHAPE(1, 1), 5);
    sc_var_id hidden = parameter(&g, SC_SHAPE(1, 1), 7);
    sc_var_id unused = parameter(&g, SC_SHAPE(1, 1), 9);
    sc_var_id open = SC_APPLY(&g.b, sc_op_mul, {IDS(p), IDS(frozen)});
    sc_var_id stopped = SC_APPLY(&g.b, sc_op_mul, {IDS(p), IDS(hidden)});
    SC_APPLY(&g.b, sc_op_relu, {IDS(unused)});
    differentiate(&g, SC_APPLY(&g.b, sc_op_add, {IDS(open), IDS(stopped)}), IDS(frozen, stopped));
    ck_assert_uint_eq(g.grads.count, 1);
    ck_assert_uint_eq(count_ops(&g.program, 0, &sc_op_mul_grad), 1);
    ck_assert_uint_eq(count_ops(&g.program, 0, &sc_op_relu_grad), 0);
    expect_grad(&g, p, SC_DENSE, (double[]){5});
}
END_TEST

START_TEST(a_loss_without_a_gradient_is_refused) {
    GRAPH(g);
    sc_op_def opaque = sc_op_relu;
    opaque.make_grad = NULL;
    sc_var_id p = parameter(&g, SC_SHAPE(1), 1);
    sc_var_id constant = SC_APPLY(&g.b, sc_op_fill_constant, {IDS(p)});
    sc_var_id loss = SC_APPLY(&g.b, opaque, {IDS(p)});
    ck_assert_fails(sc_append_backward(&g.program, constant, (sc_args){0}, &g.grads), SC_INVALID,
                    "the loss depends on no parameter");
    ck_assert_fails(sc_append_backward(&g.program, loss, IDS(p), &g.grads), SC_INVALID,
                    "the loss depends on no parameter");
    ck_assert_fails(sc_append_backward(&g.program, loss, (sc_args){0}, &g.grads), SC_INVALID,
                    "the loss depends on relu, which has no gradient");
}
END_TEST

START_TEST(a_look_up_in_a_computed_matrix_has_a_gradient) {
    GRAPH(g);
    sc_var_id p = parameter(&g, SC_SHAPE(5, 1), 1);
    sc_var_id matrix = SC_APPLY(&g.b, sc_op_mul, {IDS(p), IDS(parameter(&g, SC_SHAPE(1, 1), 3))});
    differentiate(&g, look_up(&g, matrix, true, (int32_t[]){4, 1, 4}), (sc_args){0});
    expect_grad(&g, p, SC_DENSE, (double[]){0, 3, 0, 0, 6});
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, dense_fan_out_is_summed);
    tcase_add_loop_test(tests, fan_out_stays_sparse_only_if_every_use_is, 0, 4);
    tcase_add_test(tests, nothing_flows_to_or_through_the_no_grad_set);
    tcase_add_test(tests, a_loss_without_a_gradient_is_refused);
    tcase_add_test(tests, a_look_up_in_a_computed_matrix_has_a_gradient);
}
