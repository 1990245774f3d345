// Tensors made from nothing: of one value, or of noise.
#include "common/base/random.h"
#include "common/ops/arrays.h"
#include "common/ops/lanes.h"

enum { SHAPE, DTYPE, VALUE, LOW = VALUE, HIGH, SEED }; // or mean and std, for low and high
enum { UNIFORM, GAUSSIAN };

static sc_status wanted_shape(const sc_call *call, sc_shape *shape) {
    const sc_tensor *like = sc_in(call, 0);
    const sc_attr *sizes = sc_attr_of(call, SHAPE);
    if (sizes->count > SC_MAX_RANK)
        return sc_fail(SC_INVALID, "shape may have up to %d sizes", SC_MAX_RANK);
    *shape = like && sizes->count == 0 ? like->shape : (sc_shape){(int)sizes->count, {0}};
    for (int i = 0; i < (int)sizes->count; i++) {
        bool borrowed = like && i < like->shape.rank && sizes->ints[i] == -1;
        if (sizes->ints[i] < 0 && !borrowed)
            return sc_fail(SC_INVALID, "shape must have sizes, or -1 for one that Like has");
        shape->dims[i] = borrowed ? like->shape.dims[i] : sizes->ints[i];
    }
    return SC_OK;
}

static sc_status infer_type(const sc_call *call) {
    const sc_tensor *like = sc_in(call, 0);
    const sc_attr *sizes = sc_attr_of(call, SHAPE);
    sc_tensor *out = sc_out(call, 0);
    sc_shape shape;
    SC_TRY(wanted_shape(call, &shape));
    bool same_rows = like && (sizes->count == 0 || sizes->ints[0] == -1);
    SC_TRY(sc_type_reshaped(out, like ? like : &(sc_tensor){.dtype = SC_F32}, shape, same_rows));
    if (sc_attr_of(call, DTYPE)->integer > 0)
        out->dtype = (sc_dtype)(sc_attr_of(call, DTYPE)->integer - 1);
    return SC_OK;
}

static sc_status infer_constant(const sc_call *call) {
    SC_TRY(infer_type(call));
    return sc_expect_value(sc_attr_of(call, VALUE)->number, sc_out(call, 0)->dtype);
}

static sc_status run_constant(const sc_call *call) {
    return sc_fill_with(call, sc_attr_of(call, VALUE)->number, sc_out(call, 0));
}

static sc_status infer_noise(const sc_call *call) {
    SC_TRY(infer_type(call));
    sc_dtype dtype = sc_out(call, 0)->dtype;
    if (dtype != SC_F32 && dtype != SC_F64)
        return sc_fail(SC_INVALID, "Like is %s; set dtype to float32 or float64",
                       sc_dtype_names[dtype]);
    double low = sc_attr_of(call, LOW)->number;
    double high = sc_attr_of(call, HIGH)->number;
    if (call->op->def->variant == UNIFORM && low > high)
        return sc_fail(SC_INVALID, "low is %g, which is above high, %g", low, high);
    return SC_OK;
}

static sc_status run_noise(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    int kind = call->op->def->variant;
    double offset = sc_attr_of(call, LOW)->number;
    double spread = sc_attr_of(call, HIGH)->number - (kind == UNIFORM ? offset : 0);
    // Else they would be related to each other, and to a dropout with the same seed.
    uint64_t seed = sc_random((uint64_t)sc_attr_of(call, SEED)->integer, (uint64_t)kind);
    for (sc_lane_run lanes = {0}; sc_next_lanes(call, out, &lanes);) {
        sc_noise noise = {kind == GAUSSIAN, lanes.count, lanes.rows * sc_width(out),
                          .offset = offset, .spread = spread};
        SC_TRY(sc_lane_streams(call, &lanes, seed, &noise.streams));
        call->math->pointwise->noise(&noise, sc_element_at(out, lanes.first_row * sc_width(out)));
    }
    return SC_OK;
}

#define LIKE_FLAGS (SC_SLOT_OPTIONAL | SC_SLOT_TYPE_ONLY | SC_SLOT_NO_GRAD | SC_SLOT_OWN_DTYPE)
#define ANY_NUMBER(name, initial) SC_ATTR_NUMBER(name, initial, -INFINITY, INFINITY)

const sc_op_def sc_op_fill_constant = {
    .name = "fill_constant",
    .doc = "A tensor filled with `value`. Its `shape` and `dtype` are by default those of Like, or "
           "else of a float32 scalar. A size of -1 is Like's there.",
    .inputs = {{"Like", LIKE_FLAGS}},
    .outputs = {{"Out"}},
    // After the first, the dtypes are in the order of sc_dtype.
    .attrs = {SC_ATTR_INTS("shape"),
              SC_ATTR_CHOICE("dtype", "auto", "float32", "float64", "int32", "int64", "uint64",
                             "bool", "float16", "bfloat16"),
              ANY_NUMBER("value", 0)},
    .infer = infer_constant,
    .kernels = SC_ARRAY_KERNELS(run_constant),
};

#define NOISE(op, kind, text, ...)                                                              \
    const sc_op_def sc_op_##op = {                                                              \
        .name = #op,                                                                            \
        .doc = text ", new in each run, and shaped as by fill_constant. Two with one `seed` "   \
                    "draw the same.",                                                           \
        .inputs = {{"Like", LIKE_FLAGS}},                                                       \
        .outputs = {{"Out"}},                                                                   \
        .attrs = {SC_ATTR_INTS("shape"), SC_ATTR_CHOICE("dtype", "auto", "float32", "float64"), \
                  __VA_ARGS__, SC_ATTR_COUNT("seed", 0)},                                       \
        .infer = infer_noise,                                                                   \
        .kernels = SC_FLOAT_KERNELS(run_noise),                                                 \
        .variant = (kind),                                                                      \
    }

NOISE(uniform_random, UNIFORM, "Uniform noise from `low` to `high`", ANY_NUMBER("low", 0),
      ANY_NUMBER("high", 1));
NOISE(gaussian_random, GAUSSIAN, "Normal noise with this `mean` and `std`", ANY_NUMBER("mean", 0),
      SC_ATTR_AMOUNT("std", 1));
