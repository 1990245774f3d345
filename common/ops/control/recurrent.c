// A block that steps through sequences, all of them at once. They are ranked by length, so those
// that still run at a step are the first ones, and their memories are the first rows.
#include <inttypes.h>

#include "common/ops/control/control.h"

enum { GRAD_STATES = STATIC + 1, GRAD_LAST, GRAD_OUT, LAST_GRAD, OUT_GRAD };

enum { STEP };

static sc_status check_inputs(const sc_call *call) {
    int64_t sequences = sc_in(call, SEQUENCES)->lod.counts[0];
    for (int s = INITIAL; s <= STATIC; s++) {
        for (size_t i = 0; i < call->inputs[s].count; i++) {
            int64_t items = sc_item_count(call->inputs[s].at[i]);
            if (!sc_sizes_agree(items, sequences) && !(s == INITIAL && items == 1))
                return sc_fail(SC_INVALID,
                               "%s has %" PRId64 " rows or sequences; expected %" PRId64
                               ", as X has",
                               call->op->def->inputs[s].name, items, sequences);
        }
    }
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    const sc_slot_def *slots = call->op->def->outputs;
    size_t memories = call->inputs[INITIAL].count;
    size_t outputs = call->outputs[STEP_OUT].count;
    SC_TRY(sc_check_block(call, STEP, SC_MAX(memories + outputs, 1)));
    SC_TRY(check_inputs(call));
    SC_TRY(sc_expect_list(&slots[LAST], call->outputs[LAST], memories));
    SC_TRY(sc_expect_list(&slots[STATES], call->outputs[STATES], memories));
    SC_TRY(sc_expect_list(&slots[STEP_OUT], call->outputs[STEP_OUT], outputs));
    for (size_t i = 0; i < memories; i++) {
        sc_tensor *last = call->outputs[LAST].at[i];
        SC_TRY(sc_argument_type(call, INITIAL, i, last));
        SC_TRY(sc_expect_result(call, STEP, i, last, "its memory"));
        sc_type_like(call->outputs[STATES].at[i], last);
        call->outputs[STATES].at[i]->lod = (sc_lod){1, {SC_ANY}};
    }
    for (size_t i = 0; i < outputs; i++)
        SC_TRY(sc_joined_type(call, STEP, memories + i, 1, call->outputs[STEP_OUT].at[i]));
    return sc_infer_drifts(call);
}

static sc_status infer_grad(const sc_call *call) {
    SC_TRY(sc_infer_block_grads(call, STEP));
    SC_TRY(sc_expect_list(&call->op->def->inputs[GRAD_STATES], call->inputs[GRAD_STATES],
                          call->inputs[INITIAL].count));
    return check_inputs(call);
}

typedef struct {
    sc_control control;
    size_t memories, sequences, statics; // how many of each kind of input
    const int64_t *offsets;
    size_t steps, elements;
    sc_items by_rank, ranks; // of the sequences, the longest first
    size_t *running;         // by step: how many sequences are longer than that
    size_t *places;          // by rank: the element that the step reads
    sc_tensor *ranked_statics;
} walk;

static size_t length_of(const walk *w, size_t sequence) {
    return (size_t)(w->offsets[sequence + 1] - w->offsets[sequence]);
}

// A counting sort, which keeps the order of equals.
static sc_status rank_sequences(walk *w, size_t count) {
    sc_arena *scratch = w->control.scratch;
    size_t *by_rank = NULL;
    size_t *ranks = NULL;
    size_t *equals = NULL;
    for (size_t s = 0; s < count; s++)
        w->steps = SC_MAX(w->steps, length_of(w, s));
    SC_TRY(SC_ARENA_NEW(scratch, by_rank, count));
    SC_TRY(SC_ARENA_NEW(scratch, ranks, count));
    SC_TRY(SC_ARENA_NEW(scratch, equals, w->steps + 1));
    SC_TRY(SC_ARENA_NEW(scratch, w->running, w->steps + 1));
    for (size_t s = 0; s < count; s++)
        ranks[s] = equals[length_of(w, s)]++;
    for (size_t step = w->steps; step-- > 0;)
        w->running[step] = w->running[step + 1] + equals[step + 1];
    for (size_t s = 0; s < count; s++) {
        ranks[s] += w->running[length_of(w, s)];
        by_rank[ranks[s]] = s;
    }
    w->by_rank = (sc_items){by_rank, count};
    w->ranks = (sc_items){ranks, count};
    return SC_OK;
}

