#include "tests/common/ops/control/lab.h"

void lab_free(lab *l) {
    runner_close(&l->r);
    sc_free(&l->grads);
    sc_status_free(&l->b.error);
    sc_program_free(&l->program);
    fixture_free(&l->f);
}

static sc_var_id add_input(lab *l, sc_tensor type, sc_tensor value, sc_var_role role) {
    sc_var_id id = sc_declare(&l->b, (sc_var){.role = SC_FEED}, type);
    ck_assert_ok(l->b.error);
    ck_assert_uint_lt(l->input_count, MOST_INPUTS);
    l->program.vars.at[id].role = role; // a parameter could not be declared without its height
    l->values[l->input_count] = value;
    return l->inputs[l->input_count++] = id;
}

sc_var_id given(lab *l, sc_tensor value) {
    return add_input(l, value, value, SC_FEED);
}

sc_var_id number(lab *l, double value) {
    return given(l, draw_tensor(&l->f, SC_F64, SC_SHAPE(1), value, value));
}

sc_var_id weights(lab *l, sc_shape shape) {
    sc_tensor value = draw_tensor(&l->f, SC_F64, shape, -1, 1);
    return add_input(l, value, value, SC_PARAMETER);
}

sc_var_id rows(lab *l, int64_t count, sc_lod lod) {
    sc_tensor value = draw_tensor(&l->f, SC_F64, SC_SHAPE(count, WIDTH), -1, 1);
    value.lod = lod;
    sc_tensor type = value;
    type.shape.dims[0] = SC_ANY;
    return add_input(l, type, value, SC_PARAMETER);
}

sc_var_id layer(lab *l, sc_var_id x, sc_var_id w) {
    return OP(l, sigmoid, {IDS(OP(l, mul, {IDS(x), IDS(w)}))});
}

sc_var_id some_rows(lab *l, sc_var_id x, int64_t first, int64_t end) {
    return OP(l, slice, {IDS(x)},
              .settings = {SC_INT("axis", 0), SC_INT("start", first), SC_INT("end", end)});
}

sc_status begin_scope(lab *l, sc_scope *scope, const sc_op_def *def, int64_t setting,
                      const sc_args inputs[4]) {
    ck_assert_ok(l->b.error);
    sc_op op = {def, .attrs = {{setting}}};
    memcpy(op.inputs, inputs, 4 * sizeof *inputs);
    return sc_scope_begin(&l->program, &op, scope);
}

void end_block(lab *l, sc_scope *scope, sc_args results) {
    ck_assert_ok(l->b.error);
    ck_assert_ok(sc_scope_end_block(scope, results));
}

void square_and_differentiate(lab *l, sc_args matrices) {
    sc_var_id *outputs = take(&l->f, matrices.count, sizeof *outputs);
    sc_var_id *totals = take(&l->f, matrices.count, sizeof *totals);
    for (size_t i = 0; i < matrices.count; i++) {
        outputs[i] = matrices.ids[i];
        totals[i] = OP(l, reduce_sum, {IDS(OP(l, square, {IDS(outputs[i])}))},
                       .settings = {SC_INTS("axes", ((const int64_t[]){0, 1}), 2)});
    }
    l->outputs = (sc_args){matrices.count, outputs};
    l->loss = OP(l, sum, {{matrices.count, totals}});
    ck_assert_ok(l->b.error);
    ck_assert_ok(sc_append_backward(&l->program, l->loss, (sc_args){0}, &l->grads));
}

void lab_open(lab *l, const sc_program *program, sc_args fetches) {
    ck_assert_ok(l->b.error);
    runner_open(&l->r, program, 0, fetches);
    for (size_t i = 0; i < l->input_count; i++)
        runner_feed(&l->r, l->inputs[i], l->values[i]);
}

const sc_tensor *lab_fetch(const lab *l, sc_var_id id) {
    return sc_executor_fetch(l->r.executor, id);
}

static double total_loss(lab *l) {
    sc_status error = runner_run(&l->r);
    require(!error, "%s", error->message);
    return element(lab_fetch(l, l->loss), 0);
}

// By input, as dense values. One that the loss does not depend on has zeros.
static double **run_gradients(lab *l) {
    size_t count = l->outputs.count;
    sc_var_id *fetches = take(&l->f, count + l->grads.count + 1, sizeof *fetches);
    memcpy(fetches, l->outputs.ids, count * sizeof *fetches);
    for (size_t g = 0; g < l->grads.count; g++)
        fetches[count++] = l->grads.at[g].grad;
    fetches[count++] = l->loss;
    lab_open(l, &l->program, (sc_args){count, fetches});
    total_loss(l);
    double **found = take(&l->f, l->input_count, sizeof *found);
    for (size_t i = 0; i < l->input_count; i++) {
        found[i] = take(&l->f, sc_elements(&l->values[i]), sizeof **found);
        for (const sc_param_grad *g = l->grads.at; g < l->grads.at + l->grads.count; g++)
            if (g->param == l->inputs[i])
                found[i] = dense_values(&l->f, lab_fetch(l, g->grad), sc_height(&l->values[i]));
    }
    return found;
}

void check_gradients(lab *l) {
    const double nudge = 1e-6;
    double **found = run_gradients(l);
    for (size_t i = 0; i < l->input_count; i++) {
        if (l->program.vars.at[l->inputs[i]].role != SC_PARAMETER)
            continue;
        double *values = l->values[i].data;
        size_t count = sc_elements(&l->values[i]);
        double *slopes = take(&l->f, count, sizeof *slopes);
        for (size_t e = 0; e < count; e++) {
            double value = values[e];
            values[e] = value + nudge;
            slopes[e] = total_loss(l);
            values[e] = value - nudge;
            slopes[e] = (slopes[e] - total_loss(l)) / (2 * nudge);
            values[e] = value;
        }
        assert_close(l->program.vars.at[l->inputs[i]].name, found[i], slopes, count, 1e-7);
    }
}

static double *join_outputs(lab *l, size_t *count) {
    for (size_t o = 0; o < l->outputs.count; o++)
        *count += sc_elements(lab_fetch(l, l->outputs.ids[o]));
    double *joined = take(&l->f, *count, sizeof *joined);
    for (size_t o = 0, next = 0; o < l->outputs.count; o++)
        for (size_t i = 0; i < sc_elements(lab_fetch(l, l->outputs.ids[o])); i++)
            joined[next++] = element(lab_fetch(l, l->outputs.ids[o]), i);
    return joined;
}

void check_same(lab *found, lab *expected) {
    double **gradients[] = {run_gradients(found), run_gradients(expected)};
    size_t counts[2] = {0};
    double *outputs[] = {join_outputs(found, &counts[0]), join_outputs(expected, &counts[1])};
    ck_assert_uint_eq(counts[0], counts[1]);
    assert_close("the outputs", outputs[0], outputs[1], counts[0], 1e-12);
    for (size_t i = 0; i < found->input_count; i++)
        assert_close("a gradient", gradients[0][i], gradients[1][i], sc_elements(&found->values[i]),
                     1e-12);
}
