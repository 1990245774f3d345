// The kernels of kernels/pointwise.h. Each formula has a loop of its own, which vectorises.

#define DEFINE_LOOP(name, expression)                                                            \
    static void map_##name(const sc_map *m) {                                                    \
        const real *as = readable(m->a);                                                         \
        const real *bs = readable(m->b ? m->b : m->a);                                           \
        const real *cs = readable(m->c ? m->c : m->a);                                           \
        real *y = writable(m->y);                                                                \
        real first = (real)m->p;                                                                 \
        real second = (real)m->q;                                                                \
        FOR_EACH(i, m->n, {                                                                      \
            __attribute__((unused)) real a = as[i], b = bs[i], c = cs[i], p = first, q = second; \
            y[i] = (expression);                                                                 \
        });                                                                                      \
    }
SC_FORMULAS(DEFINE_LOOP)
#undef DEFINE_LOOP

static void map_reals(const sc_map *map) {
#define NAME_LOOP(name, expression) map_##name,
    static void (*const loops[])(const sc_map *) = {SC_FORMULAS(NAME_LOOP)};
#undef NAME_LOOP
    loops[map->formula](map);
}

static void draw_noise(const sc_noise *wanted, void *result) {
    const uint64_t *streams = TYPED(const uint64_t, wanted->streams);
    real *y = writable(result);
    real offset = (real)wanted->offset;
    real spread = (real)wanted->spread;
    bool normal = wanted->normal;
    size_t n = wanted->n;
    FOR_CELLS(lane, i, wanted->lanes, n, {
        y[lane * n + i] = offset + spread * drawn_number(normal, noise(streams[lane], (uint32_t)i));
    });
}

static void map_integers(const sc_map *map, sc_dtype dtype) {
    sc_map m = *map;
    m.a = TYPED(const void, m.a);
    m.b = TYPED(const void, m.b ? m.b : m.a);
    m.y = TYPED(void, m.y);
    FOR_EACH(i, m.n, set_whole(dtype, m.y, i, whole_formula(&m, dtype, i)));
}

static void compare_elements(sc_relation relation, sc_dtype dtype, size_t n, const void *first,
                             const void *second, void *result) {
    const void *a = TYPED(const void, first);
    const void *b = TYPED(const void, second);
    uint8_t *truth = TYPED(uint8_t, result);
    FOR_EACH(i, n, truth[i] = are_related(relation, dtype, a, b, i));
}

static void choose_elements(size_t size, size_t n, const void *conditions, const void *first,
                            const void *second, void *result) {
    const uint8_t *truth = TYPED(const uint8_t, conditions);
    const void *a = TYPED(const void, first);
    const void *b = TYPED(const void, second);
    void *y = TYPED(void, result);
    FOR_EACH(i, n, move_element(size, truth[i] ? a : b, (ptrdiff_t)i, y, (ptrdiff_t)i));
}

static void cast_elements(sc_dtype from, sc_dtype to, size_t n, const void *values, void *result) {
    const void *x = TYPED(const void, values);
    void *y = TYPED(void, result);
    FOR_EACH(i, n, cast_element(from, to, x, y, i));
}

static const struct sc_pointwise_math pointwise_math = {
    .map = map_reals,
    .noise = draw_noise,
    .map_integers = map_integers,
    .compare = compare_elements,
    .choose = choose_elements,
    .cast = cast_elements,
};
