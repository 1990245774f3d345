#include "trainer/models.h"

#include "common/graph/builder.h"
#include "common/ops/registry.h"

// Each model's logit is a sum of some of these parts.
static const struct {
    bool linear, pairwise, deep;
} parts[SC_MODEL_TYPES] = {
    [SC_LR] = {true, false, false},   [SC_FM] = {true, true, false},
    [SC_DNN] = {false, false, true},  [SC_WIDE_DEEP] = {true, false, true},
    [SC_DEEPFM] = {true, true, true},
};

typedef struct {
    sc_builder builder;
    const sc_job *job;
} model;

// A few variables, to be summed or fed to a layer.
typedef struct {
    size_t count;
    sc_var_id ids[4];
} several;

static void include(several *list, sc_var_id id) {
    if (id)
        list->ids[list->count++] = id;
}

static sc_var_id sum_of(model *m, const several *terms) {
    if (terms->count == 1)
        return terms->ids[0];
    return SC_APPLY(&m->builder, sc_op_sum, {{terms->count, terms->ids}});
}

static int64_t width_of(const model *m, sc_var_id id) {
    return (int64_t)sc_width(&m->builder.program->types.at[id]);
}

static sc_var_id feed(model *m, const char *name, sc_dtype dtype, size_t width) {
    sc_tensor type = sc_dense(dtype, SC_SHAPE(SC_ANY, (int64_t)width), NULL);
    return width > 0 ? sc_declare(&m->builder, (sc_var){name, SC_FEED}, type) : 0;
}

static sc_var_id stored(model *m, const char *layer, const char *what, sc_var var, sc_shape shape) {
    char name[64];
    snprintf(name, sizeof name, "%s.%s", layer, what);
    var.name = name;
    return sc_declare(&m->builder, var, sc_dense(SC_F32, shape, NULL));
}

static sc_var constant(sc_var_role role, double value) {
    return (sc_var){.role = role, .init = {SC_INIT_CONSTANT, value}};
}

// A weight for each input does what one weight on their concatenation would, without the copy.
// With `random`, all start as PyTorch's do; without, at zero.
static sc_var_id fully_connected(model *m, const char *layer, const several *inputs, int64_t width,
                                 bool random, bool biased) {
    double fan_in = 0;
    for (size_t i = 0; i < inputs->count; i++)
        fan_in += (double)width_of(m, inputs->ids[i]);
    sc_var var = constant(SC_PARAMETER, 0);
    if (random)
        var.init = (sc_init){SC_INIT_UNIFORM, 1 / sqrt(fan_in)};

    several products = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        sc_var_id weight = stored(m, layer, i == 0 ? "weight" : "dense_weight", var,
                                  SC_SHAPE(width_of(m, inputs->ids[i]), width));
        include(&products,
                SC_APPLY(&m->builder, sc_op_mul, {SC_ARG(inputs->ids[i]), SC_ARG(weight)}));
    }
    sc_var_id out = sum_of(m, &products);
    if (!biased)
        return out;
    sc_var_id bias = stored(m, layer, "bias", var, SC_SHAPE(width));
    return SC_APPLY(&m->builder, sc_op_add, {SC_ARG(out), SC_ARG(bias)});
}

static sc_var_id batch_norm(model *m, const char *layer, sc_var_id x) {
    sc_shape shape = SC_SHAPE(width_of(m, x));
    sc_var_id scale = stored(m, layer, "norm_scale", constant(SC_PARAMETER, 1), shape);
    sc_var_id bias = stored(m, layer, "norm_bias", constant(SC_PARAMETER, 0), shape);
    sc_var_id mean = stored(m, layer, "norm_mean", constant(SC_STATISTIC, 0), shape);
    sc_var_id variance = stored(m, layer, "norm_variance", constant(SC_STATISTIC, 1), shape);
    return SC_APPLY(&m->builder, sc_op_batch_norm,
                    {SC_ARG(x), SC_ARG(scale), SC_ARG(bias), SC_ARG(mean), SC_ARG(variance)});
}

