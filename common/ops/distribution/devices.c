// The operators that passes put where values cross between devices.
#include "common/ops/op.h"

static sc_status infer_copy(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    if (x->kind == SC_TABLE)
        return sc_fail(SC_INVALID, "a table cannot be copied");
    sc_type_like(sc_out(call, 0), x);
    sc_out(call, 0)->kind = x->kind;
    return SC_OK;
}

static sc_status infer_copy_back(const sc_call *call) {
    return sc_expect_shape(call, 0, sc_in(call, 0), sc_in(call, 1)->shape);
}

static sc_status run_copy(const sc_call *call) {
    const sc_gpu_driver *driver = sc_call_gpu(call)->driver;
    const sc_tensor *from = sc_in(call, 0);
    const sc_tensor *to = sc_out(call, 0) ? sc_out(call, 0) : sc_in(call, 1);
    sc_direction direction = to->device == SC_CUDA ? SC_FROM_HOST : SC_TO_HOST;
    driver->copy(direction, sc_data_bytes(from), from->data, to->data);
    if (from->kind == SC_SPARSE_ROWS)
        driver->copy(direction, sc_height(from) * sizeof *from->rows, from->rows, to->rows);
    return SC_OK;
}

const sc_op_def sc_op_copy_to_device = {
    .name = "copy_to_device",
    .doc = "A copy of X in the GPU's memory.",
    .inputs = {{"X", SC_SLOT_ANY_KIND | SC_SLOT_ON_HOST}},
    .outputs = {{"Out"}},
    .infer = infer_copy,
    .kernels = {{SC_CUDA, SC_ANY_DTYPE, run_copy}},
};

const sc_op_def sc_op_copy_to_host = {
    .name = "copy_to_host",
    .doc = "A copy of X in the host's memory.",
    .inputs = {{"X", SC_SLOT_ANY_KIND}},
    .outputs = {{"Out", SC_SLOT_ON_HOST}},
    .infer = infer_copy,
    .kernels = {{SC_CUDA, SC_ANY_DTYPE, run_copy}},
};

const sc_op_def sc_op_copy_back = {
    .name = "copy_back",
    .doc = "Overwrites Original, in the GPU's memory, with X: its copy, which the CPU has updated.",
    .inputs = {{"X", SC_SLOT_ON_HOST}, {"Original", SC_SLOT_UPDATED}},
    .infer = infer_copy_back,
    .kernels = {{SC_CUDA, SC_ANY_DTYPE, run_copy}},
};

static sc_status infer_exchange(const sc_call *call) {
    if (call->outputs[0].count != call->inputs[0].count)
        return sc_fail(SC_INVALID, "expected an Out for each X");
    for (size_t i = 0; i < call->inputs[0].count; i++)
        sc_type_like(call->outputs[0].at[i], call->inputs[0].at[i]);
    return SC_OK;
}

// It is one call for all GPUs, which common/exec/lockstep.c makes when each has come here.
static sc_status run_exchange(const sc_call *call) {
    return call->context->in_lockstep ? SC_OK : sc_fail(SC_INVALID, "it needs several GPUs");
}

// Later operators run while it does, so none may be given the memory that it reads or writes.
const sc_op_def sc_op_allreduce = {
    .name = "allreduce",
    .doc = "Sums each X over the GPUs of the process, while later operators run.",
    .inputs = {{"X", SC_SLOT_LIST | SC_SLOT_KEPT}},
    .outputs = {{"Out", SC_SLOT_LIST | SC_SLOT_KEPT}},
    .infer = infer_exchange,
    .kernels = {{SC_CUDA, SC_F32, run_exchange}},
};

const sc_op_def sc_op_broadcast = {
    .name = "broadcast",
    .doc = "Gives every GPU of the process each X of the one at position `root`, while later "
           "operators run.",
    .inputs = {{"X", SC_SLOT_LIST | SC_SLOT_KEPT}},
    .outputs = {{"Out", SC_SLOT_LIST | SC_SLOT_KEPT}},
    .attrs = {SC_ATTR_COUNT("root", 0)},
    .infer = infer_exchange,
    .kernels = {{SC_CUDA, SC_F32, run_exchange}},
};
