#include "cli/op_trial.h"

#include "cli/op_examples.h"
#include "common/base/random.h"
#include "common/graph/builder.h"
#include "common/passes/backward.h"

void sc_op_trial_free(sc_op_trial *trial) {
    sc_program_free(&trial->program);
    sc_free(&trial->inputs);
    sc_free(&trial->on_host);
    sc_free(&trial->results);
    sc_arena_free(&trial->arena);
    *trial = (sc_op_trial){0};
}

// Takes the text before the next separator. After the last piece, `rest->at` is NULL.
static sc_text take(sc_text *rest, const char *separator) {
    const char *found = memmem(rest->at, rest->length, separator, strlen(separator));
    sc_text piece = {rest->at, found ? (size_t)(found - rest->at) : rest->length};
    size_t used = piece.length + strlen(separator);
    *rest = found ? (sc_text){rest->at + used, rest->length - used} : (sc_text){0};
    return piece;
}

static bool is(sc_text text, const char *word) {
    return sc_text_equal(text, sc_text_of(word));
}

static sc_status refuse(sc_text found, const char *expected) {
    return sc_fail(SC_INVALID, "found %s; expected %s", sc_quote(found).text, expected);
}

typedef struct {
    sc_tensor tensor;
    double low, high;
} operand;

// As in 1024x256/64:int64:0..9.
static bool parse_operand(sc_text rest, operand *o) {
    sc_text counts = take(&rest, ":");
    sc_text sizes = take(&counts, "/");
    sc_tensor *t = &o->tensor;
    *o = (operand){.high = 1};
    for (sizes.at = is(sizes, "scalar") ? NULL : sizes.at; sizes.at; t->shape.rank++) {
        int64_t *size = t->shape.dims + t->shape.rank;
        if (t->shape.rank == SC_MAX_RANK || !sc_parse_integer(take(&sizes, "x"), size) || *size < 1)
            return false;
    }
    for (; counts.at; t->lod.levels++) {
        int64_t *count = t->lod.counts + t->lod.levels;
        if (t->lod.levels == SC_MAX_LOD_LEVELS || !sc_parse_integer(take(&counts, "/"), count) ||
            *count < 1 || *count > INT32_MAX || t->shape.rank == 0)
            return false;
    }
    while (rest.at) {
        sc_text word = take(&rest, ":");
        sc_dtype dtype = 0;
        while (dtype <= SC_BOOLEAN && !is(word, sc_dtype_names[dtype]))
            dtype++;
        if (dtype <= SC_BOOLEAN)
            t->dtype = dtype;
        else if (is(word, "sparse") && t->shape.rank > 0)
            t->kind = SC_SPARSE_ROWS;
        else if (!sc_parse_number(take(&word, ".."), &o->low) || !word.at ||
                 !sc_parse_number(word, &o->high))
            return false;
    }
    return sc_shape_valid(&t->shape) && -INT32_MAX < o->low && o->low <= o->high &&
           o->high < INT32_MAX;
}

static void draw_elements(const operand *o, uint64_t stream) {
    const sc_tensor *t = &o->tensor;
    for (size_t i = 0, count = sc_elements(t); i < count; i++) {
        double unit = sc_random_unit(stream, i);
        double real = o->low + unit * (o->high - o->low);
        if (t->dtype == SC_F32)
            ((float *)t->data)[i] = (float)real;
        else if (t->dtype == SC_F64)
            ((double *)t->data)[i] = real;
        else if (t->dtype == SC_I32)
            ((int32_t *)t->data)[i] = (int32_t)floor(real + unit);
        else if (t->dtype == SC_BOOLEAN)
            ((bool *)t->data)[i] = floor(real + unit) != 0;
        else
            ((int64_t *)t->data)[i] = (int64_t)floor(real + unit);
    }
}

