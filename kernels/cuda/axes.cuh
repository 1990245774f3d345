// The kernels of kernels/axes.h that differ between devices.

static void copy_walk(const sc_walk *loops, size_t size, const void *source, void *target) {
    sc_walk walk = *loops;
    const void *from = readable<void>(source);
    void *to = writable<void>(target);
    FOR_EACH(i, sc_turns_of(loops, loops->depth), {
        walk_place at = place_in_walk(&walk, walk.depth, i);
        move_element(size, from, at.from, to, at.to);
    });
}

// In rounds, as sum_axis.
static void extreme_axis(sc_axis axis, bool largest, const void *values, void *result) {
    size_t parts = parts_of(axis.length, 32);
    size_t stride = parts * axis.inner;
    size_t slab = axis.length * axis.inner;
    float sign = largest ? 1 : -1;
    const float *x = readable(values);
    float *y = parts == 1 ? writable(result) : scratch(axis.outer * stride);
    FOR_EACH(i, axis.outer * stride, {
        float best = -INFINITY;
        for (size_t at = i % stride; at < slab; at += stride)
            best = larger_of(best, sign * x[i / stride * slab + at]);
        y[i] = sign * best;
    });
    if (parts > 1)
        extreme_axis({axis.outer, parts, axis.inner}, largest, y, result);
}
