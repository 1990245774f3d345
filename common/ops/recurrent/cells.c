// LSTM and GRU, with PyTorch's formulas and weights. A unit is the layer on sequences of one row.
#include "common/ops/op.h"
#include "common/ops/recurrent/sweep.h"
#include "common/ops/sequences/levels.h"

enum { GRU, GRU_UNIT, LSTM, LSTM_UNIT };

enum { NONE = -1 };

// Where an operator has each result and attribute. Its gradient takes its inputs, and then what
// belongs to each of its outputs.
typedef struct {
    sc_cell cell;
    int inputs;
    int results[SC_CELL_RESULTS];
    int reverse, clip;
} form;

static const form forms[] = {
    [GRU] = {SC_GRU, SC_CELL_C0, {0, 1, NONE, 2}, 0, NONE},
    [GRU_UNIT] = {SC_GRU, SC_CELL_C0, {0, NONE, NONE, 1}, NONE, NONE},
    [LSTM] = {SC_LSTM, SC_CELL_INPUTS, {0, 1, 2, 3}, 0, 1},
    [LSTM_UNIT] = {SC_LSTM, SC_CELL_INPUTS, {0, NONE, 1, 2}, NONE, 0},
};

static const form *form_of(const sc_call *call) {
    return &forms[call->op->def->variant];
}

static bool is_unit(const sc_call *call) {
    return form_of(call)->reverse == NONE;
}

static sc_status check_inputs(const sc_call *call, int64_t count, int64_t hidden) {
    int64_t gates = (int64_t)sc_parts_of[form_of(call)->cell].gates * hidden;
    const sc_shape expected[SC_CELL_INPUTS] = {
        [SC_CELL_WEIGHT_IH] = SC_SHAPE(gates, sc_in(call, SC_CELL_X)->shape.dims[1]),
        [SC_CELL_WEIGHT_HH] = SC_SHAPE(gates, hidden),
        [SC_CELL_BIAS_IH] = SC_SHAPE(gates),
        [SC_CELL_BIAS_HH] = SC_SHAPE(gates),
        [SC_CELL_H0] = SC_SHAPE(count, hidden),
        [SC_CELL_C0] = SC_SHAPE(count, hidden),
        [SC_CELL_PEEPHOLE] = SC_SHAPE(SC_PEEPHOLES * hidden),
    };
    for (int s = SC_CELL_WEIGHT_IH; s < form_of(call)->inputs; s++)
        if (sc_in(call, s))
            SC_TRY(sc_expect_shape(call, s, sc_in(call, s), expected[s]));
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, SC_CELL_X, 2, 2));
    SC_TRY(sc_expect_rank(call, SC_CELL_WEIGHT_HH, 2, 2));
    const sc_shape *weight = &sc_in(call, SC_CELL_WEIGHT_HH)->shape;
    int64_t hidden = weight->dims[1];
    if (hidden == SC_ANY)
        return sc_fail(SC_INVALID, "WeightHh has shape %s; expected a fixed width",
                       sc_shape_text(weight).text);
    sc_tensor types[SC_CELL_RESULTS];
    for (int r = 0; r < SC_CELL_RESULTS; r++) {
        sc_type_like(&types[r], sc_in(call, SC_CELL_X));
        types[r].shape.dims[1] = hidden;
        if (!is_unit(call) && (r == SC_CELL_LAST_H || r == SC_CELL_LAST_C))
            sc_row_for_each_sequence(&types[r], types[r].lod.levels - 1);
    }
    types[SC_CELL_SAVED].shape.dims[1] *= (int64_t)sc_parts_of[form_of(call)->cell].saved;
    SC_TRY(check_inputs(call, types[SC_CELL_LAST_H].shape.dims[0], hidden));
    for (int r = 0; r < SC_CELL_RESULTS; r++)
        if (form_of(call)->results[r] != NONE)
            *sc_out(call, form_of(call)->results[r]) = types[r];
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    static const sc_op_def *const forward[] = {[GRU] = &sc_op_gru,
                                               [GRU_UNIT] = &sc_op_gru_unit,
                                               [LSTM] = &sc_op_lstm,
                                               [LSTM_UNIT] = &sc_op_lstm_unit};
    return sc_infer_grads(call, forward[call->op->def->variant]);
}

