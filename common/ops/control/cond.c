// A choice between two blocks, made once or for each row. The gradient makes the same choice
// between their gradients, so the two operators share their kernel.
#include "common/ops/control/control.h"

enum { X = COND_X, CONDITION, GRAD_OUT, OUT_GRAD };

enum { OUT = 1 };

enum { THEN, ELSE };

static bool by_row(const sc_call *call) {
    return sc_attr_of(call, BY_ROW)->integer;
}

// Where the conditions are sequences, it is the elements of sequences that are chosen.
static sc_tensor as_rows(const sc_call *call, const sc_tensor *tensor) {
    return sc_without_levels(tensor, sc_in(call, CONDITION)->lod.levels);
}

static sc_status check_condition(const sc_call *call) {
    const sc_tensor *condition = sc_in(call, CONDITION);
    const sc_shape *shape = &condition->shape;
    if (!by_row(call))
        return sc_expect_condition("Condition", condition);
    if (condition->dtype != SC_BOOLEAN || shape->rank == 0 ||
        sc_shape_span(shape, 1, shape->rank) != 1)
        return sc_fail(SC_INVALID, "Condition is %s %s; expected one bool for each row",
                       sc_dtype_names[condition->dtype], sc_shape_text(shape).text);
    for (size_t i = 0; i < call->inputs[X].count; i++) {
        sc_tensor x = as_rows(call, call->inputs[X].at[i]);
        if (!sc_sizes_agree(sc_item_count(&x), shape->dims[0]))
            return sc_fail(SC_INVALID, "X has shape %s%s; expected a row for each of Condition %s",
                           sc_shape_text(&x.shape).text,
                           x.lod.levels > 0 ? " in another number of sequences" : "",
                           sc_shape_text(shape).text);
    }
    return SC_OK;
}

static sc_status infer_result(const sc_call *call, size_t i) {
    const sc_tensor *condition = sc_in(call, CONDITION);
    sc_tensor *out = call->outputs[OUT].at[i];
    sc_type_like(out, sc_result_type(call, THEN, i));
    if (by_row(call))
        out->shape.dims[0] = SC_ANY;
    SC_TRY(sc_expect_result(call, ELSE, i, out, "that of block then"));
    if (by_row(call)) {
        SC_TRY(sc_joined_type(call, THEN, i, condition->lod.levels, out));
        if (out->lod.levels == condition->lod.levels)
            out->shape.dims[0] = condition->shape.dims[0];
        return SC_OK;
    }
    for (int d = 0; d < out->shape.rank; d++)
        if (sc_result_type(call, ELSE, i)->shape.dims[d] == SC_ANY)
            out->shape.dims[d] = SC_ANY;
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    size_t count = call->outputs[OUT].count;
    SC_TRY(sc_expect_list(&call->op->def->outputs[OUT], call->outputs[OUT], SC_MAX(count, 1)));
    SC_TRY(sc_check_block(call, THEN, count));
    SC_TRY(sc_check_block(call, ELSE, count));
    SC_TRY(check_condition(call));
    for (size_t i = 0; i < count; i++)
        SC_TRY(infer_result(call, i));
    return sc_infer_drifts(call);
}

static sc_status infer_grad(const sc_call *call) {
    SC_TRY(sc_infer_block_grads(call, THEN));
    return check_condition(call);
}

// What a branch gave for an output: in the gradient, that is the gradient of X.
static sc_status read_result(const sc_control *control, size_t i, sc_tensor *result) {
    if (control->call->op->def == &sc_op_cond_grad)
        return sc_control_gradient(control, i, control->scratch, result);
    *result = *control->results[i];
    return SC_OK;
}

static sc_status keep_rows(const sc_control *control, const sc_items *rows, sc_tensor *tensor) {
    sc_tensor all = as_rows(control->call, tensor);
    return rows ? sc_take_items(&all, *rows, control->scratch, tensor) : SC_OK;
}

// Passes all of the values, or with `rows` only those.
static sc_status pass(const sc_control *control, const sc_items *rows) {
    const sc_call *call = control->call;
    for (size_t i = 0; i < call->inputs[X].count; i++) {
        control->arguments[i] = *call->inputs[X].at[i];
        SC_TRY(keep_rows(control, rows, &control->arguments[i]));
    }
    for (size_t i = 0; i < call->inputs[OUT_GRAD].count; i++) {
        if (!call->inputs[OUT_GRAD].at[i])
            continue;
        SC_TRY(sc_control_seed(control, 0, i, &control->seeds[i]));
        SC_TRY(keep_rows(control, rows, &control->seeds[i]));
    }
    return SC_OK;
}

