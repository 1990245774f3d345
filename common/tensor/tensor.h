// Tensors: typed views of memory that someone else owns.
#pragma once

#include <stddef.h>

#include "common/tensor/shape.h"
#include "kernels/dtype.h"

typedef enum {
    SC_CPU,
    SC_CUDA,
    SC_DEVICE_KINDS,
} sc_device_kind;

typedef enum {
    SC_DENSE,
    SC_SPARSE_ROWS, // some rows of a matrix that is otherwise zero
    SC_TABLE,       // a matrix with a row for every 64-bit key, of which a step sees a few
    SC_TENSOR_KINDS,
} sc_tensor_kind;

extern const char *const sc_dtype_names[SC_DTYPES];
extern const char *const sc_device_names[SC_DEVICE_KINDS];
extern const char *const sc_tensor_kind_names[SC_TENSOR_KINDS];

enum { SC_MAX_LOD_LEVELS = 2 };

// Levels of detail: how a tensor's rows form sequences without padding. At the last level,
// sequence i is rows offsets[i] to offsets[i + 1] - 1; a level before it groups the next one's
// sequences in the same way.
typedef struct {
    int levels;
    int64_t counts[SC_MAX_LOD_LEVELS];
    const int64_t *offsets[SC_MAX_LOD_LEVELS];
} sc_lod;

// With no data, a tensor serves as a type: that is how programs describe their variables.
typedef struct {
    sc_tensor_kind kind;
    sc_dtype dtype;
    sc_device_kind device; // of its arrays; offsets are always in the host's memory
    sc_shape shape;        // for sparse rows and tables, of the rows at hand
    sc_lod lod;
    void *data;             // dense and sparse rows: the elements
    uint64_t *rows;         // sparse rows: which ones they are, none twice
    void *const *addresses; // table: row i starts `offset` elements after addresses[i]
    size_t offset;
    // What may be known of an index: if not 0, that every element is below this; and its segments.
    size_t bound;
    const struct sc_segments *segments;
} sc_tensor;

static inline bool sc_is_float(sc_dtype dtype) {
    return dtype == SC_F32 || dtype == SC_F64 || dtype == SC_F16 || dtype == SC_BF16;
}

static inline sc_tensor sc_dense(sc_dtype dtype, sc_shape shape, void *data) {
    return (sc_tensor){.dtype = dtype, .shape = shape, .data = data};
}

// These need the shape's sizes to be known.
static inline size_t sc_elements(const sc_tensor *tensor) {
    return (size_t)sc_shape_span(&tensor->shape, 0, tensor->shape.rank);
}

static inline size_t sc_height(const sc_tensor *tensor) {
    return tensor->shape.rank > 0 ? (size_t)tensor->shape.dims[0] : 1;
}

static inline size_t sc_width(const sc_tensor *tensor) {
    return (size_t)sc_shape_span(&tensor->shape, 1, tensor->shape.rank);
}

static inline size_t sc_data_bytes(const sc_tensor *tensor) {
    return sc_elements(tensor) * sc_dtype_size(tensor->dtype);
}

static inline void *sc_element_at(const sc_tensor *tensor, size_t index) {
    return (char *)tensor->data + index * sc_dtype_size(tensor->dtype);
}

// Whether each level's offsets start at 0, never fall, and end at the size of what they divide.
bool sc_lod_valid(const sc_tensor *tensor);
