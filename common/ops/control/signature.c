#include "common/ops/control/signature.h"

#include <stdio.h>

#include "common/graph/nested.h"
#include "common/ops/control/items.h"

const sc_control_form *sc_form_of(const sc_op_def *def) {
    static const sc_control_form forms[] = {
        [SC_COND] = {.passed = 2, .returned = 1, .seeds = 4},
        [SC_WHILE] = {.passed = 2, .returned = 1, .seeds = 4, .loops = true},
        [SC_RECURRENT] = {.passed = 4, .returned = 2, .seeds = 7, .loops = true},
    };
    return &forms[def->variant];
}

sc_status sc_argument_type(const sc_call *call, int slot, size_t i, sc_tensor *type) {
    const sc_op_def *def = call->op->def;
    const char *name = def->inputs[slot].name;
    bool steps = def->variant == SC_RECURRENT;
    bool by_row = def->variant == SC_COND && sc_attr_of(call, BY_ROW)->integer;
    sc_type_like(type, call->inputs[slot].at[i]);
    if (slot == CAPTURED || !(steps || by_row))
        return SC_OK;
    if (type->shape.rank == 0)
        return sc_fail(SC_INVALID, "%s is a scalar; expected rows", name);
    if (steps && slot == INITIAL && type->lod.levels > 0)
        return sc_fail(SC_INVALID, "%s has sequences; expected one row for each", name);
    if (steps && slot == SEQUENCES && type->lod.levels == 0)
        return sc_fail(SC_INVALID, "%s has plain rows; expected sequences", name);
    *type = sc_without_levels(type,
                              by_row ? sc_in(call, COND_CONDITION)->lod.levels : slot == SEQUENCES);
    type->shape.dims[0] = SC_ANY;
    return SC_OK;
}

static sc_phrase type_text(const sc_tensor *type) {
    static const char *const levels[] = {"", " in sequences", " in nested sequences"};
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %.100s%s", sc_dtype_names[type->dtype],
             sc_shape_text(&type->shape).text, levels[type->lod.levels]);
    return phrase;
}

static bool alike(const sc_tensor *a, const sc_tensor *b) {
    return a->dtype == b->dtype && a->lod.levels == b->lod.levels &&
           sc_shapes_agree(&a->shape, &b->shape);
}

static size_t count_in(const sc_args *slots, int first, int end) {
    size_t count = 0;
    for (int s = first; s < end; s++)
        count += slots[s].count;
    return count;
}

static size_t passed_count(const sc_op *op) {
    return count_in(op->inputs, 0, sc_form_of(op->def)->passed);
}

sc_status sc_expect_list(const sc_slot_def *slot, sc_tensors list, size_t count) {
    if (list.count != count)
        return sc_fail(SC_INVALID, "%s has %zu variables; expected %zu", slot->name, list.count,
                       count);
    for (size_t i = 0; i < count; i++)
        if (!list.at[i])
            return sc_fail(SC_INVALID, "%s is missing", slot->name);
    return SC_OK;
}

// `more` arguments follow those that are passed.
static sc_status check_arguments(const sc_call *call, int number, size_t more) {
    const sc_op *op = call->op;
    const sc_program *block = op->nested[number];
    if (block->arguments.count != passed_count(op) + more)
        return sc_fail(SC_INVALID, "block %s takes %zu arguments; expected %zu",
                       op->def->nested[number], block->arguments.count, passed_count(op) + more);
    const sc_var_id *id = block->arguments.ids;
    for (int s = 0; s < sc_form_of(op->def)->passed; s++) {
        SC_TRY(sc_expect_list(&op->def->inputs[s], call->inputs[s], call->inputs[s].count));
        for (size_t i = 0; i < call->inputs[s].count; i++, id++) {
            sc_tensor given;
            SC_TRY(sc_argument_type(call, s, i, &given));
            if (call->context) // a feed may have any number of rows
                given.shape.dims[0] = SC_ANY;
            if (!*id || !alike(&given, &block->types.at[*id]))
                return sc_fail(SC_INVALID, "%s gives %s, but block %s takes %s",
                               op->def->inputs[s].name, type_text(&given).text,
                               op->def->nested[number],
                               *id ? type_text(&block->types.at[*id]).text : "nothing");
        }
    }
    return SC_OK;
}

