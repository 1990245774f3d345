// Whole kernels that are written once, in what is valid C and CUDA C++, for the CPU and for GPUs.
//
// Whoever includes this defines two loops. On a GPU, each turn is a thread, which sees copies of
// the local variables, and must not follow a pointer to the host's memory:
//     FOR_EACH(i, count, statements)
//     FOR_CELLS(row, column, rows, width, statements)
// Arrays go through readable() and writable() if they are of reals, and else through TYPED().
#include "kernels/indexing.h"
#include "kernels/linear.h"
#include "kernels/losses.h"

// Declares `result`: the terms for each j below n, combined. Eight chains of them fill a vector,
// and their order is the same on every device.
#define FOLD(result, initial, COMBINE, j, n, term)              \
    real result = (initial);                                    \
    do {                                                        \
        real chains[8];                                         \
        size_t block = 0;                                       \
        for (size_t chain = 0; chain < 8; chain++)              \
            chains[chain] = (initial);                          \
        for (; block + 8 <= (n); block += 8)                    \
            for (size_t chain = 0; chain < 8; chain++) {        \
                size_t j = block + chain;                       \
                chains[chain] = COMBINE(chains[chain], (term)); \
            }                                                   \
        for (size_t chain = 0; chain < 8; chain++)              \
            result = COMBINE(result, chains[chain]);            \
        for (size_t j = block; j < (n); j++)                    \
            result = COMBINE(result, (term));                   \
    } while (0)
#define ADDED(a, b) ((a) + (b))
#define SUM_OF(result, j, n, term) FOLD(result, 0, ADDED, j, n, term)

#include "kernels/shared/axes.inc"
#include "kernels/shared/indexing.inc"
#include "kernels/shared/linear.inc"
#include "kernels/shared/losses.inc"
#include "kernels/shared/pointwise.inc"
