#include "api/axes.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/base/random.h"
#include "common/job/tables.h"
#include "common/ops/arrays.h"
#include "trainer/models.h"

typedef struct {
    uint64_t mark;
    size_t place;
} entry;

static int by_mark(const void *a, const void *b) {
    uint64_t first = ((const entry *)a)->mark, second = ((const entry *)b)->mark;
    return (first > second) - (first < second);
}

static int by_mark_and_place(const void *a, const void *b) {
    size_t first = ((const entry *)a)->place, second = ((const entry *)b)->place;
    return by_mark(a, b) ? by_mark(a, b) : (first > second) - (first < second);
}

sc_status sc_match_axes(sc_marked_axis axis, sc_marked_axis other, sc_arena *arena,
                        size_t **places) {
    SC_DEFER(sc_free) entry *index = NULL;
    SC_TRY(SC_NEW(index, other.size + 1));
    SC_TRY(SC_ARENA_NEW(arena, *places, axis.size + 1));
    for (size_t i = 0; i < other.size; i++)
        index[i] = (entry){other.marks ? other.marks[i] : i, i};
    qsort(index, other.size, sizeof *index, by_mark);
    for (size_t i = 0; i < axis.size; i++) {
        entry wanted = {axis.marks ? axis.marks[i] : i};
        const entry *found = bsearch(&wanted, index, other.size, sizeof *index, by_mark);
        (*places)[i] = found ? found->place : SC_NO_PLACE;
    }
    return SC_OK;
}

// ---- Features

static uint64_t name_mark(const char *name, uint64_t mark) {
    for (const char *c = name; *c; c++)
        mark = sc_random(mark, (uint64_t)tolower((unsigned char)*c));
    return mark;
}

uint64_t sc_namespace_mark(const sc_feature_group *group, const char *column) {
    return name_mark(group->table ? group->table : column, 0);
}

// A list of ids has the keys that one id would.
static uint64_t feature_mark(const sc_feature_group *group, const char *column) {
    sc_feature_kind kind = group->as == SC_AS_IDS ? SC_AS_ID : group->as;
    return name_mark(column, sc_random(sc_namespace_mark(group, column), 2 * kind + group->log1p));
}

// A column that is there twice, as with two poolings, is told apart by its turn.
sc_status sc_mark_features(const sc_job *job, sc_arena *arena, sc_marked_axis *features) {
    SC_DEFER(sc_free) SC_ARRAY(entry) all = {0};
    for (size_t g = 0; g < job->features.count; g++) {
        const sc_feature_group *group = &job->features.at[g];
        for (size_t c = 0; c < group->columns.count; c++) {
            entry feature = {feature_mark(group, group->columns.at[c]), all.count};
            SC_TRY(SC_APPEND(all, feature));
        }
    }
    uint64_t *marks = NULL;
    SC_TRY(SC_ARENA_NEW(arena, marks, all.count));
    if (all.count > 1)
        qsort(all.at, all.count, sizeof *all.at, by_mark_and_place);
    for (size_t i = 0, turn = 0; i < all.count; i++) {
        turn = i > 0 && all.at[i].mark == all.at[i - 1].mark ? turn + 1 : 0;
        marks[all.at[i].place] = sc_random(all.at[i].mark, turn);
    }
    *features = (sc_marked_axis){all.count, marks};
    return SC_OK;
}

// ---- Tracing

// What a row of a variable holds. Variables that go place by place together share one.
typedef struct {
    sc_marked_axis axis;
    uint64_t table; // the mark of the one that it was looked up in, if it was
} flow;

typedef struct {
    const sc_job *job;
    const sc_program *model;
    const uint64_t *tables;
    sc_arena *arena;
    sc_marked_axis features;
    sc_marked_axes *axes;
    flow **flows; // by id. For a matrix it is its columns', and for a vector its rows'
    const uint64_t *embeddings[SC_MAX_TABLES];
} tracer;

static const sc_tensor *type_of(const tracer *t, sc_var_id id) {
    return &t->model->types.at[id];
}

static sc_status begin_marks(const tracer *t, sc_var_id id, uint64_t **marks) {
    sc_marked_axis *axis = &t->flows[id]->axis;
    SC_TRY(SC_ARENA_NEW(t->arena, *marks, axis->size));
    axis->marks = *marks;
    return SC_OK;
}

