#include "api/operators.h"

#include "api/results.h"
#include "common/ops/registry.h"

static json_t *slots_json(const sc_slot_def *slots) {
    json_t *list = json_array();
    for (int i = 0; i < sc_slot_count(slots); i++)
        list = sc_json_and(list, json_pack("{s:s, s:b, s:b, s:b}", "name", slots[i].name,
                                           "optional", (slots[i].flags & SC_SLOT_OPTIONAL) != 0,
                                           "list", (slots[i].flags & SC_SLOT_LIST) != 0, "internal",
                                           (slots[i].flags & SC_SLOT_INTERNAL) != 0));
    return list;
}

static json_t *default_json(const sc_attr_def *attr) {
    double number = attr->initial.number;
    switch (attr->type) {
    case SC_TYPE_BOOL:
        return json_boolean(attr->initial.integer);
    case SC_TYPE_INT:
        return json_integer(attr->initial.integer);
    case SC_TYPE_NUMBER: // JSON has no infinity
        return isinf(number) ? json_string(number < 0 ? "-inf" : "inf") : json_real(number);
    case SC_TYPE_CHOICE:
        return json_string(attr->choices[attr->initial.integer]);
    case SC_TYPE_TEXT:
        return json_string(attr->initial.text);
    default:
        break;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < attr->initial.count; i++)
        list = sc_json_and(list, json_integer(attr->initial.ints[i]));
    return list;
}

static json_t *attrs_json(const sc_attr_def *schema) {
    static const char *const types[] = {
        [SC_TYPE_BOOL] = "bool",     [SC_TYPE_INT] = "int",   [SC_TYPE_NUMBER] = "number",
        [SC_TYPE_CHOICE] = "choice", [SC_TYPE_INTS] = "ints", [SC_TYPE_TEXT] = "text",
    };
    json_t *list = json_array();
    for (const sc_attr_def *attr = schema; attr < schema + sc_attr_count(schema); attr++) {
        json_t *entry = json_pack("{s:s, s:s, s:o}", "name", attr->name, "type", types[attr->type],
                                  "default", default_json(attr));
        if (attr->choices) {
            json_t *choices = json_array();
            for (const char *const *choice = attr->choices; *choice; choice++)
                choices = sc_json_and(choices, json_string(*choice));
            entry = sc_json_with(entry, "choices", choices);
        }
        list = sc_json_and(list, entry);
    }
    return list;
}

static json_t *kernels_json(const sc_kernel *kernels) {
    json_t *list = json_array();
    for (const sc_kernel *k = kernels; k < kernels + SC_MAX_KERNELS && k->run; k++)
        list = sc_json_and(list,
                           json_pack("{s:s, s:s}", "device", sc_device_names[k->device], "dtype",
                                     k->dtype == SC_ANY_DTYPE ? "any" : sc_dtype_names[k->dtype]));
    return list;
}

static json_t *blocks_json(const sc_op_def *def) {
    json_t *list = json_array();
    for (int n = 0; n < sc_nested_count(def); n++)
        list = sc_json_and(list, json_string(def->nested[n]));
    return list;
}

static json_t *op_json(const sc_op_def *def) {
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o, s:b, s:o, s:o, s:b}", "name", def->name,
                     "family", sc_family_of(def), "doc", def->doc, "inputs",
                     slots_json(def->inputs), "outputs", slots_json(def->outputs), "attrs",
                     attrs_json(def->attrs), "differentiable", def->make_grad != NULL, "kernels",
                     kernels_json(def->kernels), "blocks", blocks_json(def), "internal",
                     sc_is_internal_op(def));
}

json_t *sc_operators_json(void) {
    json_t *list = json_array();
    for (size_t i = 0; i < sc_op_count; i++)
        list = sc_json_and(list, op_json(sc_ops[i]));
    return list;
}
