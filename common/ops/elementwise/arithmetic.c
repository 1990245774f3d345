// Arithmetic on two tensors that broadcast, and on one tensor and constants.
#include "common/ops/elementwise/stretch.h"

enum { X, Y, OUT_GRAD };

static void map(const sc_call *call, sc_map operands) {
    if (call->math)
        call->math->pointwise->map(&operands);
    else
        sc_any_math(call)->pointwise->map_integers(&operands, sc_call_dtype(call));
}

static sc_status infer(const sc_call *call) {
    sc_formula formula = (sc_formula)call->op->def->variant;
    bool closed = formula != SC_MAP_DIVIDE && formula != SC_MAP_POW; // integers give integers
    SC_TRY(sc_expect_dtypes(call, X, closed ? SC_NUMBER_DTYPES : SC_REAL_DTYPES));
    return sc_stretched_type(call, 2, sc_out(call, 0));
}

static sc_status run(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    sc_map operands = {(sc_formula)call->op->def->variant, sc_elements(out), out->data};
    SC_TRY(sc_stretch(call, X, out, out->data, &operands.a));
    SC_TRY(sc_stretch(call, Y, out, operands.a == out->data ? NULL : out->data, &operands.b));
    map(call, operands);
    return SC_OK;
}

// A bias is added in one pass.
static sc_status run_add(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *y = sc_in(call, Y);
    const sc_tensor *out = sc_out(call, 0);
    int leading = out->shape.rank - y->shape.rank;
    size_t width = (size_t)sc_shape_span(&out->shape, leading, out->shape.rank);
    if (!call->math || width == 0 || sc_elements(y) != width || sc_elements(x) != sc_elements(out))
        return run(call);
    call->math->add_to_rows(sc_elements(x) / width, width, x->data, y->data, out->data);
    return SC_OK;
}

static void make_add_grad(sc_grad *grad) {
    grad->input_grads[X][0] = grad->input_grads[Y][0] = sc_arg(grad->output_grads[0]);
    sc_unstretch_grads(grad);
}

static void make_subtract_grad(sc_grad *grad) {
    make_add_grad(grad);
    if (grad->wanted[Y][0])
        grad->input_grads[Y][0] =
            SC_APPLY(grad->builder, sc_op_scale, {SC_ARG(grad->input_grads[Y][0])},
                     .settings = {SC_NUMBER("scale", -1)});
}

static void make_multiply_grad(sc_grad *grad) {
    for (int s = X; s <= Y; s++)
        if (grad->wanted[s][0])
            grad->input_grads[s][0] = SC_APPLY(grad->builder, sc_op_multiply,
                                               {grad->output_grads[0], grad->op->inputs[Y - s]});
    sc_unstretch_grads(grad);
}

// ---- The others have a gradient operator, with a formula for each operand

static const sc_formula slopes[][2] = {
    [SC_MAP_DIVIDE] = {SC_MAP_DIVIDE_GRAD_A, SC_MAP_DIVIDE_GRAD_B},
    [SC_MAP_MAXIMUM] = {SC_MAP_MAXIMUM_GRAD_A, SC_MAP_MAXIMUM_GRAD_B},
    [SC_MAP_MINIMUM] = {SC_MAP_MAXIMUM_GRAD_B, SC_MAP_MAXIMUM_GRAD_A},
    [SC_MAP_POW] = {SC_MAP_POW_GRAD_A, SC_MAP_POW_GRAD_B},
};

static sc_status infer_grad(const sc_call *call) {
    sc_tensor out;
    SC_TRY(sc_stretched_type(call, 2, &out));
    sc_type_like(sc_out(call, X), &out);
    sc_type_like(sc_out(call, Y), &out);
    return sc_expect_shape(call, OUT_GRAD, sc_in(call, OUT_GRAD), out.shape);
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, OUT_GRAD);
    sc_map operands = {.n = sc_elements(dout), .c = dout->data};
    SC_TRY(sc_stretch(call, X, dout, NULL, &operands.a));
    SC_TRY(sc_stretch(call, Y, dout, NULL, &operands.b));
    for (int s = X; s <= Y; s++) {
        if (!sc_out(call, s))
            continue;
        operands.formula = slopes[call->op->def->variant][s];
        operands.y = sc_out(call, s)->data;
        map(call, operands);
    }
    return SC_OK;
}