static sc_status begin(const sc_call *call, walk *w) {
    const sc_lod *lod = &sc_in(call, SEQUENCES)->lod;
    size_t count = (size_t)lod->counts[0];
    *w = (walk){.memories = call->inputs[INITIAL].count,
                .sequences = call->inputs[SEQUENCES].count,
                .statics = call->inputs[STATIC].count,
                .offsets = lod->offsets[0],
                .elements = (size_t)lod->offsets[0][count]};
    for (size_t i = 1; i < w->sequences; i++)
        if (memcmp(call->inputs[SEQUENCES].at[i]->lod.offsets[0], w->offsets,
                   (count + 1) * sizeof *w->offsets) != 0)
            return sc_fail(SC_INVALID, "the sequences of each X must have the same lengths");
    SC_TRY(sc_control_open(call, &w->control));
    SC_TRY(rank_sequences(w, count));
    SC_TRY(SC_ARENA_NEW(w->control.scratch, w->places, count));
    SC_TRY(SC_ARENA_NEW(w->control.scratch, w->ranked_statics, w->statics));
    for (size_t i = 0; i < w->statics; i++)
        SC_TRY(sc_take_items(call->inputs[STATIC].at[i], w->by_rank, w->control.scratch,
                             &w->ranked_statics[i]));
    return SC_OK;
}

static sc_arena *step_arena(const walk *w) {
    return &w->control.call->nest->turns[0];
}

static sc_status take_step(const walk *w, const sc_tensor *sequences, sc_items places,
                           sc_tensor *taken) {
    sc_tensor elements = sc_without_levels(sequences, 1);
    return sc_take_items(&elements, places, step_arena(w), taken);
}

// Finds a step's elements, and passes all arguments but the memories.
static sc_status enter_step(const walk *w, size_t step, sc_items *places) {
    const sc_call *call = w->control.call;
    bool reverse = sc_attr_of(call, 0)->integer;
    *places = (sc_items){w->places, w->running[step]};
    for (size_t rank = 0; rank < places->count; rank++) {
        const int64_t *bounds = &w->offsets[w->by_rank.at[rank]];
        w->places[rank] = reverse ? (size_t)bounds[1] - 1 - step : (size_t)bounds[0] + step;
    }
    sc_arena_reset(step_arena(w));
    sc_tensor *argument = w->control.arguments + w->memories;
    for (size_t i = 0; i < w->sequences; i++)
        SC_TRY(take_step(w, call->inputs[SEQUENCES].at[i], *places, argument++));
    for (size_t i = 0; i < w->statics; i++)
        *argument++ = sc_first_items(&w->ranked_statics[i], places->count);
    return SC_OK;
}

// Replaces the first rows of a ranked tensor.
static sc_status overwrite(const sc_tensor *ranked, size_t count, const sc_tensor *rows) {
    sc_tensor first = sc_first_items(ranked, count);
    SC_TRY(sc_expect_same(rows, &first));
    if (sc_data_bytes(&first) > 0)
        memcpy(first.data, rows->data, sc_data_bytes(&first));
    return SC_OK;
}

static sc_status new_picks(const walk *w, size_t tensors, sc_pick **picks) {
    return sc_arena_new(w->control.scratch, picks, w->elements, tensors * sizeof **picks);
}

// Joins the steps' values into an output, as sequences with the lengths of X's.
static sc_status join_steps(const walk *w, const sc_pick *picks, sc_tensor *output) {
    sc_lod outer = {1, {(int64_t)w->ranks.count}, {w->offsets}};
    return sc_join_within(&outer, picks, w->elements, w->control.kept, output);
}

static sc_status first_memories(const walk *w, sc_tensor **memories) {
    size_t *zeros = NULL;
    SC_TRY(SC_ARENA_NEW(w->control.scratch, zeros, w->ranks.count));
    SC_TRY(SC_ARENA_NEW(w->control.scratch, *memories, w->memories));
    for (size_t i = 0; i < w->memories; i++) {
        const sc_tensor *initial = w->control.call->inputs[INITIAL].at[i];
        sc_items rows = sc_height(initial) == 1 ? (sc_items){zeros, w->ranks.count} : w->by_rank;
        SC_TRY(sc_take_items(initial, rows, w->control.scratch, &(*memories)[i]));
    }
    return SC_OK;
}

