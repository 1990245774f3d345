#include "trainer/data/cells.h"

#include <float.h>

#include "trainer/data/csv/lists.h"
#include "trainer/data/keys.h"

static bool is_among(sc_text canonical, const sc_texts *texts) {
    for (size_t i = 0; i < texts->count; i++)
        if (sc_text_equal(canonical, texts->at[i]))
            return true;
    return false;
}

bool sc_is_missing(const sc_schema *schema, sc_text canonical) {
    return canonical.length == 0 || is_among(canonical, &schema->missing);
}

static sc_status bad_cell(const char *column, sc_text cell, const char *expected) {
    return sc_fail(SC_INVALID, "column %s: found %s; expected %s", column,
                   cell.length ? sc_quote(cell).text : "an empty cell", expected);
}

static sc_status parse_binary(const sc_schema *schema, size_t which, sc_text cell, float *label) {
    static const char *const words[] = {"0", "1", "-1", "+1", "no", "yes", "false", "true"};
    const sc_job *job = schema->job;
    if (cell.length == 1 && (cell.at[0] | 1) == '1' && job->data.positive.count == 0) {
        *label = (float)(cell.at[0] & 1);
        return SC_OK;
    }
    cell = sc_text_trim(cell);
    sc_text canonical = sc_canonical_id(cell);
    if (job->data.positive.count > 0) {
        *label = is_among(canonical, &schema->positive);
        bool absent = *label == 0 && sc_is_missing(schema, canonical);
        return absent ? bad_cell(sc_label_column(schema, which), cell, "a label") : SC_OK;
    }
    for (size_t i = 0; i < SC_COUNT(words); i++) {
        *label = (float)(i % 2);
        if (sc_text_alike(canonical, sc_text_of(words[i])))
            return SC_OK;
    }
    double number = 0;
    if (sc_parse_number(cell, &number) && (number == 0 || fabs(number) == 1)) {
        *label = number > 0;
        return SC_OK;
    }
    return bad_cell(sc_label_column(schema, which), cell,
                    "1/0, 1/-1, yes/no or true/false, or else a list in data.label.positive or "
                    "data.label.classes");
}

static sc_status parse_class(const sc_schema *schema, size_t which, sc_text cell, float *label) {
    sc_text canonical = sc_canonical_id(cell);
    for (size_t i = 0; i < schema->classes.count; i++) {
        *label = (float)i;
        if (sc_text_equal(canonical, schema->classes.at[i]))
            return SC_OK;
    }
    return bad_cell(sc_label_column(schema, which), cell, "one of data.label.classes");
}

sc_status sc_parse_label(const sc_schema *schema, size_t which, sc_text cell, float *label) {
    if (schema->job->data.label_type == SC_BINARY)
        return parse_binary(schema, which, cell, label);
    cell = sc_text_trim(cell);
    if (schema->job->data.label_type == SC_MULTICLASS)
        return parse_class(schema, which, cell, label);
    double number = 0;
    if (!sc_parse_number(cell, &number) || fabs(number) > FLT_MAX)
        return bad_cell(sc_label_column(schema, which), cell, "a finite number");
    *label = (float)number + 0;
    return SC_OK;
}

sc_status sc_parse_weight(const sc_schema *schema, sc_text cell, float *weight) {
    cell = sc_text_trim(cell);
    double number = 0;
    if (!sc_parse_number(cell, &number) || number < 0 || number > FLT_MAX)
        return bad_cell(schema->job->data.weight ? schema->job->data.weight : "weight", cell,
                        "a finite number, 0 or more");
    *weight = (float)number + 0;
    return SC_OK;
}

static sc_status parse_number(const sc_feature *feature, sc_text cell, double *number) {
    if (sc_parse_number(cell, number) && fabs(*number) <= FLT_MAX)
        return SC_OK;
    *number = sc_text_alike(cell, sc_text_of("true"));
    if (*number || sc_text_alike(cell, sc_text_of("false")))
        return SC_OK;
    return bad_cell(feature->column, cell,
                    "a finite number such as -1.5, or one of the markers in data.missing");
}

