#include "trainer/models.h"

#include "trainer/compose.h"
#include "trainer/zoo/zoo.h"

static sc_var_id (*const logits_of[SC_MODEL_TYPES])(sc_zoo *m) = {
    [SC_LR] = sc_zoo_sum_of_terms,     [SC_FM] = sc_zoo_sum_of_terms,
    [SC_DNN] = sc_zoo_sum_of_terms,    [SC_WIDE_DEEP] = sc_zoo_sum_of_terms,
    [SC_DEEPFM] = sc_zoo_sum_of_terms, [SC_DCN] = sc_zoo_dcn,
    [SC_DLRM] = sc_zoo_dlrm,           [SC_DIN] = sc_zoo_din,
    [SC_MMOE] = sc_zoo_mmoe,
};

static const struct {
    const sc_op_def *score, *loss;
} objectives[SC_LABEL_TYPES] = {
    [SC_BINARY] = {&sc_op_sigmoid, &sc_op_sigmoid_cross_entropy},
    [SC_REGRESSION] = {&sc_op_sum, &sc_op_square_error}, // the sum of one is a copy
    [SC_MULTICLASS] = {&sc_op_softmax, &sc_op_softmax_cross_entropy},
};

// A row's loss is the sum of its labels', times its weight.
static void add_objective(sc_zoo *m, sc_var_id logits, sc_var_id label) {
    sc_builder *b = &m->builder;
    sc_label_type type = m->job->data.label_type;
    bool several = sc_job_label_count(m->job) > 1;
    sc_var_id weight = sc_zoo_feed(m, SC_FEED_WEIGHT, SC_F32, sc_job_is_weighted(m->job));
    SC_APPLY(b, *objectives[type].score, {SC_ARG(logits)}, .name = SC_FETCH_SCORE);
    sc_var_id loss = SC_APPLY(b, *objectives[type].loss, {SC_ARG(logits), SC_ARG(label)},
                              .name = several || weight ? NULL : SC_FETCH_LOSS);
    if (several)
        loss =
            SC_APPLY(b, sc_op_reduce_sum, {SC_ARG(loss)},
                     .settings = {SC_INTS("axes", (int64_t[]){1}, 1), SC_BOOL("keep_dims", true)},
                     .name = weight ? NULL : SC_FETCH_LOSS);
    if (weight)
        SC_APPLY(b, sc_op_multiply, {SC_ARG(loss), SC_ARG(weight)}, .name = SC_FETCH_LOSS);
}

sc_status sc_build_model(const sc_job *job, sc_program *program) {
    if (job->model.program)
        return sc_compose_model(job, program);
    sc_zoo m = {{program}, job, (int64_t)sc_job_score_count(job)};
    sc_var_id label = sc_zoo_feed(&m, SC_FEED_LABEL, SC_F32, sc_job_label_count(job));
    sc_var_id logits = logits_of[job->model.type](&m);
    if (sc_job_negative_rate(job) < 1)
        logits = SC_APPLY(&m.builder, sc_op_prior_correction, {SC_ARG(logits)},
                          .settings = {SC_NUMBER("rate", sc_job_negative_rate(job))});
    add_objective(&m, logits, label);
    return m.builder.error;
}
