#include "common/ops/control/control.h"

typedef struct sc_sparse_term {
    sc_tensor rows;
    const struct sc_sparse_term *earlier;
} sparse_term;

static const sc_math *math_for(const sc_control *control, const sc_tensor *tensor) {
    return control->call->device->math[SC_CPU][tensor->dtype];
}

sc_status sc_control_open(const sc_call *call, sc_control *control) {
    size_t captured = call->inputs[CAPTURED].count;
    *control = (sc_control){call, &call->scratch->arena, &call->nest->kept, captured};
    size_t places = 0;
    for (int n = 0; n < sc_nested_count(call->op->def); n++) {
        const sc_program *block = call->op->nested[n];
        places = SC_MAX(places, SC_MAX(block->arguments.count, block->results.count));
    }
    SC_TRY(SC_ARENA_NEW(control->scratch, control->arguments, places + captured));
    SC_TRY(SC_ARENA_NEW(control->scratch, control->results, places));
    SC_TRY(SC_ARENA_NEW(control->scratch, control->terms, captured));
    for (size_t i = 0; i < captured; i++) {
        sc_tensor *sum = call->outputs[CAPTURED].at[i];
        *control->arguments++ = *call->inputs[CAPTURED].at[i];
        if (sum && sum->kind == SC_DENSE)
            SC_TRY(sc_zeros_like(call->inputs[CAPTURED].at[i], control->kept, sum));
    }
    control->results += captured;
    control->seeds = control->arguments + captured;
    for (int s = INITIAL; s < sc_form_of(call->op->def)->passed; s++)
        control->seeds += call->inputs[s].count;
    return SC_OK;
}

sc_status sc_control_replay(const sc_control *control, int block, uint64_t turn) {
    const sc_call *call = control->call;
    SC_TRY_IN(call->nest->run(call, block, turn, control->arguments - control->captured,
                              control->results - control->captured),
              "block %s", call->op->def->nested[block]);
    return SC_OK;
}

static sc_status expect_shape(const sc_tensor *found, sc_dtype dtype, sc_shape shape) {
    if (found->dtype == dtype && sc_shapes_agree(&found->shape, &shape))
        return SC_OK;
    return sc_fail(SC_INVALID, "a block gave %s %s; expected %s %s", sc_dtype_names[found->dtype],
                   sc_shape_text(&found->shape).text, sc_dtype_names[dtype],
                   sc_shape_text(&shape).text);
}

sc_status sc_expect_same(const sc_tensor *found, const sc_tensor *like) {
    return expect_shape(found, like->dtype, like->shape);
}

// Sparse rows wait until all are known.
static sc_status add_term(const sc_control *control, size_t captured, const sc_tensor *term) {
    sc_tensor *sum = control->call->outputs[CAPTURED].at[captured];
    if (term->kind == SC_DENSE) {
        SC_TRY(sc_expect_same(term, sum));
        math_for(control, sum)->add(sc_elements(sum), sum->data, term->data, sum->data);
        return SC_OK;
    }
    sc_shape rows = sum->shape;
    rows.dims[0] = SC_ANY;
    SC_TRY(expect_shape(term, sum->dtype, rows));
    sparse_term *latest = NULL;
    SC_TRY(SC_ARENA_NEW(control->scratch, latest, 1));
    latest->earlier = control->terms[captured];
    control->terms[captured] = latest;
    return sc_copy_tensor(term, control->scratch, &latest->rows);
}

sc_status sc_control_run(const sc_control *control, int block, uint64_t turn) {
    SC_TRY(sc_control_replay(control, block, turn));
    const sc_tensor **terms = control->results - control->captured;
    for (size_t i = 0; i < control->captured; i++)
        if (terms[i] && control->call->outputs[CAPTURED].at[i])
            SC_TRY(add_term(control, i, terms[i]));
    return SC_OK;
}

