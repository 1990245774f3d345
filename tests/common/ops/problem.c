#include "tests/common/ops/problem.h"

#include <stdlib.h>

double setting(const trial *t, const char *name) {
    for (const sc_setting *s = t->of->settings; s < t->of->settings + SC_MAX_ATTRS && s->name; s++)
        if (strcmp(s->name, name) == 0)
            return s->type == SC_TYPE_NUMBER ? s->value.number : (double)s->value.integer;
    ck_abort_msg("the case of %s does not set %s", t->of->def->name, name);
    return NAN;
}

size_t operand_count(const operand *operands) {
    size_t count = 0;
    while (count < MAX_OPERANDS && operands[count].shape)
        count++;
    return count;
}

sc_shape shape_of(const trial *t, const char *text) {
    sc_shape shape = {0};
    const size_t sizes[] = {t->a, t->b, t->c, t->d, t->e, t->f};
    for (; *text; text++)
        shape.dims[shape.rank++] = *text == '?'   ? SC_ANY
                                   : *text >= 'a' ? (int64_t)sizes[*text - 'a']
                                                  : strtol((char[]){*text, 0}, NULL, 36);
    return shape;
}

int levels_of(contents holds) {
    return holds == NESTED ? 2 : holds == SEQUENCES || holds == ID_SEQUENCES;
}

static const int64_t *draw_offsets(fixture *f, size_t count, size_t end) {
    int64_t *offsets = take(f, count + 1, sizeof *offsets);
    for (size_t i = 0; i < end; i++)
        offsets[1 + draw_below(f, count)]++;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] += offsets[i];
    return offsets;
}

static sc_tensor draw_lengths(fixture *f, trial *t, sc_shape shape) {
    sc_tensor lengths = draw_tensor(f, SC_I32, shape, 0, 0);
    t->offsets = draw_offsets(f, sc_elements(&lengths), t->b);
    for (size_t i = 0; i < sc_elements(&lengths); i++)
        set_element(&lengths, i, (double)(t->offsets[i + 1] - t->offsets[i]));
    for (size_t i = 1; i < sc_elements(&lengths); i += sc_width(&lengths))
        t->d += (size_t)(t->offsets[i + 1] - t->offsets[i]);
    return lengths;
}

sc_dtype dtype_of(operand spec, sc_dtype usual) {
    return spec.as == USUAL ? usual : (sc_dtype)(spec.as - AS_F32);
}

static sc_tensor draw_elements(fixture *f, const trial *t, operand spec, sc_shape shape) {
    const struct {
        sc_dtype dtype;
        double low, high;
    } usual[] = {
        [REALS] = {SC_F64, -2, 2},
        [EXTREME] = {SC_F64, -200, 200},
        [UNIT] = {SC_F64, 0, 1},
        [POSITIVE] = {SC_F64, 0.25, 2},
        [CLASSES] = {SC_I32, 0, (double)t->c - 0.01},
        [IDS_I32] = {SC_I32, 0, (double)t->a - 0.01},
        [IDS_I64] = {SC_I64, 0, (double)t->a - 0.01},
        [IDS_U64] = {SC_U64, 0, (double)t->a - 0.01},
        [ID_SEQUENCES] = {SC_I64, 0, (double)t->a - 0.01},
        [COUNT] = {SC_I64, 1, 24.99},
    };
    contents like = spec.holds >= SEQUENCES && spec.holds <= TABLE ? REALS : spec.holds;
    bool own = spec.low != spec.high;
    sc_tensor drawn = draw_tensor(f, usual[like].dtype, shape, own ? spec.low : usual[like].low,
                                  own ? spec.high : usual[like].high);
    return converted(f, &drawn, dtype_of(spec, like == CLASSES ? SC_F64 : drawn.dtype));
}

