// The types of elements.
#pragma once

#include <stddef.h>

typedef enum {
    SC_F32,
    SC_F64,
    SC_I32,
    SC_I64,
    SC_U64,     // keys
    SC_BOOLEAN, // a byte that is 0 or 1
    SC_F16,     // this and the next are only stored and cast
    SC_BF16,
    SC_DTYPES,
} sc_dtype;

static inline size_t sc_dtype_size(sc_dtype dtype) {
    static const unsigned char sizes[SC_DTYPES] = {4, 8, 4, 8, 8, 1, 2, 2};
    return sizes[dtype];
}