// Lengths are from half the mean to one and a half, and alike in operands of the same sizes.
static sc_status draw_offsets(sc_arena *arena, sc_tensor *t) {
    int64_t end = t->shape.dims[0];
    for (int level = t->lod.levels - 1; level >= 0; end = t->lod.counts[level--]) {
        size_t count = (size_t)t->lod.counts[level];
        int64_t *offsets = NULL;
        SC_TRY(SC_ARENA_NEW(arena, offsets, count + 1));
        for (size_t i = 1; i < count; i++)
            offsets[i] =
                (int64_t)(((double)i + sc_random_unit(0, i) / 2) * (double)end / (double)count);
        offsets[count] = end;
        t->lod.offsets[level] = offsets;
    }
    return SC_OK;
}

static sc_status add_input(sc_op_trial *trial, const sc_slot_def *slot, sc_text text,
                           sc_var_id *id) {
    operand o;
    if (!parse_operand(text, &o))
        return refuse(text, "an operand as in 1024x256, 1024x256/64 or 1024:int64:0..9");
    sc_tensor *t = &o.tensor;
    SC_TRY(sc_arena_new(&trial->arena, &t->data, sc_elements(t), sc_dtype_size(t->dtype)));
    draw_elements(&o, trial->inputs.count);
    SC_TRY(draw_offsets(&trial->arena, t));
    if (t->kind == SC_SPARSE_ROWS)
        SC_TRY(SC_ARENA_NEW(&trial->arena, t->rows, sc_height(t)));
    for (size_t i = 0; t->rows && i < sc_height(t); i++)
        t->rows[i] = i;
    bool learns = t->dtype <= SC_F64 && t->kind == SC_DENSE && !(slot->flags & SC_SLOT_NO_GRAD);
    SC_TRY(sc_add_var(&trial->program, (sc_var){.role = learns ? SC_PARAMETER : SC_FEED}, t, id));
    if (slot->flags & SC_SLOT_ON_HOST)
        SC_TRY(SC_APPEND(trial->on_host, *id));
    return SC_APPEND(trial->inputs, *t);
}

static sc_status add_inputs(sc_op_trial *trial, const sc_slot_def *slot, sc_text list,
                            sc_args *args) {
    sc_var_id *ids = NULL;
    SC_TRY(SC_ARENA_NEW(&trial->arena, ids, list.length + 1));
    for (args->ids = ids; list.at; args->count++)
        SC_TRY(add_input(trial, slot, take(&list, ","), &ids[args->count]));
    return SC_OK;
}

static sc_status parse_attr(sc_arena *arena, const sc_attr_def *attr, sc_text text, sc_setting *s) {
    int64_t *ints = NULL;
    *s = (sc_setting){attr->name, attr->type};
    switch (attr->type) {
    case SC_TYPE_BOOL:
        s->value.integer = is(text, "true");
        return s->value.integer || is(text, "false") ? SC_OK : refuse(text, "true or false");
    case SC_TYPE_INT:
        return sc_parse_integer(text, &s->value.integer) ? SC_OK : refuse(text, "an integer");
    case SC_TYPE_NUMBER:
        return sc_parse_number(text, &s->value.number) ? SC_OK : refuse(text, "a number");
    case SC_TYPE_INTS:
        SC_TRY(SC_ARENA_NEW(arena, ints, text.length + 1));
        s->value.ints = ints;
        for (sc_text rest = text; rest.at && text.length > 0; s->value.count++)
            if (!sc_parse_integer(take(&rest, ","), &ints[s->value.count]))
                return refuse(text, "integers between commas");
        return SC_OK;
    default:
        return sc_arena_print(arena, attr->choices ? &s->choice : &s->value.text, "%.*s",
                              (int)text.length, text.at);
    }
}

enum { MOST_NAMES = SC_MAX_SLOTS + SC_MAX_ATTRS + 1 };

// What can be set: the inputs, then the attributes, and last the length of a list of outputs.
typedef struct {
    size_t count;
    const char *names[MOST_NAMES];
    sc_text values[MOST_NAMES]; // `at` is NULL for one that is not set
} form;

static form blank_form(const sc_op_def *def) {
    form f = {0};
    for (int s = 0; s < sc_slot_count(def->inputs); s++) {
        const char *usual = sc_usual_operand(&def->inputs[s]);
        f.values[f.count] = usual ? sc_text_of(usual) : (sc_text){0};
        f.names[f.count++] = def->inputs[s].name;
    }
    for (size_t a = 0; a < sc_attr_count(def->attrs); a++)
        f.names[f.count++] = def->attrs[a].name;
    if (def->outputs[0].flags & SC_SLOT_LIST)
        f.names[f.count++] = "outputs";
    return f;
}

