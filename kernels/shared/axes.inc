// The kernels of kernels/axes.h, but for the two that each device has its own of.

static void copy_chosen(size_t rows, size_t width, size_t size, const uint32_t *choices,
                        uint32_t wanted, const void *source, void *target) {
    const uint32_t *index = TYPED(const uint32_t, choices);
    const void *from = TYPED(const void, source);
    void *to = TYPED(void, target);
    FOR_CELLS(row, column, rows, width, {
        ptrdiff_t at = (ptrdiff_t)(row * width + column);
        if (index[row] == wanted)
            move_element(size, from, at, to, at);
    });
}

static void accumulate_walk(const sc_walk *loops, const void *source, void *target) {
    sc_walk walk = *loops;
    const real *from = readable(source);
    real *to = writable(target);
    FOR_EACH(i, sc_turns_of(loops, loops->depth), {
        walk_place at = place_in_walk(&walk, walk.depth, i);
        to[at.to] += from[at.from];
    });
}

static void running_sums(sc_axis axis, bool reverse, const void *values, void *result) {
    const real *x = readable(values);
    real *y = writable(result);
    FOR_EACH(line, axis.length > 0 ? axis.outer * axis.inner : 0, {
        size_t start = start_of_line(axis.length, axis.inner, line);
        double total = 0;
        for (size_t k = 0; k < axis.length; k++) {
            size_t at = start + (reverse ? axis.length - 1 - k : k) * axis.inner;
            total += x[at];
            y[at] = (real)total;
        }
    });
}

static void rank_lines(const sc_ranking *ranking, const void *values) {
    sc_ranking r = *ranking;
    r.places = TYPED(int64_t, r.places);
    const real *x = readable(values);
    FOR_EACH(line, r.count > 0 ? r.axis.outer * r.axis.inner : 0, rank_line(&r, line, x));
}

static void move_ranked(const sc_ranking *ranking, bool back, const void *source, void *target) {
    const int64_t *places = TYPED(const int64_t, ranking->places);
    const real *from = readable(source);
    real *to = writable(target);
    sc_axis axis = ranking->axis;
    size_t ranked = ranking->count * axis.inner;
    FOR_CELLS(slab, k, axis.outer, ranked, {
        size_t i = slab * ranked + k;
        size_t at = (slab * axis.length + (size_t)places[i]) * axis.inner + k % axis.inner;
        to[back ? at : i] = from[back ? i : at];
    });
}

static const struct sc_axes_math axes_math = {
    .copy = copy_walk,
    .copy_chosen = copy_chosen,
    .accumulate = accumulate_walk,
    .extreme_axis = extreme_axis,
    .running_sums = running_sums,
    .rank = rank_lines,
    .move_ranked = move_ranked,
};
