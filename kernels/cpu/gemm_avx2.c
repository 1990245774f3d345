// The matrix product on AVX2.
#include <immintrin.h>

enum {
    LANES = 8,
    ROWS = 6, // 12 accumulators, 2 registers of B and 1 of A
    VECTORS = 2,
    DEPTH = 256, // a panel then fills half of the first-level cache
};

typedef __m256 vector;

#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define spread _mm256_set1_ps
#define fused _mm256_fmadd_ps

static inline __m256i first(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// A masked store is slow on AMD's cores, so whole vectors go without.
static inline vector load_some(const float *from, size_t count) {
    return count == LANES ? load(from) : _mm256_maskload_ps(from, first(count));
}

static inline void store_some(float *to, size_t count, vector values) {
    if (count == LANES)
        store(to, values);
    else
        _mm256_maskstore_ps(to, first(count), values);
}

#define GEMM sc_gemm_f32_avx2
#include "kernels/cpu/generic/gemm.inc"
