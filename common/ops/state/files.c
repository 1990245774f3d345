// Tensors to and from files. A program gives only a plain name, and whoever runs it the directory.
#include "common/ops/op.h"

enum { LONGEST_NAME = 200 };

static const char *name_of(const sc_call *call) {
    return sc_attr_of(call, 0)->text;
}

static sc_status infer(const sc_call *call) {
    const char *name = name_of(call);
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    if (name[length] || length == 0 || length > LONGEST_NAME || name[0] == '.')
        return sc_fail(SC_INVALID,
                       "file: found %s; expected no path, but 1 to %d letters, digits, '_', '-' "
                       "and '.', which is not the first",
                       sc_quote(sc_text_of(name)).text, LONGEST_NAME);
    if (sc_in(call, 0)->lod.levels > 0)
        return sc_fail(SC_INVALID, "X is sequences; expected a plain tensor");
    return SC_OK;
}

static sc_status infer_restore(const sc_call *call) {
    const sc_shape *shape = &sc_in(call, 0)->shape;
    if (sc_shape_span(shape, 0, shape->rank) == SC_ANY)
        return sc_fail(SC_INVALID, "X has shape %s; expected fixed sizes, as a parameter has",
                       sc_shape_text(shape).text);
    return infer(call);
}

static sc_status run(const sc_call *call) {
    const sc_vault *vault = call->context->vault;
    if (!vault)
        return sc_fail(SC_INVALID, "it runs only in an executor that has been given a directory");
    bool saves = call->op->def->variant == 0;
    return (saves ? vault->save : vault->restore)(vault, name_of(call), sc_in(call, 0));
}

const sc_op_def sc_op_save = {
    .name = "save",
    .doc = "Writes X to `file`.npy in the executor's directory. That is a name, never a path.",
    .inputs = {{"X", SC_SLOT_NO_GRAD}},
    .attrs = {SC_ATTR_TEXT("file")},
    .infer = infer,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run}},
};

const sc_op_def sc_op_restore = {
    .name = "restore",
    .doc = "Overwrites X with `file`.npy of the executor's directory, which must have its type.",
    .inputs = {{"X", SC_SLOT_NO_GRAD | SC_SLOT_UPDATED}},
    .attrs = {SC_ATTR_TEXT("file")},
    .infer = infer_restore,
    .kernels = {{SC_CPU, SC_ANY_DTYPE, run}},
    .variant = 1,
};
