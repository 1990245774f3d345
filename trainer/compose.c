// The program's variables keep their ids. Its feeds become temporaries, which a prelude cuts out of
// the batch, and each of its look-ups in a table becomes a part of one look-up for all its fields.
#include "trainer/compose.h"

#include "common/graph/nested.h"
#include "trainer/models.h"
#include "trainer/zoo/zoo.h"

typedef struct {
    sc_zoo zoo; // each table's `embeddings` have a row for each id
    const sc_job_program *source;
    sc_var_id label;
} composer;

static const sc_tensor *type_of(const composer *c, sc_var_id id) {
    return &c->zoo.builder.program->types.at[id];
}

// Whether a trainer or a pserver may seek a feed of that name. A table's ends in its number.
static bool is_reserved(const char *name) {
    sc_names fixed = SC_WORDS(SC_FEED_LABEL, SC_FEED_WEIGHT, SC_FEED_DENSE, SC_FEED_STEP,
                              SC_FEED_ROWS, SC_FEED_SQUARED_NORM);
    bool reserved = sc_names_find(fixed, name) >= 0;
    for (size_t t = 0; t < SC_MAX_TABLES && !reserved; t++)
        reserved = sc_names_find(SC_WORDS(sc_table_feed(SC_FEED_IDS, t).text,
                                          sc_table_feed(SC_FEED_VALUES, t).text,
                                          sc_table_feed(SC_FEED_LENGTHS, t).text),
                                 name) >= 0;
    return reserved;
}

// Only parameters keep their names, so the others' cannot clash.
static void copy_vars(composer *c) {
    const sc_program *forward = &c->source->forward;
    for (sc_var_id id = 1; id < forward->vars.count; id++) {
        bool stored = sc_is_learnt(&forward->vars.at[id]) && c->source->wanted[id];
        if (stored && is_reserved(forward->vars.at[id].name))
            sc_builder_check(&c->zoo.builder,
                             sc_fail(SC_INVALID,
                                     "a job needs the name '%s'; give that parameter another",
                                     forward->vars.at[id].name));
        sc_declare(&c->zoo.builder, stored ? forward->vars.at[id] : (sc_var){0},
                   stored ? forward->types.at[id] : (sc_tensor){0});
    }
}

// Writes the program's variable `target`, in its own shape and dtype, from x.
static void define(composer *c, sc_var_id target, sc_var_id x) {
    sc_builder *b = &c->zoo.builder;
    sc_tensor type = c->source->forward.types.at[target];
    type.shape.dims[0] = 0; // which keeps the rows
    sc_op op = {&sc_op_reshape, .inputs = {{1, &x}}, .outputs = {{1, &target}}};
    sc_setting setting = SC_INTS("shape", type.shape.dims, (size_t)type.shape.rank);
    if (!b->error && type_of(c, x)->dtype != type.dtype) {
        x = sc_zoo_reshape(&c->zoo, x, type.shape);
        op.def = &sc_op_cast;
        setting = (sc_setting)SC_CHOICE("to", sc_dtype_names[type.dtype]);
    }
    sc_attrs_reset(op.def->attrs, op.attrs);
    if (sc_builder_check(b, sc_attrs_set(op.def->attrs, op.attrs, &setting)))
        sc_builder_check(b, sc_append_op(b->program, 0, &op));
}

// Of the places along an axis, `count` from `first` on.
static sc_var_id some(composer *c, sc_var_id x, int axis, int64_t first, int64_t count) {
    if (c->zoo.builder.error || type_of(c, x)->shape.dims[axis] == count)
        return x;
    return SC_APPLY(
        &c->zoo.builder, sc_op_slice, {SC_ARG(x)},
        .settings = {SC_INT("axis", axis), SC_INT("start", first), SC_INT("end", first + count)});
}

static int64_t size_of(const sc_feature_group *group) {
    return (int64_t)group->columns.count * group->width;
}

// The group's part of x, which has the dense values or else something for each id of its table.
static sc_var_id part_of(composer *c, const sc_feature_group *group, sc_var_id x) {
    bool dense = group->as == SC_AS_DENSE;
    int64_t first = 0;
    for (const sc_feature_group *g = c->zoo.job->features.at; g < group; g++)
        if ((g->as == SC_AS_DENSE) == dense && (dense || g->table_number == group->table_number))
            first += size_of(g);
    if (dense || !sc_job_is_ragged(c->zoo.job))
        return some(c, x, 1, first, size_of(group));
    return SC_APPLY(&c->zoo.builder, sc_op_list_take,
                    {SC_ARG(x), SC_ARG(c->zoo.tables[group->table_number].lengths)},
                    .settings = {SC_INT("field", first), SC_INT("fields", size_of(group)),
                                 SC_BOOL("sequences", group->as == SC_AS_IDS)});
}

// The first group that fills the feed, for that table if one is given.
static const sc_feature_group *group_of(const composer *c, sc_var_id feed, sc_var_id table) {
    const sc_var *vars = c->source->forward.vars.at;
    const sc_feature_group *group = c->zoo.job->features.at;
    while (strcmp(group->feed, vars[feed].name) != 0 ||
           (table && strcmp(group->parameter, vars[table].name) != 0))
        group++;
    return group;
}

static void define_feed(composer *c, sc_var_id feed) {
    size_t first = 0, labels = 0;
    if (sc_job_label_feed(c->zoo.job, c->source->forward.vars.at[feed].name, &first, &labels)) {
        define(c, feed, some(c, c->label, 1, (int64_t)first, (int64_t)labels));
        return;
    }
    const sc_feature_group *group = group_of(c, feed, 0);
    bool dense = group->as == SC_AS_DENSE;
    define(c, feed,
           part_of(c, group, dense ? c->zoo.dense : c->zoo.tables[group->table_number].ids));
}