// `picks` has an element's place for each of States, then for each of Out.
static sc_status run_step(const walk *w, size_t step, const sc_tensor *memories, sc_pick *picks) {
    const sc_control *control = &w->control;
    sc_items places;
    SC_TRY(enter_step(w, step, &places));
    for (size_t i = 0; i < w->memories; i++, picks += w->elements) {
        sc_tensor running = sc_first_items(&memories[i], places.count);
        SC_TRY(sc_put_items(&running, places, control->scratch, picks));
        control->arguments[i] = *picks[places.at[0]].from; // a copy, since it may be a result
    }
    SC_TRY(sc_control_run(control, STEP, step));
    for (size_t i = 0; i < w->memories; i++)
        SC_TRY_IN(overwrite(&memories[i], places.count, control->results[i]), "memory %zu", i + 1);
    for (size_t i = 0; i < control->call->outputs[STEP_OUT].count; i++, picks += w->elements)
        SC_TRY(sc_put_items(control->results[w->memories + i], places, control->scratch, picks));
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    walk w;
    sc_tensor *memories = NULL;
    sc_pick *picks = NULL;
    SC_TRY(begin(call, &w));
    SC_TRY(first_memories(&w, &memories));
    SC_TRY(new_picks(&w, w.memories + call->outputs[STEP_OUT].count, &picks));
    for (size_t step = 0; step < w.steps; step++)
        SC_TRY(run_step(&w, step, memories, picks));
    for (size_t i = 0; i < w.memories; i++, picks += w.elements) {
        SC_TRY(sc_take_items(&memories[i], w.ranks, w.control.kept, call->outputs[LAST].at[i]));
        SC_TRY(join_steps(&w, picks, call->outputs[STATES].at[i]));
    }
    for (size_t i = 0; i < call->outputs[STEP_OUT].count; i++, picks += w.elements)
        SC_TRY(join_steps(&w, picks, call->outputs[STEP_OUT].at[i]));
    return sc_control_close(&w.control, w.steps);
}

// The gradients so far, or for Out the whole of them. Those of memories and statics are ranked.
typedef struct {
    sc_tensor *memories, *statics, *outputs;
    sc_pick *sequences;
} gradients;

static sc_status first_gradients(const walk *w, gradients *g) {
    const sc_control *control = &w->control;
    const sc_tensors *out_grads = &control->call->inputs[OUT_GRAD];
    SC_TRY(SC_ARENA_NEW(control->scratch, g->memories, w->memories));
    SC_TRY(SC_ARENA_NEW(control->scratch, g->statics, w->statics));
    SC_TRY(SC_ARENA_NEW(control->scratch, g->outputs, out_grads->count));
    for (size_t i = 0; i < w->memories; i++) {
        SC_TRY(sc_control_seed(control, 0, i, &g->memories[i]));
        SC_TRY(sc_take_items(&g->memories[i], w->by_rank, control->scratch, &g->memories[i]));
    }
    for (size_t i = 0; i < w->statics; i++)
        SC_TRY(sc_zeros_like(&w->ranked_statics[i], control->scratch, &g->statics[i]));
    for (size_t i = 0; i < out_grads->count; i++)
        if (out_grads->at[i])
            SC_TRY(sc_control_seed(control, 1, i, &g->outputs[i]));
    return new_picks(w, w->sequences, &g->sequences);
}

static sc_status collect_step(const walk *w, sc_items places, const gradients *g) {
    const sc_control *control = &w->control;
    const sc_call *call = control->call;
    size_t position = 0;
    sc_tensor part;
    for (size_t i = 0; i < w->memories; i++, position++) {
        SC_TRY(sc_control_gradient(control, position, step_arena(w), &part));
        SC_TRY(overwrite(&g->memories[i], places.count, &part));
    }
    for (size_t i = 0; i < w->sequences; i++, position++) {
        if (!call->outputs[SEQUENCES].at[i])
            continue;
        SC_TRY(sc_control_gradient(control, position, step_arena(w), &part));
        SC_TRY(sc_put_items(&part, places, control->scratch, g->sequences + i * w->elements));
    }
    for (size_t i = 0; i < w->statics; i++, position++) {
        if (!call->outputs[STATIC].at[i])
            continue;
        SC_TRY(sc_control_gradient(control, position, step_arena(w), &part));
        void *sum = g->statics[i].data;
        call->device->math[SC_CPU][part.dtype]->add(sc_elements(&part), sum, part.data, sum);
    }
    return SC_OK;
}

static sc_status run_step_grad(const walk *w, size_t step, const gradients *g) {
    const sc_control *control = &w->control;
    const sc_tensors *inputs = control->call->inputs;
    sc_items places;
    SC_TRY(enter_step(w, step, &places));
    for (size_t i = 0; i < w->memories; i++) {
        sc_tensor running = sc_first_items(&g->memories[i], places.count);
        SC_TRY(take_step(w, inputs[GRAD_STATES].at[i], places, &control->arguments[i]));
        SC_TRY(sc_copy_tensor(&running, step_arena(w), &control->seeds[i]));
    }
    for (size_t i = 0; i < inputs[OUT_GRAD].count; i++)
        if (inputs[OUT_GRAD].at[i])
            SC_TRY(take_step(w, &g->outputs[i], places, &control->seeds[w->memories + i]));
    SC_TRY(sc_control_run(control, STEP, step));
    return collect_step(w, places, g);
}

