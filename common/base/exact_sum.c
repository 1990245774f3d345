#include "common/base/exact_sum.h"

#include <math.h>
#include <string.h>

enum { LOWEST_EXPONENT = -1074 };

static void carry(sc_exact_sum *sum) {
    for (int i = 0; i + 1 < SC_EXACT_LIMBS; i++) {
        sum->limbs[i + 1] += sum->limbs[i] >> 32;
        sum->limbs[i] &= UINT32_MAX;
    }
}

void sc_exact_add(sc_exact_sum *sum, double term) {
    uint64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    unsigned exponent = (bits >> 52) & 0x7ff;
    uint64_t mantissa = bits & ((1ull << 52) - 1);
    if (exponent > 0) {
        mantissa |= 1ull << 52;
        exponent--;
    }
    unsigned __int128 shifted = (unsigned __int128)mantissa << (exponent % 32);
    uint64_t *limb = &sum->limbs[exponent / 32];
    limb[0] += (uint32_t)shifted;
    limb[1] += (uint32_t)(shifted >> 32);
    limb[2] += (uint32_t)(shifted >> 64);
    if ((limb[0] | limb[1] | limb[2]) >> 62)
        carry(sum);
}

void sc_exact_merge(sc_exact_sum *sum, const sc_exact_sum *other) {
    for (int i = 0; i < SC_EXACT_LIMBS; i++)
        sum->limbs[i] += other->limbs[i];
    carry(sum);
}

double sc_exact_value(const sc_exact_sum *sum) {
    sc_exact_sum canonical = *sum;
    carry(&canonical);
    long double value = 0;
    for (int i = 0; i < SC_EXACT_LIMBS; i++)
        if (canonical.limbs[i])
            value += ldexpl(canonical.limbs[i], 32 * i + LOWEST_EXPONENT);
    return (double)value;
}
