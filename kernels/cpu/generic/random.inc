// Counter-based noise in 32-bit arithmetic, which vectorises. Digests depend on every constant.

INLINE uint32_t mix32(uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
    return bits ^ (bits >> 16);
}

INLINE uint32_t noise(uint64_t stream, uint32_t index) {
    return mix32(mix32((uint32_t)stream + index * 0x9e3779b9u) ^ (uint32_t)(stream >> 32));
}

// In (0, 1).
INLINE float unit(uint32_t bits) {
    return ((float)(int32_t)(bits >> 9) + 0.5f) * 0x1p-23f;
}

// For x in (0, 1), to about six digits: x is 2^e m with m near 1, and ln m = 2 atanh((m-1)/(m+1)).
INLINE float quick_log(float x) {
    int32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    int32_t exponent = (bits - 0x3f3504f3) >> 23;
    bits -= exponent * (1 << 23);
    memcpy(&x, &bits, sizeof x);
    float s = (x - 1) / (x + 1);
    float s2 = s * s;
    return (float)exponent * 0.69314718f + s * (2 + s2 * (2.0f / 3 + s2 * (0.4f + s2 * 2 / 7)));
}

// For x in (-pi/2, pi/2).
INLINE float quick_sin(float x) {
    float x2 = x * x;
    return x * (1 - x2 * (1.0f / 6 - x2 * (1.0f / 120 - x2 * (1.0f / 5040 - x2 * 2.7557e-6f))));
}

// Box and Muller's transform. Half a turn is enough for the sine to take every value.
INLINE float standard_normal(uint32_t bits) {
    float radius = sqrt(-2 * quick_log(unit(bits)));
    return radius * quick_sin((unit(mix32(bits + 1)) - 0.5f) * 3.14159265f);
}

static void uniform(size_t n, uint64_t stream, uint64_t first, double bound, void *y) {
    MAP(n, y, (2 * unit(noise(stream, (uint32_t)first + (uint32_t)i)) - 1) * (real)bound);
}

static void gaussian(size_t n, uint64_t stream, uint64_t first, double stddev, void *y) {
    MAP(n, y, standard_normal(noise(stream, (uint32_t)first + (uint32_t)i)) * (real)stddev);
}

static void dropout(size_t n, double rate, uint64_t stream, const void *x, void *y) {
    real boost = (real)(1 / (1 - rate));
    MAP(n, y, if_positive(unit(noise(stream, (uint32_t)i)) - (float)rate, IN(x) * boost));
}
