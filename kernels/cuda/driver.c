// Opening a GPU, its streams and events, and the table that the module exports.
#include <stdio.h>
#include <stdlib.h>

#include "common/base/version.h"
#include "kernels/cuda/module.h"

enum { OLDEST_MAJOR = 8 }; // the kernels are built for sm_80 and sm_90, and as PTX for later cards

static _Thread_local sc_cuda *current;

sc_cuda *sc_cuda_current(void) {
    return current;
}

// The device is set each time, since whoever embeds Scull may set another in between.
void sc_cuda_use(sc_gpu *gpu, sc_gpu_stream stream) {
    current = (sc_cuda *)gpu;
    current->queue = &current->queues[stream];
    for (size_t i = 0; i < SC_SCRATCH_CHUNKS; i++)
        current->queue->chunks[i].used = 0;
    sc_cuda_check(cudaSetDevice(gpu->number), "cudaSetDevice");
}

static void explain_driver(void) {
    int version = 0;
    if (!SC_CUDA(cudaDriverGetVersion, &version))
        return;
    if (version == 0)
        sc_cuda_fail(SC_GPU_UNFIT, "no NVIDIA driver was found; install one, or in a container "
                                   "pass the GPUs in, or use --device cpu");
    else
        sc_cuda_fail(SC_GPU_UNFIT,
                     "the NVIDIA driver supports CUDA %d.%d, and Scull was built with %d.%d; "
                     "upgrade the driver, or use --device cpu",
                     version / 1000, version % 1000 / 10, CUDART_VERSION / 1000,
                     CUDART_VERSION % 1000 / 10);
}

static void find_gpu(sc_gpu *gpu) {
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorInsufficientDriver || result == cudaErrorStubLibrary)
        explain_driver();
    if (result != cudaErrorNoDevice)
        sc_cuda_check(result, "cudaGetDeviceCount");
    if (count == 0)
        sc_cuda_fail(SC_GPU_UNFIT, "the driver sees no GPU; check nvidia-smi and "
                                   "CUDA_VISIBLE_DEVICES, or use --device cpu");
    if (gpu->number >= count)
        sc_cuda_fail(SC_GPU_UNFIT,
                     "there is no such GPU: the last that the driver sees is cuda:%d; check "
                     "--device and CUDA_VISIBLE_DEVICES",
                     count - 1);
    struct cudaDeviceProp card;
    if (!SC_CUDA(cudaGetDeviceProperties, &card, gpu->number))
        return;
    snprintf(gpu->name, sizeof gpu->name, "%s", card.name);
    gpu->memory = card.totalGlobalMem;
    if (card.major < OLDEST_MAJOR)
        sc_cuda_fail(SC_GPU_UNFIT,
                     "%s has compute capability %d.%d, and Scull needs %d.0; use a newer GPU, or "
                     "--device cpu",
                     card.name, card.major, card.minor, OLDEST_MAJOR);
}

