// The kernels of kernels/pointwise.h. Each formula has a loop of its own, which vectorises.

#define DEFINE_LOOP(name, expression)                                                         \
    static void map_##name(size_t n, const real *as, const real *bs, const real *cs, real *y, \
                           real p, real q) {                                                  \
        for (size_t i = 0; i < n; i++) {                                                      \
            __attribute__((unused)) real a = as[i], b = bs[i], c = cs[i];                     \
            y[i] = (expression);                                                              \
        }                                                                                     \
    }
SC_FORMULAS(DEFINE_LOOP)
#undef DEFINE_LOOP

static void map_reals(const sc_map *m) {
#define NAME_LOOP(name, expression) map_##name,
    static __typeof__(map_ADD) *const loops[] = {SC_FORMULAS(NAME_LOOP)};
#undef NAME_LOOP
    loops[m->formula](m->n, m->a, m->b ? m->b : m->a, m->c ? m->c : m->a, m->y, (real)m->p,
                      (real)m->q);
}

static void draw_noise(const sc_noise *wanted, void *y) {
    sc_noise d = *wanted;
    for (size_t lane = 0; lane < d.lanes; lane++) {
        uint64_t stream = d.streams[lane];
        MAP(d.n, (real *)y + lane * d.n,
            (real)d.offset + (real)d.spread * drawn_number(d.normal, noise(stream, (uint32_t)i)));
    }
}

static void map_integers(const sc_map *map, sc_dtype dtype) {
    for (size_t i = 0; i < map->n; i++)
        set_whole(dtype, map->y, i, whole_formula(map, dtype, i));
}

static void compare_elements(sc_relation relation, sc_dtype dtype, size_t n, const void *a,
                             const void *b, void *truth) {
    for (size_t i = 0; i < n; i++)
        ((uint8_t *)truth)[i] = are_related(relation, dtype, a, b, i);
}

static void choose_elements(size_t size, size_t n, const void *truth, const void *a, const void *b,
                            void *y) {
    for (ptrdiff_t i = 0; i < (ptrdiff_t)n; i++)
        move_element(size, ((const uint8_t *)truth)[i] ? a : b, i, y, i);
}

static void cast_elements(sc_dtype from, sc_dtype to, size_t n, const void *x, void *y) {
    for (size_t i = 0; i < n; i++)
        cast_element(from, to, x, y, i);
}

static const struct sc_pointwise_math pointwise_math = {
    .map = map_reals,
    .noise = draw_noise,
    .map_integers = map_integers,
    .compare = compare_elements,
    .choose = choose_elements,
    .cast = cast_elements,
};
