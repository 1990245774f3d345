// A copy, which gives a value a variable of its own.
#include "common/ops/arrays.h"

static sc_status run(const sc_call *call) {
    sc_copy_elements(call, sc_in(call, 0), sc_out(call, 0));
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    grad->input_grads[0][0] = sc_arg(grad->output_grads[0]);
}

const sc_op_def sc_op_assign = {
    .name = "assign",
    .doc = "A copy of X.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .infer = sc_infer_elementwise,
    .make_grad = make_grad,
    .kernels = SC_ARRAY_KERNELS(run),
};
