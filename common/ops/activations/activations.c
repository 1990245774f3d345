// Activations whose gradient needs only their output.
#include "common/ops/op.h"

#define ACTIVATION(type, text)                                                 \
    static sc_status run_##type(const sc_call *call) {                         \
        const sc_tensor *x = sc_in(call, 0);                                   \
        call->math->type(sc_elements(x), x->data, sc_out(call, 0)->data);      \
        return SC_OK;                                                          \
    }                                                                          \
    static sc_status run_##type##_grad(const sc_call *call) {                  \
        const sc_tensor *y = sc_in(call, 0);                                   \
        call->math->type##_grad(sc_elements(y), y->data, sc_in(call, 1)->data, \
                                sc_out(call, 0)->data);                        \
        return SC_OK;                                                          \
    }                                                                          \
    const sc_op_def sc_op_##type = {                                           \
        .name = #type,                                                         \
        .doc = (text),                                                         \
        .inputs = {{"X"}},                                                     \
        .outputs = {{"Out"}},                                                  \
        .infer = sc_infer_elementwise,                                         \
        .make_grad = sc_emit_grad_op,                                          \
        .grad_op = &sc_op_##type##_grad,                                       \
        .kernels = SC_FLOAT_KERNELS(run_##type),                               \
    };                                                                         \
    const sc_op_def sc_op_##type##_grad = {                                    \
        .name = #type "_grad",                                                 \
        .doc = "The gradient of " #type ".",                                   \
        .inputs = {SC_OUTPUT("Out", 0), SC_OUTPUT_GRAD("OutGrad", 0)},         \
        .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},                             \
        .infer = sc_infer_elementwise,                                         \
        .kernels = SC_FLOAT_KERNELS(run_##type##_grad),                        \
    }

ACTIVATION(relu, "max(X, 0).");
ACTIVATION(sigmoid, "1 / (1 + exp(-X)).");
