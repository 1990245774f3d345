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
    return (float)exponent * 0.69314718f +
           s * (2 + s2 * (2.0f / 3 + s2 * (0.4f + s2 * (2.0f / 7))));
}

// For x in (-pi/2, pi/2).
INLINE float quick_sin(float x) {
    float x2 = x * x;
    return x * (1 - x2 * (1.0f / 6 - x2 * (1.0f / 120 - x2 * (1.0f / 5040 - x2 * 2.7557e-6f))));
}

enum { BURST = 256 };

// Box and Muller's transform, in which half a turn is enough for the sine to take every value. It
// takes three loops, since a core overlaps more turns of a short one.
INLINE void shape_noise(bool normal, size_t n, const uint32_t *bits, real spread,
                        real *restrict y) {
    if (!normal) {
        MAP(n, y, (2 * unit(bits[i]) - 1) * spread);
        return;
    }
    float squares[BURST];
    float sines[BURST];
    for (size_t i = 0; i < n; i++)
        squares[i] = -2 * quick_log(unit(bits[i]));
    for (size_t i = 0; i < n; i++)
        sines[i] = quick_sin((unit(mix32(bits[i] + 1)) - 0.5f) * 3.14159265f);
    MAP(n, y, sqrt(squares[i]) * sines[i] * spread);
}

static void draw(bool normal, size_t n, uint64_t stream, uint32_t first, real spread, real *y) {
    for (size_t done = 0; done < n; done += BURST) {
        uint32_t bits[BURST];
        size_t count = SC_MIN(BURST, n - done);
        for (uint32_t i = 0; i < count; i++)
            bits[i] = noise(stream, first + (uint32_t)done + i);
        shape_noise(normal, count, bits, spread, y + done);
    }
}

// Short rows share a burst. Each writes a whole vector of bits, whose end the next one replaces.
static void draw_rows(bool normal, size_t rows, size_t width, const uint64_t *streams, real spread,
                      void *const *addresses) {
    enum { SHORT = 16 };
    for (size_t r = 0; width > SHORT && r < rows; r++)
        draw(normal, width, streams[r], 0, spread, addresses[r]);
    for (size_t first = 0; width <= SHORT && first < rows; first += BURST / SHORT) {
        size_t count = SC_MIN(BURST / SHORT, rows - first);
        uint32_t bits[BURST];
        real drawn[BURST];
        for (size_t r = 0; r < count; r++) {
            _Pragma("GCC unroll 1") for (uint32_t j = 0; j < SHORT; j++) bits[r * width + j] =
                noise(streams[first + r], j);
        }
        shape_noise(normal, count * width, bits, spread, drawn);
        store_rows(count, width, drawn, addresses + first, 0);
    }
}

static void uniform(size_t n, uint64_t stream, uint64_t first, double bound, void *y) {
    draw(false, n, stream, (uint32_t)first, (real)bound, y);
}

static void gaussian(size_t n, uint64_t stream, uint64_t first, double stddev, void *y) {
    draw(true, n, stream, (uint32_t)first, (real)stddev, y);
}

static void uniform_rows(size_t rows, size_t width, const uint64_t *streams, double bound,
                         void *const *addresses) {
    draw_rows(false, rows, width, streams, (real)bound, addresses);
}

static void gaussian_rows(size_t rows, size_t width, const uint64_t *streams, double stddev,
                          void *const *addresses) {
    draw_rows(true, rows, width, streams, (real)stddev, addresses);
}

static void dropout(size_t n, double rate, uint64_t stream, const void *x, void *y) {
    real boost = (real)(1 / (1 - rate));
    MAP(n, y, if_positive(unit(noise(stream, (uint32_t)i)) - (float)rate, IN(x) * boost));
}
