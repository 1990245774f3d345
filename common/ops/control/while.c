// A loop that runs as long as a condition holds. It keeps only the current values; its gradient
// replays the body to find those of every turn.
#include <inttypes.h>

#include "common/ops/control/control.h"

enum { GRAD_ITERATIONS = 2 };

enum { ITERATIONS = 2 };

enum { CONDITION, BODY };

enum { REPLAYED_BODY, GRADIENT };

// A loop without a bound that gets this far is taken never to end.
enum { ENDLESS = 100000 };

static int64_t bound_of(const sc_call *call) {
    return sc_attr_of(call, 0)->integer;
}

static const sc_tensor *argument_type(const sc_call *call, int block, size_t i) {
    const sc_program *nested = call->op->nested[block];
    return &nested->types.at[nested->arguments.ids[call->inputs[CAPTURED].count + i]];
}

static sc_status check_body(const sc_call *call, int block) {
    SC_TRY(sc_check_block(call, block, call->inputs[INITIAL].count));
    for (size_t i = 0; i < call->inputs[INITIAL].count; i++)
        SC_TRY(sc_expect_result(call, block, i, argument_type(call, block, i), "its first value"));
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    size_t count = call->inputs[INITIAL].count;
    SC_TRY(sc_check_block(call, CONDITION, 1));
    SC_TRY(
        sc_expect_condition("the result of block condition", sc_result_type(call, CONDITION, 0)));
    SC_TRY(check_body(call, BODY));
    SC_TRY(sc_expect_list(&call->op->def->outputs[LAST], call->outputs[LAST], count));
    for (size_t i = 0; i < count; i++)
        sc_type_like(call->outputs[LAST].at[i], call->inputs[INITIAL].at[i]);
    *sc_out(call, ITERATIONS) = (sc_tensor){.dtype = SC_I64};
    return sc_infer_drifts(call);
}

static sc_status infer_grad(const sc_call *call) {
    SC_TRY(check_body(call, REPLAYED_BODY));
    SC_TRY(sc_expect_scalar(call, GRAD_ITERATIONS, SC_I64));
    return sc_infer_block_grads(call, GRADIENT);
}

// A turn's results may be the last turn's, so two arenas take turns.
static sc_arena *arena_of_turn(const sc_call *call, int64_t turn) {
    sc_arena *arena = &call->nest->turns[turn % 2];
    sc_arena_reset(arena);
    return arena;
}

// Makes the body's results its next arguments. A size that the program left open may change.
static sc_status carry(const sc_control *control, int block, sc_arena *arena) {
    for (size_t i = 0; i < control->call->inputs[INITIAL].count; i++) {
        const sc_shape *declared = &argument_type(control->call, block, i)->shape;
        sc_tensor expected = control->arguments[i];
        for (int d = 0; d < declared->rank; d++)
            if (declared->dims[d] == SC_ANY)
                expected.shape.dims[d] = SC_ANY;
        SC_TRY_IN(sc_expect_same(control->results[i], &expected), "value %zu", i + 1);
        SC_TRY(sc_copy_tensor(control->results[i], arena, &control->arguments[i]));
    }
    return SC_OK;
}

static sc_status begin(const sc_call *call, sc_control *control) {
    SC_TRY(sc_control_open(call, control));
    for (size_t i = 0; i < call->inputs[INITIAL].count; i++)
        control->arguments[i] = *call->inputs[INITIAL].at[i];
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    sc_control control;
    SC_TRY(begin(call, &control));
    int64_t turn = 0;
    for (; bound_of(call) == 0 || turn < bound_of(call); turn++) {
        bool holds = false;
        SC_TRY(sc_control_run(&control, CONDITION, ~(uint64_t)turn)); // with streams of its own
        SC_TRY(sc_read_condition(control.results[0], &holds));
        if (!holds)
            break;
        if (bound_of(call) == 0 && turn == ENDLESS)
            return sc_fail(SC_INVALID,
                           "the condition still holds after %d iterations; if the loop is meant "
                           "to run longer, set max_iterations",
                           ENDLESS);
        SC_TRY(sc_control_run(&control, BODY, (uint64_t)turn));
        SC_TRY(carry(&control, BODY, arena_of_turn(call, turn)));
    }
    for (size_t i = 0; i < call->outputs[LAST].count; i++)
        SC_TRY(sc_copy_tensor(&control.arguments[i], control.kept, call->outputs[LAST].at[i]));
    sc_tensor iterations = sc_dense(SC_I64, (sc_shape){0}, &turn);
    SC_TRY(sc_copy_tensor(&iterations, control.kept, sc_out(call, ITERATIONS)));
    return sc_control_close(&control, (size_t)turn);
}

