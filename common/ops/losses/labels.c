#include "common/ops/losses/labels.h"

#include "common/ops/linear/rows.h"

sc_status sc_expect_labels(const sc_call *call, sc_shape shape) {
    const sc_tensor *label = sc_in(call, LABEL);
    sc_dtype dtype = sc_in(call, X)->dtype;
    if (label->dtype != dtype && !sc_is_index(label))
        return sc_fail(SC_INVALID, "Label is %s; expected %s or integers",
                       sc_dtype_names[label->dtype], sc_dtype_names[dtype]);
    return sc_expect_shape(call, LABEL, label, shape);
}

sc_status sc_expect_classes(const sc_call *call) {
    SC_TRY(sc_expect_rank(call, X, 2, SC_MAX_RANK));
    sc_shape shape = sc_in(call, X)->shape;
    shape.dims[shape.rank - 1] = 1;
    shape.rank -= sc_in(call, LABEL)->shape.rank < shape.rank;
    return sc_expect_labels(call, shape);
}

sc_status sc_real_labels(const sc_call *call, const void **labels) {
    const sc_tensor *label = sc_in(call, LABEL);
    *labels = label->data;
    if (!sc_is_index(label))
        return SC_OK;
    void *reals = NULL;
    SC_TRY(sc_spare(call, sc_elements(label), &reals));
    call->math->indexing->from_integers(sc_elements(label), sc_dtype_size(label->dtype),
                                        label->data, reals);
    *labels = reals;
    return SC_OK;
}
