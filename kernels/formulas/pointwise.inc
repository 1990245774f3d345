// The functions that SC_FORMULAS calls. In float32 they are polynomials, as in logistic.inc.

INLINE real square_of(real x) {
    return x * x;
}

INLINE real clipped(real x, real low, real high) {
    real raised = x < low ? low : x;
    return raised > high ? high : raised;
}

// A NaN wins.
INLINE real larger_of(real a, real b) {
    return ((a > b) | (a != a)) ? a : b;
}

// What `a` gets of the gradient of the larger. A tie shares it.
INLINE real share_of_larger(real a, real b, real slope) {
    return a == b ? slope / 2 : a < b ? 0 : slope;
}

// The power of two comes in two factors, so that the result can overflow, or be subnormal.
INLINE real exponential(real x) {
    if (sizeof x > sizeof(float))
        return exp(x);
    uint32_t exponent = 0;
    float fraction = split_exponential((float)clipped(x, -104, 89), &exponent);
    uint32_t halved = (uint32_t)((int32_t)exponent >> 1);
    return fraction * two_to_the(halved) * two_to_the(exponent - halved);
}

// Of 2^e m, with m within a factor of the root of two from 1.
INLINE real logarithm(real x) {
    if (sizeof x > sizeof(float))
        return log(x);
    bool subnormal = x < 0x1p-126f;
    float m = (float)(subnormal ? x * 0x1p24f : x);
    uint32_t bits = 0;
    memcpy(&bits, &m, sizeof bits);
    int32_t exponent = (int32_t)(bits - 0x3f3504f3) >> 23;
    bits -= (uint32_t)exponent << 23;
    memcpy(&m, &bits, sizeof m);
    real usual = ((float)exponent - (subnormal ? 24.0f : 0.0f)) * 0.69314718f + log_one_plus(m - 1);
    real special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return ((x > 0) & (x < INFINITY)) ? usual : special;
}

// Near zero, where 1 - e^-2x cancels, five terms of Lambert's continued fraction.
INLINE real hyperbolic_tangent(real x) {
    if (sizeof x > sizeof(float))
        return tanh(x);
    real z = x * x;
    real small = decay(2 * x);
    real inside = 1 - z * (315 + 14 * z) / (945 + z * (420 + 15 * z));
    real outside = (1 - small) / (1 + small);
    return z < 0.5f ? x * inside : x < 0 ? -outside : outside;
}

INLINE real softplus(real x) {
    return if_positive(x, x) + log_one_plus(decay(x));
}

// Rounded from float64, which hides how C libraries differ in the last place.
INLINE real power_of(real base, real exponent) {
    return (real)pow((double)base, (double)exponent);
}

INLINE real drawn_number(bool normal, uint32_t bits) {
    return normal ? sqrt(squared_radius_of(bits)) * sine_of(bits) : unit(bits);
}
