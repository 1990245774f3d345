// Between integers and reals.

static void from_integers(size_t n, size_t size, const void *integers, void *result) {
    const int32_t *narrow = TYPED(const int32_t, integers);
    const int64_t *broad = TYPED(const int64_t, integers);
    real *y = writable(result);
    FOR_EACH(i, n, y[i] = size == sizeof(int32_t) ? (real)narrow[i] : (real)broad[i]);
}

static void to_index(size_t n, const void *values, uint32_t *result) {
    const real *x = readable(values);
    uint32_t *index = TYPED(uint32_t, result);
    FOR_EACH(i, n, {
        bool whole = x[i] >= 0 && x[i] < 0x1p31f && (real)(int32_t)x[i] == x[i];
        index[i] = whole ? (uint32_t)x[i] : UINT32_MAX;
    });
}

static void one_hot(size_t n, size_t classes, const uint32_t *numbers, void *result) {
    const uint32_t *index = TYPED(const uint32_t, numbers);
    real *y = writable(result);
    fill(n * classes, 0, y);
    FOR_EACH(i, n, y[i * classes + index[i]] = 1);
}
