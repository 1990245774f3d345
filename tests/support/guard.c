#include "tests/support/guard.h"

#include "common/graph/call.h"
#include "tests/support/fixture.h"

enum {
    GUARD_SIZE = 256,
    // In float32 this is a signalling NaN: a stray read shows, and even adding zero changes it.
    GUARD_WORD = 0x7fa5a5a5,
};

typedef struct {
    sc_op_def def; // first, so that a call leads here
    const sc_op_def *original;
} guarded_def;

// An array of a tensor's, and the copy that the kernel gets in its place.
typedef struct {
    const char *slot;
    void *home;
    uint32_t *block;
    size_t size;
    bool writable;
} stand_in;

static uint32_t *copy_of(const stand_in *array) {
    return array->block + GUARD_SIZE / 4;
}

static stand_in surround(fixture *f, const char *slot, void *home, size_t size, bool writable) {
    size_t words = (size + 3 + 2 * GUARD_SIZE) / 4;
    stand_in array = {slot, home, take(f, words, 4), size, writable};
    for (size_t i = 0; i < words; i++)
        array.block[i] = GUARD_WORD;
    return array;
}

static uint8_t guard_byte(size_t offset) {
    return (uint8_t)(GUARD_WORD >> offset % 4 * 8);
}

static sc_status inspect(const stand_in *array) {
    const uint8_t *before = (const uint8_t *)array->block;
    const uint8_t *after = before + GUARD_SIZE + array->size;
    for (size_t i = 0; i < GUARD_SIZE; i++)
        if (before[i] != guard_byte(i) || after[i] != guard_byte(array->size + i))
            return sc_fail(SC_FAILED, "the kernel wrote outside %s", array->slot);
    if (array->writable)
        memcpy(array->home, copy_of(array), array->size);
    if (memcmp(array->home, copy_of(array), array->size) != 0)
        return sc_fail(SC_FAILED, "the kernel changed its input %s", array->slot);
    return SC_OK;
}

static size_t size_of(const sc_tensor *tensor) {
    return sc_elements(tensor) * sc_dtype_size(tensor->dtype);
}

typedef struct {
    fixture f;
    sc_call call; // with tensors of its own
    stand_in arrays[4 * SC_MAX_SLOTS];
    size_t count;
} watch;

static void watch_free(watch *w) {
    fixture_free(&w->f);
}

static void *replace(watch *w, const char *slot, void *home, size_t size, bool writable) {
    require(w->count < SC_COUNT(w->arrays), "the operator has too many tensors to guard");
    w->arrays[w->count] = surround(&w->f, slot, home, size, writable);
    return copy_of(&w->arrays[w->count++]);
}

static void replace_input(watch *w, const sc_slot_def *slot, sc_tensor *tensor) {
    void *home = tensor->data;
    if (slot->flags & SC_SLOT_TYPE_ONLY) {
        tensor->data = NULL;
    } else if (tensor->kind != SC_TABLE && !(slot->flags & SC_SLOT_KEPT)) {
        tensor->data = replace(w, slot->name, home, size_of(tensor), slot->flags & SC_SLOT_UPDATED);
        memcpy(tensor->data, home, size_of(tensor));
    }
}

static void replace_output(watch *w, const sc_slot_def *slot, sc_tensor *tensor) {
    if (slot->flags & (SC_SLOT_BORROWED | SC_SLOT_KEPT))
        return;
    tensor->data = replace(w, slot->name, tensor->data, size_of(tensor), true);
    memset(tensor->data, 0xff, size_of(tensor));
    if (tensor->kind == SC_SPARSE_ROWS)
        tensor->rows = replace(w, slot->name, tensor->rows, sc_height(tensor) * 8, true);
}

static void replace_slot(watch *w, const sc_slot_def *slot, sc_tensors *tensors,
                         void (*replace_one)(watch *, const sc_slot_def *, sc_tensor *)) {
    sc_tensor *const *originals = tensors->at;
    tensors->at = take(&w->f, tensors->count, sizeof *tensors->at);
    for (size_t i = 0; i < tensors->count; i++) {
        if (!originals[i])
            continue;
        tensors->at[i] = memcpy(take(&w->f, 1, sizeof(sc_tensor)), originals[i], sizeof(sc_tensor));
        replace_one(w, slot, tensors->at[i]);
    }
}

static sc_status run_guarded(const sc_call *call) {
    const sc_op_def *def = ((const guarded_def *)call->op->def)->original;
    SC_DEFER(watch_free) watch w = {.call = *call};
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        replace_slot(&w, &def->inputs[s], &w.call.inputs[s], replace_input);
        replace_slot(&w, &def->outputs[s], &w.call.outputs[s], replace_output);
    }
    const sc_kernel *kernel = def->kernels;
    while (kernel->dtype != sc_call_dtype(call) && kernel->dtype != SC_ANY_DTYPE)
        kernel++;
    SC_TRY(kernel->run(&w.call));
    for (size_t i = 0; i < w.count; i++)
        SC_TRY(inspect(&w.arrays[i]));

    // A kernel may find fewer rows than inference allowed for, or supply the memory.
    for (sc_arg_walk arg = {call->op->outputs}; sc_next_arg(&arg);) {
        sc_tensor *out = call->outputs[arg.slot].at[arg.next - 1];
        const sc_tensor *result = w.call.outputs[arg.slot].at[arg.next - 1];
        out->shape = result->shape;
        out->lod = result->lod;
        if (def->outputs[arg.slot].flags & SC_SLOT_BORROWED)
            out->data = result->data;
    }
    return SC_OK;
}

void guard_kernels(sc_program *program) {
    for (size_t b = 0; b < program->blocks.count; b++) {
        for (size_t i = 0; i < program->blocks.at[b].count; i++) {
            sc_op *op = (sc_op *)program->blocks.at[b].at[i];
            guarded_def *guarded = NULL;
            ck_assert_ok(SC_ARENA_NEW(&program->arena, guarded, 1));
            *guarded = (guarded_def){*op->def, op->def};
            for (int k = 0; k < SC_MAX_KERNELS && op->def->kernels[k].run; k++)
                guarded->def.kernels[k].run = run_guarded;
            op->def = &guarded->def;
        }
    }
}
