// Picks along an axis, and adds back along it. Each is the other's gradient.
//
// An index of one dimension picks whole slices. One with as many as X picks each element apart.
#include "common/ops/arrays.h"
#include "common/ops/sparse/index.h"

enum { X, INDEX, UPDATES };

static int axis_of(const sc_call *call) {
    return sc_axis_among(sc_in(call, X)->shape.rank, sc_attr_of(call, 0)->integer);
}

static sc_status picked_shape(const sc_call *call, sc_shape *picked) {
    const sc_shape *index = &sc_in(call, INDEX)->shape;
    int axis = axis_of(call);
    *picked = sc_in(call, X)->shape;
    SC_TRY(sc_expect_axis(call, picked->rank, sc_attr_of(call, 0)->integer));
    SC_TRY(sc_expect_index(call, INDEX));
    picked->dims[axis] = SC_ANY;
    if (index->rank != 1 && !sc_shapes_agree(index, picked))
        return sc_fail(SC_INVALID, "Index has shape %s; expected [?] or %s",
                       sc_shape_text(index).text, sc_shape_text(picked).text);
    picked->dims[axis] = index->dims[index->rank == 1 ? 0 : axis];
    return SC_OK;
}

static sc_status infer_gather(const sc_call *call) {
    sc_shape picked;
    SC_TRY(picked_shape(call, &picked));
    *sc_out(call, 0) = (sc_tensor){.dtype = sc_in(call, X)->dtype,
                                   .lod = sc_in(call, axis_of(call) == 0 ? INDEX : X)->lod};
    return sc_extend_output(call, &picked, 0, picked.rank);
}

static sc_status infer_scatter(const sc_call *call) {
    sc_shape picked;
    SC_TRY(picked_shape(call, &picked));
    SC_TRY(sc_expect_shape(call, UPDATES, sc_in(call, UPDATES), picked));
    sc_type_like(sc_out(call, 0), sc_in(call, X));
    return SC_OK;
}

static sc_status picks_of(const sc_call *call, sc_picks *picks) {
    const sc_shape *index = &sc_in(call, INDEX)->shape;
    sc_axis x = sc_along(&sc_in(call, X)->shape, axis_of(call));
    bool slices = index->rank == 1;
    size_t taken = (size_t)index->dims[slices ? 0 : axis_of(call)];
    size_t across = slices ? 1 : x.inner; // picks for each position along the axis
    *picks =
        (sc_picks){x.outer * taken * across, x.outer * x.length * across, slices ? x.inner : 1};
    SC_TRY(sc_begin_picks(call, picks));
    for (size_t o = 0, pick = 0; pick < picks->count; o++) {
        for (size_t i = 0; i < taken; i++) {
            for (size_t j = 0; j < across; j++, pick++) {
                size_t at = 0;
                SC_TRY(sc_read_element(call, INDEX, slices ? i : pick, x.length, &at));
                picks->places[pick] = (uint32_t)((o * x.length + at) * across + j);
            }
        }
    }
    return SC_OK;
}

static sc_status run_gather(const sc_call *call) {
    sc_picks picks;
    SC_TRY(picks_of(call, &picks));
    return sc_gather_picks(call, picks, sc_in(call, X)->data, sc_out(call, 0)->data);
}

static sc_status run_scatter(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    sc_picks picks;
    SC_TRY(picks_of(call, &picks));
    call->math->copy_rows(1, sc_elements(x), x->data, 0, sc_out(call, 0)->data, 0);
    return sc_scatter_picks(call, picks, sc_in(call, UPDATES)->data, sc_out(call, 0)->data);
}

static void make_gather_grad(sc_grad *grad) {
    const sc_op *op = grad->op;
    sc_var_id zeros = SC_APPLY(grad->builder, sc_op_fill_constant, {op->inputs[X]});
    grad->input_grads[X][0] =
        SC_APPLY(grad->builder, sc_op_scatter_add,
                 {SC_ARG(zeros), op->inputs[INDEX], grad->output_grads[0]}, op->attrs);
}

static void make_scatter_grad(sc_grad *grad) {
    const sc_op *op = grad->op;
    grad->input_grads[X][0] = sc_arg(grad->output_grads[0]);
    if (grad->wanted[UPDATES][0])
        grad->input_grads[UPDATES][0] = SC_APPLY(
            grad->builder, sc_op_gather, {grad->output_grads[0], op->inputs[INDEX]}, op->attrs);
}

const sc_op_def sc_op_gather = {
    .name = "gather",
    .doc = "The slices of X along `axis` that a vector Index names. An Index shaped like X, but "
           "for that axis, names single elements.",
    .inputs = {{"X"}, {"Index", SC_HOST_INDEX}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_AXIS(0)},
    .infer = infer_gather,
    .make_grad = make_gather_grad,
    .kernels = SC_GATHER_KERNELS(run_gather),
};

const sc_op_def sc_op_scatter_add = {
    .name = "scatter_add",
    .doc = "X with Updates added where gather, with this Index and `axis`, would read. An index "
           "may repeat.",
    .inputs = {{"X"}, {"Index", SC_HOST_INDEX}, {"Updates"}},
    .outputs = {{"Out"}},
    .attrs = {SC_ATTR_AXIS(0)},
    .infer = infer_scatter,
    .make_grad = make_scatter_grad,
    .kernels = SC_FLOAT_KERNELS(run_scatter),
};
