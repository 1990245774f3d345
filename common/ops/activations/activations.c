// Functions of one element. Their attributes are their formulas' constants.
#include <float.h>

#include "common/ops/arrays.h"

static sc_status infer(const sc_call *call) {
    double low = sc_attr_of(call, 0)->number;
    double high = sc_attr_of(call, 1)->number;
    if (call->op->def->variant == SC_MAP_CLIP && low > high)
        return sc_fail(SC_INVALID, "min is %g, which is above max, %g", low, high);
    return sc_infer_real_elementwise(call);
}

// The largest number stands for no bound, since JSON has no infinity.
static double constant(const sc_call *call, int attr) {
    double value = sc_attr_of(call, attr)->number;
    return fabs(value) == DBL_MAX ? copysign(INFINITY, value) : value;
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_tensor *dout = sc_in(call, 1);
    call->math->pointwise->map(&(sc_map){(sc_formula)call->op->def->variant, sc_elements(x),
                                         sc_out(call, 0)->data, x->data, dout ? dout->data : NULL,
                                         .p = constant(call, 0), .q = constant(call, 1)});
    return SC_OK;
}

// What the gradient is computed from.
#define BY_INPUT SC_INPUT("X", 0, 0)
#define BY_OUTPUT SC_OUTPUT("Out", 0)
// clang-format off
#define PLAIN {0}
// clang-format on

#define ACTIVATION(op, formula, by, text, ...)        \
    const sc_op_def sc_op_##op = {                    \
        .name = #op,                                  \
        .doc = (text),                                \
        .inputs = {{"X"}},                            \
        .outputs = {{"Out"}},                         \
        .attrs = {__VA_ARGS__},                       \
        .infer = infer,                               \
        .make_grad = sc_emit_grad_op,                 \
        .grad_op = &sc_op_##op##_grad,                \
        .kernels = SC_FLOAT_KERNELS(run),             \
        .variant = SC_MAP_##formula,                  \
    };                                                \
    const sc_op_def sc_op_##op##_grad = {             \
        .name = #op "_grad",                          \
        .doc = "The gradient of " #op ".",            \
        .inputs = {by, SC_OUTPUT_GRAD("OutGrad", 0)}, \
        .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)},    \
        .attrs = {__VA_ARGS__},                       \
        .infer = infer,                               \
        .kernels = SC_FLOAT_KERNELS(run),             \
        .variant = SC_MAP_##formula##_GRAD,           \
    }

ACTIVATION(relu, RELU, BY_OUTPUT, "max(X, 0).", PLAIN);
ACTIVATION(sigmoid, SIGMOID, BY_OUTPUT, "1 / (1 + exp(-X)).", PLAIN);
ACTIVATION(tanh, TANH, BY_OUTPUT, "The hyperbolic tangent of X.", PLAIN);
ACTIVATION(exp, EXP, BY_OUTPUT, "e to the power of X.", PLAIN);
ACTIVATION(log, LOG, BY_INPUT, "The natural logarithm of X.", PLAIN);
ACTIVATION(sqrt, SQRT, BY_OUTPUT, "The square root of X.", PLAIN);
ACTIVATION(square, SQUARE, BY_INPUT, "X times X.", PLAIN);
ACTIVATION(abs, ABS, BY_INPUT, "X without its sign.", PLAIN);
ACTIVATION(scaled_tanh, SCALED_TANH, BY_INPUT,
           "`scale_b` tanh(`scale_a` X). By default, 1 and -1 stay as they are.",
           SC_ATTR_NUMBER("scale_a", 2.0 / 3, -INFINITY, INFINITY),
           SC_ATTR_NUMBER("scale_b", 1.7159, -INFINITY, INFINITY));
ACTIVATION(softrelu, SOFTRELU, BY_INPUT,
           "ln(1 + exp(X)), with X first held within `threshold` of 0.",
           SC_ATTR_AMOUNT("threshold", 40));
ACTIVATION(clip, CLIP, BY_INPUT, "X, raised to `min` and lowered to `max`. Either may be left out.",
           SC_ATTR_NUMBER("min", -DBL_MAX, -INFINITY, INFINITY),
           SC_ATTR_NUMBER("max", DBL_MAX, -INFINITY, INFINITY));
