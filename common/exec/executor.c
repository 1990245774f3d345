#include "common/exec/executor.h"

#include <sanitizer/asan_interface.h>

#include "common/exec/memory_plan.h"
#include "common/exec/nest.h"
#include "common/exec/profile.h"
#include "common/passes/transform.h"

typedef struct {
    sc_call call;
    sc_status (*run)(const sc_call *call);
    size_t account;
} step;

struct sc_executor {
    const sc_program *program;
    sc_program plan; // what `program` points to, if the given one lacked kernels
    const sc_device *device;
    sc_arena arena;
    sc_tensor *tensors; // by variable
    bool *computed;     // by variable: whether an operator of this block writes it
    bool *unfed;        // by variable
    size_t unfed_count;
    sc_memory_plan memory;
    sc_bytes *buffers;
    sc_gpu_buffer *gpu_buffers;
    step *steps;
    size_t step_count;
};

void sc_workspace_free(sc_workspace *workspace) {
    if (workspace->inner)
        sc_workspace_free(workspace->inner);
    sc_free(&workspace->inner);
    for (size_t i = 0; i < workspace->buffers.count; i++)
        sc_free(&workspace->buffers.at[i]);
    sc_free(&workspace->buffers);
    sc_arena_free(&workspace->scratch.arena);
    sc_key_set_free(&workspace->scratch.keys);
    *workspace = (sc_workspace){0};
}

static sc_status plan_step(sc_executor *executor, const sc_op *op, step *planned) {
    const sc_device *device = executor->device;
    SC_TRY(sc_call_bind(&planned->call, op, executor->tensors, &executor->arena));
    sc_dtype dtype = sc_call_dtype(&planned->call);
    planned->account = device->timed ? sc_operator_account(op) : 0;
    planned->call.types = executor->program->types.at;
    planned->call.device = device;
    planned->call.math = device->math[op->device][dtype];
    for (const sc_kernel *k = op->def->kernels; k < op->def->kernels + SC_MAX_KERNELS; k++)
        if (k->device == op->device && sc_kernel_fits(k, &planned->call))
            planned->run = k->run;
    if (!planned->run)
        return sc_fail(SC_INVALID, "%s has no kernel for %s on %s", op->def->name,
                       sc_dtype_names[dtype], sc_device_names[op->device]);
    if (op->device == SC_CUDA && !device->gpu)
        return sc_fail(SC_INVALID, "%s is planned for a GPU, and there is none", op->def->name);
    if (sc_nested_count(op->def) > 0)
        SC_TRY_IN(sc_nest_create(op, device, &planned->call.nest), "%s", op->def->name);

    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
        sc_var_role role = executor->program->vars.at[arg.id].role;
        bool stored = role != SC_FEED && role != SC_TEMPORARY; // so the program has its sizes
        bool read = !stored || !(op->def->inputs[arg.slot].flags & SC_SLOT_TYPE_ONLY);
        if (read && !executor->computed[arg.id] && !executor->unfed[arg.id]) {
            executor->unfed[arg.id] = true;
            executor->unfed_count++;
        }
    }
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
        executor->computed[arg.id] = true;
    return SC_OK;
}

sc_status sc_executor_create(const sc_program *program, size_t block_index, sc_args fetches,
                             const sc_device *device, sc_executor **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_executor *executor = *created;
    sc_arena *arena = &executor->arena;
    SC_TRY(sc_transform_if_needed(&program, fetches, &executor->plan));
    sc_block block = sc_block_at(program, block_index);
    executor->program = program;
    executor->device = device;
    SC_TRY(SC_ARENA_NEW(arena, executor->tensors, program->vars.count));
    SC_TRY(SC_ARENA_NEW(arena, executor->computed, program->vars.count));
    SC_TRY(SC_ARENA_NEW(arena, executor->unfed, program->vars.count));
    for (sc_var_id id = 1; id < program->vars.count; id++)
        executor->tensors[id] = program->types.at[id];
    SC_TRY(sc_plan_memory(program, block, fetches, arena, &executor->memory));
    SC_TRY(SC_ARENA_NEW(arena, executor->buffers, executor->memory.own_buffers));
    SC_TRY(SC_ARENA_NEW(arena, executor->gpu_buffers, executor->memory.gpu_buffers));
    SC_TRY(SC_ARENA_NEW(arena, executor->steps, block.count));
    executor->step_count = block.count;
    for (size_t i = 0; i < block.count; i++)
        SC_TRY(plan_step(executor, block.at[i], &executor->steps[i]));
    return SC_OK;
}

void sc_executor_destroy(sc_executor **destroyed) {
    sc_executor *executor = *destroyed;
    if (!executor)
        return;
    for (size_t i = 0; i < executor->step_count; i++)
        sc_nest_destroy(&executor->steps[i].call.nest);
    for (size_t i = 0; executor->buffers && i < executor->memory.own_buffers; i++)
        sc_free(&executor->buffers[i]);
    for (size_t i = 0; executor->gpu_buffers && i < executor->memory.gpu_buffers; i++)
        sc_gpu_buffer_free(&executor->gpu_buffers[i]);
    sc_arena_free(&executor->arena);
    sc_program_free(&executor->plan);
    sc_free(destroyed);
}

