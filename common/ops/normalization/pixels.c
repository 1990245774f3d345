#include "common/ops/normalization/pixels.h"

#include "kernels/images.h"

enum { PART_ELEMENTS = 1 << 14, LEAST_ROWS = 32 };

typedef struct {
    const sc_math *math;
    sc_norm whole;
    size_t row_bytes;
    size_t rows, count; // of a part, and of the parts
    char *sums;         // two rows for each part
    const void *bias, *dscale, *dbias;
    const char *dy;
    char *result;
} parts;

static sc_status cut(const sc_call *call, const sc_norm *norm, parts *p) {
    p->math = call->math;
    p->whole = *norm;
    p->row_bytes = norm->width * sc_dtype_size(sc_call_dtype(call));
    p->rows = SC_MAX(PART_ELEMENTS / SC_MAX(norm->width, 1), LEAST_ROWS);
    p->count = norm->width > 0 ? (norm->rows + p->rows - 1) / p->rows : 0;
    return sc_call_scratch(call, 2 * p->count * p->row_bytes, &p->sums);
}

static size_t offset_of(const parts *p, size_t index) {
    return index * p->rows * p->row_bytes;
}

static sc_norm part_at(const parts *p, size_t index) {
    sc_norm part = p->whole;
    part.rows = SC_MIN(p->rows, part.rows - index * p->rows);
    part.x = (const char *)part.x + offset_of(p, index);
    return part;
}

static sc_status find_moments(void *context, size_t index, const sc_worker *worker) {
    const parts *p = context;
    sc_norm part = part_at(p, index);
    p->math->images->moments(part.rows, part.width, part.x, p->sums + 2 * index * p->row_bytes);
    return SC_OK;
}

static sc_status normalize(void *context, size_t index, const sc_worker *worker) {
    const parts *p = context;
    sc_norm part = part_at(p, index);
    part.own_moments = false;
    p->math->normalize(&part, p->bias, p->result + offset_of(p, index));
    return SC_OK;
}

sc_status sc_normalize_pixels(const sc_call *call, const sc_norm *norm, const void *bias, void *y) {
    parts p = {.bias = bias, .result = y};
    SC_TRY(cut(call, norm, &p));
    if (norm->own_moments) {
        SC_TRY(sc_parallel_for(call->context->worker, p.count, find_moments, &p));
        p.math->images->merge_moments(norm->rows, p.rows, norm->width, p.sums, norm->moments);
    }
    return sc_parallel_for(call->context->worker, p.count, normalize, &p);
}

static sc_status find_sums(void *context, size_t index, const sc_worker *worker) {
    const parts *p = context;
    sc_norm part = part_at(p, index);
    p->math->normalize_grad(&part, p->dy + offset_of(p, index), NULL,
                            p->sums + index * p->row_bytes,
                            p->sums + (p->count + index) * p->row_bytes);
    return SC_OK;
}

static sc_status find_slopes(void *context, size_t index, const sc_worker *worker) {
    const parts *p = context;
    sc_norm part = part_at(p, index);
    p->math->images->normalize_slopes(&part, p->whole.rows, p->dscale, p->dbias,
                                      p->dy + offset_of(p, index), p->result + offset_of(p, index));
    return SC_OK;
}

sc_status sc_normalize_pixels_grad(const sc_call *call, const sc_norm *norm, const void *dy,
                                   void *dx, void *dscale, void *dbias) {
    parts p = {.dscale = dscale, .dbias = dbias, .dy = dy, .result = dx};
    SC_TRY(cut(call, norm, &p));
    SC_TRY(sc_parallel_for(call->context->worker, p.count, find_sums, &p));
    sc_axis axis = {1, p.count, norm->width};
    p.math->sum_axis(axis, p.sums, dscale);
    p.math->sum_axis(axis, p.sums + p.count * p.row_bytes, dbias);
    return sc_parallel_for(call->context->worker, dx ? p.count : 0, find_slopes, &p);
}
