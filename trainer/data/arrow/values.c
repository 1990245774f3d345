#include "trainer/data/arrow/values.h"

#include <float.h>
#include <stdlib.h>

#include "trainer/data/cells.h"
#include "trainer/data/keys.h"

sc_interpreter sc_interpreter_of(const sc_schema *schema) {
    sc_interpreter in = {schema};
    for (size_t i = 0; i < schema->missing.count; i++)
        in.numeric_markers |= sc_parse_number(schema->missing.at[i], &(double){0});
    return in;
}

void sc_interpreter_free(sc_interpreter *in) {
    sc_free(&in->space);
}

// ---- A value's text

static sc_text integer_text(uint64_t size, bool negative, sc_number_room *room) {
    char *end = room->text + sizeof room->text;
    char *start = end;
    do {
        *--start = (char)('0' + size % 10);
        size /= 10;
    } while (size > 0);
    if (negative)
        *--start = '-';
    return (sc_text){start, (size_t)(end - start)};
}

// The fewest digits that read back as the same number, which is what data frames write.
static sc_text real_text(sc_value value, sc_number_room *room) {
    double real = value.real;
    if (real == trunc(real) && fabs(real) < 0x1p64)
        return integer_text((uint64_t)fabs(real), signbit(real), room);
    bool single = value.kind == SC_SINGLE;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(room->text, sizeof room->text, "%.*g", digits, real);
        if ((single ? strtof(room->text, NULL) : strtod(room->text, NULL)) == real)
            break;
    }
    return sc_text_of(room->text);
}

static sc_text text_of(sc_value value, sc_number_room *room) {
    switch (value.kind) {
    case SC_TRUTH:
    case SC_INTEGER:
        return integer_text(value.integer < 0 ? -value.natural : value.natural, value.integer < 0,
                            room);
    case SC_NATURAL:
        return integer_text(value.natural, false, room);
    case SC_SINGLE:
    case SC_DOUBLE:
        return real_text(value, room);
    case SC_STRING:
        return value.string;
    default:
        return sc_text_of("");
    }
}

// Only a string can have a decimal comma.
static sc_text id_text(const sc_schema *schema, sc_value value, sc_number_room *room) {
    bool commas = value.kind == SC_STRING && sc_marks_of_job(schema->job) == SC_COMMAS;
    return commas ? sc_plain_id(schema, room, value.string) : text_of(value, room);
}

static sc_status number_text(const sc_schema *schema, const char *column, sc_value value,
                             sc_number_room *room, sc_text *text) {
    *text = text_of(value, room);
    if (value.kind != SC_STRING)
        return SC_OK;
    return sc_plain_number(schema, column, sc_marks_of_job(schema->job), room, text);
}

// Whether the value is a number that its text would read back as. The text of a fraction in 32 bits
// does so only once it is `rounded` to as many again.
static inline bool is_number(sc_value value, bool rounded, double *number) {
    switch (value.kind) {
    case SC_TRUTH:
    case SC_INTEGER:
        *number = (double)value.integer;
        return true;
    case SC_NATURAL:
        *number = (double)value.natural;
        return true;
    case SC_SINGLE:
    case SC_DOUBLE:
        *number = value.real;
        return fabs(value.real) <= FLT_MAX &&
               (value.kind == SC_DOUBLE || rounded || value.real == trunc(value.real));
    default:
        return false;
    }
}

// ---- Single values

// A boolean label is spelt as the job's list of values has it, if that has a word for it.
static sc_text truth_text(const sc_schema *schema, bool truth) {
    const sc_texts *named = schema->classes.count > 0 ? &schema->classes : &schema->positive;
    for (size_t i = 0; i < named->count; i++)
        if (sc_text_alike(named->at[i], sc_text_of(truth ? "true" : "false")))
            return named->at[i];
    return sc_text_of(truth ? "1" : "0");
}

sc_status sc_value_as_label(const sc_interpreter *in, size_t which, sc_value value, float *label) {
    const sc_schema *schema = in->schema;
    double number = 0;
    if (schema->job->data.label_type == SC_REGRESSION && is_number(value, true, &number)) {
        *label = (float)number + 0;
        return SC_OK;
    }
    sc_number_room room;
    sc_text text;
    if (value.kind == SC_TRUTH)
        text = truth_text(schema, value.integer);
    else if (sc_label_is_number(schema->job))
        SC_TRY(number_text(schema, sc_label_column(schema, which), value, &room, &text));
    else
        text = id_text(schema, value, &room);
    return sc_parse_label(schema, which, text, label);
}