// With SIZE_MAX for the table, these are the dense values.
static sc_status mark_features(const tracer *t, size_t table, sc_var_id id) {
    bool dense = table == SIZE_MAX;
    size_t size = t->flows[id]->axis.size;
    uint64_t *marks = NULL;
    SC_TRY(begin_marks(t, id, &marks));
    const sc_feature_group *group = t->job->features.at;
    for (size_t f = 0, at = 0; f < t->features.size; f += group++->columns.count) {
        if (dense != (group->as == SC_AS_DENSE) || (!dense && group->table_number != table))
            continue;
        size_t width = dense ? (size_t)group->width : size / t->job->tables.at[table].fields;
        for (size_t c = 0; c < group->columns.count; c++)
            for (size_t k = 0; k < width && at < size; k++)
                marks[at++] = sc_random(t->features.marks[f + c], k);
    }
    return SC_OK;
}

static size_t table_fed_by(const tracer *t, const char *feed, sc_var_id id) {
    size_t table = 0;
    while (table < t->job->tables.count &&
           strcmp(t->model->vars.at[id].name, sc_table_feed(feed, table).text) != 0)
        table++;
    return table;
}

// Only the first look-up in a table is by field. Another is of the items of lists.
static sc_status trace_lookup(tracer *t, const sc_op *op, sc_var_id out) {
    size_t table = table_fed_by(t, SC_FEED_IDS, sc_arg(op->inputs[1]));
    if (table == t->job->tables.count || t->embeddings[table])
        return SC_OK;
    SC_TRY(mark_features(t, table, out));
    t->embeddings[table] = t->flows[out]->axis.marks;
    t->flows[out]->table = t->tables[table];
    return SC_OK;
}

static int64_t attribute(const sc_op *op, const char *name) {
    return op->attrs[sc_attr_find(op->def->attrs, name)].integer;
}

// Whether it works along the axis after the rows.
static bool is_by_field(const tracer *t, const sc_op *op, sc_var_id x) {
    return sc_axis_among(type_of(t, x)->shape.rank, attribute(op, "axis")) == 1;
}

// However its items were weighed, a pooled list stands for its field.
static void trace_pool(const tracer *t, const sc_op *op, sc_marked_axis *out) {
    size_t table = table_fed_by(t, SC_FEED_LENGTHS, sc_arg(op->inputs[1]));
    size_t field = (size_t)attribute(op, "field");
    if (table < t->job->tables.count && t->embeddings[table] &&
        field < t->job->tables.at[table].fields &&
        out->size == (size_t)t->job->tables.at[table].dim)
        out->marks = t->embeddings[table] + field * out->size;
}

static sc_status trace_concat(const tracer *t, sc_args parts, sc_var_id out) {
    bool any = false;
    for (size_t p = 0; p < parts.count; p++)
        any |= t->flows[parts.ids[p]]->axis.marks != NULL;
    if (!any)
        return SC_OK;
    uint64_t *marks = NULL;
    SC_TRY(begin_marks(t, out, &marks));
    for (size_t p = 0; p < parts.count; p++) {
        sc_marked_axis part = t->flows[parts.ids[p]]->axis;
        for (size_t i = 0; i < part.size; i++)
            *marks++ = part.marks ? part.marks[i] : sc_random(0, i);
    }
    return SC_OK;
}

static size_t field_count(const tracer *t, sc_var_id id) {
    return (size_t)SC_MAX(type_of(t, id)->shape.dims[1], 1);
}

static void trace_slice(const tracer *t, const sc_op *op, sc_var_id x, sc_var_id out) {
    sc_marked_axis in = t->flows[x]->axis;
    int64_t fields = type_of(t, x)->shape.dims[1];
    int64_t start = attribute(op, "start");
    if (in.marks && fields > 0 && start < fields && attribute(op, "step") == 1)
        t->flows[out]->axis.marks =
            in.marks + (size_t)(start < 0 ? start + fields : start) * (in.size / (size_t)fields);
}

static sc_status trace_dots(const tracer *t, sc_var_id x, sc_var_id out) {
    sc_marked_axis vectors = t->flows[x]->axis;
    size_t dim = vectors.size / field_count(t, x);
    uint64_t *marks = NULL;
    SC_TRY(begin_marks(t, out, &marks));
    for (size_t i = dim; i < vectors.size; i += dim)
        for (size_t j = 0; j < i; j += dim)
            *marks++ = vectors.marks[i] + vectors.marks[j];
    return SC_OK;
}