static void start_libraries(sc_cuda *cuda, bool tf32) {
    for (int i = 0; i < SC_STREAMS; i++)
        SC_CUDA(cudaStreamCreateWithFlags, &cuda->queues[i].stream, cudaStreamNonBlocking);
    SC_CUDA(cudaEventCreateWithFlags, &cuda->drained, cudaEventDisableTiming);
    cudaStream_t compute = cuda->queues[SC_COMPUTE_STREAM].stream;
    SC_CUBLAS(cublasCreate, &cuda->blas);
    SC_CUBLAS(cublasSetStream, cuda->blas, compute);
    SC_CUBLAS(cublasSetMathMode, cuda->blas,
              tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
    cuda->tf32 = tf32;
    SC_CUDNN(cudnnCreate, &cuda->dnn);
    SC_CUDNN(cudnnSetStream, cuda->dnn, compute);
    SC_CUDNN(cudnnCreateTensorDescriptor, &cuda->matrix);
    SC_CUDNN(cudnnCreateTensorDescriptor, &cuda->row);
}

// Nobody is left to hear of a failure here.
static void close_gpu(sc_gpu *gpu) {
    sc_cuda *cuda = (sc_cuda *)gpu;
    sc_cuda_use(gpu, SC_COMPUTE_STREAM);
    sc_cuda_disconnect(gpu);
    if (cuda->drained)
        cudaEventDestroy(cuda->drained);
    for (sc_cuda_queue *queue = cuda->queues; queue < cuda->queues + SC_STREAMS; queue++)
        for (size_t i = 0; i < SC_SCRATCH_CHUNKS; i++)
            sc_cuda_release(queue->chunks[i].data, false);
    if (cuda->row)
        cudnnDestroyTensorDescriptor(cuda->row);
    if (cuda->matrix)
        cudnnDestroyTensorDescriptor(cuda->matrix);
    if (cuda->dnn)
        cudnnDestroy(cuda->dnn);
    if (cuda->blas)
        cublasDestroy(cuda->blas);
    for (int i = 0; i < SC_STREAMS && cuda->queues[i].stream; i++)
        cudaStreamDestroy(cuda->queues[i].stream);
    current = NULL;
    free(cuda);
}

__attribute__((visibility("default"))) extern const sc_gpu_driver sc_cuda_driver;

static sc_gpu *open_gpu(int number, bool tf32, sc_gpu_fault *fault) {
    sc_cuda *cuda = current = calloc(1, sizeof *cuda);
    if (!cuda) {
        *fault = (sc_gpu_fault){SC_GPU_BROKEN, "the host is out of memory"};
        return NULL;
    }
    cuda->gpu = (sc_gpu){&sc_cuda_driver, number};
    find_gpu(&cuda->gpu);
    if (sc_cuda_well())
        sc_cuda_use(&cuda->gpu, SC_COMPUTE_STREAM);
    start_libraries(cuda, tf32);
    if (sc_cuda_well())
        return &cuda->gpu;
    *fault = cuda->gpu.fault;
    close_gpu(&cuda->gpu);
    return NULL;
}

static void record(sc_event **event) {
    cudaEvent_t own = (cudaEvent_t)*event;
    if (!own && !SC_CUDA(cudaEventCreateWithFlags, &own, cudaEventDisableTiming))
        return;
    *event = (sc_event *)own;
    SC_CUDA(cudaEventRecord, own, sc_cuda_stream());
}

static void follow(sc_event *event) {
    if (event)
        SC_CUDA(cudaStreamWaitEvent, sc_cuda_stream(), (cudaEvent_t)event, cudaEventWaitDefault);
}

static void await(sc_event *event) {
    if (event)
        sc_cuda_await((cudaEvent_t)event);
}

static void forget(sc_event **event) {
    if (*event)
        sc_cuda_check(cudaEventDestroy((cudaEvent_t)*event), "cudaEventDestroy");
    *event = NULL;
}

void sc_cuda_finish(void) {
    SC_CUDA(cudaEventRecord, current->drained, sc_cuda_stream());
    sc_cuda_await(current->drained);
}

const sc_gpu_driver sc_cuda_driver = {
    .sizes = SC_GPU_DRIVER_SIZES,
    .version = SC_VERSION,
    .open = open_gpu,
    .close = close_gpu,
    .connect = sc_cuda_connect,
    .disconnect = sc_cuda_disconnect,
    .use = sc_cuda_use,
    .allocate = sc_cuda_allocate,
    .release = sc_cuda_release,
    .scratch = sc_cuda_scratch,
    .free_memory = sc_cuda_free_memory,
    .copy = sc_cuda_copy,
    .zero = sc_cuda_zero,
    .record = record,
    .follow = follow,
    .await = await,
    .forget = forget,
    .finish = sc_cuda_finish,
    .allreduce = sc_cuda_allreduce,
    .broadcast = sc_cuda_broadcast,
    .f32 = &sc_cuda_math,
    .kernels = &sc_cuda_kernels,
};
