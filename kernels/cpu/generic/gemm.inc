// Matrix products for a lane's shapes, whose operands already sit in the second-level cache.
//
// BLAS packs both operands, which pays for large matrices. Here A is read where it lies, and B is
// packed one narrow panel at a time. Every element of C is one chain of fused multiply-adds in the
// order of k, so it depends neither on its position, nor on how the product is cut, nor on the
// width of the vectors.
//
// The including file names the function GEMM, and defines a tile's ROWS and VECTORS, a panel's
// DEPTH, and `vector` of LANES floats with load, store, spread, fused, load_some and store_some.
#include "common/base/memory.h"
#include "kernels/cpu/levels.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

enum { COLUMNS = VECTORS * LANES };

typedef float panel_row[COLUMNS];

// B[k0 : k0 + depth, j0 : j0 + columns].
typedef struct {
    size_t k0, depth, j0, columns;
} window;

static const float *corner_of(const sc_gemm *p, window w) {
    const float *b = p->b;
    return b + (p->transpose_b ? w.j0 * p->b_stride + w.k0 : w.k0 * p->b_stride + w.j0);
}

INLINE void transpose_8x8(const float *from, size_t stride, float *to) {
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

// Packing fills the last vector of each row with zeros.
static void pack_transposed(const float *b, size_t stride, window w, panel_row *panel) {
    for (size_t k = 0; w.columns % LANES && k < w.depth; k++)
        store(panel[k] + w.columns / LANES * LANES, spread(0));
    for (size_t j = 0; j < w.columns; j += 8) {
        size_t k = 0;
        for (; j + 8 <= w.columns && k + 8 <= w.depth; k += 8)
            transpose_8x8(b + j * stride + k, stride, panel[k] + j);
        for (size_t column = j; column < SC_MIN(j + 8, w.columns); column++)
            for (size_t rest = k; rest < w.depth; rest++)
                panel[rest][column] = b[column * stride + rest];
    }
}

static void pack_straight(const float *b, size_t stride, window w, panel_row *panel) {
    for (size_t k = 0; k < w.depth; k++, b += stride) {
        size_t j = 0;
        for (; j + LANES <= w.columns; j += LANES)
            store(panel[k] + j, load(b + j));
        if (j < w.columns)
            store(panel[k] + j, load_some(b + j, w.columns - j));
    }
}

// A tile that overhangs C repeats A's last row, and stores only what is inside.
INLINE void multiply_tile(size_t vectors, const sc_gemm *p, window w, size_t i0, panel_row *panel) {
    size_t rows = SC_MIN(ROWS, p->m - i0);
    size_t tail = w.columns - (vectors - 1) * LANES;
    size_t i_step = p->transpose_a ? 1 : p->a_stride;
    size_t k_step = p->transpose_a ? p->a_stride : 1;
    size_t c_stride = p->c_stride;
    float *c = (float *)p->c + i0 * c_stride + w.j0;
    const float *a[ROWS];
    vector sums[ROWS][VECTORS];
    UNROLLED for (size_t i = 0; i < ROWS; i++) {
        size_t row = SC_MIN(i, rows - 1);
        a[i] = (const float *)p->a + (i0 + row) * i_step + w.k0 * k_step;
        UNROLLED for (size_t v = 0; v < vectors; v++) sums[i][v] =
            w.k0 == 0 ? spread(0)
                      : load_some(c + row * c_stride + v * LANES, v + 1 < vectors ? LANES : tail);
    }
    _Pragma("GCC unroll 4") for (size_t k = 0, at = 0; k < w.depth; k++, at += k_step) {
        vector b[VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) b[v] = load(panel[k] + v * LANES);
        UNROLLED for (size_t i = 0; i < ROWS; i++) {
            vector factor = spread(a[i][at]);
            UNROLLED for (size_t v = 0; v < vectors; v++) sums[i][v] =
                fused(factor, b[v], sums[i][v]);
        }
    }
    UNROLLED for (size_t i = 0; i < ROWS; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) if (i < rows)
            store_some(c + i * c_stride + v * LANES, v + 1 < vectors ? LANES : tail, sums[i][v]);
    }
}

// Weights come from another core, or from memory. Each tile asks for its share of the next panel.
INLINE void multiply_panel_of(size_t vectors, const sc_gemm *p, window w, window next,
                              panel_row *panel) {
    size_t runs = p->transpose_b ? next.columns : next.depth;
    size_t run_bytes = (p->transpose_b ? next.depth : next.columns) * sizeof(float);
    size_t runs_per_tile = runs * ROWS / p->m + 1;
    for (size_t i0 = 0, run = 0; i0 < p->m; i0 += ROWS) {
        for (size_t end = SC_MIN(run + runs_per_tile, runs); run < end; run++)
            sc_prefetch_far(corner_of(p, next) + run * p->b_stride, run_bytes);
        multiply_tile(vectors, p, w, i0, panel);
    }
}

static void multiply_panel(const sc_gemm *p, window w, window next, panel_row *panel) {
    if (w.columns <= LANES)
        multiply_panel_of(1, p, w, next, panel);
    else if (w.columns <= 2 * LANES)
        multiply_panel_of(2, p, w, next, panel);
    else if (w.columns <= 3 * LANES)
        multiply_panel_of(SC_MIN(3, VECTORS), p, w, next, panel);
    else
        multiply_panel_of(VECTORS, p, w, next, panel);
}

// Panels are as even as they can be, and go across B before they go down it.
static window window_at(const sc_gemm *p, size_t index, size_t across, size_t down) {
    size_t vectors = (p->n + LANES - 1) / LANES;
    size_t k0 = p->k * (index / across) / down;
    size_t j0 = vectors * (index % across) / across * LANES;
    size_t j1 = vectors * (index % across + 1) / across * LANES;
    return (window){k0, p->k * (index / across + 1) / down - k0, j0, SC_MIN(j1, p->n) - j0};
}

void GEMM(const sc_gemm *p) {
    _Alignas(SC_CACHE_LINE) panel_row panel[DEPTH];
    size_t across = p->m > 0 ? (p->n + COLUMNS - 1) / COLUMNS : 0;
    size_t down = SC_MAX((p->k + DEPTH - 1) / DEPTH, 1);
    for (size_t i = 0; i < across * down; i++) {
        window w = window_at(p, i, across, down);
        window next = i + 1 < across * down ? window_at(p, i + 1, across, down) : (window){0};
        (p->transpose_b ? pack_transposed : pack_straight)(corner_of(p, w), p->b_stride, w, panel);
        multiply_panel(p, w, next, panel);
    }
}
