// The kernels of kernels/axes.h that differ between devices.

static void copy_walk(const sc_walk *walk, size_t size, const void *from, void *to) {
    int last = walk->depth - 1;
    ptrdiff_t turns = (ptrdiff_t)walk->turns[last];
    ptrdiff_t from_step = walk->from[last];
    ptrdiff_t to_step = walk->to[last];
    for (size_t row = 0, rows = turns > 0 ? sc_turns_of(walk, last) : 0; row < rows; row++) {
        walk_place at = place_in_walk(walk, last, row);
        const char *source = (const char *)from + at.from * (ptrdiff_t)size;
        char *target = (char *)to + at.to * (ptrdiff_t)size;
        if (from_step == 1 && to_step == 1)
            memcpy(target, source, (size_t)turns * size);
        else
            for (ptrdiff_t i = 0; i < turns; i++)
                move_element(size, source, i * from_step, target, i * to_step);
    }
}

static void extreme_axis(sc_axis axis, bool largest, const void *x, void *y) {
    real sign = largest ? 1 : -1;
    for (size_t o = 0; o < axis.outer; o++) {
        const real *row = (const real *)x + o * axis.length * axis.inner;
        real *best = (real *)y + o * axis.inner;
        MAP(axis.inner, best, row[i]);
        for (size_t k = 1; k < axis.length; k++)
            MAP(axis.inner, best, sign * larger_of(sign * best[i], sign * row[k * axis.inner + i]));
    }
}
