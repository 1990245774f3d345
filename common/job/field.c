#include "common/job/field.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static bool readable(sc_field field) {
    return field.value && !field.fields->error;
}

bool sc_field_check(sc_field field, sc_status status) {
    if (field.fields->error)
        sc_status_free(&status);
    else if (status)
        field.fields->error =
            sc_wrap(status, "%s%s%s", field.where, field.path[0] ? ": " : "", field.path);
    return !field.fields->error;
}

void sc_field_fail(sc_field field, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sc_field_check(field, sc_fail(SC_INVALID, "%s", text));
}

static sc_field child(sc_field parent, const sc_yaml *value, const char *step) {
    sc_field field = {parent.fields, value && value->kind != SC_YAML_NULL ? value : NULL,
                      value ? value->where : parent.where, parent.path};
    sc_field_check(parent, sc_arena_print(parent.fields->arena, &field.path, "%s%s%s", parent.path,
                                          parent.path[0] ? "." : "", step));
    return field;
}

sc_field sc_field_at(sc_field map, const char *key) {
    return child(map, map.value ? sc_yaml_find(map.value, key) : NULL, key);
}

size_t sc_field_length(sc_field list) {
    if (!readable(list))
        return 0;
    return list.value->kind == SC_YAML_LIST ? list.value->count : 1;
}

sc_field sc_field_item(sc_field list, size_t index) {
    if (list.value->kind != SC_YAML_LIST)
        return list;
    char step[24];
    snprintf(step, sizeof step, "%zu", index);
    sc_field item = child(list, &list.value->children[index], step);
    if (!item.value)
        sc_field_fail(item, "an entry is empty");
    return item;
}

static void refuse(sc_field field, const char *expected) {
    const sc_yaml *value = field.value;
    sc_field_fail(field, "found %s; expected %s",
                  value->kind == SC_YAML_SCALAR ? sc_quote(sc_text_of(value->text)).text
                  : value->kind == SC_YAML_LIST ? "a list"
                                                : "a map",
                  expected);
}

void sc_field_keys(sc_field map, sc_names keys) {
    if (readable(map) && map.value->kind != SC_YAML_MAP) {
        char expected[64];
        snprintf(expected, sizeof expected, "keys with values, such as '%s: ...'", keys.at[0]);
        refuse(map, expected);
    }
    for (size_t i = 0; readable(map) && i < map.value->count; i++) {
        const sc_yaml *entry = &map.value->children[i];
        if (sc_names_find(keys, entry->key) >= 0)
            continue;
        sc_field_fail(child(map, entry, entry->key), "unknown key; %s",
                      strchr(entry->key, ':') ? "put a space after the colon"
                                              : sc_hint(entry->key, keys.at, keys.count).text);
    }
}

void sc_field_require(sc_field field, const char *example) {
    if (!field.value)
        sc_field_fail(field, "missing; %s", example);
}

// The scalar's text, or NULL.
static const char *scalar(sc_field field, const char *expected) {
    if (readable(field) && field.value->kind != SC_YAML_SCALAR)
        refuse(field, expected);
    return readable(field) ? field.value->text : NULL;
}

void sc_field_text(sc_field field, const char **text) {
    const char *found = scalar(field, "one value");
    *text = found ? found : *text;
}

void sc_field_bool(sc_field field, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    const char *text = scalar(field, "true or false");
    for (size_t i = 0; text && i < SC_COUNT(words); i++) {
        if (sc_text_alike(sc_text_of(text), sc_text_of(words[i]))) {
            *value = i % 2;
            return;
        }
    }
    if (text)
        refuse(field, "true or false");
}

void sc_field_integer(sc_field field, int64_t least, int64_t most, int64_t *value) {
    char expected[96];
    snprintf(expected, sizeof expected,
             most == INT64_MAX ? "a whole number, %" PRId64 " or more"
                               : "a whole number from %" PRId64 " to %" PRId64,
             least, most);
    const char *text = scalar(field, expected);
    int64_t found = 0;
    if (text && sc_parse_integer(sc_text_of(text), &found) && found >= least && found <= most)
        *value = found;
    else if (text)
        refuse(field, expected);
}

void sc_field_number(sc_field field, double least, double below, double *value) {
    char expected[96];
    snprintf(expected, sizeof expected,
             isinf(below) ? "a number, %g or more" : "a number, at least %g and less than %g",
             least, below);
    const char *text = scalar(field, expected);
    double found = 0;
    if (text && sc_parse_number(sc_text_of(text), &found) && found >= least && found < below)
        *value = found;
    else if (text)
        refuse(field, expected);
}

void sc_field_texts(sc_field field, sc_names *texts) {
    size_t count = sc_field_length(field);
    const char **found = NULL;
    if (!readable(field) || !sc_field_check(field, SC_ARENA_NEW(field.fields->arena, found, count)))
        return;
    for (size_t i = 0; i < count; i++)
        sc_field_text(sc_field_item(field, i), &found[i]);
    if (readable(field))
        *texts = (sc_names){count, found};
}

int sc_field_choice(sc_field field, sc_names choices, int otherwise) {
    const char *text = scalar(field, "a name");
    int position = text ? sc_names_find(choices, text) : otherwise;
    if (!text || position >= 0)
        return position;
    // The nearest name is no advice here: 'async' is not a misspelt 'sync'.
    sc_field_fail(field, "found %s; %s", sc_quote(sc_text_of(text)).text,
                  sc_expected(choices.at, choices.count).text);
    return otherwise;
}

static void read_attr(sc_field field, const sc_attr_def *def, sc_attr *attr) {
    bool flag = attr->integer != 0;
    sc_names choices = {0, def->choices};
    switch (def->type) {
    case SC_TYPE_BOOL:
        sc_field_bool(field, &flag);
        attr->integer = flag;
        break;
    case SC_TYPE_INT:
        sc_field_integer(field, (int64_t)def->least, INT64_MAX, &attr->integer);
        break;
    case SC_TYPE_NUMBER:
        sc_field_number(field, def->least, def->below, &attr->number);
        break;
    case SC_TYPE_CHOICE:
        while (def->choices[choices.count])
            choices.count++;
        attr->integer = sc_field_choice(field, choices, (int)attr->integer);
        break;
    case SC_TYPE_INTS:
    case SC_TYPE_TEXT:
        break; // no operator that a job configures has one
    }
}

void sc_field_attrs(sc_field map, const sc_attr_def *schema, sc_names others, sc_attr *attrs) {
    size_t count = sc_attr_count(schema);
    const char **keys = NULL;
    if (!sc_field_check(map, SC_ARENA_NEW(map.fields->arena, keys, others.count + count)))
        return;
    for (size_t i = 0; i < others.count + count; i++)
        keys[i] = i < others.count ? others.at[i] : schema[i - others.count].name;
    sc_field_keys(map, (sc_names){others.count + count, keys});
    for (size_t i = 0; i < count; i++)
        read_attr(sc_field_at(map, schema[i].name), &schema[i], &attrs[i]);
}
