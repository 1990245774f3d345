// Sums and broadcasts over the GPUs of a process, by NCCL.
// One thread makes the calls for all of them.
#include <stdlib.h>

#include "kernels/cuda/module.h"

void sc_cuda_connect(sc_gpu *const *gpus, size_t count) {
    sc_cuda_use(gpus[0], SC_COLLECTIVE_STREAM);
    int *numbers = calloc(count, sizeof *numbers);
    ncclComm_t *rings = calloc(count, sizeof *rings);
    if (!numbers || !rings)
        sc_cuda_fail(SC_GPU_BROKEN, "the host is out of memory");
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = gpus[i]->number;
    if (rings && SC_NCCL(ncclCommInitAll, rings, (int)count, numbers))
        for (size_t i = 0; i < count; i++) {
            ((sc_cuda *)gpus[i])->ring = rings[i];
            ((sc_cuda *)gpus[i])->next = (sc_cuda *)gpus[(i + 1) % count];
        }
    free(numbers);
    free(rings);
}

void sc_cuda_disconnect(sc_gpu *gpu) {
    for (sc_cuda *cuda = (sc_cuda *)gpu, *next = NULL; cuda->next; cuda = next) {
        next = cuda->next;
        ncclCommAbort(cuda->ring);
        cuda->ring = NULL;
        cuda->next = NULL;
    }
}

// CUB would take a "not ready" that is left on record for its own failure.
static bool is_under_way(cudaError_t result) {
    return result == cudaErrorNotReady && (cudaGetLastError(), true);
}

// A GPU that dies leaves the others waiting in a sum, so a plain wait might never end. CUDA's own
// wait spins as well.
void sc_cuda_await(cudaEvent_t event) {
    const sc_cuda *own = sc_cuda_current();
    if (!own->next) {
        SC_CUDA(cudaEventSynchronize, event);
        return;
    }
    while (sc_cuda_well()) {
        cudaError_t result = cudaEventQuery(event);
        if (!is_under_way(result)) {
            sc_cuda_check(result, "cudaEventQuery");
            return;
        }
        for (const sc_cuda *other = own->next; other != own; other = other->next) {
            result = cudaStreamQuery(other->queues[SC_COLLECTIVE_STREAM].stream);
            if (result != cudaSuccess && !is_under_way(result))
                sc_cuda_fail(SC_GPU_BROKEN, "it waits for cuda:%d, which has failed: %s",
                             other->gpu.number, cudaGetErrorString(result));
        }
    }
}

enum { NO_ROOT = -1 }; // for a sum

// In a group, NCCL launches once on each GPU for all the arrays, and no call waits for another's.
// It picks the device by the communicator, so the first GPU stays in use and takes any fault.
static void exchange(sc_gpu *const *gpus, size_t gpu_count, int root, const sc_exchanged *arrays,
                     size_t count) {
    sc_cuda_use(gpus[0], SC_COLLECTIVE_STREAM);
    for (size_t g = 0; g < gpu_count; g++)
        if (gpus[g]->fault.kind != SC_GPU_WELL)
            return;
    if (!sc_nccl_check(ncclGroupStart(), "ncclGroupStart"))
        return;
    for (size_t g = 0; g < gpu_count; g++) {
        const sc_cuda *cuda = (const sc_cuda *)gpus[g];
        cudaStream_t stream = cuda->queues[SC_COLLECTIVE_STREAM].stream;
        for (const sc_exchanged *s = arrays + g * count; s < arrays + (g + 1) * count; s++) {
            if (s->count > 0 && root == NO_ROOT)
                SC_NCCL(ncclAllReduce, s->own, s->result, s->count, ncclFloat32, ncclSum,
                        cuda->ring, stream);
            else if (s->count > 0)
                SC_NCCL(ncclBroadcast, s->own, s->result, s->count, ncclFloat32, root, cuda->ring,
                        stream);
        }
    }
    sc_nccl_check(ncclGroupEnd(), "ncclGroupEnd");
}

void sc_cuda_allreduce(sc_gpu *const *gpus, size_t gpu_count, const sc_exchanged *arrays,
                       size_t count) {
    exchange(gpus, gpu_count, NO_ROOT, arrays, count);
}

void sc_cuda_broadcast(sc_gpu *const *gpus, size_t gpu_count, size_t root,
                       const sc_exchanged *arrays, size_t count) {
    exchange(gpus, gpu_count, (int)root, arrays, count);
}
