#include "common/ops/sparse/index.h"

#include <inttypes.h>

#include "common/ops/arrays.h"

static const char *name_of(const sc_call *call, int slot) {
    return call->op->def->inputs[slot].name;
}

sc_status sc_expect_index(const sc_call *call, int slot) {
    if (sc_is_index(sc_in(call, slot)))
        return SC_OK;
    return sc_fail(SC_INVALID, "%s is %s; expected int32, int64 or uint64", name_of(call, slot),
                   sc_dtype_names[sc_in(call, slot)->dtype]);
}

void sc_type_by_sequence(sc_tensor *output, sc_dtype dtype, const sc_tensor *index) {
    *output = (sc_tensor){.dtype = dtype, .lod = index->lod};
    if (output->lod.levels > 0)
        output->shape = (sc_shape){1, {index->lod.counts[--output->lod.levels]}};
}

sc_status sc_extend_output(const sc_call *call, const sc_shape *from, int first, int end) {
    sc_shape *shape = &sc_out(call, 0)->shape;
    if (shape->rank + end - first > SC_MAX_RANK)
        return sc_fail(SC_INVALID, "Out would have more than %d dimensions", SC_MAX_RANK);
    for (int i = first; i < end; i++)
        shape->dims[shape->rank++] = from->dims[i];
    if (!sc_shape_valid(shape))
        return sc_fail(SC_INVALID, "Out cannot have the shape %s", sc_shape_text(shape).text);
    return SC_OK;
}

static sc_status refuse(const sc_call *call, int slot, int64_t found, size_t limit) {
    return sc_fail(SC_INVALID, "%s holds %" PRId64 "; expected at least 0 and less than %zu",
                   name_of(call, slot), found, limit);
}

sc_status sc_read_index(const sc_call *call, int slot, size_t limit, const uint32_t **index) {
    const sc_tensor *given = sc_in(call, slot);
    size_t count = sc_elements(given);
    uint32_t *narrow = given->data;
    if (given->dtype != SC_I32)
        SC_TRY(sc_call_scratch(call, count * sizeof *narrow, &narrow));
    *index = narrow;
    if (count == 0)
        return SC_OK;
    if (!sc_is_index(given))
        call->math->indexing->to_index(count, given->data, narrow);
    int64_t largest = given->dtype == SC_I64 || given->dtype == SC_U64
                          ? (int64_t)sc_any_math(call)->narrow_index(count, given->data, narrow)
                          : (int32_t)sc_any_math(call)->largest_index(count, narrow);
    if (largest < 0 && !sc_is_index(given))
        return sc_fail(SC_INVALID, "%s must hold whole numbers, at least 0 and less than %zu",
                       name_of(call, slot), limit);
    limit = SC_MIN(limit, INT32_MAX);
    return (uint64_t)largest < limit ? SC_OK : refuse(call, slot, largest, limit);
}

sc_status sc_read_element(const sc_call *call, int slot, size_t position, size_t limit,
                          size_t *value) {
    const sc_tensor *index = sc_in(call, slot);
    int64_t found = index->dtype == SC_I32 ? ((const int32_t *)index->data)[position]
                                           : ((const int64_t *)index->data)[position];
    *value = (size_t)found;
    return *value < limit ? SC_OK : refuse(call, slot, found, limit);
}

sc_status sc_begin_picks(const sc_call *call, sc_picks *picks) {
    if (SC_MAX(picks->count, picks->height) > INT32_MAX)
        return sc_fail(SC_INVALID, "it would pick %zu among %zu places, and can count %d of either",
                       picks->count, picks->height, INT32_MAX);
    return SC_ARENA_NEW(&call->scratch->arena, picks->places, picks->count);
}

// Any element is one or two of float32's.
sc_status sc_gather_picks(const sc_call *call, sc_picks picks, const void *table, void *packed) {
    size_t words = picks.width * sc_dtype_size(sc_call_dtype(call)) / sizeof(float);
    SC_TRY(sc_call_stage(call, picks.count * sizeof *picks.places, &picks.places));
    call->device->math[call->op->device][SC_F32]->gather(picks.count, words, picks.places, table,
                                                         words, packed);
    return SC_OK;
}

sc_status sc_scatter_picks(const sc_call *call, sc_picks picks, const void *packed, void *table) {
    const sc_gpu *gpu = sc_call_gpu(call);
    if (!gpu) {
        call->math->scatter_add(picks.count, picks.width, picks.places, packed, table, picks.width);
        return SC_OK;
    }
    SC_TRY(sc_call_stage(call, picks.count * sizeof *picks.places, &picks.places));
    sc_segments segments =
        gpu->driver->kernels->sort_index(picks.count, picks.places, picks.height);
    sc_indexed singly = {{picks.count, 1, picks.width}, picks.places, picks.width, &segments};
    call->math->sum_indexed_grad(&singly, packed, table);
    return SC_OK;
}
