// Schedules and scales, and what updates refuse. Their rules are in update_cases.c.
#include "tests/common/ops/cases/cases.h"

// PyTorch's schedulers, after a linear warm-up of 4 steps, with a period of 10. They count the
// steps that are done.
static double scheduled(const trial *t, double factor) {
    return (float)(X[0] <= 4 ? X[0] / 4 : factor);
}

#define DONE (X[0] - 5)
#define SCHEDULE(type, reference)                                                     \
    {                                                                                 \
        &sc_op_lr_schedule, {{"", COUNT}}, {{""}}, reference,                         \
            {SC_CHOICE("type", type), SC_INT("warmup_steps", 4), SC_INT("steps", 10), \
             SC_NUMBER("gamma", 0.5), SC_NUMBER("end_factor", 0.25)},                 \
            .on_cpu = true                                                            \
    }

REFERENCE(one) {
    return 1;
}

REFERENCE(constant_lr) {
    return scheduled(t, 1);
}

REFERENCE(step_lr) {
    return scheduled(t, DONE < 10 ? 1 : 0.5);
}

REFERENCE(exponential_lr) {
    return scheduled(t, exp2(-DONE / 10));
}

REFERENCE(linear_lr) {
    return scheduled(t, fmax(1 - 0.075 * DONE, 0.25));
}

REFERENCE(cosine_lr) {
    return scheduled(t, DONE < 10 ? 0.25 + 0.75 * pow(cos(M_PI * DONE / 20), 2) : 0.25);
}

// PyTorch's clip_grad_norm_, on the mean gradient.
REFERENCE(grad_scale) {
    double norm = Y ? sqrt(Y[0] / (X[0] * X[0])) : 0;
    double clip = Y ? fmin(setting(t, "clip_norm") / (norm + 1e-6), 1) : 1;
    return setting(t, "mean") ? clip / X[0] : clip;
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_lr_schedule, {{"", COUNT}}, {{""}}, one, .on_cpu = true},
    SCHEDULE("constant", constant_lr),
    SCHEDULE("step", step_lr),
    SCHEDULE("exponential", exponential_lr),
    SCHEDULE("linear", linear_lr),
    SCHEDULE("cosine", cosine_lr),
    {&sc_op_grad_scale, {{"", COUNT}}, {{""}}, grad_scale, {SC_BOOL("mean", true)},
     .on_cpu = true},
    {&sc_op_grad_scale, {{"", COUNT}, {"", UNIT}}, {{""}}, grad_scale,
     {SC_BOOL("mean", true), SC_NUMBER("clip_norm", 0.05)}, .on_cpu = true},
    {&sc_op_grad_scale, {{"", COUNT}, {"", UNIT}}, {{""}}, grad_scale,
     {SC_BOOL("mean", false), SC_NUMBER("clip_norm", 0.05)}, .on_cpu = true},
};

static const refusal refusals[] = {
    {"sgd: Grad has shape [2, 4]", {&sc_op_sgd, {{"23"}, {"24"}, {"", COUNT}}}},
    {"sgd: cannot update table from dense", {&sc_op_sgd, {{"23", TABLE}, {"23"}, {"", COUNT}}}},
    {"sgd: Step is float32 []", {&sc_op_sgd, {{"23"}, {"23"}, {""}}}},
    {"sgd: LrFactor is float32 []", {&sc_op_sgd, {{"23"}, {"23"}, {"", COUNT}, {""}}}},
    {"adam: exp_avg is missing", {&sc_op_adam, {{"23"}, {"23"}, {"", COUNT}}}},
    {"lr_schedule: Step is int64 [1]", {&sc_op_lr_schedule, {{"1", COUNT}}}},
    {"grad_scale: SquaredNorm is int64", {&sc_op_grad_scale, {{"", COUNT}, {"", COUNT}}}},
};
// clang-format on

const op_family optimizers_family = {CASES(cases), REFUSALS(refusals)};
