// The product of vectors, matrices or batches of matrices.
#include "common/ops/arrays.h"
#include "common/ops/linear/product.h"

enum { X, Y, OUT_GRAD };

// An operand as a batch of matrices, with their sizes after any transposition. A vector is one row
// of X, or one column of Y.
typedef struct {
    sc_shape batch;
    int64_t count, rows, columns;
    bool transposed;
    const void *data;
} matrices;

static matrices matrices_of(const sc_call *call, int slot) {
    const sc_tensor *tensor = sc_in(call, slot);
    const int64_t *dims = tensor->shape.dims;
    int rank = tensor->shape.rank;
    if (rank == 1)
        return (matrices){
            {0}, 1, slot == X ? 1 : dims[0], slot == X ? dims[0] : 1, .data = tensor->data};
    bool transposed = sc_attr_of(call, slot)->integer;
    sc_shape batch = tensor->shape;
    batch.rank -= 2;
    return (matrices){batch,
                      sc_shape_span(&batch, 0, batch.rank),
                      dims[rank - 2 + transposed],
                      dims[rank - 1 - transposed],
                      transposed,
                      tensor->data};
}

// Whether all of the other operand's matrices meet this one's only matrix. As in broadcasting, a
// batch that merely happens to have one is not repeated.
static bool is_shared(const sc_call *call, int slot, const matrices *one, const matrices *other) {
    return sc_shape_span(sc_declared_shape(call, slot), 0, one->batch.rank) == 1 &&
           one->count == 1 && one->batch.rank <= other->batch.rank;
}

static sc_status refuse(const sc_call *call, const char *reason) {
    return sc_fail(SC_INVALID, "X has shape %s and Y has shape %s; %s",
                   sc_shape_text(&sc_in(call, X)->shape).text,
                   sc_shape_text(&sc_in(call, Y)->shape).text, reason);
}

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 1, SC_MAX_RANK));
    SC_TRY(sc_expect_rank(call, Y, 1, SC_MAX_RANK));
    const sc_tensor *left = sc_in(call, X);
    matrices x = matrices_of(call, X);
    matrices y = matrices_of(call, Y);
    if (!sc_sizes_agree(x.columns, y.rows))
        return refuse(call, "expected as many columns in X as rows in Y, after any transposition");
    // Offsets divide X's first axis, and pass to Out if that does.
    bool keeps_rows = x.batch.rank >= y.batch.rank && left->shape.rank > 1 + x.transposed;
    bool keeps_lod = keeps_rows && left->lod.levels > 0;
    bool x_repeats = is_shared(call, X, &x, &y) && !keeps_lod;
    if (!x_repeats && !is_shared(call, Y, &y, &x) && !sc_shapes_agree(&x.batch, &y.batch))
        return refuse(call, "expected batches of one shape, or either declared as a single matrix");
    sc_shape shape = x_repeats ? y.batch : x.batch;
    if (left->shape.rank > 1)
        shape.dims[shape.rank++] = x.rows;
    if (sc_in(call, Y)->shape.rank > 1)
        shape.dims[shape.rank++] = y.columns;
    *sc_out(call, 0) = sc_dense(left->dtype, shape, NULL);
    if (keeps_lod)
        sc_out(call, 0)->lod = left->lod;
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_matmul);
}

static matrices transposed(matrices m) {
    return (matrices){m.batch, m.count, m.columns, m.rows, !m.transposed, m.data};
}

static size_t step_of(matrices m) {
    return m.count == 1 ? 0 : (size_t)(m.rows * m.columns);
}

static int64_t count_of(matrices a, matrices b) {
    return a.count == 1 ? b.count : a.count;
}

static sc_status multiply(const sc_call *call, matrices a, matrices b, void *c) {
    sc_gemm first = {a.rows, b.columns, a.columns, a.transposed, b.transposed, a.data, b.data, c};
    return sc_multiply_batch(call, (sc_gemm_batch){first, count_of(a, b), step_of(a), step_of(b)});
}

// A batch that meets a single Y is one tall matrix, which is quicker, and sums Y's gradient.
static void operands_of(const sc_call *call, matrices *x, matrices *y) {
    *x = matrices_of(call, X);
    *y = matrices_of(call, Y);
    if (y->count == 1 && !x->transposed) {
        x->rows *= x->count;
        x->count = 1;
    }
}

static sc_status run(const sc_call *call) {
    matrices x;
    matrices y;
    operands_of(call, &x, &y);
    return multiply(call, x, y, sc_out(call, 0)->data);
}

// Gives an operand the gradient A B, in the form in which the operand is stored.
static sc_status give_grad(const sc_call *call, matrices operand, matrices a, matrices b,
                           sc_tensor *grad) {
    if (!grad)
        return SC_OK;
    size_t count = (size_t)count_of(a, b);
    void *terms = grad->data;
    bool sums = (size_t)operand.count != count;
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, sc_data_bytes(grad), &bytes) && sums)
        return sc_out_of_memory();
    if (sums)
        SC_TRY(sc_call_scratch(call, bytes, &terms));
    SC_TRY(operand.transposed ? multiply(call, transposed(b), transposed(a), terms)
                              : multiply(call, a, b, terms));
    if (sums)
        call->math->sum_axis((sc_axis){1, count, sc_elements(grad)}, terms, grad->data);
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    matrices x;
    matrices y;
    operands_of(call, &x, &y);
    matrices dout = {{0}, count_of(x, y), x.rows, y.columns, .data = sc_in(call, OUT_GRAD)->data};
    SC_TRY(give_grad(call, x, dout, transposed(y), sc_out(call, X)));
    return give_grad(call, y, transposed(x), dout, sc_out(call, Y));
}

// clang-format off
#define ATTRS {SC_ATTR_BOOL("transpose_x", false), SC_ATTR_BOOL("transpose_y", false)}
// clang-format on

const sc_op_def sc_op_matmul = {
    .name = "matmul",
    .doc = "X times Y. Each is a vector, a matrix, or a batch of matrices in its last two axes; a "
           "single matrix meets each of a batch.",
    .inputs = {{"X"}, {"Y"}},
    .outputs = {{"Out"}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_matmul_grad,
    .kernels = SC_FLOAT_KERNELS(run),
};

const sc_op_def sc_op_matmul_grad = {
    .name = "matmul_grad",
    .doc = "The gradients of matmul.",
    .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Y", Y, 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("YGrad", Y, SC_SLOT_OPTIONAL)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
