#include "common/ops/arrays.h"

#include <inttypes.h>
#include <stdio.h>

_Static_assert(2 * (int)SC_MAX_RANK <= (int)SC_MAX_WALK, "a walk takes any tensor, even tiled");

bool sc_is_not_float64(const sc_call *call) {
    return sc_call_dtype(call) != SC_F64;
}

sc_status sc_expect_dtypes(const sc_call *call, int slot, unsigned allowed) {
    sc_dtype found = sc_in(call, slot)->dtype;
    bool half = found == SC_F16 || found == SC_BF16; // which the plan casts
    if (allowed >> (half ? SC_F32 : found) & 1)
        return SC_OK;
    sc_phrase names = {""};
    for (unsigned d = 0, used = 0; d < SC_DTYPES; d++) {
        const char *gap = used == 0 ? "" : allowed >> d == 1 ? " or " : ", ";
        if (allowed >> d & 1)
            used += (unsigned)snprintf(names.text + used, sizeof names.text - used, "%s%s", gap,
                                       sc_dtype_names[d]);
    }
    return sc_fail(SC_INVALID, "%s is %s; expected %s", call->op->def->inputs[slot].name,
                   sc_dtype_names[found], names.text);
}

sc_status sc_infer_real_elementwise(const sc_call *call) {
    SC_TRY(sc_expect_dtypes(call, 0, SC_REAL_DTYPES));
    return sc_infer_elementwise(call);
}

sc_status sc_expect_value(double value, sc_dtype dtype) {
    static const struct {
        double least, below;
    } ranges[SC_DTYPES] = {[SC_I32] = {-0x1p31, 0x1p31},
                           [SC_I64] = {-0x1p63, 0x1p63},
                           [SC_U64] = {0, 0x1p63},
                           [SC_BOOLEAN] = {0, 2}};
    if (ranges[dtype].below == 0 ||
        (value == trunc(value) && value >= ranges[dtype].least && value < ranges[dtype].below))
        return SC_OK;
    return sc_fail(SC_INVALID, "value is %g, which does not fit %s", value, sc_dtype_names[dtype]);
}

sc_status sc_expect_axis(const sc_call *call, int rank, int64_t axis) {
    if (axis >= -rank && axis < rank)
        return SC_OK;
    return sc_fail(SC_INVALID, "X has shape %s, so there is no axis %" PRId64,
                   sc_shape_text(&sc_in(call, 0)->shape).text, axis);
}

sc_status sc_set_of_axes(const sc_call *call, const sc_attr *axes, unsigned *set) {
    int rank = sc_in(call, 0)->shape.rank;
    *set = 0;
    for (size_t i = 0; i < axes->count; i++) {
        SC_TRY(sc_expect_axis(call, rank, axes->ints[i]));
        int axis = sc_axis_among(rank, axes->ints[i]);
        if (*set >> axis & 1)
            return sc_fail(SC_INVALID, "axes has axis %d twice", axis);
        *set |= 1u << axis;
    }
    return SC_OK;
}

sc_status sc_type_reshaped(sc_tensor *out, const sc_tensor *x, sc_shape shape, bool same_rows) {
    if (!sc_shape_valid(&shape))
        return sc_fail(SC_INVALID, "Out is too large");
    *out = (sc_tensor){.dtype = x->dtype, .shape = shape, .lod = same_rows ? x->lod : (sc_lod){0}};
    return SC_OK;
}

// ---- Views

// Adds an innermost loop, or lengthens the last one if that goes on where this would end.
static void nest_loop(sc_walk *walk, size_t turns, ptrdiff_t from, ptrdiff_t to) {
    if (turns == 1)
        return;
    int last = walk->depth - 1;
    if (last >= 0 && walk->from[last] == from * (ptrdiff_t)turns &&
        walk->to[last] == to * (ptrdiff_t)turns)
        turns *= walk->turns[last];
    else
        last = walk->depth++;
    walk->turns[last] = turns;
    walk->from[last] = from;
    walk->to[last] = to;
}

static void end_walk(sc_walk *walk) {
    if (walk->depth == 0)
        *walk = (sc_walk){1, {1}, {1}, {1}};
}

sc_view sc_view_of(const sc_tensor *x) {
    sc_view view = {x, x->shape};
    for (int64_t axis = x->shape.rank - 1, stride = 1; axis >= 0; stride *= x->shape.dims[axis--])
        view.strides[axis] = stride;
    return view;
}

sc_view sc_view_part(sc_view view, int axis, int64_t start, int64_t count, int64_t step) {
    view.start += start * view.strides[axis];
    view.strides[axis] *= count > 1 ? step : 1; // else the step could be of any size
    view.shape.dims[axis] = count;
    return view;
}

// False if they are empty.
static bool walk_between(const sc_view *from, const sc_view *to, sc_walk *walk) {
    walk->depth = 0;
    for (int axis = 0; axis < from->shape.rank; axis++)
        nest_loop(walk, (size_t)from->shape.dims[axis], from->strides[axis], to->strides[axis]);
    end_walk(walk);
    return sc_turns_of(walk, walk->depth) > 0;
}

static void *start_of(const sc_view *view) {
    return sc_element_at(view->of, (size_t)view->start);
}

void sc_copy_view(const sc_call *call, sc_view from, sc_view to) {
    sc_walk walk;
    if (!walk_between(&from, &to, &walk))
        return;
    const sc_math *reals = call->device->math[call->op->device][from.of->dtype];
    int last = walk.depth - 1;
    bool rows = last <= 1 && walk.from[last] == 1 && walk.to[last] == 1;
    if (reals && rows && walk.from[0] > 0 && walk.to[0] > 0)
        reals->copy_rows(sc_turns_of(&walk, last), walk.turns[last], start_of(&from),
                         (size_t)walk.from[0], start_of(&to), (size_t)walk.to[0]);
    else
        sc_any_math(call)->axes->copy(&walk, sc_dtype_size(from.of->dtype), start_of(&from),
                                      start_of(&to));
}