static sc_var_id tower(model *m, several inputs) {
    const sc_job *job = m->job;
    for (size_t l = 0; l < job->model.layers; l++) {
        char layer[32];
        snprintf(layer, sizeof layer, "hidden%zu", l + 1);
        // Batch norm would cancel a bias.
        sc_var_id x =
            fully_connected(m, layer, &inputs, job->model.hidden[l], true, !job->model.batch_norm);
        if (job->model.batch_norm)
            x = batch_norm(m, layer, x);
        x = SC_APPLY(&m->builder, sc_op_relu, {SC_ARG(x)});
        if (job->model.dropout > 0)
            x = SC_APPLY(
                &m->builder, sc_op_dropout, {SC_ARG(x)},
                .settings = {SC_NUMBER("rate", job->model.dropout), SC_INT("seed", (int64_t)l)});
        inputs = (several){1, {x}};
    }
    return fully_connected(m, "output", &inputs, 1, true, true);
}

// An id's embedding and its first-order weight share a row, so that one look-up fetches both.
static void look_up(model *m, sc_var_id ids, int64_t dim, bool linear, sc_var_id *embeddings,
                    sc_var_id *weights) {
    const int64_t sections[] = {dim, 1};
    size_t count = (size_t)(dim > 0) + linear;
    sc_var var = {"embedding", SC_PARAMETER, {SC_INIT_GAUSSIAN, 0.01, linear}};
    sc_var_id table = sc_declare(
        &m->builder, var, (sc_tensor){SC_TABLE, SC_F32, .shape = SC_SHAPE(SC_ANY, dim + linear)});
    sc_var_id first = SC_APPLY(&m->builder, sc_op_lookup_table, {SC_ARG(table), SC_ARG(ids)},
                               .settings = {SC_INTS("sections", sections + (dim == 0), count)},
                               .list_length = count);
    *embeddings = dim > 0 ? first : 0;
    *weights = linear ? first + (dim > 0) : 0;
}

sc_status sc_build_model(const sc_job *job, sc_program *program) {
    model m = {{program}, job};
    sc_builder *b = &m.builder;
    __typeof__(parts[0]) has = parts[job->model.type];
    sc_var_id label = feed(&m, SC_FEED_LABEL, SC_F32, 1);
    sc_var_id ids = feed(&m, SC_FEED_IDS, SC_U64, sc_job_feature_count(job, true));
    sc_var_id dense = feed(&m, SC_FEED_DENSE, SC_F32, sc_job_feature_count(job, false));
    sc_var_id embeddings = 0;
    sc_var_id weights = 0;
    if (ids)
        look_up(&m, ids, has.pairwise || has.deep ? job->model.dim : 0, has.linear, &embeddings,
                &weights);
    SC_TRY(b->error);

    several terms = {0};
    if (weights)
        include(&terms, SC_APPLY(b, sc_op_reduce_sum, {SC_ARG(weights)},
                                 .settings = {SC_INTS("axes", (int64_t[]){1}, 1)}));
    if (has.linear && dense)
        include(&terms, fully_connected(&m, "linear", &(several){1, {dense}}, 1, false, false));
    if (has.pairwise && embeddings)
        include(&terms, SC_APPLY(b, sc_op_fm_interaction, {SC_ARG(embeddings)}));
    if (has.deep) {
        several inputs = {0};
        include(&inputs, embeddings);
        include(&inputs, dense);
        include(&terms, tower(&m, inputs));
    }
    sc_var_id logit = sum_of(&m, &terms);
    if (!has.deep) {
        sc_var_id bias = stored(&m, "linear", "bias", constant(SC_PARAMETER, 0), SC_SHAPE(1));
        logit = SC_APPLY(b, sc_op_add, {SC_ARG(logit), SC_ARG(bias)});
    }
    SC_APPLY(b, sc_op_sigmoid, {SC_ARG(logit)}, .name = SC_FETCH_SCORE);
    SC_APPLY(b, sc_op_sigmoid_cross_entropy, {SC_ARG(logit), SC_ARG(label)}, .name = SC_FETCH_LOSS);
    return b->error;
}
