// Single elements of what is done to images, each of them found from its index alone.
#include "kernels/images.h"

// The element of `in` that a tap lies on. It may be outside.
INLINE int64_t tapped(const sc_sweep *axis, int64_t position, int64_t tap) {
    return position * axis->stride - axis->padding + tap * axis->dilation;
}

// The position at which a tap lies on an element of `in`, or -1.
INLINE int64_t tapping(const sc_sweep *axis, int64_t element, int64_t tap) {
    int64_t reach = element - tapped(axis, 0, tap);
    bool hits = reach >= 0 && reach % axis->stride == 0 && reach / axis->stride < axis->out;
    return hits ? reach / axis->stride : -1;
}

INLINE real unfolded(const sc_sweep *down, const sc_sweep *across, const real *x, size_t index) {
    int64_t window = (int64_t)index % (down->out * across->out);
    int64_t row = (int64_t)index / (down->out * across->out);
    int64_t tap = row % (down->taps * across->taps);
    int64_t plane = row / (down->taps * across->taps);
    int64_t i = tapped(down, window / across->out, tap / across->taps);
    int64_t j = tapped(across, window % across->out, tap % across->taps);
    bool inside = i >= 0 && i < down->in && j >= 0 && j < across->in;
    return inside ? x[(plane * down->in + i) * across->in + j] : 0;
}

INLINE real folded(const sc_sweep *down, const sc_sweep *across, const real *dy, size_t index) {
    int64_t line = (int64_t)index / across->in;
    real total = 0;
    for (int64_t s = 0; s < down->taps; s++) {
        int64_t i = tapping(down, line % down->in, s);
        for (int64_t t = 0; i >= 0 && t < across->taps; t++) {
            int64_t j = tapping(across, (int64_t)index % across->in, t);
            int64_t row = (line / down->in * down->taps + s) * across->taps + t;
            total += j >= 0 ? dy[(row * down->out + i) * across->out + j] : 0;
        }
    }
    return total;
}

// A place between two elements of `in`, of which the second has `share` of the weight.
typedef struct {
    int64_t first, second;
    real share;
} between;

// It is found as a fraction of integers, so that every precision picks the same two.
INLINE between origin_of(const sc_resize *r, int axis, int64_t position) {
    int64_t in = r->in[axis];
    int64_t out = r->out[axis];
    int64_t above = r->align_corners ? position * (in - 1) : (2 * position + 1) * in - out;
    int64_t below = r->align_corners ? SC_MAX(out - 1, 1) : 2 * out;
    above = SC_MIN(SC_MAX(above, 0), (in - 1) * below);
    between found = {above / below, (above + below - 1) / below,
                     (real)(above % below) / (real)below};
    return found;
}

INLINE real resized(const sc_resize *r, const real *x, size_t index) {
    int64_t inner = (int64_t)r->inner;
    int64_t pixel = (int64_t)index / inner;
    between i = origin_of(r, 0, pixel / r->out[1] % r->out[0]);
    between j = origin_of(r, 1, pixel % r->out[1]);
    int64_t line = r->in[1] * inner;
    x += pixel / (r->out[0] * r->out[1]) * r->in[0] * line + (int64_t)index % inner;
    const real *top = x + i.first * line;
    const real *bottom = x + i.second * line;
    real above = top[j.first * inner] * (1 - j.share) + top[j.second * inner] * j.share;
    real below = bottom[j.first * inner] * (1 - j.share) + bottom[j.second * inner] * j.share;
    return above * (1 - i.share) + below * i.share;
}

// The first position whose origin lies beyond an element's predecessor.
INLINE int64_t first_reader(const sc_resize *r, int axis, int64_t element) {
    int64_t position = SC_MAX((element - 1) * r->out[axis] / r->in[axis] - 1, 0);
    while (position < r->out[axis] && origin_of(r, axis, position).second < element)
        position++;
    return position;
}

INLINE real resize_slope(const sc_resize *r, const real *dy, size_t index) {
    int64_t inner = (int64_t)r->inner;
    int64_t pixel = (int64_t)index / inner;
    int64_t row = pixel / r->in[1] % r->in[0];
    int64_t column = pixel % r->in[1];
    int64_t left = first_reader(r, 1, column);
    dy += pixel / (r->in[0] * r->in[1]) * r->out[0] * r->out[1] * inner + (int64_t)index % inner;
    real total = 0;
    for (int64_t p = first_reader(r, 0, row); p < r->out[0]; p++) {
        between i = origin_of(r, 0, p);
        if (i.first > row)
            break;
        real line = 0;
        for (int64_t q = left; q < r->out[1]; q++) {
            between j = origin_of(r, 1, q);
            if (j.first > column)
                break;
            line += dy[(p * r->out[1] + q) * inner] * (j.first == column ? 1 - j.share : j.share);
        }
        total += line * (i.first == row ? 1 - i.share : i.share);
    }
    return total;
}

// What is raised to the power of beta for channel c of the pixel whose channel 0 is at `x`.
INLINE real lrn_base(const sc_lrn *lrn, const real *x, size_t c) {
    size_t end = SC_MIN(c + (lrn->size + 1) / 2, lrn->axis.length);
    real squares = 0;
    for (size_t j = c - SC_MIN(c, lrn->size / 2); j < end; j++)
        squares += x[j * lrn->axis.inner] * x[j * lrn->axis.inner];
    return (real)lrn->k + squares * (real)(lrn->alpha / (double)lrn->size);
}

INLINE real lrn_value(const sc_lrn *lrn, const real *x, size_t index) {
    size_t c = index / lrn->axis.inner % lrn->axis.length;
    return x[index] / pow(lrn_base(lrn, x + index - c * lrn->axis.inner, c), (real)lrn->beta);
}

INLINE real lrn_slope(const sc_lrn *lrn, const real *x, const real *y, const real *dy,
                      size_t index) {
    size_t inner = lrn->axis.inner;
    size_t c = index / inner % lrn->axis.length;
    size_t pixel = index - c * inner;
    size_t end = SC_MIN(c + lrn->size / 2 + 1, lrn->axis.length);
    real through_squares = 0;
    for (size_t j = c - SC_MIN(c, (lrn->size - 1) / 2); j < end; j++)
        through_squares +=
            dy[pixel + j * inner] * y[pixel + j * inner] / lrn_base(lrn, x + pixel, j);
    return dy[index] / pow(lrn_base(lrn, x + pixel, c), (real)lrn->beta) -
           x[index] * through_squares * (real)(2 * lrn->alpha * lrn->beta / (double)lrn->size);
}
