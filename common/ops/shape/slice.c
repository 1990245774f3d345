// Cuts a window out of a tensor: along one axis with a step, or along all.
#include "common/ops/arrays.h"

enum { AXIS, START, END, STEP };
enum { OFFSETS, SHAPE };
enum { SLICE, CROP };

// Gives SC_ANY for a place that depends on a size that is not known.
static int64_t place_along(int64_t size, int64_t place) {
    if (place >= 0 && place < INT64_MAX)
        return place;
    return size == SC_ANY ? SC_ANY : place < 0 ? size + place : size;
}

static sc_status infer_slice(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    SC_TRY(sc_expect_axis(call, x->shape.rank, sc_attr_of(call, AXIS)->integer));
    int axis = sc_axis_among(x->shape.rank, sc_attr_of(call, AXIS)->integer);
    int64_t size = x->shape.dims[axis];
    int64_t start = place_along(size, sc_attr_of(call, START)->integer);
    int64_t end = place_along(size, sc_attr_of(call, END)->integer);
    bool known = size != SC_ANY || (start != SC_ANY && end != SC_ANY);
    if (known && (start < 0 || start > end || (size != SC_ANY && end > size)))
        return sc_fail(SC_INVALID, "start and end must lie, in order, along axis %d of X %s", axis,
                       sc_shape_text(&x->shape).text);
    sc_shape shape = x->shape;
    int64_t step = sc_attr_of(call, STEP)->integer;
    shape.dims[axis] = !known ? SC_ANY : start == end ? 0 : (end - start - 1) / step + 1;
    return sc_type_reshaped(sc_out(call, 0), x, shape, axis > 0);
}

static int64_t offset_along(const sc_call *call, int axis) {
    const sc_attr *offsets = sc_attr_of(call, OFFSETS);
    return offsets->count > 0 ? offsets->ints[axis] : 0;
}

static sc_status infer_crop(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_attr *sizes = sc_attr_of(call, SHAPE);
    size_t offsets = sc_attr_of(call, OFFSETS)->count;
    sc_shape shape = x->shape;
    if (sizes->count != (size_t)shape.rank || (offsets > 0 && offsets != sizes->count))
        return sc_fail(SC_INVALID, "shape and offsets must have a number for each axis of X %s",
                       sc_shape_text(&x->shape).text);
    for (int i = 0; i < shape.rank; i++) {
        int64_t offset = offset_along(call, i);
        int64_t size = x->shape.dims[i];
        if (offset < 0 || sizes->ints[i] < -1 ||
            (size != SC_ANY && SC_MAX(sizes->ints[i], 0) > size - offset))
            return sc_fail(SC_INVALID, "shape and offsets must lie within X %s along axis %d",
                           sc_shape_text(&x->shape).text, i);
        shape.dims[i] = sizes->ints[i] >= 0 ? sizes->ints[i]
                        : size == SC_ANY    ? size
                                            : size - offset;
    }
    bool same_rows = shape.rank > 0 && sizes->ints[0] == -1 && offset_along(call, 0) == 0;
    return sc_type_reshaped(sc_out(call, 0), x, shape, same_rows);
}

// `whole` has the shape of X, and `part` that of Out.
static sc_view slice_of(const sc_call *call, const sc_tensor *whole, const sc_shape *part) {
    int axis = sc_axis_among(part->rank, sc_attr_of(call, AXIS)->integer);
    int64_t start = place_along(whole->shape.dims[axis], sc_attr_of(call, START)->integer);
    return sc_view_part(sc_view_of(whole), axis, start, part->dims[axis],
                        sc_attr_of(call, STEP)->integer);
}

static sc_view crop_of(const sc_call *call, const sc_tensor *whole, const sc_shape *part) {
    sc_view window = sc_view_of(whole);
    for (int axis = 0; axis < part->rank; axis++)
        window = sc_view_part(window, axis, offset_along(call, axis), part->dims[axis], 1);
    return window;
}

static sc_view window_of(const sc_call *call, const sc_tensor *whole, const sc_tensor *part) {
    return (call->op->def->variant == SLICE ? slice_of : crop_of)(call, whole, &part->shape);
}

static sc_status run(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    sc_copy_view(call, window_of(call, sc_in(call, 0), out), sc_view_of(out));
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, 1);
    const sc_tensor *dx = sc_out(call, 0);
    call->math->fill(sc_elements(dx), 0, dx->data);
    sc_copy_view(call, sc_view_of(dout), window_of(call, dx, dout));
    return SC_OK;
}

// clang-format off
#define PLACE(name, initial) {name, SC_TYPE_INT, {.integer = (initial)}, -0x1p48, INFINITY}
#define SLICE_ATTRS SC_ATTR_AXIS(1), PLACE("start", 0), PLACE("end", INT64_MAX), \
    {"step", SC_TYPE_INT, {.integer = 1}, 1, INFINITY}
#define CROP_ATTRS SC_ATTR_INTS("offsets"), SC_ATTR_INTS("shape")
// clang-format on

const sc_op_def sc_op_slice = {
    .name = "slice",
    .doc =
        "Every `step`-th place along `axis` of X, from `start` up to, but without, `end`. Below 0 "
        "they count from the end, which is also where it stops by default.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SLICE_ATTRS},
    .infer = infer_slice,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_slice_grad,
    .kernels = SC_ARRAY_KERNELS(run),
    .variant = SLICE,
};

const sc_op_def sc_op_crop = {
    .name = "crop",
    .doc =
        "The part of X that starts at `offsets`, or at 0, and has the shape `shape`, in which -1 "
        "takes the rest.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {CROP_ATTRS},
    .infer = infer_crop,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_crop_grad,
    .kernels = SC_ARRAY_KERNELS(run),
    .variant = CROP,
};

SC_GRAD_BY_TYPE(slice, run_grad, .attrs = {SLICE_ATTRS}, .variant = SLICE);
SC_GRAD_BY_TYPE(crop, run_grad, .attrs = {CROP_ATTRS}, .variant = CROP);