static void *data_of(const sc_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

static sc_layer_operands describe(const sc_call *call) {
    const form *f = form_of(call);
    const sc_tensor *x = sc_in(call, SC_CELL_X);
    sc_layer_operands layer = {f->cell,
                               sc_height(x),
                               sc_height(x),
                               sc_width(x),
                               sc_width(sc_in(call, SC_CELL_WEIGHT_HH)),
                               .clip = INFINITY};
    if (!is_unit(call)) {
        layer.count = (size_t)x->lod.counts[x->lod.levels - 1];
        layer.offsets = x->lod.offsets[x->lod.levels - 1];
        layer.reverse = sc_attr_of(call, f->reverse)->integer;
    }
    if (f->clip != NONE && sc_attr_of(call, f->clip)->number > 0)
        layer.clip = sc_attr_of(call, f->clip)->number;
    for (int s = 0; s < f->inputs; s++)
        if (!(call->op->def->inputs[s].flags & SC_SLOT_TYPE_ONLY))
            layer.inputs[s] = data_of(sc_in(call, s));
    return layer;
}

static sc_status run(const sc_call *call) {
    const form *f = form_of(call);
    sc_layer_operands layer = describe(call);
    for (int r = 0; r < SC_CELL_RESULTS; r++)
        if (f->results[r] != NONE)
            layer.results[r] = sc_out(call, f->results[r])->data;
    return sc_sweep_forward(call, &layer);
}

static sc_status run_grad(const sc_call *call) {
    const form *f = form_of(call);
    sc_layer_operands layer = describe(call);
    for (int r = 0; r < SC_CELL_RESULTS; r++)
        if (f->results[r] != NONE)
            layer.results[r] = data_of(sc_in(call, f->inputs + f->results[r]));
    for (int s = 0; s < f->inputs; s++)
        layer.grads[s] = data_of(sc_out(call, s));
    return sc_sweep_backward(call, &layer);
}

// The inputs, each given to `slot` with its position, its flags, and those that it gains in the
// gradient.
// clang-format off
#define OPTIONAL_INPUT(slot, name, position) slot(name, position, SC_SLOT_OPTIONAL, SC_SLOT_TYPE_ONLY)
#define GRU_INPUTS(slot, x_flags) \
    slot("X", SC_CELL_X, x_flags, 0), slot("WeightIh", SC_CELL_WEIGHT_IH, 0, 0), \
    slot("WeightHh", SC_CELL_WEIGHT_HH, 0, 0), OPTIONAL_INPUT(slot, "BiasIh", SC_CELL_BIAS_IH), \
    OPTIONAL_INPUT(slot, "BiasHh", SC_CELL_BIAS_HH), OPTIONAL_INPUT(slot, "H0", SC_CELL_H0)
#define LSTM_INPUTS(slot, x_flags) \
    GRU_INPUTS(slot, x_flags), OPTIONAL_INPUT(slot, "C0", SC_CELL_C0), \
    slot("Peephole", SC_CELL_PEEPHOLE, SC_SLOT_OPTIONAL, 0)
#define GIVEN(name, position, flags, gained) {name, flags}
#define TAKEN(name, position, flags, gained) SC_INPUT(name, position, (flags) | (gained))
#define SLOPE(name, position, flags, gained) SC_INPUT_GRAD(name "Grad", position, SC_SLOT_OPTIONAL)

#define SAVED {"Saved", SC_SLOT_NO_GRAD | SC_SLOT_INTERNAL}
#define ARRIVING(name, position) {name "Grad", SC_SLOT_OPTIONAL, {SC_OF_OUTPUT_GRAD, position}}
#define REVERSE SC_ATTR_BOOL("reverse", false)
#define CELL_CLIP SC_ATTR_AMOUNT("cell_clip", 0)

#define FORWARD(type, number) \
    .name = #type, .infer = infer, .make_grad = sc_emit_grad_op, .grad_op = &sc_op_##type##_grad, \
    .kernels = SC_FLOAT_KERNELS(run), .variant = (number)
#define BACKWARD(type, number) \
    .name = #type "_grad", .doc = "The gradients of " #type ".", .infer = infer_grad, \
    .kernels = SC_FLOAT_KERNELS(run_grad), .variant = (number)
// clang-format on

const sc_op_def sc_op_gru = {
    FORWARD(gru, GRU),
    .doc = "A GRU over each sequence of X, from the state H0 or zeros. Out has the state at each "
           "row, and LastH each sequence's last.",
    .inputs = {GRU_INPUTS(GIVEN, SC_SLOT_SEQUENCE)},
    .outputs = {{"Out"}, {"LastH"}, SAVED},
    .attrs = {REVERSE},
};

const sc_op_def sc_op_gru_grad = {
    BACKWARD(gru, GRU),
    .inputs = {GRU_INPUTS(TAKEN, SC_SLOT_SEQUENCE), ARRIVING("Out", 0), ARRIVING("LastH", 1),
               SC_OUTPUT("Saved", 2)},
    .outputs = {GRU_INPUTS(SLOPE, 0)},
    .attrs = {REVERSE},
};

const sc_op_def sc_op_gru_unit = {
    FORWARD(gru_unit, GRU_UNIT),
    .doc = "One step of a GRU for each row of X, from the state H0 or zeros.",
    .inputs = {GRU_INPUTS(GIVEN, 0)},
    .outputs = {{"H"}, SAVED},
};

const sc_op_def sc_op_gru_unit_grad = {
    BACKWARD(gru_unit, GRU_UNIT),
    .inputs = {GRU_INPUTS(TAKEN, 0), SC_OUTPUT_GRAD("HGrad", 0), SC_OUTPUT("Saved", 1)},
    .outputs = {GRU_INPUTS(SLOPE, 0)},
};

const sc_op_def sc_op_lstm = {
    FORWARD(lstm, LSTM),
    .doc = "An LSTM over each sequence of X, from the state H0 and C0 or zeros. Out has h at each "
           "row, and LastH and LastC each sequence's last state. A `cell_clip` above 0 bounds c.",
    .inputs = {LSTM_INPUTS(GIVEN, SC_SLOT_SEQUENCE)},
    .outputs = {{"Out"}, {"LastH"}, {"LastC"}, SAVED},
    .attrs = {REVERSE, CELL_CLIP},
};

const sc_op_def sc_op_lstm_grad = {
    BACKWARD(lstm, LSTM),
    .inputs = {LSTM_INPUTS(TAKEN, SC_SLOT_SEQUENCE), ARRIVING("Out", 0), ARRIVING("LastH", 1),
               ARRIVING("LastC", 2), SC_OUTPUT("Saved", 3)},
    .outputs = {LSTM_INPUTS(SLOPE, 0)},
    .attrs = {REVERSE, CELL_CLIP},
};

const sc_op_def sc_op_lstm_unit = {
    FORWARD(lstm_unit, LSTM_UNIT),
    .doc = "One step of an LSTM for each row of X, from the state H0 and C0 or zeros. A "
           "`cell_clip` above 0 bounds C.",
    .inputs = {LSTM_INPUTS(GIVEN, 0)},
    .outputs = {{"H"}, {"C"}, SAVED},
    .attrs = {CELL_CLIP},
};

const sc_op_def sc_op_lstm_unit_grad = {
    BACKWARD(lstm_unit, LSTM_UNIT),
    .inputs = {LSTM_INPUTS(TAKEN, 0), ARRIVING("H", 0), ARRIVING("C", 1), SC_OUTPUT("Saved", 2)},
    .outputs = {LSTM_INPUTS(SLOPE, 0)},
    .attrs = {CELL_CLIP},
};
