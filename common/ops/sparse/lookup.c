#include "common/ops/sparse/lookup.h"

#include <inttypes.h>

#include "common/ops/sparse/index.h"

size_t sc_section_count(const sc_call *call) {
    return SC_MAX(sc_attr_of(call, SECTIONS)->count, 1);
}

int64_t sc_section_width(const sc_call *call, size_t section) {
    const sc_attr *sections = sc_attr_of(call, SECTIONS);
    return sections->count ? sections->ints[section] : sc_in(call, W)->shape.dims[1];
}

sc_status sc_check_lookup(const sc_call *call, size_t tensors) {
    SC_TRY(sc_expect_rank(call, W, 2, 2));
    SC_TRY(sc_expect_rank(call, IDS, 0, SC_MAX_RANK - 1));
    const sc_tensor *w = sc_in(call, W);
    if (w->kind == SC_SPARSE_ROWS || !sc_is_index(sc_in(call, IDS)))
        return sc_fail(SC_INVALID, "expected a matrix or table, and integer Ids");
    int64_t left = w->shape.dims[1];
    for (size_t s = 0; s < sc_section_count(call) && left >= 0; s++)
        left = sc_section_width(call, s) > 0 ? left - sc_section_width(call, s) : -1;
    if (left != 0 || tensors != sc_section_count(call))
        return sc_fail(SC_INVALID, "sections must divide the width of W %s among %zu outputs",
                       sc_shape_text(&w->shape).text, tensors);
    return SC_OK;
}

sc_status sc_lookup_index(const sc_call *call, const uint32_t **index) {
    const sc_tensor *ids = sc_in(call, IDS);
    const sc_tensor *w = sc_in(call, W);
    if (w->kind == SC_TABLE)
        return sc_fail(SC_INVALID, "a table's rows are on the pservers: distribute the program");
    size_t count = sc_elements(ids);
    uint64_t largest = 0;
    if (ids->dtype == SC_I32) {
        bool known = ids->bound > 0 && ids->bound <= sc_height(w);
        *index = ids->data;
        largest = known || count == 0 ? 0 : call->math->largest_index(count, *index);
    } else {
        uint32_t *narrow = NULL;
        SC_TRY(sc_call_scratch(call, count * sizeof *narrow, &narrow));
        largest = call->math->narrow_index(count, ids->data, narrow);
        *index = narrow;
    }
    if (count > 0 && largest >= SC_MIN(sc_height(w), INT32_MAX))
        return sc_fail(SC_INVALID, "id %" PRId64 " is not among the %zu rows of W",
                       ids->dtype == SC_I32 ? (int32_t)largest : (int64_t)largest, sc_height(w));
    return SC_OK;
}

void sc_type_lookup_grad(const sc_call *call) {
    sc_tensor *dw = sc_out(call, 0);
    sc_type_like(dw, sc_in(call, W));
    if (sc_attr_of(call, SPARSE)->integer) {
        // A row for every id is the most there can be; the kernel finds how many are distinct.
        const sc_shape *ids = &sc_in(call, IDS)->shape;
        dw->kind = SC_SPARSE_ROWS;
        dw->shape.dims[0] = sc_shape_span(ids, 0, ids->rank);
    }
}

bool sc_lookup_grad_is_dense(const sc_call *call) {
    return !sc_attr_of(call, SPARSE)->integer;
}

// Lists the distinct ids as the gradient's rows, and makes the index count among those.
static sc_status merge_ids(const sc_call *call, size_t count, const uint32_t **index) {
    sc_tensor *dw = sc_out(call, 0);
    sc_key_set *distinct = &call->scratch->keys;
    uint32_t *numbers = NULL;
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, numbers, count));
    SC_TRY(sc_key_set_reset(distinct, count));
    for (size_t i = 0; i < count; i++)
        dw->rows[i] = (*index)[i];
    sc_key_set_add(distinct, dw->rows, count, numbers);
    memcpy(dw->rows, distinct->keys.at, distinct->keys.count * sizeof *dw->rows);
    dw->shape.dims[0] = (int64_t)distinct->keys.count;
    *index = numbers;
    return SC_OK;
}

// The rows of W that a sparse gradient has, so that one index serves both.
static sc_status gather_distinct(const sc_call *call, sc_tensor *w) {
    const sc_tensor *dw = sc_out(call, 0);
    size_t row_bytes = sc_width(w) * sc_dtype_size(w->dtype);
    char *rows = NULL;
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, rows, sc_height(dw) * row_bytes));
    for (size_t i = 0; i < sc_height(dw); i++)
        memcpy(rows + i * row_bytes, (const char *)w->data + dw->rows[i] * row_bytes, row_bytes);
    w->data = rows;
    return SC_OK;
}

sc_status sc_begin_lookup_grad(const sc_call *call, bool reads_w, sc_lookup_grad *grad) {
    sc_tensor *dw = sc_out(call, 0);
    size_t count = sc_elements(sc_in(call, IDS));
    *grad = (sc_lookup_grad){.w = *sc_in(call, W)};
    SC_TRY(sc_lookup_index(call, &grad->index));
    if (dw->kind == SC_SPARSE_ROWS)
        SC_TRY(merge_ids(call, count, &grad->index));
    if (dw->kind == SC_SPARSE_ROWS && reads_w)
        SC_TRY(gather_distinct(call, &grad->w));
    const sc_gpu *gpu = sc_call_gpu(call);
    const sc_segments *known = sc_in(call, IDS)->segments;
    if (known && known->height == sc_height(dw))
        grad->segments = *known;
    else if (gpu)
        grad->segments = gpu->driver->kernels->sort_index(count, grad->index, sc_height(dw));
    call->math->fill(sc_elements(dw), 0, dw->data);
    return SC_OK;
}
