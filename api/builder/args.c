#include "api/builder/args.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/key_set.h"

_Static_assert((int)SCULL_BFLOAT16 == SC_BF16 && SC_BF16 + 1 == SC_DTYPES, "one dtype");
_Static_assert((int)SCULL_TABLE == SC_TABLE && (int)SCULL_ANY == SC_ANY, "one kind of tensor");
_Static_assert((int)SCULL_STATE == SC_STATE, "one role");

static sc_status setting_of(const char *name, const scull_arg *arg, sc_setting *setting) {
    switch (arg->type) {
    case SCULL_ARG_BOOL:
        *setting = (sc_setting)SC_BOOL(name, arg->integer != 0);
        return SC_OK;
    case SCULL_ARG_INT:
        *setting = (sc_setting)SC_INT(name, arg->integer);
        return SC_OK;
    case SCULL_ARG_NUMBER:
        *setting = (sc_setting)SC_NUMBER(name, arg->number);
        return SC_OK;
    case SCULL_ARG_TEXT:
        *setting = (sc_setting)SC_CHOICE(name, arg->pointer);
        return arg->pointer ? SC_OK : sc_fail(SC_INVALID, "the text is NULL");
    case SCULL_ARG_INTS:
        if (arg->integer < 0 || (arg->integer > 0 && !arg->pointer))
            return sc_fail(SC_INVALID, "the list is NULL, or its length is negative");
        *setting = (sc_setting)SC_INTS(name, arg->pointer, (size_t)arg->integer);
        return SC_OK;
    default:
        return sc_fail(SC_INVALID, "expected a boolean, a number, text or a list of integers");
    }
}

sc_status sc_set_from_arg(const sc_attr_def *schema, sc_attr *attrs, const char *name,
                          const scull_arg *arg) {
    sc_setting setting;
    SC_TRY_IN(setting_of(name, arg, &setting), "%s", arg->name);
    int position = sc_attr_find(schema, name);
    if (position >= 0 && schema[position].type == SC_TYPE_NUMBER && arg->type == SCULL_ARG_INT)
        setting = (sc_setting)SC_NUMBER(name, (double)arg->integer);
    if (position >= 0 && schema[position].type == SC_TYPE_TEXT && arg->type == SCULL_ARG_TEXT)
        setting = (sc_setting)SC_TEXT(name, arg->pointer);
    SC_TRY_IN(sc_attrs_set(schema, attrs, &setting), "%s", arg->name);
    return SC_OK;
}

sc_status sc_unknown_arg(const scull_arg *arg, const char *const *names, size_t count) {
    const char *what = arg->type == SCULL_ARG_INPUT    ? "input"
                       : arg->type == SCULL_ARG_OUTPUT ? "output"
                                                       : "setting";
    return sc_fail(SC_INVALID, "there is no %s %s; %s", what, sc_quote(sc_text_of(arg->name)).text,
                   count ? sc_hint(arg->name, names, count).text : "it has none");
}

sc_status sc_check_var(const sc_program *program, int64_t var) {
    if (var <= 0 || (uint64_t)var >= program->vars.count)
        return sc_fail(SC_INVALID, "the program has no variable %" PRId64, var);
    const sc_var *found = &program->vars.at[var];
    if (found->enclosed)
        return sc_fail(SC_INVALID, "%s is not visible outside its block; make it a result",
                       found->name);
    if (found->role == SC_TEMPORARY && !found->written)
        return sc_fail(SC_INVALID, "no operator of this program computes %s", found->name);
    return SC_OK;
}

