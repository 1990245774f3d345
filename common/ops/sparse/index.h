// What the operators that take an index have in common. None reads one that it has not checked.
#pragma once

#include "common/ops/op.h"
#include "kernels/indexing.h"

// The flags of an index that the operator's device reads, and of one that the host does.
enum {
    SC_INDEX = SC_SLOT_OWN_DTYPE | SC_SLOT_NO_GRAD,
    SC_HOST_INDEX = SC_INDEX | SC_SLOT_ON_HOST,
};

static inline bool sc_is_index(const sc_tensor *tensor) {
    return tensor->dtype == SC_I32 || tensor->dtype == SC_I64 || tensor->dtype == SC_U64;
}

SC_MUST_USE sc_status sc_expect_index(const sc_call *call, int slot);

// Begins a type with a row for each sequence of `index`, or with no axis if it has none.
void sc_type_by_sequence(sc_tensor *output, sc_dtype dtype, const sc_tensor *index);

// Appends the sizes of `from`, from axis `first` up to `end`, to the shape of the first output.
SC_MUST_USE sc_status sc_extend_output(const sc_call *call, const sc_shape *from, int first,
                                       int end);

// The slot's integers, or whole reals, on the operator's device, each known to be below `limit`.
// A GPU's caller waits for that.
SC_MUST_USE sc_status sc_read_index(const sc_call *call, int slot, size_t limit,
                                    const uint32_t **index);

// One element of an index in the host's memory.
SC_MUST_USE sc_status sc_read_element(const sc_call *call, int slot, size_t position, size_t limit,
                                      size_t *value);

// `count` rows, of a tensor that is seen as [height, width]. Their places are in the host's memory.
typedef struct {
    size_t count, height, width;
    uint32_t *places;
} sc_picks;

// Makes room for the places, which the caller fills.
SC_MUST_USE sc_status sc_begin_picks(const sc_call *call, sc_picks *picks);

// Copies the picked rows of `table`, whose elements have 4 or 8 bytes.
SC_MUST_USE sc_status sc_gather_picks(const sc_call *call, sc_picks picks, const void *table,
                                      void *packed);

// Adds to the picked rows of `table`.
SC_MUST_USE sc_status sc_scatter_picks(const sc_call *call, sc_picks picks, const void *packed,
                                       void *table);

// For an operator that only gathers.
// clang-format off
#define SC_GATHER_KERNELS(run) \
    {{SC_CPU, SC_F32, run}, {SC_CPU, SC_F64, run}, {SC_CPU, SC_I32, run}, {SC_CPU, SC_I64, run}, \
     {SC_CPU, SC_U64, run}, {SC_CUDA, SC_F32, run}}
// clang-format on