// Gives a sparse sum the distinct rows of its terms, as zeros.
static sc_status find_rows(const sc_control *control, const sparse_term *terms, sc_tensor *sum) {
    sc_key_set *distinct = &control->call->scratch->keys;
    size_t count = 0;
    for (const sparse_term *term = terms; term; term = term->earlier)
        count += sc_height(&term->rows);
    uint32_t *numbers = NULL;
    SC_TRY(SC_ARENA_NEW(control->scratch, numbers, count));
    SC_TRY(sc_key_set_reset(distinct, 2 * count)); // each is added again, to find its number
    for (const sparse_term *term = terms; term; term = term->earlier)
        sc_key_set_add(distinct, term->rows.rows, sc_height(&term->rows), numbers);
    sum->shape.dims[0] = (int64_t)distinct->keys.count;
    SC_TRY(sc_arena_new(control->kept, &sum->data, sc_elements(sum), sc_dtype_size(sum->dtype)));
    SC_TRY(SC_ARENA_NEW(control->kept, sum->rows, sc_height(sum)));
    for (size_t i = 0; i < sc_height(sum); i++)
        sum->rows[i] = distinct->keys.at[i];
    return SC_OK;
}

static sc_status add_rows(const sc_control *control, const sc_tensor *term, sc_tensor *sum) {
    size_t count = sc_height(term);
    uint32_t *index = NULL;
    SC_TRY(SC_ARENA_NEW(control->scratch, index, count));
    if (sum->kind == SC_SPARSE_ROWS)
        sc_key_set_add(&control->call->scratch->keys, term->rows, count, index);
    for (size_t i = 0; sum->kind == SC_DENSE && i < count; i++) {
        if (term->rows[i] >= SC_MIN(sc_height(sum), UINT32_MAX))
            return sc_fail(SC_INVALID, "a sparse row lies outside the %zu dense ones",
                           sc_height(sum));
        index[i] = (uint32_t)term->rows[i];
    }
    size_t width = sc_width(sum);
    math_for(control, sum)->scatter_add(count, width, index, term->data, sum->data, width);
    return SC_OK;
}

sc_status sc_control_close(const sc_control *control, size_t divisor) {
    for (size_t i = 0; i < control->captured; i++) {
        sc_tensor *sum = control->call->outputs[CAPTURED].at[i];
        if (!sum)
            continue;
        if (sum->kind == SC_SPARSE_ROWS)
            SC_TRY(find_rows(control, control->terms[i], sum));
        for (const sparse_term *term = control->terms[i]; term; term = term->earlier)
            SC_TRY(add_rows(control, &term->rows, sum));
        if (divisor > 1)
            math_for(control, sum)
                ->scale(sc_elements(sum), 1.0 / (double)divisor, sum->data, sum->data);
    }
    return SC_OK;
}

// Gradients do not always keep the offsets of their values.
static sc_status gradient_of(const sc_tensor *value, const sc_tensor *found, sc_arena *arena,
                             sc_tensor *gradient) {
    if (!found)
        return sc_zeros_like(value, arena, gradient);
    SC_TRY(sc_expect_same(found, value));
    sc_type_like(gradient, value);
    gradient->data = found->data;
    return SC_OK;
}

sc_status sc_control_seed(const sc_control *control, int returned, size_t i, sc_tensor *seed) {
    const sc_control_form *form = sc_form_of(control->call->op->def);
    const sc_tensors *grads = &control->call->inputs[form->seeds + returned];
    return gradient_of(grads[-form->returned].at[i], grads->at[i], control->scratch, seed);
}

sc_status sc_control_gradient(const sc_control *control, size_t position, sc_arena *arena,
                              sc_tensor *gradient) {
    return gradient_of(&control->arguments[position], control->results[position], arena, gradient);
}

sc_status sc_expect_condition(const char *name, const sc_tensor *condition) {
    bool single = condition->dtype == SC_BOOLEAN;
    for (int i = 0; i < condition->shape.rank; i++)
        single &= sc_sizes_agree(condition->shape.dims[i], 1);
    if (single)
        return SC_OK;
    return sc_fail(SC_INVALID, "%s is %s %s; expected one bool", name,
                   sc_dtype_names[condition->dtype], sc_shape_text(&condition->shape).text);
}

sc_status sc_read_condition(const sc_tensor *condition, bool *holds) {
    SC_TRY(sc_expect_condition("the condition", condition));
    *holds = *(const uint8_t *)condition->data != 0;
    return SC_OK;
}