static sc_tensor draw_operand(fixture *f, trial *t, operand spec) {
    sc_shape shape = shape_of(t, spec.shape);
    require(shape.dims[0] >= 0, "only an output may have a size of ?");
    size_t height = (size_t)shape.dims[0];
    if (spec.holds == SPARSE)
        shape.dims[0] = (int64_t)draw_below(f, height + 1);
    sc_tensor tensor = draw_elements(f, t, spec, shape);
    tensor.kind = spec.holds == SPARSE ? SC_SPARSE_ROWS : spec.holds == TABLE ? SC_TABLE : SC_DENSE;
    if (spec.holds == SPARSE) {
        const uint32_t *order = draw_order(f, height);
        tensor.rows = take(f, height, sizeof *tensor.rows);
        for (size_t i = 0; i < height; i++)
            tensor.rows[i] = order[i];
    }
    if (levels_of(spec.holds) > 0)
        t->offsets = draw_offsets(f, t->c, height);
    if (levels_of(spec.holds) == 1)
        tensor.lod = (sc_lod){1, {(int64_t)t->c}, {t->offsets}};
    if (levels_of(spec.holds) == 2)
        tensor.lod = (sc_lod){2, {2, (int64_t)t->c}, {draw_offsets(f, 2, t->c), t->offsets}};
    return tensor;
}

problem draw_problem(fixture *f, const op_case *c, const size_t size[3]) {
    problem p = {
        f, {c, size[0], size[1], size[2], .random = draw_bits(f)}, .frozen = -1, .ignored = -1};
    if (c->derive)
        c->derive(&p.t);
    for (size_t i = 0; i < operand_count(c->inputs); i++)
        if (c->inputs[i].holds == LENGTHS) // first, since they decide a size
            p.inputs[i] = draw_lengths(f, &p.t, shape_of(&p.t, c->inputs[i].shape));
    for (size_t i = 0; i < operand_count(c->inputs); i++)
        if (c->inputs[i].holds != LENGTHS)
            p.inputs[i] = draw_operand(f, &p.t, c->inputs[i]);
    if (c->adjust)
        c->adjust(&p.t, p.inputs);
    for (size_t i = 0; i < operand_count(c->inputs); i++)
        if (c->inputs[i].holds != TABLE)
            p.t.in[i] =
                dense_values(f, &p.inputs[i], (size_t)shape_of(&p.t, c->inputs[i].shape).dims[0]);
    for (size_t i = 0; i < operand_count(c->outputs); i++)
        if (!strchr(c->outputs[i].shape, '?'))
            p.weights[i] = draw_tensor(f, SC_F64, shape_of(&p.t, c->outputs[i].shape), -1, 1);
    return p;
}

sc_tensor input_in(const problem *p, size_t input, sc_dtype precision) {
    const sc_tensor *x = &p->inputs[input];
    bool narrows = precision == SC_F32 && x->dtype == SC_F64 && p->t.of->inputs[input].as == USUAL;
    return narrows ? converted(p->f, x, SC_F32) : *x;
}

// The slot of the i-th operand. A list takes all that the slots after it leave.
static const sc_slot_def *slot_of(const sc_slot_def *slots, const operand *operands, size_t i) {
    size_t count = (size_t)sc_slot_count(slots);
    size_t list = 0;
    while (list < count - 1 && !(slots[list].flags & SC_SLOT_LIST))
        list++;
    size_t extra = SC_MAX(operand_count(operands), count) - count;
    return &slots[i <= list ? i : i <= list + extra ? list : i - extra];
}

sc_status append_forward(const problem *p, sc_dtype dtype, case_program *built) {
    const op_case *c = p->t.of;
    sc_builder builder = {&built->program};
    built->inputs = operand_count(c->inputs);
    built->outputs = operand_count(c->outputs);
    sc_request request = {c->def, .list_length = built->outputs};
    memcpy(request.settings, c->settings, sizeof request.settings);
    sc_var_id ids[MAX_OPERANDS];
    for (size_t i = 0; i < built->inputs; i++) {
        sc_tensor type = input_in(p, i, dtype);
        if (c->inputs[i].shape[0] >= 'a')
            type.shape.dims[0] = SC_ANY;
        ids[i] = sc_declare(&builder, (sc_var){.role = SC_FEED}, type);
        sc_args *args = &request.inputs[slot_of(c->def->inputs, c->inputs, i) - c->def->inputs];
        *args = (sc_args){args->count + 1, args->count ? args->ids : &ids[i]};
    }
    sc_apply(&builder, &request);
    return builder.error;
}

static sc_status infer_projection(const sc_call *call) {
    *sc_out(call, 0) = (sc_tensor){.dtype = sc_in(call, 0)->dtype};
    return SC_OK;
}

