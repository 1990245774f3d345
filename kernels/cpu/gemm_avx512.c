// The matrix product on AVX-512.
#include <immintrin.h>

enum {
    LANES = 16,
    ROWS = 6, // 24 accumulators, 4 registers of B and 1 of A
    VECTORS = 4,
    DEPTH = 104, // a panel of 26 KiB
};

typedef __m512 vector;

#define load _mm512_loadu_ps
#define store _mm512_storeu_ps
#define spread _mm512_set1_ps
#define fused _mm512_fmadd_ps

static inline vector load_some(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
}

static inline void store_some(float *to, size_t count, vector values) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), values);
}

#define GEMM sc_gemm_f32_avx512
#include "kernels/cpu/generic/gemm.inc"
