// What an operator's inference and kernels are given, and helpers that they share.
#pragma once

#include <stdatomic.h>

#include "common/base/key_set.h"
#include "common/base/pool.h"
#include "common/graph/program.h"
#include "common/tensor/device.h"

// How `prefetch`, `recv` and `send` reach the parameter client, which lives in a layer below.
typedef struct {
    // Copies out the rows of the lane's distinct keys, and points each of `indexes` at the row
    // numbers of one input's ids.
    void (*prefetch)(void *lane, sc_var_id table, sc_tensor *rows, sc_tensor *const *indexes,
                     size_t count);
    void *(*recv)(void *lane, sc_var_id parameter);
    void (*send)(void *lane, sc_var_id parameter, const void *grad);
    // How many rows `prefetch` will give. NULL if there is at most one for each id.
    size_t (*height)(void *lane, sc_var_id table);
} sc_remote;

// Where `save` and `restore` keep tensors, by names that are never paths.
typedef struct sc_vault sc_vault;
struct sc_vault {
    sc_status (*save)(const sc_vault *vault, const char *name, const sc_tensor *tensor);
    sc_status (*restore)(const sc_vault *vault, const char *name, const sc_tensor *tensor);
    const char *directory;
};

// One thread's space for kernels to work in. The arena is reset before each operator.
typedef struct {
    sc_arena arena;
    sc_key_set keys;
} sc_scratch;

// Lanes that run as one, with their rows one after another.
typedef struct {
    size_t count;
    const size_t *starts;   // of each one's rows, and their end
    const uint64_t *random; // each one's stream of this step
} sc_lane_list;

typedef struct {
    const sc_worker *worker;
    uint64_t random; // the stream of this step and lane
    const sc_remote *remote;
    void *lane;         // for `remote`
    sc_lane_list lanes; // if there are any, they take the place of `random`
    bool in_lockstep;   // with other GPUs, which `allreduce` needs
    const sc_vault *vault;
    const atomic_bool *stop; // if there is one and it is set, no further block runs
} sc_run_context;

typedef struct {
    size_t count;
    sc_tensor **at; // NULL where an optional tensor is absent
} sc_tensors;

// How an operator runs its nested blocks, whose executors live in a layer below.
typedef struct {
    // `arguments` and `results` are by position. A result is NULL if the block has none there; it
    // lasts until the block runs again, or may be an argument. `turn` picks the random numbers.
    sc_status (*run)(const sc_call *call, int block, uint64_t turn, const sc_tensor *arguments,
                     const sc_tensor **results);
    // The operator's own memory: for its outputs, and for what lasts a turn or two of a loop.
    sc_arena kept, turns[2];
} sc_nest;

struct sc_call {
    const sc_op *op;
    sc_tensors inputs[SC_MAX_SLOTS], outputs[SC_MAX_SLOTS];
    // These are NULL while the program is built.
    const sc_tensor *types; // the program's, by variable
    const sc_device *device;
    const sc_math *math; // of the operator's device and dtype
    const sc_run_context *context;
    sc_scratch *scratch;
    sc_nest *nest; // if the operator has nested blocks
};

static inline sc_tensor *sc_in(const sc_call *call, int slot) {
    return call->inputs[slot].count ? call->inputs[slot].at[0] : NULL;
}

static inline sc_tensor *sc_out(const sc_call *call, int slot) {
    return call->outputs[slot].count ? call->outputs[slot].at[0] : NULL;
}

static inline const sc_attr *sc_attr_of(const sc_call *call, int position) {
    return &call->op->attrs[position];
}

// Points the call at tensors[id] for each of the operator's variables.
SC_MUST_USE sc_status sc_call_bind(sc_call *call, const sc_op *op, sc_tensor *tensors,
                                   sc_arena *arena);

// The dtype that picks the kernel: of the first input without its own, else of the first output.
sc_dtype sc_call_dtype(const sc_call *call);

// The layout that picks it, if the operator takes images that have an axis of space.
sc_layout_kind sc_call_layout(const sc_call *call);

// Whether the kernel can run the call, if its inputs are moved to the kernel's device.
bool sc_kernel_fits(const sc_kernel *kernel, const sc_call *call);

// NULL if the operator runs on the CPU.
static inline sc_gpu *sc_call_gpu(const sc_call *call) {
    return call->op->device == SC_CUDA ? call->device->gpu : NULL;
}

// Points at memory of the operator's device, which lasts for the call and is not initialised.
SC_MUST_USE sc_status sc_call_scratch(const sc_call *call, size_t bytes, void *pointer_address);

// Repoints a pointer to an array of the host's at one that the operator's device can read.
SC_MUST_USE sc_status sc_call_stage(const sc_call *call, size_t bytes, void *pointer_address);

// Gives `output`, if it is present, the type of `like`, as a dense tensor.
void sc_type_like(sc_tensor *output, const sc_tensor *like);

// Inference for an output that is like the first input, when all inputs have one shape.
SC_MUST_USE sc_status sc_infer_elementwise(const sc_call *call);

// Inference for a gradient operator. It runs the forward inference, to check the inputs and the
// output gradients' shapes, so the operator must take every forward input, if only as a type.
SC_MUST_USE sc_status sc_infer_grads(const sc_call *call, const sc_op_def *forward);

SC_MUST_USE sc_status sc_expect_shape(const sc_call *call, int slot, const sc_tensor *found,
                                      sc_shape expected);
SC_MUST_USE sc_status sc_expect_rank(const sc_call *call, int slot, int least, int most);
SC_MUST_USE sc_status sc_expect_scalar(const sc_call *call, int slot, sc_dtype dtype);