static sc_status run_once(const sc_control *control) {
    const sc_tensors *outputs = &control->call->outputs[OUT];
    bool holds = false;
    SC_TRY(sc_read_condition(sc_in(control->call, CONDITION), &holds));
    int branch = holds ? THEN : ELSE;
    SC_TRY(pass(control, NULL));
    SC_TRY(sc_control_run(control, branch, (uint64_t)branch));
    for (size_t i = 0; i < outputs->count; i++) {
        if (!outputs->at[i])
            continue;
        SC_TRY(read_result(control, i, outputs->at[i]));
        SC_TRY(sc_copy_tensor(outputs->at[i], control->kept, outputs->at[i]));
    }
    return SC_OK;
}

// `picks` has a row's place for each output in turn.
static sc_status run_branch(const sc_control *control, int branch, sc_pick *picks) {
    const sc_tensors *outputs = &control->call->outputs[OUT];
    const sc_tensor *condition = sc_in(control->call, CONDITION);
    size_t *chosen = NULL;
    SC_TRY(SC_ARENA_NEW(control->scratch, chosen, sc_height(condition)));
    sc_items rows = {chosen};
    for (size_t row = 0; row < sc_height(condition); row++)
        if ((((const uint8_t *)condition->data)[row] ? THEN : ELSE) == branch)
            chosen[rows.count++] = row;
    if (rows.count == 0)
        return SC_OK;
    SC_TRY(pass(control, &rows));
    SC_TRY(sc_control_run(control, branch, (uint64_t)branch));
    for (size_t i = 0; i < outputs->count; i++) {
        if (!outputs->at[i])
            continue;
        sc_tensor part;
        SC_TRY(read_result(control, i, &part));
        SC_TRY(sc_put_items(&part, rows, control->scratch, picks + i * sc_height(condition)));
    }
    return SC_OK;
}

static sc_status run_by_row(const sc_control *control) {
    const sc_tensors *outputs = &control->call->outputs[OUT];
    const sc_tensor *condition = sc_in(control->call, CONDITION);
    size_t rows = sc_height(condition);
    sc_pick *picks = NULL;
    SC_TRY(sc_arena_new(control->scratch, &picks, rows, outputs->count * sizeof *picks));
    SC_TRY(run_branch(control, THEN, picks));
    SC_TRY(run_branch(control, ELSE, picks));
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->at[i])
            SC_TRY(sc_join_within(&condition->lod, picks + i * rows, rows, control->kept,
                                  outputs->at[i]));
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    sc_control control;
    SC_TRY(sc_control_open(call, &control));
    SC_TRY(by_row(call) ? run_by_row(&control) : run_once(&control));
    return sc_control_close(&control, 1);
}

const sc_op_def sc_op_cond = {
    .name = "cond",
    .doc = "Runs the block `then` on X if Condition holds, and the block `else` if not. With "
           "`by_row` there is a condition for each row, and each block sees only its rows.",
    .inputs = {{"Captured", VALUES},
               {"X", VALUES},
               {"Condition", SC_SLOT_OWN_DTYPE | SC_SLOT_NO_GRAD}},
    .outputs = {DRIFT_SLOT, {"Out", RESULTS}},
    .attrs = {SC_ATTR_BOOL("by_row", false)},
    .nested = {"then", "else"},
    .infer = infer,
    .make_grad = sc_make_block_grads,
    .grad_op = &sc_op_cond_grad,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run}},
    .variant = SC_COND,
};

const sc_op_def sc_op_cond_grad = {
    .name = "cond_grad",
    .doc = "The gradients of cond.",
    .inputs = {SC_INPUT("Captured", CAPTURED, VALUES),
               SC_INPUT("X", X, VALUES),
               SC_INPUT("Condition", CONDITION, SC_SLOT_OWN_DTYPE),
               {"Out", TYPES, {SC_OF_OUTPUT, OUT}},
               {"OutGrad", VALUES, {SC_OF_OUTPUT_GRAD, OUT}}},
    .outputs = {SC_INPUT_GRAD("CapturedGrad", CAPTURED, RESULTS),
                SC_INPUT_GRAD("XGrad", X, RESULTS)},
    .attrs = {SC_ATTR_BOOL("by_row", false)},
    .nested = {"then", "else"},
    .infer = infer_grad,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run}},
    .variant = SC_COND,
};