sc_status sc_import_type(const scull_tensor *given, sc_tensor *type) {
    bool reserved = false;
    for (size_t i = 0; i < SC_COUNT(given->reserved); i++)
        reserved |= given->reserved[i] != 0;
    if ((unsigned)given->dtype >= SC_DTYPES || (unsigned)given->kind >= SC_TENSOR_KINDS || reserved)
        return sc_fail(SC_INVALID, "its dtype or kind is unknown, or `reserved` is not zero");
    if (given->rank > SC_MAX_RANK)
        return sc_fail(SC_INVALID, "it has %zu dimensions; expected at most %d", given->rank,
                       SC_MAX_RANK);
    if (given->levels > SC_MAX_LOD_LEVELS)
        return sc_fail(SC_INVALID, "it has %zu levels of sequences; expected at most %d",
                       given->levels, SC_MAX_LOD_LEVELS);
    if (given->rank == 0 && (given->levels > 0 || given->kind != SCULL_DENSE))
        return sc_fail(SC_INVALID, "it is a scalar, so it has no rows");
    if (given->levels > 0 && given->kind != SCULL_DENSE)
        return sc_fail(SC_INVALID, "only a dense tensor can hold sequences");
    *type = (sc_tensor){(sc_tensor_kind)given->kind, (sc_dtype)given->dtype,
                        .shape = {(int)given->rank}, .lod = {(int)given->levels}};
    memcpy(type->shape.dims, given->shape, given->rank * sizeof *given->shape);
    if (!sc_shape_valid(&type->shape))
        return sc_fail(SC_INVALID, "its shape %s is negative or too large",
                       sc_shape_text(&type->shape).text);
    return SC_OK;
}

static sc_status check_rows(const sc_tensor *value) {
    size_t count = sc_height(value);
    if (count > 0 && !value->rows)
        return sc_fail(SC_INVALID, "its rows are NULL");
    SC_DEFER(sc_key_set_free) sc_key_set distinct = {0};
    SC_DEFER(sc_free) uint32_t *numbers = NULL;
    SC_TRY(sc_key_set_reset(&distinct, count));
    SC_TRY(SC_NEW(numbers, count));
    sc_key_set_add(&distinct, value->rows, count, numbers);
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != i)
            return sc_fail(SC_INVALID, "it has row %" PRIu64 " twice", value->rows[i]);
    return SC_OK;
}

sc_status sc_import_value(const scull_tensor *given, sc_tensor *value) {
    static const int64_t nothing; // for an empty tensor to point at
    SC_TRY(sc_import_type(given, value));
    if (value->kind == SC_TABLE || sc_shape_span(&value->shape, 0, value->shape.rank) == SC_ANY)
        return sc_fail(SC_INVALID, "found %s; expected a dense tensor or sparse rows of known size",
                       sc_type_text(value).text);
    if (!given->data && sc_elements(value) > 0)
        return sc_fail(SC_INVALID, "its data is NULL");
    value->data = (void *)(given->data ? given->data : &nothing);
    value->rows = (uint64_t *)given->rows;
    for (int level = 0; level < value->lod.levels; level++) {
        value->lod.counts[level] = given->counts[level];
        value->lod.offsets[level] = given->offsets[level];
    }
    if (!sc_lod_valid(value))
        return sc_fail(SC_INVALID, "its offsets must rise from 0 to the size of what they divide");
    for (size_t i = 0; value->dtype == SC_BOOLEAN && i < sc_elements(value); i++)
        if (((const uint8_t *)value->data)[i] > 1)
            return sc_fail(SC_INVALID, "its element %zu is neither 0 nor 1", i);
    return value->kind == SC_SPARSE_ROWS ? check_rows(value) : SC_OK;
}

scull_tensor sc_export_tensor(const sc_tensor *tensor) {
    scull_tensor view = {.dtype = (scull_dtype)tensor->dtype,
                         .rank = (size_t)tensor->shape.rank,
                         .data = tensor->data,
                         .kind = (scull_kind)tensor->kind,
                         .rows = tensor->rows,
                         .levels = (size_t)tensor->lod.levels};
    memcpy(view.shape, tensor->shape.dims, view.rank * sizeof *view.shape);
    for (size_t level = 0; level < view.levels; level++) {
        view.counts[level] = tensor->lod.counts[level];
        view.offsets[level] = tensor->lod.offsets[level];
    }
    return view;
}

sc_phrase sc_type_text(const sc_tensor *type) {
    static const char *const kinds[] = {"", "sparse rows of ", "a table of "};
    static const char *const levels[] = {"", "sequences of ", "nested sequences of "};
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s%s %.200s", kinds[type->kind],
             levels[type->lod.levels], sc_dtype_names[type->dtype],
             sc_shape_text(&type->shape).text);
    return phrase;
}

bool sc_is_of_type(const sc_tensor *value, const sc_tensor *type) {
    return value->kind == type->kind && value->dtype == type->dtype &&
           value->lod.levels == type->lod.levels && sc_shapes_agree(&value->shape, &type->shape);
}
