// The kernels of kernels/axes.h. Running sums and rankings have a thread for each line.

static void copy_walk(const sc_walk *loops, size_t size, const void *source, void *target) {
    sc_walk walk = *loops;
    const void *from = readable<void>(source);
    void *to = writable<void>(target);
    FOR_EACH(i, sc_turns_of(loops, loops->depth), {
        walk_place at = place_in_walk(&walk, walk.depth, i);
        move_element(size, from, at.from, to, at.to);
    });
}

static void copy_chosen(size_t rows, size_t width, size_t size, const uint32_t *choices,
                        uint32_t wanted, const void *source, void *target) {
    const uint32_t *index = readable<uint32_t>(choices);
    const void *from = readable<void>(source);
    void *to = writable<void>(target);
    FOR_EACH(i, rows * width, if (index[i / width] == wanted) move_element(size, from, i, to, i));
}

static void accumulate_walk(const sc_walk *loops, const void *source, void *target) {
    sc_walk walk = *loops;
    const float *from = readable(source);
    float *to = writable(target);
    FOR_EACH(i, sc_turns_of(loops, loops->depth), {
        walk_place at = place_in_walk(&walk, walk.depth, i);
        to[at.to] += from[at.from];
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

static void running_sums(sc_axis axis, bool reverse, const void *values, void *result) {
    const float *x = readable(values);
    float *y = writable(result);
    FOR_EACH(line, axis.length > 0 ? axis.outer * axis.inner : 0,
             sum_up_line(axis, reverse, line, x, y));
}

static void rank_lines(const sc_ranking *ranking, const void *values) {
    sc_ranking r = *ranking;
    r.places = writable<int64_t>(r.places);
    const float *x = readable(values);
    FOR_EACH(line, r.count > 0 ? r.axis.outer * r.axis.inner : 0, rank_line(&r, line, x));
}

static void move_ranked(const sc_ranking *ranking, bool back, const void *source, void *target) {
    sc_ranking r = *ranking;
    r.places = writable<int64_t>(r.places);
    const float *from = readable(source);
    float *to = writable(target);
    FOR_EACH(i, r.axis.outer * r.count * r.axis.inner, move_one_ranked(&r, back, i, from, to));
}

static const sc_axes_math axes_math = {
    .copy = copy_walk,
    .copy_chosen = copy_chosen,
    .accumulate = accumulate_walk,
    .extreme_axis = extreme_axis,
    .running_sums = running_sums,
    .rank = rank_lines,
    .move_ranked = move_ranked,
};
