// Matrix products for a lane's shapes, whose operands already sit in the second-level cache.
//
// BLAS packs both operands, which pays for large matrices. Here A is read where it lies, and B is
// packed one narrow panel at a time. Every element of C is one chain of fused multiply-adds in the
// order of k, so it does not depend on its position or on how the product is cut.
#include <immintrin.h>
#include <string.h>

#include "common/base/status.h"
#include "kernels/cpu/levels.h"

enum {
    ROWS = 6,     // of a tile: 12 accumulators, 2 registers of B and 1 of A
    COLUMNS = 16, // of a tile and of a panel
    DEPTH = 256,  // of a panel, which then fills half of the first-level cache
};

typedef float panel_row[COLUMNS];

static inline void transpose_8x8(const float *from, size_t stride, float *to) {
    for (size_t half = 0; half < 8; half += 4) {
        __m256 r[4];
        for (size_t i = 0; i < 4; i++)
            r[i] = _mm256_loadu2_m128(from + (i + 4) * stride + half, from + i * stride + half);
        __m256 low01 = _mm256_unpacklo_ps(r[0], r[1]);
        __m256 high01 = _mm256_unpackhi_ps(r[0], r[1]);
        __m256 low23 = _mm256_unpacklo_ps(r[2], r[3]);
        __m256 high23 = _mm256_unpackhi_ps(r[2], r[3]);
        _mm256_store_ps(to + (half + 0) * COLUMNS, _mm256_shuffle_ps(low01, low23, 0x44));
        _mm256_store_ps(to + (half + 1) * COLUMNS, _mm256_shuffle_ps(low01, low23, 0xee));
        _mm256_store_ps(to + (half + 2) * COLUMNS, _mm256_shuffle_ps(high01, high23, 0x44));
        _mm256_store_ps(to + (half + 3) * COLUMNS, _mm256_shuffle_ps(high01, high23, 0xee));
    }
}

// Copies B[k0 : k0 + depth, j0 : j0 + columns], with zeros to the right.
static void pack_panel(const sc_gemm *p, size_t k0, size_t depth, size_t j0, size_t columns,
                       panel_row *panel) {
    size_t k_step = p->transpose_b ? 1 : p->b_stride;
    size_t j_step = p->transpose_b ? p->b_stride : 1;
    const float *b = (const float *)p->b + k0 * k_step + j0 * j_step;
    size_t k = 0;
    if (columns < COLUMNS) {
        memset(panel, 0, depth * sizeof *panel);
    } else if (p->transpose_b) {
        for (; k + 8 <= depth; k += 8) {
            transpose_8x8(b + k, j_step, panel[k]);
            transpose_8x8(b + k + 8 * j_step, j_step, panel[k] + 8);
        }
    } else {
        for (; k < depth; k++)
            memcpy(panel[k], b + k * k_step, sizeof *panel);
    }
    for (; k < depth; k++)
        for (size_t j = 0; j < columns; j++)
            panel[k][j] = b[k * k_step + j * j_step];
}

// Row i of A starts at a[i] and goes on in steps of `k_step`.
static inline __attribute__((always_inline)) void multiply_tile(const float *const a[ROWS],
                                                                size_t k_step, panel_row *panel,
                                                                size_t depth, bool continued,
                                                                float *c, size_t c_stride) {
    __m256 left[ROWS];
    __m256 right[ROWS];
#pragma GCC unroll 6
    for (size_t i = 0; i < ROWS; i++) {
        left[i] = continued ? _mm256_loadu_ps(c + i * c_stride) : _mm256_setzero_ps();
        right[i] = continued ? _mm256_loadu_ps(c + i * c_stride + 8) : _mm256_setzero_ps();
    }
#pragma GCC unroll 2
    for (size_t k = 0; k < depth; k++) {
        __m256 b_left = _mm256_load_ps(panel[k]);
        __m256 b_right = _mm256_load_ps(panel[k] + 8);
#pragma GCC unroll 6
        for (size_t i = 0; i < ROWS; i++) {
            __m256 factor = _mm256_set1_ps(a[i][k * k_step]);
            left[i] = _mm256_fmadd_ps(factor, b_left, left[i]);
            right[i] = _mm256_fmadd_ps(factor, b_right, right[i]);
        }
    }
#pragma GCC unroll 6
    for (size_t i = 0; i < ROWS; i++) {
        _mm256_storeu_ps(c + i * c_stride, left[i]);
        _mm256_storeu_ps(c + i * c_stride + 8, right[i]);
    }
}

static void copy_edge(size_t rows, size_t columns, const float *from, size_t from_stride, float *to,
                      size_t to_stride) {
    for (size_t j = 0; j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            to[i * to_stride + j] = from[i * from_stride + j];
}

static void multiply_panel(const sc_gemm *p, size_t k0, size_t depth, size_t j0, size_t columns,
                           panel_row *panel) {
    size_t i_step = p->transpose_a ? 1 : p->a_stride;
    size_t k_step = p->transpose_a ? p->a_stride : 1;
    float edge[ROWS * COLUMNS] = {0};
    for (size_t i0 = 0; i0 < p->m; i0 += ROWS) {
        // A tile that overhangs C repeats A's last row, and is computed in `edge`.
        size_t rows = SC_MIN(ROWS, p->m - i0);
        const float *a[ROWS];
        for (size_t i = 0; i < ROWS; i++)
            a[i] = (const float *)p->a + (i0 + SC_MIN(i, rows - 1)) * i_step + k0 * k_step;
        float *c = (float *)p->c + i0 * p->c_stride + j0;
        bool whole = rows == ROWS && columns == COLUMNS;
        if (!whole && k0 > 0)
            copy_edge(rows, columns, c, p->c_stride, edge, COLUMNS);
        multiply_tile(a, k_step, panel, depth, k0 > 0, whole ? c : edge,
                      whole ? p->c_stride : COLUMNS);
        if (!whole)
            copy_edge(rows, columns, edge, COLUMNS, c, p->c_stride);
    }
}

void sc_gemm_f32_avx2(const sc_gemm *p) {
    _Alignas(64) panel_row panel[DEPTH];
    size_t passes = SC_MAX((p->k + DEPTH - 1) / DEPTH, 1);
    for (size_t pass = 0; pass < passes; pass++) {
        size_t k0 = p->k * pass / passes;
        size_t depth = p->k * (pass + 1) / passes - k0;
        for (size_t j0 = 0; j0 < p->n; j0 += COLUMNS) {
            size_t columns = SC_MIN(COLUMNS, p->n - j0);
            pack_panel(p, k0, depth, j0, columns, panel);
            multiply_panel(p, k0, depth, j0, columns, panel);
        }
    }
}
