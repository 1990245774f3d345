// What the module's files share. The host's side is C, and the kernels are CUDA C++.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cudnn.h>
#include <nccl.h>

#include "common/base/status.h"
#include "kernels/gpu.h"
#include "kernels/linear.h"

#if defined(__cplusplus)
extern "C" {
#endif

enum { SC_SCRATCH_CHUNKS = 32 };

typedef struct {
    cudaStream_t stream;
    // Each chunk is at least twice the one before. None is freed while the GPU is open, and the
    // stream's order keeps one piece of work from writing on what the last still reads.
    struct {
        char *data;
        size_t size, used;
    } chunks[SC_SCRATCH_CHUNKS];
} sc_cuda_queue;

typedef struct sc_cuda {
    sc_gpu gpu;
    sc_cuda_queue queues[SC_STREAMS];
    sc_cuda_queue *queue; // the one in use
    // These two work on the compute stream.
    cublasHandle_t blas;
    cudnnHandle_t dnn;
    bool tf32;
    cudnnTensorDescriptor_t matrix, row;
    cudaEvent_t drained; // for waiting on a stream
    ncclComm_t ring;
    struct sc_cuda *next; // of the connected GPUs, in a circle
} sc_cuda;

// The GPU that this thread uses.
sc_cuda *sc_cuda_current(void);

void sc_cuda_use(sc_gpu *gpu, sc_gpu_stream stream);
void sc_cuda_finish(void);

static inline bool sc_cuda_well(void) {
    return sc_cuda_current()->gpu.fault.kind == SC_GPU_WELL;
}

static inline cudaStream_t sc_cuda_stream(void) {
    return sc_cuda_current()->queue->stream;
}

// Keeps the first fault.
SC_PRINTF(2) void sc_cuda_fail(sc_fault_kind kind, const char *format, ...);

// Each notes a failure as the GPU's fault, and returns whether it still has none.
bool sc_cuda_check(cudaError_t result, const char *call);
bool sc_cublas_check(cublasStatus_t result, const char *call);
bool sc_cudnn_check(cudnnStatus_t result, const char *call);
bool sc_nccl_check(ncclResult_t result, const char *call);

// These make the call only if the GPU has no fault.
#define SC_CUDA(call, ...) sc_cuda_check(sc_cuda_well() ? call(__VA_ARGS__) : cudaSuccess, #call)
#define SC_CUBLAS(call, ...) \
    sc_cublas_check(sc_cuda_well() ? call(__VA_ARGS__) : CUBLAS_STATUS_SUCCESS, #call)
#define SC_CUDNN(call, ...) \
    sc_cudnn_check(sc_cuda_well() ? call(__VA_ARGS__) : CUDNN_STATUS_SUCCESS, #call)
#define SC_NCCL(call, ...) sc_nccl_check(sc_cuda_well() ? call(__VA_ARGS__) : ncclSuccess, #call)

// memory.c
void *sc_cuda_allocate(size_t bytes, bool pinned);
void sc_cuda_release(void *block, bool pinned);
void *sc_cuda_scratch(size_t bytes);
size_t sc_cuda_free_memory(void);
void sc_cuda_copy(sc_direction direction, size_t bytes, const void *from, void *to);
void sc_cuda_zero(size_t bytes, void *block);

// collectives.c
void sc_cuda_connect(sc_gpu *const *gpus, size_t count);
void sc_cuda_disconnect(sc_gpu *gpu);
// Waits for an event, or until another of the connected GPUs has failed.
void sc_cuda_await(cudaEvent_t event);
void sc_cuda_allreduce(sc_gpu *const *gpus, size_t gpu_count, const sc_exchanged *arrays,
                       size_t count);
void sc_cuda_broadcast(sc_gpu *const *gpus, size_t gpu_count, size_t root,
                       const sc_exchanged *arrays, size_t count);

// libraries.c. `saved` is [2, width]: the means, then one over each deviation.
bool sc_cuda_fits(size_t size); // in their int; else that is the GPU's fault
void sc_cuda_gemm(const sc_gemm *product);
void sc_cuda_gemm_batch(const sc_gemm_batch *batch);
void sc_cuda_softmax(size_t rows, size_t width, const void *x, void *y);
void sc_cuda_softmax_grad(size_t rows, size_t width, const void *y, const void *dy, void *dx);
void sc_cuda_batch_norm(const sc_norm *norm, const void *bias, void *y, float *saved);
void sc_cuda_batch_norm_grad(const sc_norm *norm, const float *saved, const void *dy, void *dx,
                             void *dscale, void *dbias);

// kernels.cu and sort.cu
extern const sc_math sc_cuda_math;
extern const sc_gpu_kernels sc_cuda_kernels;
// Copies a small array of the host's as a kernel's argument, which needs no wait; else false.
bool sc_cuda_put(size_t bytes, const void *from, void *to);
void sc_cuda_distinct(size_t n, const uint64_t *ids, const sc_distinct *found);
sc_segments sc_cuda_sort_index(size_t n, const uint32_t *index, size_t height);

#if defined(__cplusplus)
}
#endif
