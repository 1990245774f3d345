// The input kernels on AVX2.
#include <immintrin.h>

#include "kernels/cpu/levels.h"

#define INLINE static inline __attribute__((always_inline))
#define V(name) _mm256_##name

enum { LANES = 4 };

typedef __m256i raw;
typedef uint64_t words __attribute__((vector_size(sizeof(raw))));
typedef uint8_t bytes __attribute__((vector_size(sizeof(raw))));

INLINE words repeat(__m128i part) {
    return (words)V(broadcastsi128_si256)(part);
}

INLINE raw below(words x, uint32_t limit) {
    return V(cmpgt_epi64)(V(set1_epi64x)(limit), (raw)x);
}

INLINE uint64_t lanes_below(words x, uint32_t limit) {
    return (uint64_t)V(movemask_pd)((__m256d)below(x, limit));
}

INLINE uint64_t lanes_set(words x) {
    return (uint64_t)V(movemask_pd)((__m256d)(x != 0));
}

INLINE words where_below(words x, uint32_t limit, words then, words otherwise) {
    return (words)V(blendv_epi8)((raw)otherwise, (raw)then, below(x, limit));
}

INLINE words widen(const uint32_t *from) {
    return (words)V(cvtepu32_epi64)(_mm_loadu_si128((const __m128i *)from));
}

INLINE void narrow(words x, uint32_t *to) {
    raw halves = V(permutevar8x32_epi32)((raw)x, V(setr_epi32)(0, 2, 4, 6, 0, 0, 0, 0));
    _mm_storeu_si128((__m128i *)to, V(castsi256_si128)(halves));
}

#include "kernels/cpu/generic/cells.inc"
#include "kernels/cpu/generic/represent.inc"

INLINE uint64_t find_byte(const char *text, char wanted) {
    raw low = V(cmpeq_epi8)(V(loadu_si256)((const raw *)text), V(set1_epi8)(wanted));
    raw high = V(cmpeq_epi8)(V(loadu_si256)((const raw *)text + 1), V(set1_epi8)(wanted));
    return (uint32_t)V(movemask_epi8)(low) | (uint64_t)(uint32_t)V(movemask_epi8)(high) << 32;
}

static size_t scan(const char *line, uint32_t length, char separator, size_t limit, uint32_t *ends,
                   bool *quoted) {
    size_t cells = 0;
    uint64_t quotes = 0;
    for (uint32_t at = 0; at < length && cells < limit; at += 64) {
        uint64_t inside = first_bits(SC_MIN(length - at, 64));
        uint64_t found = find_byte(line + at, separator) & inside;
        quotes |= find_byte(line + at, '"') & inside;

        // Eight at a time, wanted or not: a loop that stopped at the last would be mispredicted.
        uint32_t *next = ends + cells;
        cells += (size_t)_mm_popcnt_u64(found);
        for (; found; next += 8) {
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++) {
                next[i] = at + (uint32_t)_tzcnt_u64(found);
                found = _blsr_u64(found);
            }
        }
    }
    ends[cells] = length;
    *quoted = quotes != 0;
    return cells + 1;
}

const sc_input sc_input_avx2 = {scan, hash, count, represent_one_by_one};
