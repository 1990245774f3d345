#include "common/graph/attr.h"

#include <float.h>

#include "common/base/text.h"

size_t sc_attr_count(const sc_attr_def *schema) {
    size_t count = 0;
    while (count < SC_MAX_ATTRS && schema[count].name)
        count++;
    return count;
}

int sc_attr_find(const sc_attr_def *schema, const char *name) {
    for (size_t i = 0; i < sc_attr_count(schema); i++)
        if (strcmp(schema[i].name, name) == 0)
            return (int)i;
    return -1;
}

void sc_attrs_reset(const sc_attr_def *schema, sc_attr *attrs) {
    for (size_t i = 0; i < SC_MAX_ATTRS; i++)
        attrs[i] = schema[i].initial;
}

static sc_status check_range(const sc_attr_def *def, double value) {
    if (value >= def->least && value < def->below)
        return SC_OK;
    if (isinf(def->below) && def->least <= -DBL_MAX)
        return sc_fail(SC_INVALID, "found %g; expected a finite number", value);
    if (isinf(def->below))
        return sc_fail(SC_INVALID, "found %g; expected %g or more", value, def->least);
    return sc_fail(SC_INVALID, "found %g; expected at least %g and less than %g", value, def->least,
                   def->below);
}

static sc_status choose(const sc_attr_def *def, const char *choice, sc_attr *attr) {
    size_t count = 0;
    for (; def->choices[count]; count++) {
        if (strcmp(def->choices[count], choice) == 0) {
            *attr = (sc_attr){.integer = (int64_t)count};
            return SC_OK;
        }
    }
    return sc_fail(SC_INVALID, "found %s; %s", sc_quote(sc_text_of(choice)).text,
                   sc_hint(choice, def->choices, count).text);
}

static sc_status unknown(const sc_attr_def *schema, const char *name) {
    const char *names[SC_MAX_ATTRS];
    for (size_t i = 0; i < SC_MAX_ATTRS; i++)
        names[i] = schema[i].name;
    return sc_fail(SC_INVALID, "no such attribute; %s",
                   sc_hint(name, names, sc_attr_count(schema)).text);
}

sc_status sc_attrs_set(const sc_attr_def *schema, sc_attr *attrs, const sc_setting *setting) {
    static const char *const expected[] = {
        [SC_TYPE_BOOL] = "true or false",      [SC_TYPE_INT] = "an integer",
        [SC_TYPE_NUMBER] = "a number",         [SC_TYPE_CHOICE] = "a name",
        [SC_TYPE_INTS] = "a list of integers", [SC_TYPE_TEXT] = "text",
    };
    int index = sc_attr_find(schema, setting->name);
    if (index < 0)
        return unknown(schema, setting->name);
    const sc_attr_def *def = &schema[index];
    if (setting->type != def->type)
        return sc_fail(SC_INVALID, "expected %s", expected[def->type]);
    if (def->type == SC_TYPE_CHOICE)
        return choose(def, setting->choice, &attrs[index]);
    if (def->type == SC_TYPE_NUMBER)
        SC_TRY(check_range(def, setting->value.number));
    if (def->type == SC_TYPE_INT || def->type == SC_TYPE_BOOL)
        SC_TRY(check_range(def, (double)setting->value.integer));
    attrs[index] = setting->value;
    return SC_OK;
}
