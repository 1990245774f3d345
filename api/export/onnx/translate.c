#include "api/export/onnx/translate.h"

#include "common/ops/registry.h"

// A node that takes all the operator's inputs, in their order.
static sc_onnx_value with_inputs(const sc_translation *t, const sc_op *op, sc_onnx_node node) {
    SC_DEFER(sc_free) SC_ARRAY(sc_onnx_value) inputs = {0};
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
        sc_onnx_check(t->graph, SC_APPEND(inputs, sc_onnx_value_of(t, arg.id)));
    node.list.count = inputs.count;
    node.list.at = inputs.at;
    return sc_onnx_add(t->graph, &node);
}

static sc_onnx_value ints_of(const sc_translation *t, const sc_op *op, const char *name) {
    const sc_attr *attr = sc_onnx_attr(op, name);
    return sc_onnx_int64s(t->graph, SC_SHAPE((int64_t)attr->count), attr->ints);
}

static sc_onnx_value mul(const sc_translation *t, const sc_op *op) {
    sc_onnx_value x = sc_onnx_input(t, op, 0);
    sc_shape flat = {(int)sc_onnx_attr(op, "leading_dims")->integer + 1}; // a 0 keeps a size
    flat.dims[flat.rank - 1] = sc_onnx_shape(t, op->inputs[1]).dims[0];
    if (flat.rank != sc_onnx_shape(t, op->inputs[0]).rank)
        x = sc_onnx_reshape(t->graph, x, flat);
    return SC_NODE(t->graph, "MatMul", {x, sc_onnx_input(t, op, 1)});
}

static sc_onnx_value reduce_sum(const sc_translation *t, const sc_op *op) {
    return SC_NODE(t->graph, "ReduceSum", {sc_onnx_input(t, op, 0), ints_of(t, op, "axes")},
                   {SC_INT("keepdims", sc_onnx_attr(op, "keep_dims")->integer)});
}

static sc_onnx_value reshape(const sc_translation *t, const sc_op *op) {
    return SC_NODE(t->graph, "Reshape", {sc_onnx_input(t, op, 0), ints_of(t, op, "shape")});
}

static sc_onnx_value concat(const sc_translation *t, const sc_op *op) {
    int64_t axis = sc_onnx_attr(op, "axis")->integer;
    return with_inputs(t, op, (sc_onnx_node){"Concat", .attrs = {SC_INT("axis", axis)}});
}

static sc_onnx_value slice(const sc_translation *t, const sc_op *op) {
    return sc_onnx_slice(t->graph, sc_onnx_input(t, op, 0), sc_onnx_attr(op, "axis")->integer,
                         sc_onnx_attr(op, "start")->integer, sc_onnx_attr(op, "end")->integer);
}

static sc_onnx_value batch_norm(const sc_translation *t, const sc_op *op) {
    sc_setting epsilon = SC_NUMBER("epsilon", sc_onnx_attr(op, "eps")->number);
    return with_inputs(t, op, (sc_onnx_node){"BatchNormalization", .attrs = {epsilon}});
}

static sc_onnx_value prior_correction(const sc_translation *t, const sc_op *op) {
    sc_onnx_value shift = sc_onnx_float(t->graph, log(sc_onnx_attr(op, "rate")->number));
    return SC_NODE(t->graph, "Add", {sc_onnx_input(t, op, 0), shift});
}

typedef struct {
    const sc_op_def *def;
    const char *twin; // an ONNX operator that does the same with the same inputs
    sc_translator *translate;
} form;

static const form forms[] = {
    {&sc_op_add, "Add"},
    {&sc_op_multiply, "Mul"},
    {&sc_op_sum, "Sum"},
    {&sc_op_relu, "Relu"},
    {&sc_op_sigmoid, "Sigmoid"},
    {&sc_op_softmax, "Softmax"},
    {&sc_op_dropout, "Identity"},
    {&sc_op_mul, .translate = mul},
    {&sc_op_reduce_sum, .translate = reduce_sum},
    {&sc_op_reshape, .translate = reshape},
    {&sc_op_concat, .translate = concat},
    {&sc_op_slice, .translate = slice},
    {&sc_op_batch_norm, .translate = batch_norm},
    {&sc_op_prior_correction, .translate = prior_correction},
    {&sc_op_lookup_table, .translate = sc_onnx_lookup_table},
    {&sc_op_lookup_lists, .translate = sc_onnx_lookup_lists},
    {&sc_op_list_select, .translate = sc_onnx_list_select},
    {&sc_op_list_expand, .translate = sc_onnx_list_expand},
    {&sc_op_list_pool, .translate = sc_onnx_list_pool},
    {&sc_op_fm_interaction, .translate = sc_onnx_fm_interaction},
    {&sc_op_dot_interaction, .translate = sc_onnx_dot_interaction},
};

static const form *form_of(const sc_op_def *def) {
    for (size_t i = 0; i < SC_COUNT(forms); i++)
        if (forms[i].def == def)
            return &forms[i];
    return NULL;
}

// A stored program may be anything. The forms are for float32, with all sizes but the first known,
// and for the zoo's use of slice, softmax and batch_norm.
static bool is_translatable(const sc_translation *t, const sc_op *op) {
    bool plain = t->program->types.at[sc_arg(op->outputs[0])].dtype == SC_F32;
    plain &= op->def != &sc_op_slice || sc_onnx_attr(op, "step")->integer == 1;
    plain &= op->def != &sc_op_softmax || sc_onnx_attr(op, "axis")->integer == -1;
    plain &= op->def != &sc_op_batch_norm || sc_onnx_attr(op, "layout")->integer == 0; // NCHW
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
        const sc_tensor *type = &t->program->types.at[arg.id];
        bool looked_up = op->def == &sc_op_lookup_table || op->def == &sc_op_lookup_lists;
        plain &= type->kind == (looked_up && arg.slot == 0 ? SC_TABLE : SC_DENSE);
        plain &= sc_shape_span(&type->shape, 1, type->shape.rank) != SC_ANY;
        plain &= t->values[arg.id] || t->program->vars.at[arg.id].role != SC_TEMPORARY;
    }
    return plain;
}

void sc_onnx_translate(const sc_translation *t) {
    sc_block block = sc_block_at(t->program, 0);
    for (size_t i = 0; i < block.count && !t->graph->error; i++) {
        const sc_op *op = block.at[i];
        const form *f = form_of(op->def);
        if (!f || !is_translatable(t, op))
            t->graph->error = sc_fail(SC_INVALID,
                                      "the model's operator %s has no ONNX form%s; export it as "
                                      "safetensors",
                                      op->def->name, f ? " for these inputs" : "");
        else
            t->values[sc_arg(op->outputs[0])] =
                f->twin ? with_inputs(t, op, (sc_onnx_node){f->twin}) : f->translate(t, op);
    }
}
