#include "tests/support/model.h"

enum { FIELDS = 3, FACTORS = MODEL_WIDTH - 1 };

void model_free(model *m) {
    sc_program_free(&m->program);
    sc_free(&m->grads);
}

static sc_var_id deep_part(model *m, sc_builder *b, sc_var_id factors) {
    sc_shape hidden = SC_SHAPE(MODEL_WIDTH);
    sc_var_id tags = SC_APPLY(b, sc_op_lookup_table, {IDS(m->embedding), IDS(m->tags)});
    sc_var_id bag =
        SC_APPLY(b, sc_op_sequence_pool, {IDS(tags)}, .settings = {SC_CHOICE("mode", "mean")});
    sc_var_id first = declare(b, "first", SC_PARAMETER, SC_SHAPE(FIELDS * FACTORS, MODEL_WIDTH));
    sc_var_id x = SC_APPLY(b, sc_op_mul, {IDS(factors), IDS(first)});
    x = SC_APPLY(b, sc_op_add, {IDS(x), IDS(bag)});
    sc_var_id gain = declare(b, "gain", SC_PARAMETER, hidden);
    sc_var_id shift = declare(b, "shift", SC_PARAMETER, hidden);
    m->mean = declare(b, "mean", SC_STATISTIC, hidden);
    m->variance = declare(b, "variance", SC_STATISTIC, hidden);
    x = SC_APPLY(b, sc_op_batch_norm,
                 {IDS(x), IDS(gain), IDS(shift), IDS(m->mean), IDS(m->variance)},
                 .settings = {SC_NUMBER("eps", 0.01)});
    x = SC_APPLY(b, sc_op_relu, {IDS(x)});
    x = SC_APPLY(b, sc_op_dropout, {IDS(x)},
                 .settings = {SC_NUMBER("rate", 0.25), SC_INT("seed", 3)});
    sc_var_id last = declare(b, "last", SC_PARAMETER, SC_SHAPE(MODEL_WIDTH, 1));
    sc_var_id bias = declare(b, "bias", SC_PARAMETER, SC_SHAPE(1));
    x = SC_APPLY(b, sc_op_mul, {IDS(x), IDS(last)});
    return SC_APPLY(b, sc_op_add, {IDS(x), IDS(bias)});
}

void model_build(model *m, sc_tensor_kind embedding) {
    sc_builder b = {&m->program};
    m->ids =
        sc_declare(&b, (sc_var){"ids", SC_FEED}, sc_dense(SC_U64, SC_SHAPE(SC_ANY, FIELDS), NULL));
    m->tags = sc_declare(&b, (sc_var){"tags", SC_FEED},
                         (sc_tensor){.dtype = SC_U64, .shape = SC_SHAPE(SC_ANY), .lod = {1}});
    m->labels = declare(&b, "labels", SC_FEED, SC_SHAPE(SC_ANY, 1));
    bool table = embedding == SC_TABLE;
    m->embedding = sc_declare(
        &b, (sc_var){"embedding", SC_PARAMETER, {SC_INIT_GAUSSIAN, 0.01, table}},
        (sc_tensor){embedding, .shape = SC_SHAPE(table ? SC_ANY : MODEL_KEYS, MODEL_WIDTH)});

    static const int64_t sections[] = {FACTORS, 1};
    static const int64_t field_axis[] = {1};
    sc_var_id factors = SC_APPLY(&b, sc_op_lookup_table, {IDS(m->embedding), IDS(m->ids)},
                                 .settings = {SC_INTS("sections", sections, 2)}, .list_length = 2);
    sc_var_id linear = SC_APPLY(&b, sc_op_reduce_sum, {IDS(factors + 1)},
                                .settings = {SC_INTS("axes", field_axis, 1)});
    sc_var_id pairs = SC_APPLY(&b, sc_op_fm_interaction, {IDS(factors)});
    sc_var_id deep = deep_part(m, &b, factors);
    sc_var_id logit = SC_APPLY(&b, sc_op_sum, {IDS(linear, pairs, deep)});
    m->score = SC_APPLY(&b, sc_op_sigmoid, {IDS(logit)}, .name = "score");
    m->loss = SC_APPLY(&b, sc_op_sigmoid_cross_entropy, {IDS(logit), IDS(m->labels)});
    ck_assert_ok(b.error);
}

void model_train(model *m, sc_optimizers optimizers) {
    ck_assert_ok(sc_append_backward(&m->program, m->loss, (sc_args){0}, &m->grads));
    ck_assert_ok(sc_append_optimize(&m->program, &m->grads, &optimizers));
}

sc_tensor *draw_stored(fixture *f, const sc_program *program) {
    sc_tensor *values = take(f, program->vars.count, sizeof *values);
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        sc_var_role role = program->vars.at[id].role;
        const sc_tensor *type = &program->types.at[id];
        if (role != SC_TEMPORARY && role != SC_FEED && type->kind == SC_DENSE)
            values[id] = draw_tensor(f, type->dtype, type->shape, role == SC_PARAMETER ? -1 : 0,
                                     role != SC_STATE);
    }
    return values;
}

void draw_feeds(fixture *f, const model *m, int64_t rows, sc_tensor *values) {
    int64_t *offsets = take(f, rows + 1, sizeof *offsets);
    for (int64_t i = 0; i < rows; i++)
        offsets[i + 1] = offsets[i] + (int64_t)draw_below(f, 3);
    values[m->ids] = draw_tensor(f, SC_U64, SC_SHAPE(rows, FIELDS), 0, MODEL_KEYS - 0.01);
    values[m->tags] = draw_tensor(f, SC_U64, SC_SHAPE(offsets[rows]), 0, MODEL_KEYS - 0.01);
    values[m->tags].lod = (sc_lod){1, {rows}, {offsets}};
    values[m->labels] = draw_tensor(f, SC_F32, SC_SHAPE(rows, 1), 0, 1);
}

void feed_all(runner *r, const sc_tensor *values, size_t count) {
    for (sc_var_id id = 1; id < count; id++)
        if (values[id].data)
            runner_feed(r, id, values[id]);
}