// The values before each turn, one turn after another.
static sc_status replay(const sc_control *control, int64_t turns, sc_tensor **history) {
    size_t bytes = control->call->inputs[INITIAL].count * sizeof **history;
    if (turns < 0 || turns > (bound_of(control->call) ? bound_of(control->call) : ENDLESS))
        return sc_fail(SC_INVALID, "the loop cannot have run %" PRId64 " times", turns);
    SC_TRY(sc_arena_new(control->scratch, history, (size_t)turns, bytes));
    for (int64_t turn = 0; turn < turns; turn++) {
        memcpy((char *)*history + (size_t)turn * bytes, control->arguments, bytes);
        if (turn + 1 == turns)
            break;
        SC_TRY(sc_control_replay(control, REPLAYED_BODY, (uint64_t)turn));
        SC_TRY(carry(control, REPLAYED_BODY, control->scratch));
    }
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    size_t count = call->inputs[INITIAL].count;
    int64_t turns = *(const int64_t *)sc_in(call, GRAD_ITERATIONS)->data;
    sc_control control;
    sc_tensor *history = NULL;
    SC_TRY(begin(call, &control));
    SC_TRY(replay(&control, turns, &history));
    for (size_t i = 0; i < count; i++)
        SC_TRY(sc_control_seed(&control, 0, i, &control.seeds[i]));
    for (int64_t turn = turns; turn-- > 0;) {
        memcpy(control.arguments, history + (size_t)turn * count, count * sizeof *history);
        SC_TRY(sc_control_run(&control, GRADIENT, (uint64_t)turn));
        sc_arena *arena = arena_of_turn(call, turn);
        for (size_t i = 0; i < count; i++) {
            SC_TRY(sc_control_gradient(&control, i, arena, &control.seeds[i]));
            SC_TRY(sc_copy_tensor(&control.seeds[i], arena, &control.seeds[i]));
        }
    }
    for (size_t i = 0; i < count; i++) {
        sc_tensor *gradient = call->outputs[INITIAL].at[i];
        if (!gradient)
            continue;
        SC_TRY(sc_expect_same(&control.seeds[i], gradient));
        gradient->data = control.seeds[i].data;
        SC_TRY(sc_copy_tensor(gradient, control.kept, gradient));
    }
    return sc_control_close(&control, 1);
}

const sc_op_def sc_op_while = {
    .name = "while",
    .doc = "Replaces values, at first Initial, with the results of the block `body` as long as the "
           "block `condition` gives true, but at most `max_iterations` times if that is not 0.",
    .inputs = {{"Captured", VALUES}, {"Initial", SC_SLOT_LIST | SC_SLOT_OWN_DTYPE}},
    .outputs = {DRIFT_SLOT, {"Last", RESULTS}, {"Iterations", SC_SLOT_BORROWED | SC_SLOT_NO_GRAD}},
    .attrs = {SC_ATTR_COUNT("max_iterations", 0)},
    .nested = {"condition", "body"},
    .infer = infer,
    .make_grad = sc_make_block_grads,
    .grad_op = &sc_op_while_grad,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run}},
    .variant = SC_WHILE,
};

const sc_op_def sc_op_while_grad = {
    .name = "while_grad",
    .doc = "The gradients of while.",
    .inputs = {SC_INPUT("Captured", CAPTURED, VALUES),
               SC_INPUT("Initial", INITIAL, SC_SLOT_LIST | SC_SLOT_OWN_DTYPE),
               {"Iterations", SC_SLOT_OWN_DTYPE, {SC_OF_OUTPUT, ITERATIONS}},
               {"Last", TYPES, {SC_OF_OUTPUT, LAST}},
               {"LastGrad", VALUES, {SC_OF_OUTPUT_GRAD, LAST}}},
    .outputs = {SC_INPUT_GRAD("CapturedGrad", CAPTURED, RESULTS),
                SC_INPUT_GRAD("InitialGrad", INITIAL, RESULTS)},
    .attrs = {SC_ATTR_COUNT("max_iterations", 0)},
    .nested = {"body", "gradient"},
    .infer = infer_grad,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run_grad}},
    .variant = SC_WHILE,
};