sc_status sc_value_as_weight(const sc_interpreter *in, sc_value value, float *weight) {
    double number = 0;
    if (is_number(value, true, &number) && number >= 0) {
        *weight = (float)number + 0;
        return SC_OK;
    }
    sc_number_room room;
    sc_text text;
    SC_TRY(number_text(in->schema, in->schema->job->data.weight, value, &room, &text));
    return sc_parse_weight(in->schema, text, weight);
}

// pandas makes floats of integers with gaps, which rounds long ids to others.
static sc_status check_exact(const sc_feature *feature, sc_value id) {
    bool real = id.kind == SC_SINGLE || id.kind == SC_DOUBLE;
    if (!real || fabs(id.real) < (id.kind == SC_SINGLE ? 0x1p24 : 0x1p53))
        return SC_OK;
    return sc_fail(SC_INVALID,
                   "column %s: found the float %g, which is too large to be an exact id; read the "
                   "column as strings, or as integers with nulls, such as pandas's Int64",
                   feature->column, id.real);
}

sc_status sc_value_as_key(const sc_interpreter *in, const sc_feature *feature, sc_value value,
                          uint64_t *key) {
    sc_number_room room;
    if (!feature->bucket) {
        SC_TRY(check_exact(feature, value));
        return sc_parse_key(in->schema, feature, id_text(in->schema, value, &room), key);
    }
    double number = 0;
    if (!in->numeric_markers && is_number(value, false, &number)) {
        *key = sc_integer_key(sc_bucket(number), feature->seed);
        return SC_OK;
    }
    sc_text text;
    SC_TRY(number_text(in->schema, feature->column, value, &room, &text));
    return sc_parse_key(in->schema, feature, text, key);
}

static inline sc_status as_one_value(const sc_interpreter *in, const sc_feature *feature,
                                     sc_value value, float *dense) {
    double number = 0;
    if (!in->numeric_markers && is_number(value, !feature->log1p, &number)) {
        *dense = (float)(feature->log1p ? sc_signed_log1p(number) : number) + 0;
        return SC_OK;
    }
    sc_number_room room;
    sc_text text;
    SC_TRY(number_text(in->schema, feature->column, value, &room, &text));
    return sc_parse_value(in->schema, feature, text, dense);
}

// ---- Lists. One of lists is flat, as it is in a cell.

// Counts the numbers, and writes those that there is room for.
static sc_status flatten(const sc_interpreter *in, const sc_feature *feature, sc_value list,
                         float *values, size_t *count) {
    for (size_t i = list.items.first; i < list.items.end; i++) {
        sc_value item = sc_column_at(list.items.column, i);
        if (item.kind == SC_ITEMS)
            SC_TRY(flatten(in, feature, item, values, count));
        else if (++*count <= (size_t)feature->group->width)
            SC_TRY(as_one_value(in, feature, item, &values[*count - 1]));
    }
    return SC_OK;
}

sc_status sc_value_as_dense(sc_interpreter *in, const sc_feature *feature, sc_value value,
                            float *values) {
    if (value.kind == SC_ITEMS) {
        size_t count = 0;
        SC_TRY(flatten(in, feature, value, values, &count));
        return sc_check_width(feature, count);
    }
    if (feature->group->width == 1)
        return as_one_value(in, feature, value, values);
    sc_number_room room;
    sc_text text = text_of(value, &room);
    SC_TRY(SC_RESERVE(in->space, text.length + 1));
    return sc_parse_vector(in->schema, feature, text, in->space.at, values);
}

static sc_status add_item(const sc_interpreter *in, const sc_feature *feature, sc_value item,
                          sc_batch *batch) {
    if (item.kind == SC_ITEMS) {
        for (size_t i = item.items.first; i < item.items.end; i++)
            SC_TRY(add_item(in, feature, sc_column_at(item.items.column, i), batch));
        return SC_OK;
    }
    SC_TRY(check_exact(feature, item));
    sc_number_room room;
    sc_text id = sc_canonical_id(sc_text_trim(text_of(item, &room)));
    if (sc_is_missing(in->schema, id))
        return SC_OK;
    SC_TRY(sc_batch_reserve_keys(1, batch));
    batch->keys.at[batch->keys.count++] = sc_key(id, feature->seed);
    return SC_OK;
}

sc_status sc_value_as_keys(sc_interpreter *in, const sc_feature *feature, sc_value value,
                           sc_batch *batch) {
    if (value.kind != SC_STRING)
        return add_item(in, feature, value, batch);
    size_t room = SC_MIN(value.string.length / 2, SC_MOST_IDS) + 1;
    size_t count = 0;
    SC_TRY(SC_RESERVE(in->space, value.string.length + 1));
    SC_TRY(sc_batch_reserve_keys(room, batch));
    SC_TRY(sc_parse_list(in->schema, feature, value.string, in->space.at, room,
                         batch->keys.at + batch->keys.count, &count));
    batch->keys.count += count;
    return SC_OK;
}
