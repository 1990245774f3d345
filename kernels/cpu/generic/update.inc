// The optimizers' rules. kernels/math.h lists each one's state and settings.

// Runs the statements for every element i, with weight w[i], gradient g, and state s[i] and t[i].
#define EACH_ELEMENT(u, ...)                                     \
    do {                                                         \
        real *w = (u)->param;                                    \
        __attribute__((unused)) real *s = (u)->states[0];        \
        __attribute__((unused)) real *t = (u)->states[1];        \
        const real *grad = (u)->grad;                            \
        real grad_scale = (real)(u)->grad_scale;                 \
        real weight_decay = (real)(u)->weight_decay;             \
        size_t count = (u)->rows * (u)->width;                   \
        for (size_t i = 0; i < count; i++) {                     \
            real g = grad[i] * grad_scale + weight_decay * w[i]; \
            __VA_ARGS__                                          \
        }                                                        \
    } while (0)

static void sgd(const sc_update *u) {
    real lr = (real)u->lr;
    EACH_ELEMENT(u, { w[i] -= lr * g; });
}

static void momentum(const sc_update *u) {
    real lr = (real)u->lr;
    real kept = (real)u->settings[0];
    bool nesterov = u->settings[1] != 0;
    EACH_ELEMENT(u, {
        s[i] = kept * s[i] + g;
        w[i] -= lr * (nesterov ? g + kept * s[i] : s[i]);
    });
}

// The state leaves out its initial value, so that every optimizer's state starts at zero.
static void adagrad(const sc_update *u) {
    real lr = (real)(u->lr / (1 + (double)(u->step - 1) * u->settings[1]));
    real eps = (real)u->settings[0];
    real initial = (real)u->settings[2];
    EACH_ELEMENT(u, {
        s[i] += g * g;
        w[i] -= lr * g / (sqrt(s[i] + initial) + eps);
    });
}

static void rowwise_adagrad(const sc_update *u) {
    real *sums = u->states[0];
    for (size_t r = 0; r < u->rows && u->width > 0; r++) {
        sc_update row = *u;
        row.rows = 1;
        row.param = (real *)u->param + r * u->width;
        row.grad = (const real *)u->grad + r * u->width;
        real squares = 0;
        EACH_ELEMENT(&row, { squares += g * g; });
        sums[r] += squares / (real)u->width;
        real lr = (real)u->lr / (sqrt(sums[r]) + (real)u->settings[0]);
        EACH_ELEMENT(&row, { w[i] -= lr * g; });
    }
}

static void decayed_adagrad(const sc_update *u) {
    real lr = (real)u->lr;
    real kept = (real)u->settings[0];
    real fresh = (real)(1 - u->settings[0]);
    real eps = (real)u->settings[1];
    EACH_ELEMENT(u, {
        s[i] = kept * s[i] + fresh * g * g;
        w[i] -= lr * g / (sqrt(s[i]) + eps);
    });
}

static void adadelta(const sc_update *u) {
    real lr = (real)u->lr;
    real kept = (real)u->settings[0];
    real fresh = (real)(1 - u->settings[0]);
    real eps = (real)u->settings[1];
    EACH_ELEMENT(u, {
        s[i] = kept * s[i] + fresh * g * g;
        real delta = sqrt(t[i] + eps) / sqrt(s[i] + eps) * g;
        t[i] = kept * t[i] + fresh * delta * delta;
        w[i] -= lr * delta;
    });
}

// 1 - beta^step, by multiplication alone, which rounds alike on every machine.
static double bias_correction(double beta, int64_t step) {
    double power = 1;
    for (; step > 0; step /= 2) {
        power *= step % 2 ? beta : 1;
        beta *= beta;
    }
    return 1 - power;
}

static void adam(const sc_update *u) {
    real lr = (real)(u->lr / bias_correction(u->settings[0], u->step));
    real unbias = (real)(1 / sqrt(bias_correction(u->settings[1], u->step)));
    real fresh1 = (real)(1 - u->settings[0]);
    real kept2 = (real)u->settings[1];
    real fresh2 = (real)(1 - u->settings[1]);
    real eps = (real)u->settings[2];
    EACH_ELEMENT(u, {
        s[i] += fresh1 * (g - s[i]);
        t[i] = kept2 * t[i] + fresh2 * g * g;
        w[i] -= lr * s[i] / (sqrt(t[i]) * unbias + eps);
    });
}

static void adamax(const sc_update *u) {
    real lr = (real)(u->lr / bias_correction(u->settings[0], u->step));
    real fresh1 = (real)(1 - u->settings[0]);
    real kept2 = (real)u->settings[1];
    real eps = (real)u->settings[2];
    EACH_ELEMENT(u, {
        s[i] += fresh1 * (g - s[i]);
        t[i] = SC_MAX(kept2 * t[i], fabs(g) + eps);
        w[i] -= lr * s[i] / t[i];
    });
}

// FTRL-Proximal (McMahan et al., 2013), with the learning rate as alpha.
static void ftrl(const sc_update *u) {
    if (u->lr == 0) // a schedule may end there, and the rule divides by it
        return;
    real per_alpha = (real)(1 / u->lr);
    real beta = (real)u->settings[0];
    real l1 = (real)u->settings[1];
    real l2 = (real)u->settings[2];
    EACH_ELEMENT(u, {
        real root_before = sqrt(t[i]);
        t[i] += g * g;
        real root = sqrt(t[i]);
        s[i] += g - (root - root_before) * per_alpha * w[i];
        real solved = (copysign(l1, s[i]) - s[i]) / ((beta + root) * per_alpha + l2);
        w[i] = fabs(s[i]) <= l1 ? 0 : solved;
    });
}

static void moving_average(const sc_update *u) {
    real fresh = (real)u->lr;
    EACH_ELEMENT(u, { w[i] += fresh * (g - w[i]); });
}

static void update(const sc_update *u) {
    static void (*const rules[])(const sc_update *) = {
        [SC_RULE_SGD] = sgd,
        [SC_RULE_MOMENTUM] = momentum,
        [SC_RULE_ADAGRAD] = adagrad,
        [SC_RULE_ROWWISE_ADAGRAD] = rowwise_adagrad,
        [SC_RULE_DECAYED_ADAGRAD] = decayed_adagrad,
        [SC_RULE_ADADELTA] = adadelta,
        [SC_RULE_ADAM] = adam,
        [SC_RULE_ADAMAX] = adamax,
        [SC_RULE_FTRL] = ftrl,
        [SC_RULE_MOVING_AVERAGE] = moving_average,
    };
    rules[u->rule](u);
}