sc_status sc_check_block(const sc_call *call, int number, size_t results) {
    const sc_program *block = call->op->nested[number];
    const char *name = call->op->def->nested[number];
    size_t drifts = call->inputs[CAPTURED].count;
    SC_TRY(check_arguments(call, number, 0));
    if (block->results.count != drifts + results)
        return sc_fail(SC_INVALID, "block %s has %zu results; expected %zu", name,
                       block->results.count - SC_MIN(block->results.count, drifts), results);
    for (size_t i = 0; i < results; i++)
        if (!block->results.ids[drifts + i] || sc_result_type(call, number, i)->kind != SC_DENSE)
            return sc_fail(SC_INVALID, "result %zu of block %s must be a dense tensor", i + 1,
                           name);
    return SC_OK;
}

const sc_tensor *sc_result_type(const sc_call *call, int block, size_t position) {
    const sc_program *nested = call->op->nested[block];
    return &nested->types.at[nested->results.ids[call->inputs[CAPTURED].count + position]];
}

sc_status sc_expect_result(const sc_call *call, int block, size_t position, const sc_tensor *like,
                           const char *what) {
    const sc_tensor *found = sc_result_type(call, block, position);
    if (alike(found, like))
        return SC_OK;
    return sc_fail(SC_INVALID, "result %zu of block %s is %s; expected %s, like %s", position + 1,
                   call->op->def->nested[block], type_text(found).text, type_text(like).text, what);
}

// The block may never run, so a row's size must be known without it.
sc_status sc_joined_type(const sc_call *call, int block, size_t position, int levels,
                         sc_tensor *type) {
    sc_type_like(type, sc_result_type(call, block, position));
    if (type->shape.rank == 0 || sc_shape_span(&type->shape, 1, type->shape.rank) == SC_ANY)
        return sc_fail(SC_INVALID, "result %zu of block %s has shape %s; expected rows of one size",
                       position + 1, call->op->def->nested[block],
                       sc_shape_text(&type->shape).text);
    if (type->lod.levels + levels > SC_MAX_LOD_LEVELS)
        return sc_fail(SC_INVALID,
                       "result %zu of block %s would have sequences nested over %d deep",
                       position + 1, call->op->def->nested[block], SC_MAX_LOD_LEVELS);
    type->lod = (sc_lod){type->lod.levels + levels, {SC_ANY, SC_ANY}};
    type->shape.dims[0] = SC_ANY;
    return SC_OK;
}

static sc_status expect_summable(const char *name, const sc_tensor *tensor) {
    if (tensor->dtype == SC_F32 || tensor->dtype == SC_F64)
        return SC_OK;
    return sc_fail(SC_INVALID, "%s is %s; expected float32 or float64", name,
                   sc_dtype_names[tensor->dtype]);
}

// Types the outputs that have a place for each input of a list.
static sc_status type_like_inputs(const sc_call *call, int slot) {
    const char *name = call->op->def->outputs[slot].name;
    if (call->outputs[slot].count != call->inputs[slot].count)
        return sc_fail(SC_INVALID, "%s needs a place for each of %s", name,
                       call->op->def->inputs[slot].name);
    for (size_t i = 0; i < call->inputs[slot].count; i++) {
        sc_type_like(call->outputs[slot].at[i], call->inputs[slot].at[i]);
        if (call->outputs[slot].at[i])
            SC_TRY(expect_summable(name, call->inputs[slot].at[i]));
    }
    return SC_OK;
}

sc_status sc_infer_drifts(const sc_call *call) {
    return type_like_inputs(call, CAPTURED);
}

// A loop's values carry gradients from turn to turn, even if the loss reads none of the last.
static bool is_carried(const sc_op_def *def, int slot, const sc_tensor *type) {
    return sc_form_of(def)->loops && slot == INITIAL && sc_is_float(type->dtype);
}

static sc_status check_gradient(const sc_call *call, int number) {
    const sc_op *op = call->op;
    const sc_control_form *form = sc_form_of(op->def);
    const sc_program *block = op->nested[number];
    size_t drifts = call->inputs[CAPTURED].count;
    size_t seeds = count_in(op->inputs, form->seeds, form->seeds + form->returned);
    SC_TRY(check_arguments(call, number, drifts + seeds));
    const sc_var_id *seed = block->arguments.ids + passed_count(op);
    bool fits = block->results.count == passed_count(op);
    for (size_t i = 0; i < drifts; i++)
        fits &= !*seed++;
    for (size_t i = drifts; i < block->results.count; i++)
        fits &= !block->results.ids[i] || block->types.at[block->results.ids[i]].kind == SC_DENSE;
    for (int r = 0; r < form->returned; r++) {
        const sc_tensors *grads = &call->inputs[form->seeds + r];
        int slot = form->seeds - form->returned + r;
        SC_TRY(sc_expect_list(&op->def->inputs[slot], call->inputs[slot], grads->count));
        for (size_t i = 0; i < grads->count; i++, seed++) {
            const sc_tensor *result = call->inputs[slot].at[i];
            fits &= (*seed != 0) == (grads->at[i] || is_carried(op->def, LAST + r, result));
            if (*seed)
                SC_TRY(expect_summable(op->def->inputs[slot].name, result));
        }
    }
    if (!fits || (form->loops && call->inputs[form->seeds].count != call->inputs[INITIAL].count))
        return sc_fail(SC_INVALID, "block %s is not a gradient for these values",
                       op->def->nested[number]);
    return SC_OK;
}

