// The input kernels on AVX-512.
#include <immintrin.h>

#include "kernels/cpu/levels.h"

#define INLINE static inline __attribute__((always_inline))
#define V(name) _mm512_##name

enum { LANES = 8 };

typedef __m512i raw;
typedef uint64_t words __attribute__((vector_size(sizeof(raw))));
typedef uint8_t bytes __attribute__((vector_size(sizeof(raw))));

INLINE words repeat(__m128i part) {
    return (words)V(broadcast_i32x4)(part);
}

INLINE uint64_t lanes_below(words x, uint32_t limit) {
    return V(cmplt_epu64_mask)((raw)x, V(set1_epi64)(limit));
}

INLINE uint64_t lanes_set(words x) {
    return V(test_epi64_mask)((raw)x, (raw)x);
}

INLINE words where_below(words x, uint32_t limit, words then, words otherwise) {
    return (words)V(mask_blend_epi64)((__mmask8)lanes_below(x, limit), (raw)otherwise, (raw)then);
}

INLINE words widen(const uint32_t *from) {
    return (words)V(cvtepu32_epi64)(_mm256_loadu_epi32(from));
}

INLINE void narrow(words x, uint32_t *to) {
    _mm256_storeu_epi32(to, V(cvtepi64_epi32)((raw)x));
}

#include "kernels/cpu/generic/cells.inc"
#include "kernels/cpu/generic/represent.inc"

INLINE raw counting(void) {
    return V(setr_epi32)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

// Appends the chosen lanes, and writes 16. Merging into `values` spares some cores a false
// dependency on the last result.
INLINE size_t append(uint32_t *list, size_t count, __mmask16 chosen, raw values) {
    V(storeu_si512)(list + count, V(mask_compress_epi32)(values, chosen, values));
    return count + (size_t)_mm_popcnt_u32(chosen);
}

static size_t scan(const char *line, uint32_t length, char separator, size_t limit, uint32_t *ends,
                   bool *quoted) {
    raw places = counting();
    size_t cells = 0;
    uint64_t quotes = 0;
    for (uint32_t at = 0; at < length && cells < limit; at += 64) {
        raw text = V(maskz_loadu_epi8)(first_bits(SC_MIN(length - at, 64)), line + at);
        uint64_t found = V(cmpeq_epi8_mask)(text, V(set1_epi8)(separator));
        quotes |= V(cmpeq_epi8_mask)(text, V(set1_epi8)('"'));
#pragma GCC unroll 4
        for (int quarter = 0; quarter < 4; quarter++, found >>= 16) {
            cells = append(ends, cells, (__mmask16)found, places);
            places = V(add_epi32)(places, V(set1_epi32)(16));
        }
    }
    ends[cells] = length;
    *quoted = quotes != 0;
    return cells + 1;
}

enum { STRETCH = 256 }; // keys whose winners are fetched, and then compared

INLINE __mmask16 first_lanes(size_t count) {
    return (__mmask16)first_bits(SC_MIN(count, 16));
}

// Sixteen keys, or as many as there are.
typedef struct {
    raw low, high;
} key_pair;

INLINE key_pair load_keys(const uint64_t *keys, size_t count) {
    return (key_pair){
        V(maskz_loadu_epi64)((__mmask8)first_lanes(count), keys),
        V(maskz_loadu_epi64)((__mmask8)(first_lanes(count) >> 8), keys + SC_MIN(8, count))};
}

static void find_slots(const uint64_t *keys, uint32_t count, int bits, uint32_t *slots) {
    for (uint32_t i = 0; i < count; i += 16) {
        key_pair own = load_keys(keys + i, count - i);
        raw halves = V(permutex2var_epi32)(own.low, V(add_epi32)(counting(), counting()), own.high);
        raw mixed = V(mullo_epi32)(halves, V(set1_epi32)((int)0x9e3779b9u));
        V(storeu_si512)(slots + i, V(srli_epi32)(mixed, 32 - bits));
    }
}

INLINE void judge(standings *s, uint32_t first, uint32_t count, const uint64_t *winners,
                  uint32_t *losers) {
    for (uint32_t i = 0; i < count; i += 16) {
        __mmask16 lanes = first_lanes(count - i);
        key_pair own = load_keys(s->keys + first + i, count - i);
        key_pair best = load_keys(winners + i, count - i);
        __mmask16 lost = V(kunpackb)(V(cmpneq_epi64_mask)(own.high, best.high),
                                     V(cmpneq_epi64_mask)(own.low, best.low));
        raw positions = V(add_epi32)(counting(), V(set1_epi32)((int)(first + i)));
        __mmask16 won =
            V(mask_cmpeq_epi32_mask)(lanes, positions, V(loadu_si512)(s->delegates + first + i));
        s->distinct = append(s->listed, s->distinct, won, positions);
        s->losers = append(losers, s->losers, lost, positions);
    }
}

// The first round, with only its scattered loads and stores left to scalar code.
static size_t represent(const uint64_t *keys, uint32_t count, const sc_contest *room,
                        uint32_t *delegates, uint32_t *listed) {
    standings s = {keys, delegates, listed};
    uint32_t *slots = room->slots;
    find_slots(keys, count, room->bits, delegates);
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        slots[delegates[i]] = (uint32_t)i;
    for (uint32_t first = 0; first < count; first += STRETCH) {
        size_t stretch = SC_MIN(STRETCH, count - first);
        uint32_t *own = delegates + first;
        uint64_t winners[STRETCH];
#pragma GCC unroll 8
        for (size_t i = 0; i < stretch; i++)
            winners[i] = keys[own[i] = slots[own[i]]];
        judge(&s, first, (uint32_t)stretch, winners, room->spare);
    }
    return settle_losers(s, room);
}

const sc_input sc_input_avx512 = {scan, hash, count, represent};