static sc_status trace_projection(const tracer *t, sc_var_id x, sc_var_id weight, sc_var_id out) {
    const flow *from = t->flows[x];
    sc_marked_axes *axes = &t->axes[weight];
    uint64_t *marks = NULL;
    SC_TRY(begin_marks(t, out, &marks));
    for (size_t f = 0; f < field_count(t, x); f++)
        for (size_t k = 0; k < axes->columns.size; k++)
            *marks++ = sc_random(from->axis.marks[f * axes->rows.size], k);
    SC_TRY(SC_ARENA_NEW(t->arena, marks, axes->rows.size));
    for (size_t k = 0; k < axes->rows.size; k++)
        marks[k] = sc_random(from->table, k);
    axes->rows.marks = marks;
    axes->projects = true;
    return SC_OK;
}

static sc_status trace_product(const tracer *t, const sc_op *op, sc_var_id x, sc_var_id out) {
    sc_var_id weight = sc_arg(op->inputs[1]);
    if (attribute(op, "leading_dims") == 2 && t->flows[x]->axis.marks)
        return trace_projection(t, x, weight, out);
    if (t->axes[weight].rows.size == t->flows[x]->axis.size)
        t->axes[weight].rows = t->flows[x]->axis;
    t->flows[weight] = t->flows[out];
    return SC_OK;
}

// A layer's units that meet features one to one, as in a cross layer, turn out to be for those.
static void trace_alike(const tracer *t, const sc_op *op, flow *x, sc_var_id out) {
    if (t->flows[out]->axis.size != x->axis.size)
        return;
    t->flows[out] = x;
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
        sc_marked_axis *other = &t->flows[arg.id]->axis;
        if (sc_is_learnt(&t->model->vars.at[arg.id]))
            t->flows[arg.id] = x;
        else if (!other->marks && other->size == x->axis.size)
            other->marks = x->axis.marks;
    }
}

// What any other operator gives is for no feature in particular.
static sc_status trace(tracer *t, const sc_op *op) {
    const sc_op_def *def = op->def;
    sc_var_id x = sc_arg(op->inputs[0]);
    sc_var_id out = sc_arg(op->outputs[0]);
    sc_marked_axis in = t->flows[x]->axis;
    if (def == &sc_op_lookup_table || def == &sc_op_lookup_lists)
        return trace_lookup(t, op, out);
    if (def == &sc_op_mul)
        return trace_product(t, op, x, out);
    if (def == &sc_op_concat && is_by_field(t, op, x))
        return trace_concat(t, op->inputs[0], out);
    if (def == &sc_op_dot_interaction && in.marks)
        return trace_dots(t, x, out);
    if (def == &sc_op_slice && is_by_field(t, op, x))
        trace_slice(t, op, x, out);
    if (def == &sc_op_list_pool)
        trace_pool(t, op, &t->flows[out]->axis);
    if (def == &sc_op_reshape || def == &sc_op_add || def == &sc_op_multiply)
        trace_alike(t, op, t->flows[x], out);
    return SC_OK;
}

sc_status sc_trace_axes(const sc_job *job, const sc_program *model, const uint64_t *tables,
                        sc_arena *arena, sc_marked_axes **axes) {
    tracer t = {job, model, tables, arena};
    SC_TRY(sc_mark_features(job, arena, &t.features));
    SC_TRY(SC_ARENA_NEW(arena, t.axes, model->vars.count));
    SC_TRY(SC_ARENA_NEW(arena, t.flows, model->vars.count));
    for (sc_var_id id = 0; id < model->vars.count; id++) {
        SC_TRY(SC_ARENA_NEW(arena, t.flows[id], 1));
        t.flows[id]->axis.size = sc_width(type_of(&t, id));
        t.axes[id] = (sc_marked_axes){{sc_height(type_of(&t, id))}, t.flows[id]->axis};
    }
    sc_var_id dense = sc_find_var(model, SC_FEED_DENSE);
    if (dense)
        SC_TRY(mark_features(&t, SIZE_MAX, dense));
    sc_block ops = sc_block_at(model, 0);
    for (size_t i = 0; i < ops.count; i++)
        SC_TRY(trace(&t, ops.at[i]));
    for (sc_var_id id = 1; id < model->vars.count; id++) {
        sc_marked_axis *axis =
            type_of(&t, id)->shape.rank == 1 ? &t.axes[id].rows : &t.axes[id].columns;
        if (axis->size == t.flows[id]->axis.size)
            *axis = t.flows[id]->axis;
    }
    *axes = t.axes;
    return SC_OK;
}
