// The kernels that the pserver calls itself, and which the operators' harness so does not reach.
#include <float.h>
#include <math.h>

#include "tests/support/fixture.h"

static const sc_math *math_of(sc_cpu_level level, sc_dtype dtype) {
    return dtype == SC_F32 ? sc_cpu_open(level).f32 : sc_cpu_open(level).f64;
}

START_TEST(a_value_that_is_not_finite_is_found_anywhere) {
    static const double wrong[] = {NAN, INFINITY, -INFINITY};
    FIXTURE(f, 1);
    FOR_EACH_LEVEL (level) {
        const sc_math *math = math_of(level, _i);
        for (size_t n = 0; n < 70; n++) {
            // Large enough for their sum to overflow, with a NaN just past the end.
            sc_tensor x = draw_tensor(&f, _i, SC_SHAPE((int64_t)n + 1), FLT_MAX / 2, FLT_MAX);
            set_element(&x, n, NAN);
            require(math->all_finite(n, x.data), "%zu finite values are refused", n);
            for (size_t i = 0; i < n; i++) {
                set_element(&x, i, wrong[draw_below(&f, SC_COUNT(wrong))]);
                require(!math->all_finite(n, x.data), "element %zu of %zu is missed", i, n);
                set_element(&x, i, 1);
            }
        }
    }
}
END_TEST

START_TEST(squares_are_summed_in_double_and_alike_at_every_level) {
    FIXTURE(f, 2);
    for (size_t n = 0; n < 70; n++) {
        sc_tensor x = draw_tensor(&f, _i, SC_SHAPE((int64_t)n), -1e30, 1e30);
        double expected = 0;
        for (size_t i = 0; i < n; i++)
            expected += element(&x, i) * element(&x, i);
        double portable = math_of(SC_CPU_PORTABLE, _i)->sum_squares(n, x.data);
        assert_close("the sum of squares", &portable, &expected, 1, 1e-14);
        FOR_EACH_LEVEL (level)
            ck_assert(math_of(level, _i)->sum_squares(n, x.data) == portable);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_value_that_is_not_finite_is_found_anywhere, SC_F32, SC_F64 + 1);
    tcase_add_loop_test(tests, squares_are_summed_in_double_and_alike_at_every_level, SC_F32,
                        SC_F64 + 1);
}
