// What the operators on plain arrays share: checks, and kernels that run on either device.
#pragma once

#include "common/ops/op.h"
#include "kernels/axes.h"
#include "kernels/pointwise.h"

// ---- Definitions and inference

// clang-format off
// Below zero it counts from the end.
#define SC_ATTR_AXIS(initial) {"axis", SC_TYPE_INT, {.integer = (initial)}, -SC_MAX_RANK, SC_MAX_RANK}

// For a function that takes every dtype that inference allows.
#define SC_ARRAY_KERNELS(run) \
    {{SC_CPU, SC_ANY_DTYPE, run}, {SC_CUDA, SC_ANY_DTYPE, run, sc_is_not_float64}}

// The gradient of an operator whose one input X matters to it only by its type.
#define SC_GRAD_BY_TYPE(forward, run, ...) \
    static sc_status infer_##forward##_grad(const sc_call *call) { \
        return sc_infer_grads(call, &sc_op_##forward); \
    } \
    const sc_op_def sc_op_##forward##_grad = { \
        .name = #forward "_grad", \
        .doc = "The gradient of " #forward ".", \
        .inputs = {SC_INPUT("X", 0, SC_SLOT_TYPE_ONLY), SC_OUTPUT_GRAD("OutGrad", 0)}, \
        .outputs = {SC_INPUT_GRAD("XGrad", 0, 0)}, \
        .infer = infer_##forward##_grad, \
        .kernels = SC_FLOAT_KERNELS(run), \
        __VA_ARGS__, \
    }
// clang-format on

// Float64 stays on the CPU, where all its arithmetic is.
bool sc_is_not_float64(const sc_call *call);

// Sets of dtypes.
enum {
    SC_REAL_DTYPES = 1 << SC_F32 | 1 << SC_F64,
    SC_INTEGER_DTYPES = 1 << SC_I32 | 1 << SC_I64,
    SC_NUMBER_DTYPES = SC_REAL_DTYPES | SC_INTEGER_DTYPES,
};

SC_MUST_USE sc_status sc_expect_dtypes(const sc_call *call, int slot, unsigned allowed);

// sc_infer_elementwise, for float32 and float64 only.
SC_MUST_USE sc_status sc_infer_real_elementwise(const sc_call *call);

// That an attribute called `value` fits. A float takes any, and rounds it.
SC_MUST_USE sc_status sc_expect_value(double value, sc_dtype dtype);

// An input's shape as the program has it, in which a size that varies between runs is SC_ANY.
static inline const sc_shape *sc_declared_shape(const sc_call *call, int slot) {
    return call->types ? &call->types[sc_arg(call->op->inputs[slot])].shape
                       : &sc_in(call, slot)->shape;
}

static inline int sc_axis_among(int rank, int64_t axis) {
    return (int)(axis < 0 ? axis + rank : axis);
}

// These check axes of the first input, or of a result of this rank. The set has a bit for each.
SC_MUST_USE sc_status sc_expect_axis(const sc_call *call, int rank, int64_t axis);
SC_MUST_USE sc_status sc_set_of_axes(const sc_call *call, const sc_attr *axes, unsigned *set);

// Gives `out` the dtype of `x`, and its offsets if it has the same rows. Fails if it is too large.
SC_MUST_USE sc_status sc_type_reshaped(sc_tensor *out, const sc_tensor *x, sc_shape shape,
                                       bool same_rows);

// ---- Kernels

// For the kernels that take any dtype, since a device has tables only for reals.
static inline const sc_math *sc_any_math(const sc_call *call) {
    return call->device->math[call->op->device][SC_F32];
}

// SC_MAP(call, FORMULA, n, y, a, b, c, p, q), as in sc_map.
#define SC_MAP(call, formula, ...) \
    (call)->math->pointwise->map(&(sc_map){SC_MAP_##formula, __VA_ARGS__})

// Room for elements of the kernel's dtype, as sc_call_scratch gives it.
SC_MUST_USE static inline sc_status sc_spare(const sc_call *call, size_t count,
                                             void *pointer_address) {
    return sc_call_scratch(call, count * sc_dtype_size(sc_call_dtype(call)), pointer_address);
}

static inline sc_axis sc_along(const sc_shape *shape, int axis) {
    return (sc_axis){(size_t)sc_shape_span(shape, 0, axis), (size_t)shape->dims[axis],
                     (size_t)sc_shape_span(shape, axis + 1, shape->rank)};
}

// Some of a tensor's elements, in any order of axes. Places count elements.
typedef struct {
    const sc_tensor *of;
    sc_shape shape;
    int64_t start, strides[SC_MAX_RANK];
} sc_view;

sc_view sc_view_of(const sc_tensor *x);

// Keeps `count` places along the axis, which lie `step` apart. That may be negative.
sc_view sc_view_part(sc_view view, int axis, int64_t start, int64_t count, int64_t step);

// The views have one shape, and no element in common. Only reals can be added.
void sc_copy_view(const sc_call *call, sc_view from, sc_view to);
void sc_add_view(const sc_call *call, sc_view from, sc_view to);

// Fills `to`, in the view's shape, with what the view sees of `from`. The view needs no tensor.
void sc_rearrange(const sc_call *call, sc_view view, const void *from, void *to);

// The tensors have as many elements.
void sc_copy_elements(const sc_call *call, const sc_tensor *from, const sc_tensor *to);

// How a whole array folds into a part, which lacks some of its axes. Spreading repeats the part
// along those, and folding up reduces them. A zeroed fold has no axes yet.
typedef struct {
    int rank;
    size_t sizes[SC_MAX_WALK];
    bool folded[SC_MAX_WALK];
} sc_fold;

void sc_fold_append(sc_fold *fold, int64_t size, bool folded);
sc_fold sc_fold_of(const sc_shape *whole, unsigned folded_axes);

// The product of the sizes that are folded, or of those that are not.
size_t sc_fold_span(const sc_fold *fold, bool folded);

void sc_spread(const sc_call *call, const sc_fold *fold, sc_dtype dtype, const void *part,
               void *whole);

SC_MUST_USE sc_status sc_fill_with(const sc_call *call, double value, const sc_tensor *out);

typedef enum { SC_BY_SUM, SC_BY_MAX, SC_BY_MIN } sc_reduction;

SC_MUST_USE sc_status sc_fold_up(const sc_call *call, const sc_fold *fold, sc_reduction by,
                                 const void *whole, void *part);
