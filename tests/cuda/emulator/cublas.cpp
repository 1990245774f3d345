// cuBLAS: its handle, and the product of float matrices.
#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/cuda/emulator/memory.h"
#include "tests/cuda/emulator/queue.h"

using namespace emulator;

struct cublasContext {
    int device;
    cudaStream_t stream = nullptr;
    bool uses_tf32 = false;
};

namespace {

// Stored by columns. The sizes are those after the operation.
struct Matrix {
    const float *data;
    cublasOperation_t operation;
    int rows, columns, leading;
};

int stored_rows(const Matrix &m) {
    return m.operation == CUBLAS_OP_N ? m.rows : m.columns;
}

size_t extent(const Matrix &m) {
    const size_t stored_columns = m.operation == CUBLAS_OP_N ? m.columns : m.rows;
    return (stored_columns - 1) * m.leading + stored_rows(m);
}

// Matrices with gaps between their columns may interleave without sharing an element.
bool collide(const Matrix &a, const Matrix &b) {
    const bool are_dense = a.leading == stored_rows(a) && b.leading == stored_rows(b);
    return a.data == b.data || (are_dense && overlap({a.data, extent(a) * sizeof(float)},
                                                     {b.data, extent(b) * sizeof(float)}));
}

// Keeps 10 of the 23 bits of the fraction.
float round_to_tf32(float value) {
    if (!std::isfinite(value))
        return value;
    return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~uint32_t{0x1fff});
}

