#include "common/ops/linear/product.h"

enum {
    // Tiles depend on shapes alone, so a product rounds alike on any number of threads.
    TILE_ROWS = 432,
    TILE_COLUMNS = 208,
};

typedef struct {
    const sc_math *math;
    size_t element_size;
    sc_gemm_batch batch;
    size_t down, across; // tiles of one product
} tiling;

static sc_status multiply_tile(void *context, size_t index, const sc_worker *worker) {
    const tiling *t = context;
    sc_gemm tile = t->batch.first;
    size_t product = index / t->across / t->down;
    size_t row = index / t->across % t->down * TILE_ROWS;
    size_t column = index % t->across * TILE_COLUMNS;
    size_t a = product * t->batch.a_step + row * (tile.transpose_a ? 1 : tile.a_stride);
    size_t b = product * t->batch.b_step + column * (tile.transpose_b ? tile.b_stride : 1);
    size_t c = (product * tile.m + row) * tile.c_stride + column;
    tile.m = SC_MIN(TILE_ROWS, tile.m - row);
    tile.n = SC_MIN(TILE_COLUMNS, tile.n - column);
    tile.a = (const char *)tile.a + a * t->element_size;
    tile.b = (const char *)tile.b + b * t->element_size;
    tile.c = (char *)tile.c + c * t->element_size;
    t->math->gemm(&tile);
    return SC_OK;
}

sc_status sc_multiply_batch(const sc_call *call, sc_gemm_batch batch) {
    sc_gemm *p = &batch.first;
    p->a_stride = SC_MAX(p->a_stride, p->transpose_a ? p->m : p->k);
    p->b_stride = SC_MAX(p->b_stride, p->transpose_b ? p->k : p->n);
    p->c_stride = SC_MAX(p->c_stride, p->n);
    if (!sc_call_gpu(call)) {
        tiling t = {call->math, sc_dtype_size(sc_call_dtype(call)), batch,
                    (p->m + TILE_ROWS - 1) / TILE_ROWS, (p->n + TILE_COLUMNS - 1) / TILE_COLUMNS};
        return sc_parallel_for(call->context->worker, batch.count * t.down * t.across,
                               multiply_tile, &t);
    }
    if (batch.count == 1)
        call->math->gemm(p);
    else
        call->math->linear->gemm_batch(&batch);
    return SC_OK;
}

sc_status sc_multiply(const sc_call *call, sc_gemm product) {
    return sc_multiply_batch(call, (sc_gemm_batch){product, 1});
}