sc_status sc_parse_key(const sc_schema *schema, const sc_feature *feature, sc_text cell,
                       uint64_t *key) {
    cell = sc_text_trim(cell);
    sc_text canonical = sc_canonical_id(cell);
    canonical.length = sc_is_missing(schema, canonical) ? 0 : canonical.length;
    if (!feature->bucket || canonical.length == 0) {
        *key = sc_key(canonical, feature->seed);
        return SC_OK;
    }
    double number = 0;
    SC_TRY(parse_number(feature, cell, &number));
    *key = sc_integer_key(sc_bucket(number), feature->seed);
    return SC_OK;
}

sc_status sc_parse_value(const sc_schema *schema, const sc_feature *feature, sc_text cell,
                         float *value) {
    cell = sc_text_trim(cell);
    double number = 0;
    if (!sc_is_missing(schema, sc_canonical_id(cell)))
        SC_TRY(parse_number(feature, cell, &number));
    if (feature->log1p)
        number = sc_signed_log1p(number);
    *value = (float)number + 0; // so that "-0" reads as "0" does
    return SC_OK;
}

sc_status sc_parse_list(const sc_schema *schema, const sc_feature *feature, sc_text cell,
                        char *space, size_t room, uint64_t *keys, size_t *count) {
    *count = 0;
    cell = sc_text_trim(cell);
    if (sc_is_missing(schema, sc_canonical_id(cell)))
        return SC_OK;
    sc_list list = sc_list_of(cell, feature->group->separator, space);
    for (sc_text item; *count < room && sc_list_next(&list, &item);) {
        sc_text id = sc_canonical_id(item);
        if (!sc_is_missing(schema, id))
            keys[(*count)++] = sc_key(id, feature->seed);
    }
    if (list.abridged)
        return bad_cell(feature->column, cell,
                        "a whole list, but NumPy has left items out at '...'; save its tolist()");
    return SC_OK;
}

sc_status sc_check_width(const sc_feature *feature, size_t count) {
    size_t width = (size_t)feature->group->width;
    if (count == width)
        return SC_OK;
    return sc_fail(SC_INVALID, "column %s: found %zu number%s; expected %zu, its group's width",
                   feature->column, count, count == 1 ? "" : "s", width);
}

sc_status sc_parse_vector(const sc_schema *schema, const sc_feature *feature, sc_text cell,
                          char *space, float *values) {
    size_t width = (size_t)feature->group->width;
    cell = sc_text_trim(cell);
    if (sc_is_missing(schema, sc_canonical_id(cell))) {
        memset(values, 0, width * sizeof *values);
        return SC_OK;
    }
    sc_list list = sc_list_of(cell, 0, space);
    list.keeps_gaps = true;
    size_t count = 0;
    for (sc_text item; sc_list_next(&list, &item); count++)
        if (count < width)
            SC_TRY(sc_parse_value(schema, feature, item, &values[count]));
    return sc_check_width(feature, count);
}

sc_status sc_plain_number(const sc_schema *schema, const char *column, sc_marks marks,
                          sc_number_room *room, sc_text *cell) {
    sc_text written = sc_text_trim(*cell);
    *cell = written;
    bool clear = sc_make_number_plain(marks, room, cell);
    if (clear && cell->at == written.at)
        return SC_OK;
    if (sc_is_missing(schema, written))
        *cell = written;
    else if (!clear)
        return sc_fail(SC_INVALID,
                       "column %s: found %s, whose mark may stand for decimals or for thousands; "
                       "set data.decimal to 'comma' or 'point'",
                       column, sc_quote(written).text);
    return SC_OK;
}

sc_text sc_plain_id(const sc_schema *schema, sc_number_room *room, sc_text cell) {
    cell = sc_text_trim(cell);
    bool named = sc_is_missing(schema, cell) || is_among(cell, &schema->positive) ||
                 is_among(cell, &schema->classes);
    return named ? cell : sc_id_with_point(cell, room);
}
