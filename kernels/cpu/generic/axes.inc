// The kernels of kernels/axes.h.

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

static void copy_chosen(size_t rows, size_t width, size_t size, const uint32_t *index,
                        uint32_t wanted, const void *from, void *to) {
    size_t bytes = width * size;
    for (size_t row = 0; row < rows && bytes > 0; row++)
        if (index[row] == wanted)
            memcpy((char *)to + row * bytes, (const char *)from + row * bytes, bytes);
}

static void accumulate_walk(const sc_walk *walk, const void *from, void *to) {
    for (size_t i = 0, n = sc_turns_of(walk, walk->depth); i < n; i++) {
        walk_place at = place_in_walk(walk, walk->depth, i);
        ((real *)to)[at.to] += ((const real *)from)[at.from];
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

static void running_sums(sc_axis axis, bool reverse, const void *x, void *y) {
    for (size_t line = 0; axis.length > 0 && line < axis.outer * axis.inner; line++)
        sum_up_line(axis, reverse, line, x, y);
}

static void rank_lines(const sc_ranking *ranking, const void *x) {
    size_t lines = ranking->count > 0 ? ranking->axis.outer * ranking->axis.inner : 0;
    for (size_t line = 0; line < lines; line++)
        rank_line(ranking, line, x);
}

static void move_ranked(const sc_ranking *ranking, bool back, const void *from, void *to) {
    for (size_t i = 0; i < ranking->axis.outer * ranking->count * ranking->axis.inner; i++)
        move_one_ranked(ranking, back, i, from, to);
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
