// Heap blocks, growing arrays and pages. Everything here is aligned to a cache line.
#pragma once

#include <stddef.h>

#include "common/base/status.h"

enum { SC_CACHE_LINE = 64 };

static inline size_t sc_round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

// Asks for memory that will soon be used. GCC drops a call to a function that only prefetches,
// unless something in it is volatile.
static inline void sc_prefetch_line(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

// The number of turns depends on `size` alone, so it is predicted. `size` is not 0.
static inline void sc_prefetch(const void *start, size_t size) {
    for (size_t at = 0; at < size - 1; at += SC_CACHE_LINE)
        sc_prefetch_line((const char *)start + at);
    sc_prefetch_line((const char *)start + size - 1);
}

// The same for memory that is needed later, and would crowd the first-level cache until then.
static inline void sc_prefetch_far(const void *start, size_t size) {
    for (size_t at = 0; at < size + SC_CACHE_LINE - 1; at += SC_CACHE_LINE)
        __builtin_prefetch((const char *)start + at, 0, 2);
    __asm__ volatile("");
}

// Returns memory that is not initialised, or NULL.
void *sc_allocate(size_t count, size_t size);

// Points `pointer` at `count` zeroed elements.
#define SC_NEW(pointer, count) sc_new(&(pointer), (count), sizeof *(pointer))
SC_MUST_USE sc_status sc_new(void *pointer_address, size_t count, size_t size);

// Frees what a pointer of any type points at, and clears it.
void sc_free(void *pointer_address);

// An array that grows. A zeroed one is empty; sc_free(&array) frees its elements.
#define SC_ARRAY(type)          \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }

typedef SC_ARRAY(char) sc_bytes;

// Makes room for `needed` elements, keeping the first `count`. New ones are not initialised.
#define SC_RESERVE(array, needed)         \
    ((size_t)(needed) <= (array).capacity \
         ? SC_OK                          \
         : sc_grow(&(array).at, &(array).capacity, (array).count, (needed), sizeof *(array).at))

#define SC_APPEND(array, ...)                                            \
    __extension__({                                                      \
        sc_status append_status_ = SC_RESERVE(array, (array).count + 1); \
        if (!append_status_)                                             \
            (array).at[(array).count++] = (__VA_ARGS__);                 \
        append_status_;                                                  \
    })

SC_MUST_USE sc_status sc_grow(void *pointer_address, size_t *capacity, size_t kept, size_t needed,
                              size_t size);

// Zeroed memory straight from the kernel, in huge pages where it is large enough.
typedef struct {
    void *data;
    size_t size;
} sc_pages;

enum { SC_HUGE_PAGE = 2 << 20 };

SC_MUST_USE sc_status sc_pages_map(size_t size, sc_pages *pages);
void sc_pages_unmap(sc_pages *pages);
