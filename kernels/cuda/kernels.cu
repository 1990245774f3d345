// Scull's own kernels, in float32, and the tables that list them.
#include <math.h>
#include <string.h>

#include "common/base/bits.h"
#include "kernels/cuda/launch.cuh"

// Nothing is contracted into a fused multiply-add, so these round as they do on the CPU.
using real = float;
#define INLINE static inline __device__
#include "kernels/formulas/formulas.inc"

#include "kernels/cuda/elementwise.cuh"
#include "kernels/cuda/reduce.cuh"

#include "kernels/cuda/axes.cuh"
#include "kernels/cuda/dots.cuh"
#include "kernels/cuda/fields.cuh"
#include "kernels/cuda/images.cuh"
#include "kernels/cuda/lists.cuh"
#include "kernels/cuda/normalize.cuh"
#include "kernels/cuda/recurrent.cuh"
#include "kernels/cuda/sequences.cuh"
#include "kernels/cuda/table.cuh"

#include "kernels/cuda/shared.cuh"

struct small_array {
    char bytes[2048];
};

bool sc_cuda_put(size_t bytes, const void *from, void *to) {
    small_array array = {};
    if (bytes > sizeof array)
        return false;
    memcpy(array.bytes, from, bytes);
    char *copy = writable<char>(to);
    FOR_EACH(i, bytes, copy[i] = array.bytes[i]);
    return true;
}

const sc_math sc_cuda_math = {
    .gemm = sc_cuda_gemm,
    .fill = fill,
    .scale = scale,
    .add = add,
    .logistic_loss = logistic_loss,
    .logistic_loss_grad = logistic_loss_grad,
    .square_error = square_error,
    .square_error_grad = square_error_grad,
    .dropout = dropout,
    .to_float64 = to_float64,
    .from_float64 = from_float64,
    .sum_axis = sum_axis,
    .spread_axis = spread_axis,
    .add_to_rows = add_to_rows,
    .pairwise = pairwise,
    .pairwise_grad = pairwise_grad,
    .dots = dots,
    .dots_grad = dots_grad,
    .sum_indexed = sum_indexed,
    .sum_indexed_grad = sum_indexed_grad,
    .pairwise_indexed = pairwise_indexed,
    .pairwise_indexed_grad = pairwise_indexed_grad,
    .pool_lists = pool_lists,
    .pool_lists_grad = pool_lists_grad,
    .pair_lists = pair_lists,
    .pair_lists_grad = pair_lists_grad,
    .pool = pool,
    .pool_grad = pool_grad,
    .normalize = normalize,
    .normalize_grad = normalize_grad,
    .softmax = sc_cuda_softmax,
    .softmax_grad = sc_cuda_softmax_grad,
    .softmax_loss = softmax_loss,
    .softmax_loss_grad = softmax_loss_grad,
    .largest_index = largest_index,
    .narrow_index = narrow_index,
    .copy_rows = copy_rows,
    .gather = gather,
    .load_rows = load_rows,
    .store_rows = store_rows,
    .update = update,
    .pointwise = &pointwise_math,
    .axes = &axes_math,
    .linear = &linear_math,
    .indexing = &indexing_math,
    .losses = &losses_math,
    .images = &images_math,
    .sequences = &sequences_math,
    .recurrent = &recurrent_math,
};

const sc_gpu_kernels sc_cuda_kernels = {
    .distinct = sc_cuda_distinct,
    .sort_index = sc_cuda_sort_index,
    .pull = pull,
    .reindex = reindex,
    .flag_non_finite = flag_non_finite,
    .squares = squares,
};
