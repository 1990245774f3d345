// A row of zeros with a single 1.
#include "common/ops/sparse/index.h"

enum { NUM_CLASSES, DTYPE };

static sc_status infer(const sc_call *call) {
    const sc_tensor *index = sc_in(call, 0);
    int64_t classes = sc_attr_of(call, NUM_CLASSES)->integer;
    SC_TRY(sc_expect_index(call, 0));
    if (classes == 0)
        return sc_fail(SC_INVALID, "num_classes must be set, to 1 or more");
    sc_type_like(sc_out(call, 0), index);
    sc_out(call, 0)->dtype = (sc_dtype)sc_attr_of(call, DTYPE)->integer;
    return sc_extend_output(call, &SC_SHAPE(classes), 0, 1);
}

static sc_status run(const sc_call *call) {
    size_t classes = (size_t)sc_attr_of(call, NUM_CLASSES)->integer;
    const uint32_t *index = NULL;
    SC_TRY(sc_read_index(call, 0, classes, &index));
    call->math->indexing->one_hot(sc_elements(sc_in(call, 0)), classes, index,
                                  sc_out(call, 0)->data);
    return SC_OK;
}

const sc_op_def sc_op_one_hot = {
    .name = "one_hot",
    .doc = "Gives Index a last axis of `num_classes`, with 1 at each index and 0 elsewhere.",
    .inputs = {{"Index", SC_INDEX}},
    .outputs = {{"Out", SC_SLOT_NO_GRAD}},
    .attrs = {SC_ATTR_COUNT("num_classes", 0), SC_ATTR_CHOICE("dtype", "float32", "float64")},
    .infer = infer,
    .kernels = SC_FLOAT_KERNELS(run),
};
