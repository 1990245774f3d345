// A sum of non-negative doubles that loses no bit, so the order of its terms cannot matter.
#pragma once

#include <stdint.h>

// A fixed-point number in base 2^32 that spans every double. A zeroed one is 0. Limbs carry
// lazily; the struct is also the sum's form in messages.
enum { SC_EXACT_LIMBS = 68 };

typedef struct {
    uint64_t limbs[SC_EXACT_LIMBS];
} sc_exact_sum;

// A term that is infinite or NaN makes the sum infinite.
void sc_exact_add(sc_exact_sum *sum, double term);
void sc_exact_merge(sc_exact_sum *sum, const sc_exact_sum *other);
double sc_exact_value(const sc_exact_sum *sum);
