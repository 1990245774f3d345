// Single elements of any dtype. A loop over one of these tests the same dtype at every turn, which
// costs little.

INLINE void move_element(size_t size, const void *from, ptrdiff_t i, void *to, ptrdiff_t j) {
    if (size == 4)
        ((uint32_t *)to)[j] = ((const uint32_t *)from)[i];
    else if (size == 8)
        ((uint64_t *)to)[j] = ((const uint64_t *)from)[i];
    else if (size == 2)
        ((uint16_t *)to)[j] = ((const uint16_t *)from)[i];
    else
        ((uint8_t *)to)[j] = ((const uint8_t *)from)[i];
}

// ---- Floats of 16 bits, of which `width` are the fraction's

INLINE int width_of_half(sc_dtype dtype) {
    return dtype == SC_F16 ? 10 : 7;
}

INLINE double widened_half(uint16_t bits, int width) {
    int top = 0x7fff >> width;
    int exponent = (bits >> width) & top;
    int fraction = bits & ((1 << width) - 1);
    int significand = exponent > 0 ? fraction + (1 << width) : fraction;
    double size = ldexp((double)significand, SC_MAX(exponent, 1) - top / 2 - width);
    if (exponent == top)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

// Rounds once, to the nearest, with ties to even.
INLINE uint16_t nearest_half(double value, int width) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    int top = 0x7fff >> width;
    int sign = (int)(bits >> 63) << 15;
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + top / 2;
    if (exponent >= top)
        return (uint16_t)(sign | top << width | (value != value ? 1 << (width - 1) : 0));
    uint64_t significand = (bits << 12 >> 12) + (UINT64_C(1) << 52);
    int dropped = SC_MIN(52 - width + SC_MAX(1 - exponent, 0), 62);
    significand += (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1);
    return (uint16_t)(sign |
                      (((SC_MAX(exponent, 1) - 1) << width) + (int)(significand >> dropped)));
}

// ---- Reading and writing

INLINE bool is_whole(sc_dtype dtype) {
    return dtype == SC_I32 || dtype == SC_I64 || dtype == SC_U64 || dtype == SC_BOOLEAN;
}

INLINE int64_t whole_at(sc_dtype dtype, const void *x, size_t i) {
    if (dtype == SC_BOOLEAN)
        return ((const uint8_t *)x)[i] != 0;
    return dtype == SC_I32 ? ((const int32_t *)x)[i] : ((const int64_t *)x)[i];
}

INLINE double float_at(sc_dtype dtype, const void *x, size_t i) {
    if (dtype == SC_F32 || dtype == SC_F64)
        return dtype == SC_F32 ? ((const float *)x)[i] : ((const double *)x)[i];
    return widened_half(((const uint16_t *)x)[i], width_of_half(dtype));
}

INLINE void set_whole(sc_dtype dtype, void *y, size_t i, int64_t value) {
    if (dtype == SC_BOOLEAN)
        ((uint8_t *)y)[i] = value != 0;
    else if (dtype == SC_I32)
        ((int32_t *)y)[i] = (int32_t)value;
    else
        ((int64_t *)y)[i] = value;
}

// C leaves NaN and what is out of range undefined, and CPUs and GPUs differ on them.
INLINE int64_t truncated(double value, int64_t largest) {
    double bound = (double)largest;
    if (value != value)
        return 0;
    return value >= bound ? largest : value <= -bound - 1 ? -largest - 1 : (int64_t)value;
}

INLINE void set_float(sc_dtype dtype, void *y, size_t i, double value) {
    if (dtype == SC_F32)
        ((float *)y)[i] = (float)value;
    else if (dtype == SC_F64)
        ((double *)y)[i] = value;
    else if (dtype == SC_BOOLEAN)
        set_whole(dtype, y, i, value != 0);
    else if (is_whole(dtype))
        set_whole(dtype, y, i, truncated(value, dtype == SC_I32 ? INT32_MAX : INT64_MAX));
    else
        ((uint16_t *)y)[i] = nearest_half(value, width_of_half(dtype));
}

// ---- Operations

INLINE void cast_element(sc_dtype from, sc_dtype to, const void *x, void *y, size_t i) {
    if (!is_whole(from))
        set_float(to, y, i, float_at(from, x, i));
    else if (is_whole(to))
        set_whole(to, y, i, whole_at(from, x, i));
    else if (to == SC_F32) // by way of a double it would be rounded twice
        ((float *)y)[i] = (float)whole_at(from, x, i);
    else
        set_float(to, y, i, (double)whole_at(from, x, i));
}

INLINE bool are_related(sc_relation relation, sc_dtype dtype, const void *a, const void *b,
                        size_t i) {
    if (is_whole(dtype)) {
        int64_t left = whole_at(dtype, a, i);
        int64_t right = whole_at(dtype, b, i);
        return relation == SC_IS_LESS ? left < right : left == right;
    }
    double left = float_at(dtype, a, i);
    double right = float_at(dtype, b, i);
    return relation == SC_IS_LESS ? left < right : left == right;
}

// Unsigned arithmetic wraps around, where signed would be undefined.
INLINE int64_t whole_formula(const sc_map *map, sc_dtype dtype, size_t i) {
    int64_t a = whole_at(dtype, map->a, i);
    if (map->formula == SC_MAP_SCALE)
        return (int64_t)((uint64_t)a * (uint64_t)(int64_t)map->p + (uint64_t)(int64_t)map->q);
    int64_t b = whole_at(dtype, map->b, i);
    switch (map->formula) {
    case SC_MAP_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case SC_MAP_SUBTRACT:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case SC_MAP_MULTIPLY:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    default:
        return (a > b) == (map->formula == SC_MAP_MAXIMUM) ? a : b;
    }
}