sc_status sc_executor_feed(sc_executor *executor, sc_var_id id, sc_tensor value) {
    const sc_tensor *type = &executor->program->types.at[id];
    const char *name = executor->program->vars.at[id].name;
    sc_shape expected = type->shape;
    expected.dims[0] = SC_ANY;
    if (value.kind != type->kind || value.dtype != type->dtype ||
        !sc_shapes_agree(&value.shape, &expected) ||
        sc_shape_span(&value.shape, 0, value.shape.rank) < 0)
        return sc_fail(SC_INVALID, "%s is fed %s %s %s; expected %s %s %s", name,
                       sc_tensor_kind_names[value.kind], sc_dtype_names[value.dtype],
                       sc_shape_text(&value.shape).text, sc_tensor_kind_names[type->kind],
                       sc_dtype_names[type->dtype], sc_shape_text(&type->shape).text);
    if (value.lod.levels != type->lod.levels || !sc_lod_valid(&value))
        return sc_fail(SC_INVALID, "%s needs %d levels of offsets that cover its rows", name,
                       type->lod.levels);
    if (value.device != type->device)
        return sc_fail(SC_INVALID, "%s is fed on %s; expected %s", name,
                       sc_device_names[value.device], sc_device_names[type->device]);
    executor->tensors[id] = value;
    executor->unfed_count -= executor->unfed[id];
    executor->unfed[id] = false;
    return SC_OK;
}

sc_status sc_executor_feed_scalar(sc_executor *executor, sc_var_id id, sc_dtype dtype,
                                  const void *value) {
    return id ? sc_executor_feed(executor, id, sc_dense(dtype, (sc_shape){0}, (void *)value))
              : SC_OK;
}

static sc_status reserve_on_host(sc_bytes *buffer, size_t size, char **block) {
    SC_TRY(SC_RESERVE(*buffer, size + 1));
    // Under AddressSanitizer, a kernel that strays past its tensor is caught.
    ASAN_POISON_MEMORY_REGION(buffer->at, buffer->capacity);
    ASAN_UNPOISON_MEMORY_REGION(buffer->at, size);
    *block = buffer->at;
    return SC_OK;
}

static sc_status give_memory(sc_executor *executor, sc_var_id id, sc_workspace *workspace) {
    sc_tensor *tensor = &executor->tensors[id];
    sc_home home = executor->memory.homes[id];
    tensor->device = executor->program->types.at[id].device;
    if (home.kind == SC_HOME_NONE)
        return SC_OK;
    if (!sc_shape_valid(&tensor->shape)) // sizes that were unknown can be too large together
        return sc_fail(SC_INVALID, "a result of shape %s is too large",
                       sc_shape_text(&tensor->shape).text);
    size_t values = sc_data_bytes(tensor);
    size_t rows_start = sc_round_up(values, sizeof *tensor->rows);
    bool sparse = tensor->kind == SC_SPARSE_ROWS;
    size_t size = sparse ? rows_start + sc_height(tensor) * sizeof *tensor->rows : values;
    char *block = NULL;
    if (home.kind == SC_HOME_GPU) {
        SC_TRY(sc_gpu_reserve(executor->device->gpu, size, &executor->gpu_buffers[home.buffer]));
        block = executor->gpu_buffers[home.buffer].at;
    } else {
        sc_bytes *buffers = home.kind == SC_HOME_OWN ? executor->buffers : workspace->buffers.at;
        SC_TRY(reserve_on_host(&buffers[home.buffer], size, &block));
    }
    tensor->data = block;
    tensor->rows = sparse ? (uint64_t *)(block + rows_start) : NULL;
    return SC_OK;
}

static sc_status run_step(sc_executor *executor, step *next, sc_workspace *workspace) {
    const sc_op *op = next->call.op;
    const sc_worker *worker = next->call.context->worker;
    sc_gpu *gpu = sc_call_gpu(&next->call);
    SC_CHARGE(worker, sc_account_of(worker) + next->account);
    if (gpu)
        sc_use_gpu(gpu, SC_COMPUTE_STREAM);
    SC_TRY(op->def->infer(&next->call));
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
        SC_TRY(give_memory(executor, arg.id, workspace));
    sc_arena_reset(&workspace->scratch.arena);
    if (next->call.nest)
        SC_TRY(sc_nest_enter(next->call.nest, workspace));
    SC_TRY(next->run(&next->call));
    if (gpu && executor->device->timed)
        gpu->driver->finish();
    return gpu ? sc_gpu_check(gpu) : SC_OK;
}

sc_status sc_executor_run_part(sc_executor *executor, size_t first, size_t end,
                               const sc_run_context *context, sc_workspace *workspace) {
    for (sc_var_id id = 1; executor->unfed_count > 0; id++)
        if (executor->unfed[id])
            return sc_fail(SC_INVALID, "%s was not fed", executor->program->vars.at[id].name);
    while (workspace->buffers.count < executor->memory.shared_buffers)
        SC_TRY(SC_APPEND(workspace->buffers, (sc_bytes){0}));
    for (step *next = executor->steps + first; next < executor->steps + end; next++) {
        next->call.context = context;
        next->call.scratch = &workspace->scratch;
        SC_TRY_IN(run_step(executor, next, workspace), "%s", next->call.op->def->name);
    }
    return SC_OK;
}

sc_status sc_executor_run(sc_executor *executor, const sc_run_context *context,
                          sc_workspace *workspace) {
    return sc_executor_run_part(executor, 0, executor->step_count, context, workspace);
}

const sc_tensor *sc_executor_fetch(const sc_executor *executor, sc_var_id id) {
    return &executor->tensors[id];
}