// A matrix that the blocks only look up keeps a gradient of sparse rows.
static bool is_sparse(const sc_op *op, int first, size_t captured) {
    bool any = false;
    for (int n = first; n < sc_nested_count(op->def); n++) {
        sc_var_id id = op->nested[n]->results.ids[captured];
        if (id && op->nested[n]->types.at[id].kind != SC_SPARSE_ROWS)
            return false;
        any |= id != 0;
    }
    return any;
}

sc_status sc_infer_block_grads(const sc_call *call, int first) {
    for (int n = first; n < sc_nested_count(call->op->def); n++)
        SC_TRY(check_gradient(call, n));
    for (int s = 0; s < sc_form_of(call->op->def)->passed; s++)
        SC_TRY(type_like_inputs(call, s));
    for (size_t i = 0; i < call->inputs[CAPTURED].count; i++) {
        sc_tensor *total = call->outputs[CAPTURED].at[i];
        if (total && total->shape.rank > 0 && is_sparse(call->op, first, i))
            *total = (sc_tensor){SC_SPARSE_ROWS, total->dtype, .shape = total->shape};
        if (total && total->kind == SC_SPARSE_ROWS)
            total->shape.dims[0] = SC_ANY;
    }
    return SC_OK;
}

static void mark_flows(const sc_grad *grad, bool *wanted, bool *given) {
    const sc_op *op = grad->op;
    const sc_tensor *types = grad->builder->program->types.at;
    for (int s = 0; s < sc_form_of(op->def)->passed; s++)
        for (size_t i = 0; i < op->inputs[s].count; i++)
            *wanted++ = grad->wanted[s][i] || is_carried(op->def, s, &types[op->inputs[s].ids[i]]);
    for (int s = 0; s <= sc_form_of(op->def)->returned; s++)
        for (size_t i = 0; i < op->outputs[s].count; i++)
            *given++ = grad->output_grads[s].ids[i] ||
                       is_carried(op->def, s, &types[op->outputs[s].ids[i]]);
}

// An input that no result depends on gets no gradient, rather than zeros.
static bool drop_unreached(sc_grad *grad, int first, bool *wanted) {
    const sc_op *op = grad->op;
    const sc_control_form *form = sc_form_of(op->def);
    bool any = false;
    for (size_t s = 0, position = 0; s < (size_t)form->passed; s++) {
        for (size_t i = 0; i < op->inputs[s].count; i++, position++) {
            bool reached = form->loops && s == INITIAL; // there may be no turn at all
            for (int n = first; n < sc_nested_count(op->def); n++)
                reached |= grad->nested[n]->results.ids[position] != 0;
            wanted[position] = reached && grad->wanted[s][i];
            any |= wanted[position];
        }
        grad->wanted[s] = wanted + position - op->inputs[s].count;
    }
    return any;
}

static sc_status make_grads(sc_grad grad) {
    const sc_op *op = grad.op;
    SC_DEFER(sc_blocks_free) sc_blocks gradients = {0};
    SC_DEFER(sc_free) bool *wanted = NULL;
    SC_DEFER(sc_free) bool *given = NULL;
    SC_TRY(SC_NEW(wanted, passed_count(op)));
    SC_TRY(SC_NEW(given, count_in(op->outputs, 0, SC_MAX_SLOTS)));
    mark_flows(&grad, wanted, given);
    sc_block_flows flows = {wanted, given, op->inputs[CAPTURED].count};
    // The condition of a while has no gradient. In its place comes the body, to be replayed.
    int first = op->def->variant == SC_WHILE;
    grad.nested[0] = op->nested[first];
    for (int n = first; n < sc_nested_count(op->def); n++) {
        SC_TRY_IN(grad.differentiate(op->nested[n], &flows, &gradients.at[n]), "%s: block %s",
                  op->def->name, op->def->nested[n]);
        grad.nested[n] = &gradients.at[n];
    }
    if (drop_unreached(&grad, first, wanted))
        sc_emit_grad_op(&grad);
    return SC_OK;
}

void sc_make_block_grads(sc_grad *grad) {
    sc_builder_check(grad->builder, make_grads(*grad));
}
