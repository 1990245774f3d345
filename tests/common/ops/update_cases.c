// The rules follow the algorithms in PyTorch's documentation, not the kernels' rearrangements.
#include "tests/common/ops/update_cases.h"

static double average(double *mean, double kept, double value) {
    return *mean = kept * *mean + (1 - kept) * value;
}

static void sgd(weight *p) {
    p->w -= p->lr * p->g;
}

static void momentum(weight *p) {
    double buffer = p->state[0] = p->knob[0] * p->state[0] + p->g;
    p->w -= p->lr * (p->knob[1] ? p->g + p->knob[0] * buffer : buffer);
}

// The stored sum leaves out the initial accumulator.
static void adagrad(weight *p) {
    p->state[0] += p->g * p->g;
    double lr = p->lr / (1 + (p->step - 1) * p->knob[1]);
    p->w -= lr * p->g / (sqrt(p->knob[2] + p->state[0]) + p->knob[0]);
}

// As FBGEMM has it.
static void rowwise_adagrad(weight *p) {
    p->state[0] += p->mean_square;
    p->w -= p->lr * p->g / (sqrt(p->state[0]) + p->knob[0]);
}

// As Paddle has it.
static void decayed_adagrad(weight *p) {
    double moment = p->state[0] = p->knob[0] * p->state[0] + (1 - p->knob[0]) * p->g * p->g;
    p->w -= p->lr * p->g / (sqrt(moment) + p->knob[1]);
}

static void rmsprop(weight *p) {
    p->w -= p->lr * p->g / (sqrt(average(&p->state[0], p->knob[0], p->g * p->g)) + p->knob[1]);
}

static void adadelta(weight *p) {
    double v = average(&p->state[0], p->knob[0], p->g * p->g);
    double delta = sqrt((p->state[1] + p->knob[1]) / (v + p->knob[1])) * p->g;
    average(&p->state[1], p->knob[0], delta * delta);
    p->w -= p->lr * delta;
}

static void adam(weight *p) {
    double m = average(&p->state[0], p->knob[0], p->g) / (1 - pow(p->knob[0], p->step));
    double v = average(&p->state[1], p->knob[1], p->g * p->g) / (1 - pow(p->knob[1], p->step));
    p->w -= p->lr * m / (sqrt(v) + p->knob[2]);
}

static void adamax(weight *p) {
    double m = average(&p->state[0], p->knob[0], p->g);
    double u = p->state[1] = fmax(p->knob[1] * p->state[1], fabs(p->g) + p->knob[2]);
    p->w -= p->lr * m / ((1 - pow(p->knob[0], p->step)) * u);
}

// Algorithm 1 of McMahan et al., 2013, with the weight solved after the step, not before the next.
static void ftrl(weight *p) {
    double sigma = (sqrt(p->state[1] + p->g * p->g) - sqrt(p->state[1])) / p->lr;
    double z = p->state[0] += p->g - sigma * p->w;
    double n = p->state[1] += p->g * p->g;
    double shrunk = z - (z < 0 ? -1 : 1) * p->knob[1];
    p->w = fabs(z) <= p->knob[1] ? 0 : -shrunk / ((p->knob[0] + sqrt(n)) / p->lr + p->knob[2]);
}

static void moving_average(weight *p) {
    average(&p->w, 1 - p->lr, p->g);
}

// clang-format off
const update_case update_cases[] = {
    {&sc_op_sgd, sgd, 1e-3},
    {&sc_op_momentum, momentum, 1e-3, {{"momentum", 0.9, 0.6}, {"nesterov", 0, 1}}},
    {&sc_op_adagrad, adagrad, 1e-2,
     {{"eps", 1e-10, 0.02}, {"lr_decay", 0, 0.3}, {"initial_accumulator_value", 0, 0.7}}},
    {&sc_op_rowwise_adagrad, rowwise_adagrad, 1e-2, {{"eps", 1e-10, 0.02}}},
    {&sc_op_decayed_adagrad, decayed_adagrad, 1e-2, {{"decay", 0.95, 0.7}, {"eps", 1e-6, 0.02}}},
    {&sc_op_adadelta, adadelta, 1, {{"rho", 0.9, 0.7}, {"eps", 1e-6, 0.02}}},
    {&sc_op_rmsprop, rmsprop, 1e-2, {{"alpha", 0.99, 0.8}, {"eps", 1e-8, 0.02}}},
    {&sc_op_adam, adam, 1e-3, {{"beta1", 0.9, 0.6}, {"beta2", 0.999, 0.8}, {"eps", 1e-8, 0.02}}},
    {&sc_op_adamax, adamax, 2e-3,
     {{"beta1", 0.9, 0.6}, {"beta2", 0.999, 0.8}, {"eps", 1e-8, 0.02}}},
    {&sc_op_ftrl, ftrl, 0.1, {{"beta", 1, 0.4}, {"l1", 0, 0.5}, {"l2", 0, 0.3}}},
    {&sc_op_moving_average, moving_average, 0.1},
};
// clang-format on

const size_t update_case_count = SC_COUNT(update_cases);
