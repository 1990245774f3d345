// Matrix products by OpenBLAS.
#include <cblas.h>

#include "kernels/cpu/levels.h"

static enum CBLAS_TRANSPOSE stored(bool transposed) {
    return transposed ? CblasTrans : CblasNoTrans;
}

// BLAS refuses a stride of 0, even for an empty matrix.
static blasint stride(size_t elements) {
    return elements > 0 ? (blasint)elements : 1;
}

void sc_gemm_f32_blas(const sc_gemm *p) {
    cblas_sgemm(CblasRowMajor, stored(p->transpose_a), stored(p->transpose_b), (blasint)p->m,
                (blasint)p->n, (blasint)p->k, 1, p->a, stride(p->a_stride), p->b,
                stride(p->b_stride), 0, p->c, stride(p->c_stride));
}

void sc_gemm_f64_blas(const sc_gemm *p) {
    cblas_dgemm(CblasRowMajor, stored(p->transpose_a), stored(p->transpose_b), (blasint)p->m,
                (blasint)p->n, (blasint)p->k, 1, p->a, stride(p->a_stride), p->b,
                stride(p->b_stride), 0, p->c, stride(p->c_stride));
}