static sc_status fill_in(sc_arena *arena, form *f, sc_text setting) {
    sc_text value = setting;
    sc_text name = take(&value, "=");
    if (!value.at)
        return refuse(setting, "NAME=VALUE");
    for (size_t i = 0; i < f->count; i++) {
        if (is(name, f->names[i])) {
            f->values[i] = value;
            return SC_OK;
        }
    }
    const char *unknown = NULL;
    SC_TRY(sc_arena_print(arena, &unknown, "%.*s", (int)name.length, name.at));
    return sc_fail(SC_INVALID, "it has no input or attribute %s; %s", sc_quote(name).text,
                   sc_hint(unknown, f->names, f->count).text);
}

static sc_status add_to_request(sc_op_trial *trial, size_t position, sc_text value,
                                sc_request *request) {
    const sc_op_def *def = request->def;
    size_t inputs = (size_t)sc_slot_count(def->inputs);
    if (position < inputs)
        return is(value, "none")
                   ? SC_OK
                   : add_inputs(trial, &def->inputs[position], value, &request->inputs[position]);
    sc_setting *next = request->settings;
    while (next + 1 < request->settings + SC_MAX_ATTRS && next->name)
        next++;
    if (position - inputs < sc_attr_count(def->attrs))
        return parse_attr(&trial->arena, &def->attrs[position - inputs], value, next);
    int64_t length = 0;
    if (!sc_parse_integer(value, &length) || length < 1 || length > 1000)
        return refuse(value, "a number from 1 to 1000");
    request->list_length = (size_t)length;
    return SC_OK;
}

static sc_status make_request(sc_op_trial *trial, sc_words settings, sc_request *request) {
    form f = blank_form(request->def);
    for (sc_text rest = sc_text_of(sc_op_example(request->def)); rest.length > 0;)
        SC_TRY(fill_in(&trial->arena, &f, take(&rest, " ")));
    for (size_t i = 0; i < settings.count; i++)
        SC_TRY(fill_in(&trial->arena, &f, sc_text_of(settings.at[i])));
    trial->operands = "";
    for (size_t i = 0; i < f.count; i++) {
        if (!f.values[i].at)
            continue;
        SC_TRY_IN(add_to_request(trial, i, f.values[i], request), "%s", f.names[i]);
        SC_TRY(sc_arena_print(&trial->arena, &trial->operands, "%s%s%s=%.*s", trial->operands,
                              trial->operands[0] ? " " : "", f.names[i], (int)f.values[i].length,
                              f.values[i].at));
    }
    return SC_OK;
}

// The gradient arrives at the first output, if that can have one.
static sc_status append_backward(sc_op_trial *trial, const sc_op_def *def, sc_var_id first) {
    const sc_program *program = &trial->program;
    bool learns = false;
    for (sc_var_id id = 1; id < first; id++)
        learns |= program->vars.at[id].role == SC_PARAMETER;
    if (!learns || !def->make_grad || program->types.at[first].dtype > SC_F64)
        return SC_OK;
    SC_DEFER(sc_free) sc_param_grads grads = {0};
    SC_TRY(sc_append_backward(&trial->program, first, (sc_args){0}, &grads));
    for (size_t i = 0; i < grads.count; i++)
        SC_TRY(SC_APPEND(trial->results, grads.at[i].grad));
    return SC_OK;
}

sc_status sc_op_trial_build(const sc_op_def *def, sc_words settings, sc_op_trial *trial) {
    sc_request request = {def};
    trial->def = def;
    SC_TRY_IN(make_request(trial, settings, &request), "%s", def->name);
    sc_builder builder = {&trial->program};
    sc_var_id first = sc_apply(&builder, &request);
    SC_TRY_IN(builder.error, "with %s", trial->operands);
    for (sc_var_id id = first; first && id < trial->program.vars.count; id++)
        SC_TRY(SC_APPEND(trial->results, id));
    return append_backward(trial, def, first);
}
