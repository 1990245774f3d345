// The kernels, written once. A source file names the element type `real`, the table MATH and the
// product GEMM, includes this, and is compiled for its instruction set.
//
// Sums go through `vec`, which has eight elements on every CPU, and nothing is contracted into a
// fused multiply-add. Every level therefore adds in the same order and rounds the same way.
#include <string.h>
#include <tgmath.h>

#include "common/base/memory.h"
#include "common/base/random.h"
#include "kernels/cpu/levels.h"

#define INLINE static inline __attribute__((always_inline))

#define UNROLLED _Pragma("GCC unroll 4")

enum { VEC = 8 };

typedef real vec __attribute__((vector_size(VEC * sizeof(real)), aligned(sizeof(real)), may_alias));

// A whole register, for work in which elements do not meet. Sixteen elements are one or two.
#if defined(__AVX512F__)
enum { WIDE = 16 };
#else
enum { WIDE = VEC };
#endif
typedef real wide
    __attribute__((vector_size(WIDE * sizeof(real)), aligned(sizeof(real)), may_alias));

#define WIDE_AT(pointer) (*(wide *)(pointer))
#define AT(pointer) (*(vec *)(pointer))
#define TOTAL(v) ((((v)[0] + (v)[4]) + ((v)[2] + (v)[6])) + (((v)[1] + (v)[5]) + ((v)[3] + (v)[7])))

// Calls function(width, ...) with a constant for the usual widths of embeddings, with and without
// a first-order weight, so that its inner loops unroll.
#define WITH_WIDTH(width, function, ...)         \
    ((width) == 1    ? function(1, __VA_ARGS__)  \
     : (width) == 8  ? function(8, __VA_ARGS__)  \
     : (width) == 9  ? function(9, __VA_ARGS__)  \
     : (width) == 16 ? function(16, __VA_ARGS__) \
     : (width) == 17 ? function(17, __VA_ARGS__) \
                     : function(width, __VA_ARGS__))

#include "kernels/formulas/formulas.inc"

#include "kernels/cpu/generic/elementwise.inc"
#include "kernels/cpu/generic/normalize.inc"
#include "kernels/cpu/generic/rows.inc"
#include "kernels/cpu/generic/update.inc"

#include "kernels/cpu/generic/axes.inc"
#include "kernels/cpu/generic/dots.inc"
#include "kernels/cpu/generic/fields.inc"
#include "kernels/cpu/generic/lists.inc"
#include "kernels/cpu/generic/random.inc"
#include "kernels/cpu/generic/reduce.inc"

#include "kernels/cpu/generic/images.inc"
#include "kernels/cpu/generic/recurrent.inc"
#include "kernels/cpu/generic/sequences.inc"
#include "kernels/cpu/generic/shared.inc"

const sc_math MATH = {
    .gemm = GEMM,
    .fill = fill,
    .scale = scale,
    .add = add,
    .to_float64 = to_float64,
    .from_float64 = from_float64,
    .dropout = dropout,
    .logistic_loss = logistic_loss,
    .logistic_loss_grad = logistic_loss_grad,
    .square_error = square_error,
    .square_error_grad = square_error_grad,
    .uniform = uniform,
    .gaussian = gaussian,
    .uniform_rows = uniform_rows,
    .gaussian_rows = gaussian_rows,
    .all_finite = all_finite,
    .sum_squares = sum_squares,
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
    .softmax = softmax,
    .softmax_grad = softmax_grad,
    .softmax_loss = softmax_loss,
    .softmax_loss_grad = softmax_loss_grad,
    .normalize = normalize,
    .normalize_grad = normalize_grad,
    .largest_index = largest_index,
    .narrow_index = narrow_index,
    .copy_rows = copy_rows,
    .gather = gather,
    .scatter_add = scatter_add,
    .drain = drain,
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
