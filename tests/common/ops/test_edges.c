// Gives each operator operands that its case never has: scalars, empty ones, and the highest rank.
// It may refuse them. What it takes must run, forward and backward, and keep to its tensors.
#include "tests/common/ops/problem.h"
#include "tests/support/guard.h"

static const sc_shape edges[] = {
    {0},
    {1, {0}},
    {1, {1}},
    {2, {0, 3}},
    {2, {3, 0}},
    {2, {1, 1}},
    {3, {3, 0, 3}},
    {4, {1, 1, 1, 1}},
    {4, {3, 3, 0, 3}},
    {4, {3, 0, 3, 3}},
    {3, {3, 3, 0}},
    {5, {1, 1, 0, 1, 1}},
    {SC_MAX_RANK, {2, 1, 2, 1, 2, 1}},
};

// Zeros are valid as indexes too. Any sequences become one.
static void reshape(fixture *f, sc_tensor *x, sc_shape shape) {
    x->shape = shape;
    x->data = take(f, sc_elements(x), sizeof(double));
    for (int level = 0; level < x->lod.levels; level++) {
        int64_t *offsets = take(f, 2, sizeof *offsets);
        offsets[1] = level + 1 < x->lod.levels ? 1 : (int64_t)sc_height(x);
        x->lod.counts[level] = 1;
        x->lod.offsets[level] = offsets;
    }
}

static void open_with_inputs(const problem *p, case_program *built, runner *r) {
    sc_var_id outputs[MAX_OPERANDS];
    for (size_t i = 0; i < built->outputs; i++)
        outputs[i] = (sc_var_id)(1 + built->inputs + i);
    guard_kernels(&built->program);
    runner_open(r, &built->program, 0, (sc_args){built->outputs, outputs});
    for (size_t i = 0; i < built->inputs; i++)
        runner_feed(r, (sc_var_id)(1 + i), input_in(p, i, SC_F64));
}

static bool is_refusal(const problem *p, sc_status status) {
    SC_DEFER(sc_status_free) sc_status error = status;
    require(!error || error->code == SC_INVALID, "%s: %s", p->t.of->def->name,
            error ? error->message : "");
    return error != SC_OK;
}

static void try_operands(const problem *p) {
    CASE_PROGRAM(forward);
    CASE_PROGRAM(whole);
    RUNNER(first);
    RUNNER(second);
    if (is_refusal(p, append_forward(p, SC_F64, &forward)))
        return;
    open_with_inputs(p, &forward, &first);
    if (is_refusal(p, runner_run(&first)))
        return;
    ck_assert_ok(append_forward(p, SC_F64, &whole));
    append_backward(p, &whole);
    open_with_inputs(p, &whole, &second);
    for (size_t i = 0; i < whole.outputs; i++) {
        const sc_tensor *out = sc_executor_fetch(first.executor, (sc_var_id)(1 + whole.inputs + i));
        if (whole.weights[i])
            runner_feed(&second, whole.weights[i], draw_tensor(p->f, out->dtype, out->shape, 0, 1));
    }
    ck_assert_ok(runner_run(&second));
}

// Each input in turn is replaced, and then all of them.
static void try_edges(const problem *usual) {
    size_t inputs = operand_count(usual->t.of->inputs);
    for (const sc_shape *edge = edges; edge < edges + SC_COUNT(edges); edge++) {
        for (size_t chosen = inputs == 1; chosen <= inputs; chosen++) {
            problem p = *usual;
            for (size_t i = 0; i < inputs; i++)
                if ((i == chosen || chosen == inputs) && p.inputs[i].kind == SC_DENSE)
                    reshape(p.f, &p.inputs[i], *edge);
            try_operands(&p);
        }
    }
}

START_TEST(odd_operands_are_refused_or_run) {
    op_case c = *op_case_at(_i);
    if (c.fixed[0] || !has_kernel(c.def, SC_F64))
        return;
    FIXTURE(f, 0);
    problem usual = draw_problem(&f, &c, (size_t[]){3, 3, 3});
    try_edges(&usual);
    memset(c.settings, 0, sizeof c.settings); // and again with the attributes' defaults
    try_edges(&usual);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, odd_operands_are_refused_or_run, 0, (int)op_case_count());
}
