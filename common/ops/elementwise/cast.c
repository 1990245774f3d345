// A change of dtype.
#include "common/ops/arrays.h"

// The choices are in the order of sc_dtype, but without keys, which are no numbers.
static sc_dtype target_of(const sc_call *call) {
    int64_t choice = sc_attr_of(call, 0)->integer;
    return (sc_dtype)(choice + (choice >= SC_U64));
}

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_dtypes(call, 0, (1u << SC_DTYPES) - 1 - (1u << SC_U64)));
    sc_type_like(sc_out(call, 0), sc_in(call, 0));
    sc_out(call, 0)->dtype = target_of(call);
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    const sc_math *narrow = sc_any_math(call);
    const sc_tensor *x = sc_in(call, 0);
    const sc_tensor *out = sc_out(call, 0);
    if (x->dtype == out->dtype)
        sc_copy_elements(call, x, out);
    else if (x->dtype == SC_F32 && out->dtype == SC_F64)
        narrow->to_float64(sc_elements(x), x->data, out->data);
    else if (x->dtype == SC_F64 && out->dtype == SC_F32)
        narrow->from_float64(sc_elements(x), x->data, out->data);
    else
        narrow->pointwise->cast(x->dtype, out->dtype, sc_elements(x), x->data, out->data);
    return SC_OK;
}

static bool leaves_float64(const sc_call *call) {
    return sc_is_not_float64(call) || target_of(call) != SC_F64;
}

static void make_grad(sc_grad *grad) {
    sc_dtype from = grad->builder->program->types.at[sc_arg(grad->op->inputs[0])].dtype;
    grad->input_grads[0][0] = SC_APPLY(grad->builder, sc_op_cast, {grad->output_grads[0]},
                                       .settings = {SC_CHOICE("to", sc_dtype_names[from])});
}

const sc_op_def sc_op_cast = {
    .name = "cast",
    .doc = "X in the dtype `to`. Floats round to the nearest float, but towards 0 to the nearest "
           "integer in range, with 0 for NaN. Integers wrap around. All but 0 is true.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_CHOICE("to", "float32", "float64", "int32", "int64", "bool", "float16",
                             "bfloat16")},
    .infer = infer,
    .make_grad = make_grad,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run}, {SC_CUDA, SC_ANY_DTYPE, run, leaves_float64}},
};
