// Walks, and the work on one line of a tensor [outer, length, inner], which has outer * inner.

typedef struct {
    ptrdiff_t from, to;
} walk_place;

// Where the outermost `depth` loops are at their turn-th turn. The loop here has a fixed length, so
// that a GPU can keep the walk in registers.
INLINE walk_place place_in_walk(const sc_walk *walk, int depth, size_t turn) {
    walk_place place = {0, 0};
    for (int loop = SC_MAX_WALK - 1; loop >= 0; loop--) {
        if (loop >= depth)
            continue;
        size_t outer = loop > 0 ? turn / walk->turns[loop] : 0;
        ptrdiff_t own = (ptrdiff_t)(turn - outer * walk->turns[loop]);
        place.from += own * walk->from[loop];
        place.to += own * walk->to[loop];
        turn = outer;
    }
    return place;
}

INLINE size_t start_of_line(size_t length, size_t inner, size_t line) {
    return line / inner * length * inner + line % inner;
}

// ---- Ranking. The best so far are kept in a heap, with the worst of them on top.

typedef struct {
    const real *x;
    int64_t *places;
    size_t stride; // of both
    bool descending;
} ranked_line;

INLINE bool ranks_before(const ranked_line *line, int64_t i, int64_t j) {
    real a = line->x[i * line->stride];
    real b = line->x[j * line->stride];
    if (a == b || (a != a && b != b))
        return i < j;
    return (a > b || a != a) == line->descending;
}

// Puts `place` in the hole, or as far below it as it belongs.
INLINE void sift_down(const ranked_line *line, size_t count, size_t hole, int64_t place) {
    int64_t *heap = line->places;
    size_t stride = line->stride;
    for (size_t child = 2 * hole + 1; child < count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < count &&
            ranks_before(line, heap[child * stride], heap[(child + 1) * stride]))
            child++;
        if (!ranks_before(line, place, heap[child * stride]))
            break;
        heap[hole * stride] = heap[child * stride];
    }
    heap[hole * stride] = place;
}

// The count may not be 0.
INLINE void rank_line(const sc_ranking *ranking, size_t number, const real *x) {
    sc_axis axis = ranking->axis;
    size_t count = ranking->count;
    ranked_line line = {x + start_of_line(axis.length, axis.inner, number),
                        ranking->places + start_of_line(count, axis.inner, number), axis.inner,
                        ranking->descending};
    for (size_t k = count; k-- > 0;)
        sift_down(&line, count, k, (int64_t)k);
    for (size_t k = count; k < axis.length; k++)
        if (ranks_before(&line, (int64_t)k, line.places[0]))
            sift_down(&line, count, 0, (int64_t)k);
    for (size_t k = count - 1; k > 0; k--) {
        int64_t worst = line.places[0];
        sift_down(&line, k, 0, line.places[k * axis.inner]);
        line.places[k * axis.inner] = worst;
    }
}
