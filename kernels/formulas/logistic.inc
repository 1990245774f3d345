// The logistic function and its loss, for one element; and the softmax's loss, for one row.

INLINE real if_positive(real condition, real value) {
    return condition > 0 ? value : 0;
}

// e^x as 2^n e^r, with r small. Returns e^r, and gives n in two's complement.
INLINE float split_exponential(float x, uint32_t *exponent) {
    const float shifter = 0x1.8p23f; // adding it rounds to an integer, in the low bits
    float shifted = x * 1.44269504f + shifter;
    float n = shifted - shifter;
    float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    float tail =
        1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040))));
    memcpy(exponent, &shifted, sizeof *exponent);
    *exponent -= 0x4b400000; // the shifter's bits
    return 1 + (r + r * r * (0.5f + r * tail));
}

INLINE float two_to_the(uint32_t exponent) {
    uint32_t bits = (exponent + 127) << 23;
    float power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

// In float32 the next two are polynomials, good to a few units in the last place. Unlike the C
// library's functions they vectorise, and give the same bits on every machine.

// e^-|x|.
INLINE real decay(real x) {
    if (sizeof x > sizeof(float))
        return exp(-fabs(x));
    uint32_t exponent = 0;
    float fraction = split_exponential(fabs(x) > 87 ? -87 : -fabs(x), &exponent);
    return fraction * two_to_the(exponent);
}

// ln(1 + x) for x from 0 to 1, which is 2 atanh(x / (2 + x)).
INLINE real log_one_plus(real x) {
    if (sizeof x > sizeof(float))
        return log1p(x);
    float s = (float)(x / (2 + x));
    float z = s * s;
    float tail = 2.0f / 7 + z * (2.0f / 9 + z * (2.0f / 11 + z * (2.0f / 13)));
    return s * (2 + z * (2.0f / 3 + z * (2.0f / 5 + z * tail)));
}

INLINE real logistic(real x) {
    real small = decay(x);
    return (x < 0 ? small : 1) / (1 + small);
}

INLINE real cross_entropy(real logit, real label) {
    return logit * (if_positive(logit, 1) - label) + log_one_plus(decay(logit));
}

// The sum of e^(logit - largest), but for the largest's own 1, which would round small terms away.
INLINE real lesser_exponentials(size_t width, const real *logits, size_t largest) {
    real total = 0;
    for (size_t j = 0; j < width; j++)
        total += j == largest ? 0 : decay(logits[j] - logits[largest]);
    return total;
}

INLINE real softmax_entropy(size_t width, const real *logits, real label) {
    if (!(label >= 0 && label < (real)width) || label != (real)(size_t)label)
        return NAN;
    size_t largest = largest_row(width, 1, logits);
    real rest = lesser_exponentials(width, logits, largest);
    int halvings = 0; // of 1 + rest, to reach the range of log_one_plus
    for (; rest > 1; halvings++)
        rest = (rest - 1) / 2;
    return (logits[largest] - logits[(size_t)label]) +
           ((real)halvings * (real)M_LN2 + log_one_plus(rest));
}

INLINE void softmax_entropy_slopes(size_t width, const real *logits, real label, real dloss,
                                   real *dlogits) {
    size_t largest = largest_row(width, 1, logits);
    real total = 1 + lesser_exponentials(width, logits, largest);
    for (size_t j = 0; j < width; j++)
        dlogits[j] = (decay(logits[j] - logits[largest]) / total - ((real)j == label)) * dloss;
}
