#include "common/exec/lockstep.h"

#include "common/exec/profile.h"
#include "common/ops/registry.h"

static bool is_exchange(const sc_op *op) {
    return op->def == &sc_op_allreduce || op->def == &sc_op_broadcast;
}

static sc_status find_readers(const sc_program *program, sc_lockstep *lockstep) {
    SC_DEFER(sc_free) bool *is_result = NULL;
    SC_TRY(SC_NEW(is_result, program->vars.count));
    SC_TRY(SC_NEW(lockstep->reads_result, lockstep->block.count));
    for (size_t i = 0; i < lockstep->block.count; i++) {
        const sc_op *op = lockstep->block.at[i];
        for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
            lockstep->reads_result[i] |= is_result[arg.id];
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
            is_result[arg.id] = is_exchange(op);
    }
    return SC_OK;
}

sc_status sc_lockstep_init(const sc_program *program, size_t block, sc_args fetches,
                           const sc_gpus *gpus, sc_lockstep *lockstep) {
    *lockstep = (sc_lockstep){gpus, sc_block_at(program, block)};
    SC_TRY(SC_NEW(lockstep->replicas, gpus->count));
    for (size_t g = 0; g < gpus->count; g++) {
        sc_replica *replica = &lockstep->replicas[g];
        replica->gpu = gpus->at[g];
        SC_TRY(sc_executor_create(program, block, fetches, &gpus->devices[g], &replica->executor));
    }
    return find_readers(program, lockstep);
}

void sc_lockstep_free(sc_lockstep *lockstep) {
    for (size_t g = 0; lockstep->replicas && g < lockstep->gpus->count; g++) {
        sc_replica *replica = &lockstep->replicas[g];
        const sc_gpu_driver *driver = sc_use_gpu(lockstep->gpus->at[g], SC_COMPUTE_STREAM);
        driver->forget(&replica->ready);
        driver->forget(&replica->exchanged);
        sc_executor_destroy(&replica->executor);
        sc_workspace_free(&replica->workspace);
    }
    sc_free(&lockstep->replicas);
    sc_free(&lockstep->reads_result);
    sc_free(&lockstep->arrays);
    *lockstep = (sc_lockstep){0};
}

// Operators that each GPU can be given without regard to the others.
typedef struct {
    sc_lockstep *lockstep;
    size_t first, end;
    bool after_exchanges; // they wait for those that are under way
    bool exchanges;       // the last is an exchange
} stretch;

static sc_status run_stretch(void *context, size_t index, const sc_worker *worker) {
    const stretch *s = context;
    sc_replica *replica = &s->lockstep->replicas[index];
    replica->context.worker = worker;
    replica->context.in_lockstep = s->lockstep->gpus->count > 1;
    if (s->after_exchanges)
        sc_use_gpu(replica->gpu, SC_COMPUTE_STREAM)->follow(replica->exchanged);
    SC_TRY(sc_executor_run_part(replica->executor, s->first, s->end, &replica->context,
                                &replica->workspace));
    if (s->exchanges) {
        sc_use_gpu(replica->gpu, SC_COMPUTE_STREAM)->record(&replica->ready);
        sc_use_gpu(replica->gpu, SC_COLLECTIVE_STREAM)->follow(replica->ready);
    }
    return sc_gpu_check(replica->gpu);
}

static sc_status start_exchange(sc_lockstep *lockstep, const sc_op *op, const sc_worker *worker) {
    SC_CHARGE(worker, sc_account_of(worker) + sc_operator_account(op));
    const sc_gpus *gpus = lockstep->gpus;
    size_t count = op->inputs[0].count;
    lockstep->arrays.count = 0;
    for (size_t i = 0; i < gpus->count * count; i++) {
        const sc_executor *executor = lockstep->replicas[i / count].executor;
        const sc_tensor *own = sc_executor_fetch(executor, op->inputs[0].ids[i % count]);
        const sc_tensor *result = sc_executor_fetch(executor, op->outputs[0].ids[i % count]);
        if (i >= count && sc_elements(own) != lockstep->arrays.at[i % count].count)
            return sc_fail(SC_INVALID, "%s: X differs in size from GPU to GPU", op->def->name);
        SC_TRY(
            SC_APPEND(lockstep->arrays, (sc_exchanged){sc_elements(own), own->data, result->data}));
    }
    size_t root = (size_t)op->attrs[0].integer;
    if (op->def == &sc_op_allreduce)
        gpus->at[0]->driver->allreduce(gpus->at, gpus->count, lockstep->arrays.at, count);
    else if (root < gpus->count)
        gpus->at[0]->driver->broadcast(gpus->at, gpus->count, root, lockstep->arrays.at, count);
    else
        return sc_fail(SC_INVALID, "broadcast: root is %zu; expected one of the %zu GPUs, from 0",
                       root, gpus->count);
    SC_TRY(sc_gpus_check(gpus));
    for (size_t g = 0; g < gpus->count; g++) {
        const sc_gpu_driver *driver = sc_use_gpu(gpus->at[g], SC_COLLECTIVE_STREAM);
        driver->record(&lockstep->replicas[g].exchanged);
        if (gpus->devices[g].timed)
            driver->finish();
    }
    return sc_gpus_check(gpus);
}

sc_status sc_lockstep_run(sc_lockstep *lockstep, const sc_worker *worker) {
    sc_block block = lockstep->block;
    bool under_way = false;
    for (size_t first = 0; first < block.count || under_way;) {
        stretch s = {lockstep, first, first};
        s.after_exchanges = under_way && (first == block.count || lockstep->reads_result[first]);
        under_way &= !s.after_exchanges;
        while (s.end < block.count && !s.exchanges && !(under_way && lockstep->reads_result[s.end]))
            s.exchanges = is_exchange(block.at[s.end++]);
        SC_TRY(sc_parallel_for(worker, lockstep->gpus->count, run_stretch, &s));
        if (s.exchanges)
            SC_TRY(start_exchange(lockstep, block.at[s.end - 1], worker));
        under_way |= s.exchanges;
        first = s.end;
    }
    return SC_OK;
}
