// The kernels of kernels/shared/, with a thread for each turn of their loops.

#define FOR_CELLS(row, column, rows, width, ...) \
    do {                                         \
        size_t row_cells = (width);              \
        FOR_EACH(cell, (rows)*row_cells, {       \
            size_t row = cell / row_cells;       \
            size_t column = cell % row_cells;    \
            __VA_ARGS__;                         \
        });                                      \
    } while (0)
#define TYPED(type, pointer) writable<type>(const_cast<void *>(static_cast<const void *>(pointer)))

#include "kernels/shared/shared.inc"

static const sc_linear_math linear_math = {
    .gemm_batch = sc_cuda_gemm_batch,
    .measure_pairs = measure_pairs,
    .measure_pairs_grad = measure_pairs_grad,
    .unit_rows = unit_rows,
    .unit_rows_grad = unit_rows_grad,
    .layer_norm = layer_norm,
    .layer_norm_grad = layer_norm_grad,
    .circulate = circulate,
    .set_diagonals = set_diagonals,
};

static const sc_indexing_math indexing_math = {
    .from_integers = from_integers,
    .to_index = to_index,
    .one_hot = one_hot,
};
