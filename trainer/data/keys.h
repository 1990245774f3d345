// From a cell's text to its key. Stored models depend on every detail here, and tests pin it.
#pragma once

#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/base/text.h"

// The hash of the namespace: `table` if there is one, else the column's name in lower case.
SC_MUST_USE sc_status sc_key_seed(const char *column, const char *table, uint64_t *seed);

// Drops ".0" from a plain integer, which is how a column with gaps comes out of a data frame.
sc_text sc_canonical_id(sc_text trimmed);

static inline uint64_t sc_key(sc_text canonical, uint64_t seed) {
    return sc_hash_bytes(canonical.at, canonical.length, seed);
}

// floor(x) up to |x| = 2, and beyond that sign(x) (2 + floor(ln(|x|)^2)).
int64_t sc_bucket(double x);

// The key of the number's decimal text.
uint64_t sc_integer_key(int64_t number, uint64_t seed);
