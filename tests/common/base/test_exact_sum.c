// Sums that lose no bit.
#include <float.h>
#include <math.h>

#include "common/base/exact_sum.h"
#include "tests/support/fixture.h"

START_TEST(order_and_grouping_change_nothing) {
    enum { TERMS = 500, PARTS = 7 };
    for (uint64_t seed = 0; seed < 100; seed++) {
        FIXTURE(f, seed);
        double terms[TERMS];
        long double rough = 0;
        int lowest = (int)draw_below(&f, 2030) - 1130;
        for (size_t i = 0; i < TERMS; i++)
            rough += terms[i] = ldexp(draw_bits(&f) >> 11, lowest + (int)draw_below(&f, 50));
        double first = 0;
        for (int round = 0; round < 5; round++) {
            sc_exact_sum parts[PARTS] = {0};
            const uint32_t *order = draw_order(&f, TERMS);
            for (size_t i = 0; i < TERMS; i++)
                sc_exact_add(&parts[round ? draw_below(&f, PARTS) : 0], terms[order[i]]);
            for (size_t i = PARTS - 1; i > 0; i--)
                sc_exact_merge(&parts[draw_below(&f, i)], &parts[i]);
            first = round ? first : sc_exact_value(parts);
            ck_assert(sc_exact_value(parts) == first);
        }
        ck_assert(fabsl(first - rough) <= rough * DBL_EPSILON);
    }
}
END_TEST

START_TEST(one_term_comes_back_as_it_was) {
    FIXTURE(f, 1);
    for (int exponent = -1130; exponent <= 971; exponent++) {
        double term = ldexp(draw_bits(&f) >> 11, exponent);
        sc_exact_sum sum = {0};
        sc_exact_add(&sum, term);
        require(sc_exact_value(&sum) == term, "%a became %a", term, sc_exact_value(&sum));
    }
}
END_TEST

START_TEST(small_terms_are_not_lost) {
    sc_exact_sum sum = {0};
    sc_exact_add(&sum, 0x1p60);
    for (int i = 0; i < 1024; i++)
        sc_exact_add(&sum, 0.25);
    ck_assert(sc_exact_value(&sum) == 0x1p60 + 256);
}
END_TEST

// Limbs this full take a billion terms, so they are set by hand.
START_TEST(full_limbs_carry) {
    sc_exact_sum sum = {{(1ull << 62) - 1}};
    sc_exact_add(&sum, DBL_TRUE_MIN);
    ck_assert(sum.limbs[0] == 0 && sc_exact_value(&sum) == 0x1p62 * DBL_TRUE_MIN);
}
END_TEST

START_TEST(what_is_not_finite_makes_the_sum_infinite) {
    static const double pairs[][2] = {{1, INFINITY}, {NAN, 1}, {-NAN, 0}, {DBL_MAX, DBL_MAX}};
    for (size_t i = 0; i < SC_COUNT(pairs); i++) {
        sc_exact_sum sum = {0};
        sc_exact_add(&sum, pairs[i][0]);
        sc_exact_add(&sum, pairs[i][1]);
        ck_assert(sc_exact_value(&sum) == INFINITY);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, order_and_grouping_change_nothing);
    tcase_add_test(tests, one_term_comes_back_as_it_was);
    tcase_add_test(tests, small_terms_are_not_lost);
    tcase_add_test(tests, full_limbs_carry);
    tcase_add_test(tests, what_is_not_finite_makes_the_sum_infinite);
}
