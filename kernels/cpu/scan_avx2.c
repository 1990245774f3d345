#include <immintrin.h>

#include "kernels/cpu/levels.h"

static inline uint64_t bits_of(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

// The four unusual characters differ in their low four bits, so one table look-up finds them all.
static inline __m256i find_unusual(__m256i text) {
    __m128i by_low_bits = _mm_setr_epi8(' ', 0, '"', 0, 0, 0, 0, 0, 0, '\t', 0, 0, 0, 0, '.', 0);
    __m256i expected = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(by_low_bits), text);
    return _mm256_cmpeq_epi8(expected, text);
}

size_t sc_scan_avx2(const char *line, uint32_t length, char separator, size_t limit, uint32_t *ends,
                    bool *plain) {
    __m256i wanted = _mm256_set1_epi8(separator);
    size_t cells = 0;
    uint64_t unusual = 0;
    for (uint32_t at = 0; at < length && cells < limit; at += 64) {
        __m256i low = _mm256_loadu_si256((const __m256i *)(line + at));
        __m256i high = _mm256_loadu_si256((const __m256i *)(line + at + 32));
        uint64_t inside = _bzhi_u64(UINT64_MAX, length - at < 64 ? length - at : 64);
        uint64_t found = bits_of(_mm256_cmpeq_epi8(low, wanted), _mm256_cmpeq_epi8(high, wanted));
        unusual |= bits_of(find_unusual(low), find_unusual(high)) & ~found & inside;
        found &= inside;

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
    *plain = unusual == 0;
    return cells + 1;
}