// A first value that all sequences share gets the sum of their gradients.
static sc_status give_initial_grad(const walk *w, const sc_tensor *ranked, sc_tensor *gradient) {
    sc_tensor expected = *gradient;
    expected.shape.dims[0] = (int64_t)w->ranks.count;
    SC_TRY(sc_expect_same(ranked, &expected));
    if (sc_height(gradient) != 1)
        return sc_take_items(ranked, w->ranks, w->control.kept, gradient);
    SC_TRY(sc_zeros_like(gradient, w->control.kept, gradient));
    sc_axis axis = {1, w->ranks.count, sc_width(ranked)};
    w->control.call->device->math[SC_CPU][ranked->dtype]->sum_axis(axis, ranked->data,
                                                                   gradient->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensors *outputs = call->outputs;
    walk w;
    gradients g;
    SC_TRY(begin(call, &w));
    SC_TRY(first_gradients(&w, &g));
    for (size_t step = w.steps; step-- > 0;)
        SC_TRY(run_step_grad(&w, step, &g));
    for (size_t i = 0; i < w.memories; i++)
        if (outputs[INITIAL].at[i])
            SC_TRY(give_initial_grad(&w, &g.memories[i], outputs[INITIAL].at[i]));
    for (size_t i = 0; i < w.sequences; i++)
        if (outputs[SEQUENCES].at[i])
            SC_TRY(join_steps(&w, g.sequences + i * w.elements, outputs[SEQUENCES].at[i]));
    for (size_t i = 0; i < w.statics; i++)
        if (outputs[STATIC].at[i])
            SC_TRY(sc_take_items(&g.statics[i], w.ranks, w.control.kept, outputs[STATIC].at[i]));
    return sc_control_close(&w.control, 1);
}

#define STEPPED (SC_SLOT_LIST | SC_SLOT_OWN_DTYPE | SC_SLOT_SEQUENCE)

const sc_op_def sc_op_recurrent = {
    .name = "recurrent",
    .doc = "Runs the block `step` on each element of the sequences X in turn, with memories that "
           "start as Initial and with each sequence's part of Static. Its results are the next "
           "memories, then its part of Out. States has the memories before each step.",
    .inputs = {{"Captured", VALUES}, {"Initial", VALUES}, {"X", STEPPED}, {"Static", VALUES}},
    .outputs = {DRIFT_SLOT,
                {"Last", RESULTS},
                {"Out", RESULTS},
                {"States", RESULTS | SC_SLOT_NO_GRAD}},
    .attrs = {SC_ATTR_BOOL("reverse", false)},
    .nested = {"step"},
    .infer = infer,
    .make_grad = sc_make_block_grads,
    .grad_op = &sc_op_recurrent_grad,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run}},
    .variant = SC_RECURRENT,
};

const sc_op_def sc_op_recurrent_grad = {
    .name = "recurrent_grad",
    .doc = "The gradients of recurrent.",
    .inputs = {SC_INPUT("Captured", CAPTURED, VALUES),
               SC_INPUT("Initial", INITIAL, VALUES),
               SC_INPUT("X", SEQUENCES, STEPPED),
               SC_INPUT("Static", STATIC, VALUES),
               {"States", VALUES | SC_SLOT_SEQUENCE, {SC_OF_OUTPUT, STATES}},
               {"Last", TYPES, {SC_OF_OUTPUT, LAST}},
               {"Out", TYPES | SC_SLOT_SEQUENCE, {SC_OF_OUTPUT, STEP_OUT}},
               {"LastGrad", VALUES, {SC_OF_OUTPUT_GRAD, LAST}},
               {"OutGrad", VALUES, {SC_OF_OUTPUT_GRAD, STEP_OUT}}},
    .outputs = {SC_INPUT_GRAD("CapturedGrad", CAPTURED, RESULTS),
                SC_INPUT_GRAD("InitialGrad", INITIAL, RESULTS),
                SC_INPUT_GRAD("XGrad", SEQUENCES, RESULTS),
                SC_INPUT_GRAD("StaticGrad", STATIC, RESULTS)},
    .attrs = {SC_ATTR_BOOL("reverse", false)},
    .nested = {"step"},
    .infer = infer_grad,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run_grad}},
    .variant = SC_RECURRENT,
};