// As in the zoo, an id's value scales its row.
static sc_var_id look_up_all(composer *c, size_t number, sc_var_id rows) {
    sc_zoo *m = &c->zoo;
    sc_zoo_table *table = &m->tables[number];
    if (table->embeddings)
        return table->embeddings;
    sc_var_id x = SC_APPLY(&m->builder, sc_op_lookup_table, {SC_ARG(rows), SC_ARG(table->ids)});
    if (table->values)
        x = SC_APPLY(&m->builder, sc_op_multiply,
                     {SC_ARG(x), SC_ARG(SC_RESHAPE(m, table->values, 1))});
    return table->embeddings = x;
}

// Each output is a section of the table's columns.
static void replace_lookup(composer *c, const sc_op *op, sc_var_id table, sc_var_id keys) {
    const sc_feature_group *group = group_of(c, keys, table);
    sc_var_id x = part_of(c, group, look_up_all(c, group->table_number, table));
    int64_t column = 0;
    for (sc_arg_walk out = {op->outputs}; !c->zoo.builder.error && sc_next_arg(&out);) {
        const sc_shape *shape = &c->source->forward.types.at[out.id].shape;
        int64_t width = shape->dims[shape->rank - 1];
        define(c, out.id, some(c, x, type_of(c, x)->shape.rank - 1, column, width));
        column += width;
    }
}

// Pservers hold a plain matrix whole, so its gradient is whole too.
static sc_status copy_op(const sc_op *original, sc_program *to) {
    sc_op op = *original;
    int sparse = sc_attr_find(op.def->attrs, "sparse");
    if (sparse >= 0)
        op.attrs[sparse].integer = false;
    SC_DEFER(sc_blocks_free) sc_blocks blocks = {0};
    for (int n = 0; n < sc_nested_count(op.def); n++) {
        sc_block block = sc_block_at(op.nested[n], 0);
        SC_TRY(sc_copy_vars(op.nested[n], &blocks.at[n]));
        for (size_t i = 0; i < block.count; i++)
            SC_TRY(copy_op(block.at[i], &blocks.at[n]));
    }
    sc_use_blocks(&op, &blocks);
    return sc_append_op(to, 0, &op);
}

static void copy_ops(composer *c) {
    const sc_program *forward = &c->source->forward;
    sc_builder *b = &c->zoo.builder;
    sc_block block = sc_block_at(forward, 0);
    for (size_t i = 0; i < block.count && !b->error; i++) {
        sc_var_id keys = 0;
        sc_var_id table = sc_table_looked_up(c->source, i, &keys);
        if (table)
            replace_lookup(c, block.at[i], table, keys);
        if (table || !c->source->needed[i])
            continue;
        for (sc_arg_walk arg = {block.at[i]->inputs}; !b->error && sc_next_arg(&arg);)
            if (forward->vars.at[arg.id].role == SC_FEED && !b->program->vars.at[arg.id].written)
                define_feed(c, arg.id);
        if (!b->error)
            b->error = copy_op(block.at[i], b->program);
    }
}

// A model's last operator, which sc_reweigh_model replaces.
static void weigh(sc_zoo *m, sc_var_id unweighed, sc_var_id loss) {
    sc_builder *b = &m->builder;
    sc_op op = {&sc_op_sum, .inputs = {{1, &unweighed}}, .outputs = {{1, &loss}}};
    sc_var_id weight = 0;
    if (sc_job_is_weighted(m->job)) {
        weight = sc_zoo_feed(m, SC_FEED_WEIGHT, SC_F32, 1);
        op.def = &sc_op_multiply;
        op.inputs[1] = (sc_args){1, &weight};
    }
    sc_attrs_reset(op.def->attrs, op.attrs);
    if (!b->error)
        b->error = sc_append_op(b->program, 0, &op);
}

sc_status sc_compose_model(const sc_job *job, sc_program *model) {
    composer c = {{{model}, job}, job->program};
    sc_zoo *m = &c.zoo;
    copy_vars(&c);
    c.label = sc_zoo_feed(m, SC_FEED_LABEL, SC_F32, sc_job_label_count(job));
    sc_zoo_declare_features(m);
    for (size_t t = 0; sc_job_is_ragged(job) && t < job->tables.count; t++)
        sc_zoo_declare_lists(m, t);
    copy_ops(&c);
    const int64_t scores[] = {0, (int64_t)sc_job_score_count(job)};
    SC_APPLY(&m->builder, sc_op_reshape, {SC_ARG(c.source->score)},
             .settings = {SC_INTS("shape", scores, SC_COUNT(scores))}, .name = SC_FETCH_SCORE);
    sc_var_id unweighed = SC_RESHAPE(m, c.source->loss, 1);
    weigh(m, unweighed, sc_declare(&m->builder, (sc_var){SC_FETCH_LOSS}, (sc_tensor){0}));
    return m->builder.error;
}

sc_status sc_reweigh_model(const sc_job *job, const sc_program *model, sc_program *weighed) {
    sc_block block = sc_block_at(model, 0);
    sc_var_id loss = sc_find_var(model, SC_FETCH_LOSS);
    if (block.count == 0 || !loss || sc_arg(block.at[block.count - 1]->outputs[0]) != loss)
        return sc_fail(SC_INVALID, "the model does not end in its loss");
    SC_TRY(sc_copy_vars(model, weighed));
    for (size_t i = 0; i + 1 < block.count; i++)
        SC_TRY(sc_append_op(weighed, 0, block.at[i]));
    sc_zoo m = {{weighed}, job};
    weigh(&m, sc_arg(block.at[block.count - 1]->inputs[0]), loss);
    return m.builder.error;
}
