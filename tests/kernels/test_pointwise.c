// Scull's own float32 functions against the C library's, over all of their range.
#include <float.h>
#include <math.h>

#include "kernels/pointwise.h"
#include "tests/support/fixture.h"

enum { COUNT = 40000 };

static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static const struct {
    sc_formula formula;
    double (*exact)(double x);
    double ulps;
} functions[] = {{SC_MAP_EXP, exp, 1.5},
                 {SC_MAP_LOG, log, 3},
                 {SC_MAP_TANH, tanh, 2.5},
                 {SC_MAP_SOFTRELU, softplus, 4}};

// The special values, then any bits at all, then the range in which the functions bend.
static float *draw_arguments(fixture *f) {
    static const float special[] = {0,         -0.0f,  1,       -1,      INFINITY,
                                    -INFINITY, NAN,    FLT_MAX, FLT_MIN, 0x1p-149f,
                                    88.72f,    88.73f, -103.9f, -104.1f};
    float *x = take(f, COUNT, sizeof *x);
    for (size_t i = 0; i < COUNT; i++) {
        uint32_t bits = (uint32_t)draw_bits(f);
        memcpy(&x[i], &bits, sizeof bits);
        if (i % 4 > 1)
            x[i] = i % 4 == 2 ? draw_between(f, -2, 2) : draw_between(f, -110, 110);
    }
    memcpy(x, special, sizeof special);
    return x;
}

static bool is_within(float found, double exact, double ulps) {
    if (!isfinite((float)exact))
        return isnan(exact) ? isnan(found) : found == (float)exact;
    double ulp = ldexp(1, exact == 0 ? -149 : SC_MAX(ilogb(exact) - 23, -149));
    return fabs(found - exact) <= ulps * ulp;
}

START_TEST(functions_are_accurate_and_alike_at_every_level) {
    const double threshold = 80; // of softrelu
    FIXTURE(f, _i);
    const float *x = draw_arguments(&f);
    float *portable = take(&f, COUNT, sizeof *portable);
    float *y = take(&f, COUNT, sizeof *y);
    sc_map map = {functions[_i].formula, COUNT, portable, x, .p = threshold};
    sc_cpu_open(SC_CPU_PORTABLE).f32->pointwise->map(&map);
    for (size_t i = 0; i < COUNT; i++) {
        bool held = map.formula == SC_MAP_SOFTRELU && fabsf(x[i]) > threshold;
        double exact = functions[_i].exact(held ? copysign(threshold, x[i]) : x[i]);
        require(is_within(portable[i], exact, functions[_i].ulps), "%a gives %a; expected %a", x[i],
                portable[i], exact);
    }
    map.y = y;
    FOR_EACH_LEVEL (level) {
        sc_cpu_open(level).f32->pointwise->map(&map);
        for (size_t i = 0; i < COUNT; i++)
            require(isnan(y[i]) ? isnan(portable[i]) : y[i] == portable[i],
                    "the levels differ at %a", x[i]);
    }
}
END_TEST

START_TEST(relu_lets_nan_through) {
    FIXTURE(f, 4);
    FOR_EACH_LEVEL (level) {
        const sc_math *math = _i == SC_F32 ? sc_cpu_open(level).f32 : sc_cpu_open(level).f64;
        sc_tensor x = draw_tensor(&f, _i, SC_SHAPE(35), NAN, NAN);
        math->pointwise->map(&(sc_map){SC_MAP_RELU, 35, x.data, x.data});
        for (size_t i = 0; i < 35; i++)
            ck_assert(isnan(element(&x, i)));
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, functions_are_accurate_and_alike_at_every_level, 0,
                        SC_COUNT(functions));
    tcase_add_loop_test(tests, relu_lets_nan_through, SC_F32, SC_F64 + 1);
}