static void make_grad(sc_grad *grad) {
    sc_emit_grad_op(grad);
    sc_unstretch_grads(grad);
}

// clang-format off
#define NUMBER_KERNELS(run) \
    {{SC_CPU, SC_F32, run}, {SC_CPU, SC_F64, run}, {SC_CPU, SC_I32, run}, {SC_CPU, SC_I64, run}, \
     {SC_CUDA, SC_F32, run}, {SC_CUDA, SC_I32, run}, {SC_CUDA, SC_I64, run}}
// clang-format on

#define BINARY(op, formula, text, ...)                          \
    const sc_op_def sc_op_##op = {                              \
        .name = #op,                                            \
        .doc = text ", element by element, with broadcasting.", \
        .inputs = {{"X"}, {"Y"}},                               \
        .outputs = {{"Out"}},                                   \
        .infer = infer,                                         \
        .variant = SC_MAP_##formula,                            \
        __VA_ARGS__,                                            \
    }

#define WITH_GRAD_OP(op, formula, text, kernels_of)                                         \
    BINARY(op, formula, text, .kernels = kernels_of(run), .make_grad = make_grad,           \
           .grad_op = &sc_op_##op##_grad);                                                  \
    const sc_op_def sc_op_##op##_grad = {                                                   \
        .name = #op "_grad",                                                                \
        .doc = "The gradients of " #op ", in the shape of its result.",                     \
        .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Y", Y, 0), SC_OUTPUT_GRAD("OutGrad", 0)}, \
        .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),                            \
                    SC_INPUT_GRAD("YGrad", Y, SC_SLOT_OPTIONAL)},                           \
        .infer = infer_grad,                                                                \
        .kernels = SC_FLOAT_KERNELS(run_grad),                                              \
        .variant = SC_MAP_##formula,                                                        \
    }

BINARY(add, ADD, "X + Y", .kernels = NUMBER_KERNELS(run_add), .make_grad = make_add_grad);
BINARY(subtract, SUBTRACT, "X - Y", .kernels = NUMBER_KERNELS(run),
       .make_grad = make_subtract_grad);
BINARY(multiply, MULTIPLY, "X times Y", .kernels = NUMBER_KERNELS(run),
       .make_grad = make_multiply_grad);
WITH_GRAD_OP(divide, DIVIDE, "X / Y", SC_FLOAT_KERNELS);
WITH_GRAD_OP(maximum, MAXIMUM, "The larger of X and Y", NUMBER_KERNELS);
WITH_GRAD_OP(minimum, MINIMUM, "The smaller of X and Y", NUMBER_KERNELS);
WITH_GRAD_OP(pow, POW, "X to the power of Y", SC_FLOAT_KERNELS);

// ---- With constants

enum { SCALE, BIAS };

static sc_status infer_scale(const sc_call *call) {
    SC_TRY(sc_expect_dtypes(call, X, SC_NUMBER_DTYPES));
    sc_dtype dtype = sc_in(call, X)->dtype;
    for (int a = SCALE; a <= BIAS && SC_INTEGER_DTYPES >> dtype & 1; a++) {
        double value = sc_attr_of(call, a)->number;
        if (value != trunc(value) || fabs(value) > 0x1p53)
            return sc_fail(SC_INVALID, "%s is %g, but X is %s; give a whole number, or cast X",
                           call->op->def->attrs[a].name, value, sc_dtype_names[dtype]);
    }
    return sc_infer_elementwise(call);
}

static sc_status run_scale(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    map(call, (sc_map){SC_MAP_SCALE, sc_elements(x), sc_out(call, 0)->data, x->data,
                       .p = sc_attr_of(call, SCALE)->number, .q = sc_attr_of(call, BIAS)->number});
    return SC_OK;
}

static void make_scale_grad(sc_grad *grad) {
    grad->input_grads[X][0] =
        SC_APPLY(grad->builder, sc_op_scale, {grad->output_grads[0]},
                 .settings = {SC_NUMBER("scale", grad->op->attrs[SCALE].number)});
}

const sc_op_def sc_op_scale = {
    .name = "scale",
    .doc = "`scale` times X, plus `bias`.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_NUMBER("scale", 1, -INFINITY, INFINITY),
              SC_ATTR_NUMBER("bias", 0, -INFINITY, INFINITY)},
    .infer = infer_scale,
    .make_grad = make_scale_grad,
    .kernels = NUMBER_KERNELS(run_scale),
};
