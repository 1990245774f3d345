// Seeded test data, in memory that lasts as long as its fixture, and comparisons of numbers.
#pragma once

#include "common/base/arena.h"
#include "common/base/random.h"
#include "common/tensor/tensor.h"
#include "kernels/cpu/cpu.h"
#include "tests/support/test.h"

// Like ck_assert_msg, for inner loops: Check writes to a file for each assertion that holds.
#define require(condition, ...)        \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

typedef struct {
    uint64_t seed, draws;
    sc_arena arena;
} fixture;

#define FIXTURE(name, seed) SC_DEFER(fixture_free) fixture name = {(uint64_t)(seed)}
void fixture_free(fixture *f);

// Zeroed memory of exactly this size, so that AddressSanitizer guards its end.
void *take(fixture *f, size_t count, size_t size);

static inline uint64_t draw_bits(fixture *f) {
    return sc_random(f->seed, f->draws++);
}

static inline size_t draw_below(fixture *f, size_t end) {
    return draw_bits(f) % end;
}

// A number that float32 holds exactly, so that every precision starts from the same data.
static inline float draw_between(fixture *f, double low, double high) {
    return (float)(low + (high - low) * sc_random_unit(f->seed, f->draws++));
}

uint32_t *draw_order(fixture *f, size_t count);
sc_tensor draw_tensor(fixture *f, sc_dtype dtype, sc_shape shape, double low, double high);

double element(const sc_tensor *tensor, size_t index);
void set_element(const sc_tensor *tensor, size_t index, double value);

// A copy of the elements in another dtype. It shares the original's rows and offsets.
sc_tensor converted(fixture *f, const sc_tensor *tensor, sc_dtype dtype);

// The elements as doubles. Sparse rows, which must be distinct, are spread over `height` rows.
double *dense_values(fixture *f, const sc_tensor *tensor, size_t height);

// Whether no element is off by more than `tolerance` times (1 + the largest expected magnitude).
// Nothing is close to a NaN or an infinity. `where` gets the first element that is not close.
bool all_close(const double *found, const double *expected, size_t count, double tolerance,
               size_t *where);
void assert_close(const char *what, const double *found, const double *expected, size_t count,
                  double tolerance);

// Loops over the kernel levels that this CPU has, from the portable one.
#define FOR_EACH_LEVEL(level)                                                  \
    for (sc_cpu_level level = SC_CPU_PORTABLE; level < SC_CPU_LEVELS; level++) \
        if (sc_cpu_supports(level))
