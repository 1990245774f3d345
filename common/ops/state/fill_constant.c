// A tensor of one value.
#include "common/ops/op.h"

static sc_status infer(const sc_call *call) {
    sc_type_like(sc_out(call, 0), sc_in(call, 0));
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    sc_tensor *out = sc_out(call, 0);
    call->math->fill(sc_elements(out), sc_attr_of(call, 0)->number, out->data);
    return SC_OK;
}

const sc_op_def sc_op_fill_constant = {
    .name = "fill_constant",
    .doc = "A tensor with the dtype and shape of Like, filled with `value`.",
    .inputs = {{"Like", SC_SLOT_TYPE_ONLY | SC_SLOT_NO_GRAD}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_NUMBER("value", 0, -INFINITY, INFINITY)},
    .infer = infer,
    .kernels = SC_FLOAT_KERNELS(run),
};
