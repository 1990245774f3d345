// Dropout. Its mask is a function of the lane's stream, so the gradient draws it again.
#include "common/ops/arrays.h"
#include "common/ops/lanes.h"

enum { RATE, SEED, TRAINING };

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    double rate = sc_attr_of(call, TRAINING)->integer ? sc_attr_of(call, RATE)->number : 0;
    for (sc_lane_run lanes = {0}; sc_next_lanes(call, x, &lanes);) {
        const uint64_t *streams = NULL;
        SC_TRY(sc_lane_streams(call, &lanes, (uint64_t)sc_attr_of(call, SEED)->integer, &streams));
        size_t start = lanes.first_row * sc_width(x);
        call->math->dropout(lanes.count, lanes.rows * sc_width(x), rate, streams,
                            sc_element_at(x, start), sc_element_at(sc_out(call, 0), start));
    }
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    grad->input_grads[0][0] =
        SC_APPLY(grad->builder, sc_op_dropout, {grad->output_grads[0]}, .attrs = grad->op->attrs);
}

const sc_op_def sc_op_dropout = {
    .name = "dropout",
    .doc = "In training, zeroes the fraction `rate` of X and scales up the rest. Two with one "
           "`seed` draw the same mask.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_FRACTION("rate", 0.5), SC_ATTR_COUNT("seed", 0),
              SC_ATTR_BOOL("training", true)},
    .infer = sc_infer_real_elementwise,
    .make_grad = make_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};