// Applies the operation and closes the gaps, so that one loop serves every case.
std::vector<float> pack(const Matrix &m, bool uses_tf32) {
    const size_t rows = m.rows;
    const size_t columns = m.columns;
    const size_t row_step = m.operation == CUBLAS_OP_N ? 1 : m.leading;
    const size_t column_step = m.operation == CUBLAS_OP_N ? m.leading : 1;
    std::vector<float> packed(rows * columns);
    for (size_t j = 0; j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            packed[j * rows + i] = m.data[i * row_step + j * column_step];
    if (uses_tf32)
        std::transform(packed.begin(), packed.end(), packed.begin(), round_to_tf32);
    return packed;
}

void add_scaled(size_t n, float factor, const float *__restrict x, float *__restrict y) {
    for (size_t i = 0; i < n; i++)
        y[i] += factor * x[i];
}

void multiply(float alpha, const Matrix &a, const Matrix &b, float beta, float *c, size_t ldc,
              bool uses_tf32) {
    const size_t m = a.rows;
    const size_t n = b.columns;
    const size_t k = alpha == 0 ? 0 : a.columns;
    const std::vector<float> left = k ? pack(a, uses_tf32) : std::vector<float>();
    const std::vector<float> right = k ? pack(b, uses_tf32) : std::vector<float>();
    std::vector<float> sums(m);
    for (size_t j = 0; j < n; j++) {
        std::fill(sums.begin(), sums.end(), 0.0F);
        for (size_t l = 0; l < k; l++)
            add_scaled(m, right[j * k + l], &left[l * m], sums.data());
        float *column = c + j * ldc;
        for (size_t i = 0; i < m; i++)
            column[i] = beta == 0 ? alpha * sums[i] : alpha * sums[i] + beta * column[i];
    }
}

cublasStatus_t check_handle(cublasHandle_t handle) {
    REQUIRE(is_live(handle), CUBLAS_STATUS_NOT_INITIALIZED, "the handle is not live");
    REQUIRE(handle->device == this_thread().device, CUBLAS_STATUS_EXECUTION_FAILED,
            "the handle's device is not the current one");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t check_shape(const Matrix &m) {
    REQUIRE(m.operation == CUBLAS_OP_N || m.operation == CUBLAS_OP_T || m.operation == CUBLAS_OP_C,
            CUBLAS_STATUS_INVALID_VALUE, "an operation is unknown");
    REQUIRE(m.rows >= 0 && m.columns >= 0, CUBLAS_STATUS_INVALID_VALUE, "a size is negative");
    REQUIRE(m.leading >= std::max(1, stored_rows(m)), CUBLAS_STATUS_INVALID_VALUE,
            "a leading dimension is below 1, or below the rows that are stored");
    return CUBLAS_STATUS_SUCCESS;
}

} // namespace

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    ENTER(CUBLAS_STATUS_INTERNAL_ERROR);
    REQUIRE(handle, CUBLAS_STATUS_INVALID_VALUE, "the result's address is null");
    if (availability() != cudaSuccess)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = create(cublasContext{this_thread().device});
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    const Call call(__func__);
    REQUIRE(handle, CUBLAS_STATUS_NOT_INITIALIZED, "the handle is null");
    expect_live(handle);
    expect_current(handle->device);
    destroy(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    ENTER(CUBLAS_STATUS_INTERNAL_ERROR);
    TRY(check_handle(handle));
    REQUIRE_STREAM(stream, CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(stream->queue->device == handle->device, CUBLAS_STATUS_INVALID_VALUE,
            "the stream and the handle belong to different devices");
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    ENTER(CUBLAS_STATUS_INTERNAL_ERROR);
    TRY(check_handle(handle));
    const int precision = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    REQUIRE(precision == CUBLAS_DEFAULT_MATH || precision == CUBLAS_PEDANTIC_MATH ||
                precision == CUBLAS_TF32_TENSOR_OP_MATH,
            CUBLAS_STATUS_INVALID_VALUE, "the mode is unknown, or not emulated");
    handle->uses_tf32 = precision == CUBLAS_TF32_TENSOR_OP_MATH;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const float *alpha,
                           const float *a, int lda, const float *b, int ldb, const float *beta,
                           float *c, int ldc) {
    ENTER(CUBLAS_STATUS_INTERNAL_ERROR);
    TRY(check_handle(handle));
    REQUIRE_STREAM(handle->stream, CUBLAS_STATUS_EXECUTION_FAILED);
    const Matrix left = {a, transa, m, k, lda};
    const Matrix right = {b, transb, k, n, ldb};
    const Matrix result = {c, CUBLAS_OP_N, m, n, ldc};
    for (const Matrix &matrix : {left, right, result})
        TRY(check_shape(matrix));
    REQUIRE(alpha && beta && place_of(alpha) < 0 && place_of(beta) < 0, CUBLAS_STATUS_INVALID_VALUE,
            "alpha or beta is not in host memory");
    if (m == 0 || n == 0)
        return CUBLAS_STATUS_SUCCESS;
    REQUIRE(claim_floats(handle->device, c, extent(result)), CUBLAS_STATUS_INVALID_VALUE,
            "C is not within a block of the handle's device");
    if (k > 0 && *alpha != 0) {
        for (const Matrix &input : {left, right}) {
            REQUIRE(claim_floats(handle->device, input.data, extent(input)),
                    CUBLAS_STATUS_INVALID_VALUE,
                    "A or B is not within a block of the handle's device");
            REQUIRE(!collide(input, result), CUBLAS_STATUS_INVALID_VALUE, "C overlaps A or B");
        }
    }
    auto run = [=, scale = *alpha, keep = *beta, uses_tf32 = handle->uses_tf32] {
        multiply(scale, left, right, keep, c, ldc, uses_tf32);
    };
    enqueue(handle->stream->queue, {run});
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                         cublasOperation_t transb, int m, int n, int k,
                                         const float *alpha, const float *a, int lda,
                                         long long stride_a, const float *b, int ldb,
                                         long long stride_b, const float *beta, float *c, int ldc,
                                         long long stride_c, int count) {
    if (count < 0 || (count > 1 && stride_c < static_cast<long long>(ldc) * n))
        return CUBLAS_STATUS_INVALID_VALUE; // results that overlap are undefined
    for (int i = 0; i < count; i++)
        TRY(cublasSgemm(handle, transa, transb, m, n, k, alpha, a + i * stride_a, lda,
                        b + i * stride_b, ldb, beta, c + i * stride_c, ldc));
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    switch (status) {
    case CUBLAS_STATUS_SUCCESS:
        return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED:
        return "not initialized";
    case CUBLAS_STATUS_INVALID_VALUE:
        return "invalid value";
    case CUBLAS_STATUS_EXECUTION_FAILED:
        return "execution failed";
    default:
        return "internal error";
    }
}
