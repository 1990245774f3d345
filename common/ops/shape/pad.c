// Makes a tensor larger: with a border, or with copies of itself.
#include "common/ops/arrays.h"

enum { PAD, MODE, VALUE };
enum { CONSTANT, REFLECT, SYMMETRIC };

// As in PyTorch, the pairs start with the last axis. `side` is 0 before X, and 1 after it.
static int64_t border(const sc_call *call, int axis, int side) {
    const sc_attr *pad = sc_attr_of(call, PAD);
    int at = 2 * (sc_in(call, 0)->shape.rank - 1 - axis) + side;
    return (size_t)at < pad->count ? pad->ints[at] : 0;
}

// How many places at the edge the mirror leaves out.
static int64_t unmirrored(const sc_call *call) {
    return sc_attr_of(call, MODE)->integer == REFLECT;
}

static sc_status infer_pad(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    size_t count = sc_attr_of(call, PAD)->count;
    bool mirrors = sc_attr_of(call, MODE)->integer != CONSTANT;
    sc_shape shape = x->shape;
    if (mirrors && sc_attr_of(call, VALUE)->number != 0)
        return sc_fail(SC_INVALID, "value is only for the mode constant");
    SC_TRY(sc_expect_value(sc_attr_of(call, VALUE)->number, x->dtype));
    if (count % 2 != 0 || count / 2 > (size_t)shape.rank)
        return sc_fail(SC_INVALID, "pad must have a pair for each of the last axes of X %s",
                       sc_shape_text(&x->shape).text);
    for (int i = 0; i < 2 * shape.rank; i++) {
        int64_t width = border(call, i / 2, i % 2);
        int64_t size = x->shape.dims[i / 2];
        if (width < 0 || width > INT32_MAX)
            return sc_fail(SC_INVALID, "pad must have widths from 0 to %d", INT32_MAX);
        if (mirrors && width > 0 && size != SC_ANY && width > size - unmirrored(call))
            return sc_fail(SC_INVALID, "pad is wider than what X %s has to mirror along axis %d",
                           sc_shape_text(&x->shape).text, i / 2);
        shape.dims[i / 2] += size == SC_ANY ? 0 : width;
    }
    bool same_rows = shape.rank > 0 && border(call, 0, 0) + border(call, 0, 1) == 0;
    return sc_type_reshaped(sc_out(call, 0), x, shape, same_rows);
}

// What lies within the borders along the first `axes` axes.
static sc_view inside(const sc_call *call, const sc_tensor *padded, int axes) {
    sc_view view = sc_view_of(padded);
    for (int axis = 0; axis < axes; axis++)
        view = sc_view_part(view, axis, border(call, axis, 0), sc_in(call, 0)->shape.dims[axis], 1);
    return view;
}

// A border, and what it is the image of. Both take in the borders of the later axes, so those are
// filled first.
static void find_mirror(const sc_call *call, const sc_tensor *padded, int axis, int side,
                        sc_view *original, sc_view *image) {
    sc_view slab = inside(call, padded, axis);
    int64_t width = border(call, axis, side);
    int64_t edge = border(call, axis, 0) + (side ? sc_in(call, 0)->shape.dims[axis] - 1 : 0);
    int64_t outwards = side ? 1 : -1;
    *image = sc_view_part(slab, axis, edge + outwards, width, outwards);
    *original = sc_view_part(slab, axis, edge - outwards * unmirrored(call), width, -outwards);
}

static sc_status run_pad(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    bool mirrors = sc_attr_of(call, MODE)->integer != CONSTANT;
    if (!mirrors)
        SC_TRY(sc_fill_with(call, sc_attr_of(call, VALUE)->number, out));
    sc_copy_view(call, sc_view_of(sc_in(call, 0)), inside(call, out, out->shape.rank));
    for (int i = 2 * out->shape.rank - 1; mirrors && i >= 0; i--) {
        sc_view original, image;
        find_mirror(call, out, i / 2, i % 2, &original, &image);
        sc_copy_view(call, original, image);
    }
    return SC_OK;
}

