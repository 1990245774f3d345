// The keys of a job that say how parameters are updated.
#include <inttypes.h>

#include "common/job/sections.h"
#include "common/ops/registry.h"

static void read_schedule(sc_field schedule, sc_attr *attrs) {
    const sc_attr_def *schema = sc_op_lr_schedule.attrs;
    sc_attrs_reset(schema, attrs);
    sc_field_attrs(schedule, schema, (sc_names){0}, attrs);
    bool decays = attrs[sc_attr_find(schema, "type")].integer != 0;
    if (decays != (attrs[sc_attr_find(schema, "steps")].integer > 0))
        sc_field_fail(schedule, "a decay needs both its 'type' and the 'steps' that it takes");
}

static sc_optimizer with_rate(const sc_op_def *def, double lr) {
    sc_optimizer optimizer = {def};
    sc_attrs_reset(def->attrs, optimizer.attrs);
    optimizer.attrs[sc_attr_find(def->attrs, "lr")].number = lr;
    sc_attrs_reset(sc_op_lr_schedule.attrs, optimizer.schedule);
    return optimizer;
}

// Without a `type`, the settings amend those of the `usual` one.
static void read_optimizer(sc_field field, sc_optimizer usual, sc_optimizer *optimizer) {
    const char **names = NULL;
    size_t count = 0;
    if (!sc_field_check(field, SC_ARENA_NEW(field.fields->arena, names, sc_op_count)))
        return;
    for (size_t i = 0; i < sc_op_count; i++)
        if (sc_is_optimizer(sc_ops[i]))
            names[count++] = sc_ops[i]->name;
    int type = sc_field_choice(sc_field_at(field, "type"), (sc_names){count, names}, -1);
    *optimizer = usual;
    if (type >= 0) {
        optimizer->def = sc_find_op(names[type]);
        sc_attrs_reset(optimizer->def->attrs, optimizer->attrs);
    }
    sc_field_attrs(field, optimizer->def->attrs, SC_WORDS("type", "schedule"), optimizer->attrs);
    if (sc_field_at(field, "schedule").value)
        read_schedule(sc_field_at(field, "schedule"), optimizer->schedule);
}

void sc_read_sparse_optimizer(sc_field field, sc_optimizer *optimizer) {
    read_optimizer(field, with_rate(&sc_op_adagrad, 0.05), optimizer);
}

void sc_read_optimizers(sc_field field, sc_optimizers *optimizers) {
    sc_field_keys(field, SC_WORDS("sparse", "dense", "clip_norm"));
    sc_read_sparse_optimizer(sc_field_at(field, "sparse"), &optimizers->sparse);
    read_optimizer(sc_field_at(field, "dense"), with_rate(&sc_op_adam, 0.001), &optimizers->dense);
    sc_field_number(sc_field_at(field, "clip_norm"), 0, INFINITY, &optimizers->clip_norm);
}

void sc_read_group_optimizer(sc_field field, const sc_job *job, const sc_optimizer **optimizer) {
    sc_optimizer *own = NULL;
    if (!field.value || !sc_field_check(field, SC_ARENA_NEW(field.fields->arena, own, 1)))
        return;
    read_optimizer(field, job->optimizer.sparse, own);
    *optimizer = own;
}

static bool same_attrs(const sc_attr_def *schema, const sc_attr *a, const sc_attr *b) {
    bool same = true;
    for (size_t i = 0; i < sc_attr_count(schema); i++)
        same &= schema[i].type == SC_TYPE_NUMBER ? a[i].number == b[i].number
                                                 : a[i].integer == b[i].integer;
    return same;
}

bool sc_same_optimizer(const sc_optimizer *a, const sc_optimizer *b) {
    return a->def == b->def && same_attrs(a->def->attrs, a->attrs, b->attrs) &&
           same_attrs(sc_op_lr_schedule.attrs, a->schedule, b->schedule);
}

static void print_attrs(FILE *out, int indent, const sc_attr_def *schema, const sc_attr *attrs) {
    for (size_t i = 0; i < sc_attr_count(schema); i++) {
        fprintf(out, "%*s%s: ", indent, "", schema[i].name);
        if (schema[i].type == SC_TYPE_NUMBER)
            fprintf(out, "%s\n", sc_shortest(attrs[i].number).text);
        else if (schema[i].type == SC_TYPE_CHOICE)
            fprintf(out, "%s\n", schema[i].choices[attrs[i].integer]);
        else if (schema[i].type == SC_TYPE_BOOL)
            fprintf(out, "%s\n", attrs[i].integer ? "true" : "false");
        else
            fprintf(out, "%" PRId64 "\n", attrs[i].integer);
    }
}

void sc_print_optimizer(FILE *out, int indent, const char *key, const sc_optimizer *optimizer) {
    fprintf(out, "%*s%s:\n%*stype: %s\n", indent, "", key, indent + 2, "", optimizer->def->name);
    print_attrs(out, indent + 2, optimizer->def->attrs, optimizer->attrs);
    fprintf(out, "%*sschedule:\n", indent + 2, "");
    print_attrs(out, indent + 4, sc_op_lr_schedule.attrs, optimizer->schedule);
}
