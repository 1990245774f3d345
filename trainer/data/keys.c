#include "trainer/data/keys.h"

#include <math.h>

#include "common/base/memory.h"

sc_status sc_key_seed(const char *column, const char *table, uint64_t *seed) {
    SC_DEFER(sc_free) char *lowered = NULL;
    SC_TRY(SC_NEW(lowered, strlen(column) + 1));
    for (size_t i = 0; column[i]; i++)
        lowered[i] = (char)(column[i] + (column[i] >= 'A' && column[i] <= 'Z' ? 'a' - 'A' : 0));
    *seed = sc_hash_text(table ? table : lowered, 0);
    return SC_OK;
}

sc_text sc_canonical_id(sc_text text) {
    if (text.length < 3 || memcmp(text.at + text.length - 2, ".0", 2) != 0)
        return text;
    sc_text integer = {text.at, text.length - 2};
    for (size_t i = integer.length > 1 && integer.at[0] == '-'; i < integer.length; i++)
        if (integer.at[i] < '0' || integer.at[i] > '9')
            return text;
    return integer;
}

int64_t sc_bucket(double x) {
    if (fabs(x) <= 2)
        return (int64_t)floor(x);
    double logarithm = log(fabs(x));
    int64_t size = 2 + (int64_t)(logarithm * logarithm);
    return x < 0 ? -size : size;
}

uint64_t sc_integer_key(int64_t number, uint64_t seed) {
    char text[24];
    char *start = text + sizeof text;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--start = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0)
        *--start = '-';
    return sc_key((sc_text){start, (size_t)(text + sizeof text - start)}, seed);
}
