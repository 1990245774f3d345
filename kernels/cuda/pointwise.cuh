// The kernels of kernels/pointwise.h.

#define DEFINE_KERNEL(name, expression)                                                    \
    static void map_##name(const sc_map *m) {                                              \
        const float *as = readable(m->a);                                                  \
        const float *bs = m->b ? readable(m->b) : as;                                      \
        const float *cs = m->c ? readable(m->c) : as;                                      \
        float *y = writable(m->y);                                                         \
        float first = static_cast<float>(m->p);                                            \
        float second = static_cast<float>(m->q);                                           \
        FOR_EACH(i, m->n, {                                                                \
            [[maybe_unused]] float a = as[i], b = bs[i], c = cs[i], p = first, q = second; \
            y[i] = (expression);                                                           \
        });                                                                                \
    }
SC_FORMULAS(DEFINE_KERNEL)
#undef DEFINE_KERNEL

static void map_reals(const sc_map *map) {
#define NAME_KERNEL(name, expression) map_##name,
    static void (*const kernels[])(const sc_map *) = {SC_FORMULAS(NAME_KERNEL)};
#undef NAME_KERNEL
    kernels[map->formula](map);
}

static void draw_noise(const sc_noise *wanted, void *result) {
    const uint64_t *streams = readable<uint64_t>(wanted->streams);
    float *y = writable(result);
    float offset = static_cast<float>(wanted->offset);
    float spread = static_cast<float>(wanted->spread);
    bool normal = wanted->normal;
    size_t n = wanted->n;
    FOR_EACH(i, wanted->lanes * n, {
        uint32_t bits = noise(streams[i / n], static_cast<uint32_t>(i % n));
        y[i] = offset + spread * drawn_number(normal, bits);
    });
}

static void map_integers(const sc_map *map, sc_dtype dtype) {
    sc_map m = *map;
    m.a = readable<void>(m.a);
    m.b = m.b ? readable<void>(m.b) : m.a;
    m.y = writable<void>(m.y);
    FOR_EACH(i, m.n, set_whole(dtype, m.y, i, whole_formula(&m, dtype, i)));
}

static void compare_elements(sc_relation relation, sc_dtype dtype, size_t n, const void *first,
                             const void *second, void *result) {
    const void *a = readable<void>(first);
    const void *b = readable<void>(second);
    uint8_t *truth = writable<uint8_t>(result);
    FOR_EACH(i, n, truth[i] = are_related(relation, dtype, a, b, i));
}

static void choose_elements(size_t size, size_t n, const void *conditions, const void *first,
                            const void *second, void *result) {
    const uint8_t *truth = readable<uint8_t>(conditions);
    const void *a = readable<void>(first);
    const void *b = readable<void>(second);
    void *y = writable<void>(result);
    FOR_EACH(i, n, move_element(size, truth[i] ? a : b, i, y, i));
}

static void cast_elements(sc_dtype from, sc_dtype to, size_t n, const void *values, void *result) {
    const void *x = readable<void>(values);
    void *y = writable<void>(result);
    FOR_EACH(i, n, cast_element(from, to, x, y, i));
}

static const sc_pointwise_math pointwise_math = {
    .map = map_reals,
    .noise = draw_noise,
    .map_integers = map_integers,
    .compare = compare_elements,
    .choose = choose_elements,
    .cast = cast_elements,
};
