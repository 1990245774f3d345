// The largest or the mean of each window on images, a strip of channels at a time.

// The part of a window that is inside its image, in pixels.
typedef struct {
    size_t corner, sizes[SC_SPACE_AXES];
    size_t line, plane; // how far apart those are
    real divisor;       // of a mean
} box;

INLINE box box_at(const sc_pooling *p, size_t image, const int64_t position[SC_SPACE_AXES]) {
    const sc_sweep *axes = p->windows.axes;
    box b = {image, {0}, (size_t)axes[2].in, (size_t)(axes[1].in * axes[2].in), 1};
    UNROLLED for (int i = 0; i < SC_SPACE_AXES; i++) {
        int64_t start = tapped(&axes[i], position[i], 0);
        int64_t end = SC_MIN(start + axes[i].taps, axes[i].in + axes[i].padding);
        int64_t inside = SC_MIN(end, axes[i].in) - SC_MAX(start, 0);
        b.corner = b.corner * (size_t)axes[i].in + (size_t)SC_MAX(start, 0);
        b.sizes[i] = (size_t)inside;
        b.divisor *= (real)(p->counts_padding ? end - start : inside);
    }
    return b;
}

INLINE bool next_position(const sc_windows *w, int64_t position[SC_SPACE_AXES]) {
    UNROLLED for (int axis = SC_SPACE_AXES - 1; axis >= 0; axis--) {
        if (++position[axis] < w->axes[axis].out)
            return true;
        position[axis] = 0;
    }
    return false;
}

#define EACH_PIXEL(pixel, b)                                                                   \
    for (size_t d_ = 0; d_ < (b)->sizes[0]; d_++)                                              \
        for (size_t h_ = 0; h_ < (b)->sizes[1]; h_++)                                          \
            for (size_t left_ = (b)->corner + d_ * (b)->plane + h_ * (b)->line, pixel = left_; \
                 pixel < left_ + (b)->sizes[2]; pixel++)

// NaN wins, as in relu.
INLINE void pool_strip(size_t count, const sc_pooling *p, const box *b, const real *restrict x,
                       real *restrict y) {
    size_t channels = p->windows.channels;
    real kept[STRIP];
    if (p->mean) {
        EACH_OF_STRIP(j) kept[j] = 0;
        EACH_PIXEL(pixel, b) EACH_OF_STRIP(j) kept[j] += x[pixel * channels + j];
        EACH_OF_STRIP(j) y[j] = kept[j] / b->divisor;
        return;
    }
    EACH_OF_STRIP(j) kept[j] = -INFINITY;
    EACH_PIXEL(pixel, b) EACH_OF_STRIP(j) {
        real value = x[pixel * channels + j];
        kept[j] = ((value > kept[j]) | (value != value)) ? value : kept[j];
    }
    EACH_OF_STRIP(j) y[j] = kept[j];
}

// The first of several that tie for the largest takes the gradient, and leaves the others zero.
INLINE void pool_strip_grad(size_t count, const sc_pooling *p, const box *b, const real *restrict x,
                            const real *restrict y, const real *restrict dy, real *restrict dx) {
    size_t channels = p->windows.channels;
    real slope[STRIP];
    if (p->mean) {
        EACH_OF_STRIP(j) slope[j] = dy[j] / b->divisor;
        EACH_PIXEL(pixel, b) EACH_OF_STRIP(j) dx[pixel * channels + j] += slope[j];
        return;
    }
    EACH_OF_STRIP(j) slope[j] = dy[j];
    EACH_PIXEL(pixel, b) EACH_OF_STRIP(j) {
        real value = x[pixel * channels + j];
        real left = slope[j];
        bool takes = (value == y[j]) | (value != value);
        dx[pixel * channels + j] += takes ? left : 0;
        slope[j] = takes ? 0 : left;
    }
}

static void pool_images(const sc_pooling *pooling, const void *x, void *result) {
    const sc_pooling p = *pooling;
    size_t channels = p.windows.channels;
    real *y = result;
    for (size_t image = 0; image < p.windows.images; image++) {
        int64_t position[SC_SPACE_AXES] = {0};
        do {
            box b = box_at(&p, image, position);
            for (size_t c = 0; c < channels; c += STRIP)
                WITH_STRIP(channels - c, pool_strip, &p, &b, (const real *)x + c, y + c);
            y += channels;
        } while (next_position(&p.windows, position));
    }
}

static void pool_images_grad(const sc_pooling *pooling, const void *x, const void *y,
                             const void *dy, void *dx) {
    const sc_pooling p = *pooling;
    size_t channels = p.windows.channels;
    size_t size = SC_VOLUME(&p.windows, in) * channels;
    for (size_t image = 0, at = 0; image < p.windows.images; image++) {
        int64_t position[SC_SPACE_AXES] = {0};
        fill(size, 0, (real *)dx + image * size);
        do {
            box b = box_at(&p, image, position);
            for (size_t c = 0; c < channels; c += STRIP)
                WITH_STRIP(channels - c, pool_strip_grad, &p, &b, (const real *)x + c,
                           (const real *)y + at + c, (const real *)dy + at + c, (real *)dx + c);
            at += channels;
        } while (next_position(&p.windows, position));
    }
}