void sc_rearrange(const sc_call *call, sc_view view, const void *from, void *to) {
    sc_tensor source = sc_dense(sc_call_dtype(call), view.shape, (void *)from);
    sc_tensor target = sc_dense(source.dtype, view.shape, to);
    view.of = &source;
    sc_copy_view(call, view, sc_view_of(&target));
}

void sc_add_view(const sc_call *call, sc_view from, sc_view to) {
    sc_walk walk;
    if (walk_between(&from, &to, &walk))
        call->math->axes->accumulate(&walk, start_of(&from), start_of(&to));
}

void sc_copy_elements(const sc_call *call, const sc_tensor *from, const sc_tensor *to) {
    sc_shape flat = SC_SHAPE((int64_t)sc_elements(from));
    sc_copy_view(call, (sc_view){from, flat, 0, {1}}, (sc_view){to, flat, 0, {1}});
}

// ---- Folds. Neighbours that go the same way count as one axis, and a size of 1 as none.

void sc_fold_append(sc_fold *fold, int64_t size, bool folded) {
    if (size == 1)
        return;
    if (fold->rank == 0 || fold->folded[fold->rank - 1] != folded) {
        fold->sizes[fold->rank] = 1;
        fold->folded[fold->rank++] = folded;
    }
    fold->sizes[fold->rank - 1] *= (size_t)size;
}

sc_fold sc_fold_of(const sc_shape *whole, unsigned folded_axes) {
    sc_fold fold = {0};
    for (int axis = 0; axis < whole->rank; axis++)
        sc_fold_append(&fold, whole->dims[axis], folded_axes >> axis & 1);
    return fold;
}

// Of the axes from `first` on.
static size_t span_from(const sc_fold *fold, int first, bool folded) {
    size_t product = 1;
    for (int axis = first; axis < fold->rank; axis++)
        product *= fold->folded[axis] == folded ? fold->sizes[axis] : 1;
    return product;
}

size_t sc_fold_span(const sc_fold *fold, bool folded) {
    return span_from(fold, 0, folded);
}

// Takes the innermost folded axis out of the fold, and returns it among the others. Without one,
// that is an axis of length 1.
static sc_axis unfold(sc_fold *fold) {
    int last = fold->rank - 1;
    while (last >= 0 && !fold->folded[last])
        last--;
    sc_axis axis = {1, 1, span_from(fold, last + 1, false)};
    for (int before = 0; before < last; before++)
        axis.outer *= fold->sizes[before];
    if (last >= 0) {
        axis.length = fold->sizes[last];
        fold->sizes[last] = 1;
        fold->folded[last] = false;
    }
    return axis;
}

static bool is_unfolded(const sc_fold *fold) {
    for (int axis = 0; axis < fold->rank; axis++)
        if (fold->folded[axis])
            return false;
    return true;
}

void sc_spread(const sc_call *call, const sc_fold *fold, sc_dtype dtype, const void *part,
               void *whole) {
    if (sc_fold_span(fold, true) == 0 || sc_fold_span(fold, false) == 0)
        return;
    const sc_math *reals = call->device->math[call->op->device][dtype];
    sc_fold rest = *fold;
    sc_axis only = unfold(&rest);
    if (reals && is_unfolded(&rest)) {
        reals->spread_axis(only, part, whole);
        return;
    }
    sc_walk walk = {0};
    for (int axis = 0; axis < fold->rank; axis++) {
        size_t kept = span_from(fold, axis + 1, false);
        nest_loop(&walk, fold->sizes[axis], fold->folded[axis] ? 0 : (ptrdiff_t)kept,
                  (ptrdiff_t)(kept * span_from(fold, axis + 1, true)));
    }
    end_walk(&walk);
    sc_any_math(call)->axes->copy(&walk, sc_dtype_size(dtype), part, whole);
}

sc_status sc_fill_with(const sc_call *call, double value, const sc_tensor *out) {
    const sc_math *reals = call->device->math[call->op->device][out->dtype];
    if (reals) {
        reals->fill(sc_elements(out), value, out->data);
        return SC_OK;
    }
    void *element = NULL;
    SC_TRY(sc_arena_new(&call->scratch->arena, &element, 1, sizeof(uint64_t)));
    call->device->math[SC_CPU][SC_F32]->pointwise->cast(SC_F64, out->dtype, 1, &value, element);
    SC_TRY(sc_call_stage(call, sizeof(uint64_t), &element));
    sc_fold all = sc_fold_of(&out->shape, ~0u);
    sc_spread(call, &all, out->dtype, element, out->data);
    return SC_OK;
}

sc_status sc_fold_up(const sc_call *call, const sc_fold *fold, sc_reduction by, const void *whole,
                     void *part) {
    if (sc_fold_span(fold, false) == 0)
        return SC_OK;
    if (sc_fold_span(fold, true) == 0) { // only a sum may be of nothing
        call->math->fill(sc_fold_span(fold, false), 0, part);
        return SC_OK;
    }
    sc_fold rest = *fold;
    do {
        sc_axis axis = unfold(&rest);
        void *reduced = part;
        if (!is_unfolded(&rest))
            SC_TRY(sc_spare(call, axis.outer * axis.inner, &reduced));
        if (by == SC_BY_SUM)
            call->math->sum_axis(axis, whole, reduced);
        else
            call->math->axes->extreme_axis(axis, by == SC_BY_MAX, whole, reduced);
        whole = reduced;
    } while (!is_unfolded(&rest));
    return SC_OK;
}