static sc_status run_pad_grad(const sc_call *call) {
    sc_tensor dout = *sc_in(call, 1);
    if (sc_attr_of(call, MODE)->integer != CONSTANT) {
        SC_TRY(sc_spare(call, sc_elements(&dout), &dout.data));
        sc_copy_elements(call, sc_in(call, 1), &dout);
        for (int i = 0; i < 2 * dout.shape.rank; i++) {
            sc_view original, image;
            find_mirror(call, &dout, i / 2, i % 2, &original, &image);
            sc_add_view(call, image, original);
        }
    }
    sc_copy_view(call, inside(call, &dout, dout.shape.rank), sc_view_of(sc_out(call, 0)));
    return SC_OK;
}

#define PAD_ATTRS                                                                    \
    SC_ATTR_INTS("pad"), SC_ATTR_CHOICE("mode", "constant", "reflect", "symmetric"), \
        SC_ATTR_NUMBER("value", 0, -INFINITY, INFINITY)

const sc_op_def sc_op_pad = {
    .name = "pad",
    .doc =
        "X with a border of `value`, or of its mirror image without the edge (reflect) or with it "
        "(symmetric). `pad` has the widths before and after each axis, from the last.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {PAD_ATTRS},
    .infer = infer_pad,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_pad_grad,
    .kernels = SC_ARRAY_KERNELS(run_pad),
};

SC_GRAD_BY_TYPE(pad, run_pad_grad, .attrs = {PAD_ATTRS});

// ---- Tiles. The repeats and the sizes are aligned at their ends, and the shorter begin with ones.

static int64_t from_end(size_t count, const int64_t *numbers, int back) {
    return (size_t)back <= count ? numbers[count - (size_t)back] : 1;
}

static sc_status infer_tile(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    const sc_attr *repeats = sc_attr_of(call, 0);
    if (repeats->count > SC_MAX_RANK)
        return sc_fail(SC_INVALID, "repeats may have up to %d numbers", SC_MAX_RANK);
    sc_shape shape = {SC_MAX(x->shape.rank, (int)repeats->count), {0}};
    for (int i = 0; i < shape.rank; i++) {
        int64_t times = from_end(repeats->count, repeats->ints, shape.rank - i);
        int64_t size = from_end((size_t)x->shape.rank, x->shape.dims, shape.rank - i);
        if (times < 0)
            return sc_fail(SC_INVALID, "repeats must be 0 or more");
        shape.dims[i] = SC_ANY;
        if (size != SC_ANY && __builtin_mul_overflow(size, times, &shape.dims[i]))
            return sc_fail(SC_INVALID, "Out is too large");
    }
    bool same_rows = shape.rank > 0 && shape.rank == x->shape.rank &&
                     from_end(repeats->count, repeats->ints, shape.rank) == 1;
    return sc_type_reshaped(sc_out(call, 0), x, shape, same_rows);
}

static sc_fold tiles_of(const sc_call *call, int rank) {
    const sc_shape *shape = &sc_in(call, 0)->shape;
    const sc_attr *repeats = sc_attr_of(call, 0);
    sc_fold fold = {0};
    for (int back = rank; back > 0; back--) {
        sc_fold_append(&fold, from_end(repeats->count, repeats->ints, back), true);
        sc_fold_append(&fold, from_end((size_t)shape->rank, shape->dims, back), false);
    }
    return fold;
}

static sc_status run_tile(const sc_call *call) {
    const sc_tensor *out = sc_out(call, 0);
    sc_fold fold = tiles_of(call, out->shape.rank);
    sc_spread(call, &fold, out->dtype, sc_in(call, 0)->data, out->data);
    return SC_OK;
}

static sc_status run_tile_grad(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, 1);
    sc_fold fold = tiles_of(call, dout->shape.rank);
    return sc_fold_up(call, &fold, SC_BY_SUM, dout->data, sc_out(call, 0)->data);
}

const sc_op_def sc_op_tile = {
    .name = "tile",
    .doc = "X repeated along each of the last axes as often as `repeats` says.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_INTS("repeats")},
    .infer = infer_tile,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_tile_grad,
    .kernels = SC_ARRAY_KERNELS(run_tile),
};

SC_GRAD_BY_TYPE(tile, run_tile_grad, .attrs = {SC_ATTR_INTS("repeats")});