static sc_status do_nothing(const sc_call *call) {
    return SC_OK;
}

static void pass_weights(sc_grad *grad) {
    for (size_t i = 0; i < grad->op->inputs[0].count; i++)
        grad->input_grads[0][i] = grad->op->inputs[1].ids[i];
}

// Stands for the sum of X times Weights. The plain sum of the outputs would not do:
// batch norm's is constant, and a gradient of all ones hides any mix-up of positions.
static const sc_op_def projection = {
    .name = "projection",
    .inputs = {{"X", SC_SLOT_LIST}, {"Weights", SC_SLOT_LIST | SC_SLOT_NO_GRAD}},
    .outputs = {{"Out"}},
    .infer = infer_projection,
    .make_grad = pass_weights,
    .kernels = SC_FLOAT_KERNELS(do_nothing),
};

bool learns(const problem *p, size_t i) {
    const sc_op_def *def = p->t.of->def;
    bool reaches_loss = false;
    for (size_t s = 0; s < operand_count(p->t.of->outputs); s++)
        reaches_loss |= is_projected(p, s);
    return def->make_grad && reaches_loss && p->inputs[i].kind == SC_DENSE &&
           p->inputs[i].dtype == SC_F64 &&
           !(slot_of(def->inputs, p->t.of->inputs, i)->flags & SC_SLOT_NO_GRAD);
}

bool is_projected(const problem *p, size_t i) {
    return (int)i != p->ignored && p->t.of->outputs[i].as <= AS_F64 &&
           !(slot_of(p->t.of->def->outputs, p->t.of->outputs, i)->flags & SC_SLOT_NO_GRAD);
}

static void differentiate(const problem *p, case_program *built) {
    sc_builder builder = {&built->program};
    sc_var_id outputs[MAX_OPERANDS];
    sc_var_id weights[MAX_OPERANDS];
    size_t count = 0;
    for (size_t i = 0; i < built->outputs; i++) {
        if (!is_projected(p, i))
            continue;
        outputs[count] = (sc_var_id)(1 + built->inputs + i);
        sc_tensor type = built->program.types.at[outputs[count]];
        weights[count++] = built->weights[i] =
            sc_declare(&builder, (sc_var){.role = SC_FEED}, sc_dense(type.dtype, type.shape, NULL));
    }
    sc_var_id loss = SC_APPLY(&builder, projection, {{count, outputs}, {count, weights}});
    ck_assert_ok(builder.error);
    sc_args no_grad = {p->frozen >= 0, (sc_var_id[]){(sc_var_id)(1 + p->frozen)}};
    ck_assert_ok(sc_append_backward(&built->program, loss, no_grad, &built->grads));
}

// The inputs are parameters only meanwhile, and by hand, as sc_add_var would refuse one that is
// empty or of unknown height.
void append_backward(const problem *p, case_program *built) {
    bool any = false;
    for (size_t i = 0; i < built->inputs; i++) {
        built->program.vars.at[1 + i].role = learns(p, i) ? SC_PARAMETER : SC_FEED;
        any |= learns(p, i) && (int)i != p->frozen;
    }
    if (any)
        differentiate(p, built);
    for (size_t i = 0; i < built->inputs; i++)
        built->program.vars.at[1 + i].role = SC_FEED;
}

void case_program_free(case_program *built) {
    sc_program_free(&built->program);
    sc_free(&built->grads);
}

bool has_kernel(const sc_op_def *def, sc_dtype dtype) {
    for (int k = 0; k < SC_MAX_KERNELS; k++)
        if (def->kernels[k].run &&
            (def->kernels[k].dtype == dtype || def->kernels[k].dtype == SC_ANY_DTYPE))
            return true;
    return false;
}

sc_status build_forward(const op_case *c, case_program *built) {
    FIXTURE(f, 0);
    problem p = draw_problem(&f, c, (size_t[]){3, 3, 3});
    return append_forward(&p, has_kernel(c->def, SC_F32) ? SC_F32 : SC_F64, built);
}

void build_case(const op_case *c, case_program *built) {
    FIXTURE(f, 0);
    problem p = draw_problem(&f, c, (size_t[]){3, 3, 3});
    ck_assert_ok(build_forward(c, built));
    append_backward(&p, built);
}
