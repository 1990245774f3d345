// The kernels of kernels/images.h.
#include "kernels/formulas/images.inc"

#include "kernels/cpu/generic/patches.inc"
#include "kernels/cpu/generic/pooling.inc"

static void add_bias(sc_axis axis, const void *bias, void *result) {
    for (real *y = result; axis.outer-- > 0; y += axis.length)
        add_row(axis.length, y, bias, y);
}

static void unfold(const sc_windows *w, const void *x, void *y) {
    MAP(w->images * w->channels * SC_VOLUME(w, taps) * SC_VOLUME(w, out), y,
        unfolded(&w->axes[1], &w->axes[2], x, i));
}

static void fold(const sc_windows *w, const void *dy, void *dx) {
    MAP(w->images * w->channels * SC_VOLUME(w, in), dx, folded(&w->axes[1], &w->axes[2], dy, i));
}

static void resize(const sc_resize *r, const void *x, void *y) {
    MAP(r->outer * (size_t)(r->out[0] * r->out[1]) * r->inner, y, resized(r, x, i));
}

static void resize_grad(const sc_resize *r, const void *dy, void *dx) {
    MAP(r->outer * (size_t)(r->in[0] * r->in[1]) * r->inner, dx, resize_slope(r, dy, i));
}

static void lrn(const sc_lrn *l, const void *x, void *y) {
    MAP(l->axis.outer * l->axis.length * l->axis.inner, y, lrn_value(l, x, i));
}

static void lrn_grad(const sc_lrn *l, const void *x, const void *y, const void *dy, void *dx) {
    MAP(l->axis.outer * l->axis.length * l->axis.inner, dx, lrn_slope(l, x, y, dy, i));
}

static const sc_images_math images_math = {
    .add_bias = add_bias,
    .pool = pool_images,
    .pool_grad = pool_images_grad,
    .unfold = unfold,
    .fold = fold,
    .resize = resize,
    .resize_grad = resize_grad,
    .lrn = lrn,
    .lrn_grad = lrn_grad,
    .gather_patches = gather_patches,
    .add_patches = add_patches,
    .moments = moments,
    .normalize_slopes = normalize_slopes,
    .merge_moments = merge_moments,
};
