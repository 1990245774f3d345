// The inverse and the diagonal of each matrix in a tensor's last two axes.
#include "common/ops/arrays.h"
#include "common/ops/linear/product.h"
#include "common/ops/linear/rows.h"

enum { X, DIAGONAL, OUT_GRAD };

static sc_axis matrices_of(const sc_tensor *x) {
    int first = x->shape.rank - 2;
    return (sc_axis){sc_shape_span(&x->shape, 0, first), x->shape.dims[first],
                     x->shape.dims[first + 1]};
}

static sc_status infer_inverse(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, SC_MAX_RANK));
    const sc_tensor *x = sc_in(call, X);
    sc_shape square = x->shape;
    square.dims[square.rank - 2] = square.dims[square.rank - 1];
    SC_TRY(sc_expect_shape(call, X, x, square));
    return sc_infer_elementwise(call);
}

static sc_status run_inverse(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    size_t n = matrices_of(x).inner;
    void *work = NULL;
    SC_TRY(sc_spare(call, SC_MIN(n * n, sc_elements(x)), &work));
    for (size_t at = 0; at < sc_elements(x); at += n * n)
        if (!call->math->linear->invert(n, sc_element_at(x, at), work,
                                        sc_element_at(sc_out(call, 0), at)))
            return sc_fail(SC_INVALID, "matrix %zu of X is singular", at / (n * n));
    return SC_OK;
}

// -Out' OutGrad Out'.
static sc_status run_inverse_grad(const sc_call *call) {
    const sc_tensor *out = sc_in(call, 0);
    sc_axis all = matrices_of(out);
    size_t n = all.inner;
    void *half = NULL;
    SC_TRY(sc_spare(call, sc_elements(out), &half));
    sc_gemm left = {n,        n, n, .transpose_a = true, .a = out->data, .b = sc_in(call, 1)->data,
                    .c = half};
    sc_gemm right = {
        n, n, n, .transpose_b = true, .a = half, .b = out->data, .c = sc_out(call, 0)->data};
    SC_TRY(sc_multiply_batch(call, (sc_gemm_batch){left, all.outer, n * n, n * n}));
    call->math->scale(sc_elements(out), -1, half, half);
    return sc_multiply_batch(call, (sc_gemm_batch){right, all.outer, n * n, n * n});
}

const sc_op_def sc_op_inverse = {
    .name = "inverse",
    .doc = "The inverse of each matrix in X [..., n, n]. A singular one is an error.",
    .inputs = {{"X"}},
    .outputs = {{"Out"}},
    .infer = infer_inverse,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_inverse_grad,
    .kernels = {{SC_CPU, SC_F32, run_inverse}, {SC_CPU, SC_F64, run_inverse}},
};

const sc_op_def sc_op_inverse_grad = {
    .name = "inverse_grad",
    .doc = "The gradient of inverse.",
    .inputs = {SC_OUTPUT("Out", 0), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .infer = infer_inverse,
    .kernels = SC_FLOAT_KERNELS(run_inverse_grad),
};

static sc_status infer_set_diag(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, SC_MAX_RANK));
    sc_shape diagonals = sc_in(call, X)->shape;
    int64_t *sizes = &diagonals.dims[--diagonals.rank - 1];
    sizes[0] = SC_MIN(sizes[0], sizes[1]); // SC_ANY is the least of all
    SC_TRY(sc_expect_shape(call, DIAGONAL, sc_in(call, DIAGONAL), diagonals));
    sc_type_like(sc_out(call, 0), sc_in(call, X));
    return SC_OK;
}

static sc_status infer_set_diag_grad(const sc_call *call) {
    return sc_infer_grads(call, &sc_op_set_diag);
}

static sc_status run_set_diag(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    call->math->linear->set_diagonals(matrices_of(x), x->data, sc_in(call, DIAGONAL)->data,
                                      sc_out(call, 0)->data);
    return SC_OK;
}

static sc_status run_set_diag_grad(const sc_call *call) {
    const sc_tensor *dout = sc_in(call, OUT_GRAD);
    const sc_tensor *ddiagonal = sc_out(call, DIAGONAL);
    sc_axis all = matrices_of(dout);
    int64_t side = (int64_t)all.inner;
    sc_view diagonals = {.shape = SC_SHAPE((int64_t)all.outer, SC_MIN((int64_t)all.length, side)),
                         .strides = {(int64_t)all.length * side, side + 1}};
    if (sc_out(call, X))
        call->math->linear->set_diagonals(all, dout->data, NULL, sc_out(call, X)->data);
    if (ddiagonal)
        sc_rearrange(call, diagonals, dout->data, ddiagonal->data);
    return SC_OK;
}

const sc_op_def sc_op_set_diag = {
    .name = "set_diag",
    .doc = "X [..., m, n] with Diagonal [..., min(m, n)] on the main diagonal of each matrix.",
    .inputs = {{"X"}, {"Diagonal"}},
    .outputs = {{"Out"}},
    .infer = infer_set_diag,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_set_diag_grad,
    .kernels = SC_FLOAT_KERNELS(run_set_diag),
};

const sc_op_def sc_op_set_diag_grad = {
    .name = "set_diag_grad",
    .doc = "The gradients of set_diag.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_TYPE_ONLY),
               SC_INPUT("Diagonal", DIAGONAL, SC_SLOT_TYPE_ONLY), SC_OUTPUT_GRAD("OutGrad", 0)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, SC_SLOT_OPTIONAL),
                SC_INPUT_GRAD("DiagonalGrad", DIAGONAL, SC_SLOT_OPTIONAL)},
    .infer = infer_set_diag_grad,
    .kernels = SC_FLOAT_KERNELS(run_set_diag_grad),
};
