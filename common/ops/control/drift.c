// What a running statistic needs when it is observed inside a block. The block may run on any
// number of rows, or not at all, so it reports how far the statistic is off, and sgd takes that.
#include "common/ops/control/items.h"
#include "common/ops/op.h"

enum { STATISTIC, SUM, LIKE };

static sc_status infer(const sc_call *call) {
    SC_TRY(sc_expect_shape(call, SUM, sc_in(call, SUM), sc_in(call, STATISTIC)->shape));
    sc_type_like(sc_out(call, 0), sc_in(call, STATISTIC));
    return SC_OK;
}

static sc_status run(const sc_call *call) {
    void *out = sc_out(call, 0)->data;
    size_t count = sc_elements(sc_out(call, 0));
    double rows = (double)sc_item_count(sc_in(call, LIKE));
    if (rows == 0) {
        call->math->fill(count, 0, out);
        return SC_OK;
    }
    call->math->scale(count, -1 / rows, sc_in(call, SUM)->data, out);
    call->math->add(count, out, sc_in(call, STATISTIC)->data, out);
    call->math->scale(count, sc_attr_of(call, 0)->number, out, out);
    return SC_OK;
}

const sc_op_def sc_op_drift = {
    .name = "drift",
    .doc = "`momentum` times how far Statistic lies above Sum divided by the number of rows, or of "
           "sequences, that Like has. It is zeros if there are none.",
    .inputs = {{"Statistic", SC_SLOT_NO_GRAD},
               {"Sum", SC_SLOT_NO_GRAD},
               {"Like", SC_SLOT_NO_GRAD | SC_SLOT_TYPE_ONLY}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_FRACTION("momentum", 0.1)},
    .infer = infer,
    .kernels = SC_FLOAT_KERNELS(run),
};

static sc_status infer_times_rows(const sc_call *call) {
    sc_type_like(sc_out(call, 0), sc_in(call, 0));
    return SC_OK;
}

static sc_status run_times_rows(const sc_call *call) {
    const sc_tensor *x = sc_in(call, 0);
    call->math->scale(sc_elements(x), (double)sc_height(sc_in(call, 1)), x->data,
                      sc_out(call, 0)->data);
    return SC_OK;
}

const sc_op_def sc_op_times_rows = {
    .name = "times_rows",
    .doc = "X times the number of rows of Like, which gives a lane its weight in a step's mean.",
    .inputs = {{"X", SC_SLOT_NO_GRAD},
               {"Like", SC_SLOT_NO_GRAD | SC_SLOT_TYPE_ONLY | SC_SLOT_OWN_DTYPE}},
    .outputs = {{"Out"}},
    .infer = infer_times_rows,
    .kernels = SC_FLOAT_KERNELS(run_times_rows),
};
