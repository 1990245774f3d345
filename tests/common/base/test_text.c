// Strict numbers, and the phrases that messages are made of.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/fixture.h"

// Without a terminator, so that AddressSanitizer sees a read past the end.
static sc_text bare(fixture *f, const char *string) {
    size_t length = strlen(string);
    return (sc_text){memcpy(take(f, length, 1), string, length), length};
}

START_TEST(integers_are_whole_and_in_range) {
    static const char *const right[] = {
        "0", "-0", "+7", "007", "9223372036854775807", "-9223372036854775808"};
    static const char *const wrong[] = {"",
                                        "-",
                                        "+",
                                        "--1",
                                        " 1",
                                        "1 ",
                                        "1.0",
                                        "1e3",
                                        "0x1",
                                        "1:",
                                        "9223372036854775808",
                                        "-9223372036854775809",
                                        "18446744073709551617"};
    FIXTURE(f, 0);
    int64_t value = 0;
    for (size_t i = 0; i < SC_COUNT(right); i++) {
        ck_assert_msg(sc_parse_integer(bare(&f, right[i]), &value), "'%s' is refused", right[i]);
        ck_assert_int_eq(value, strtoll(right[i], NULL, 10));
    }
    for (size_t i = 0; i < SC_COUNT(wrong); i++)
        ck_assert_msg(!sc_parse_integer(bare(&f, wrong[i]), &value), "'%s' passes", wrong[i]);
}
END_TEST

START_TEST(numbers_are_decimal_and_finite) {
    static const char *const wrong[] = {"",    ".",     "-",   "-.",   "e5",    "1e",
                                        "1e+", "1.2.3", "1,5", " 1",   "1 ",    "--1",
                                        "1-",  "nan",   "inf", "0x10", "1e999", "1f"};
    FIXTURE(f, 0);
    double value = 0;
    for (size_t i = 0; i < SC_COUNT(wrong); i++)
        ck_assert_msg(!sc_parse_number(bare(&f, wrong[i]), &value), "'%s' passes", wrong[i]);
    ck_assert(!sc_parse_number((sc_text){"1\0002", 3}, &value));
    ck_assert(!sc_parse_number((sc_text){memset(take(&f, 5000, 1), '1', 5000), 5000}, &value));
}
END_TEST

START_TEST(numbers_round_as_strtod_does) {
    FIXTURE(f, 1);
    for (int round = 0; round < 50000; round++) {
        char text[40];
        char *next = stpcpy(text, (const char *[]){"", "", "-", "+"}[draw_below(&f, 4)]);
        size_t digits = 1 + draw_below(&f, 19);
        size_t point = draw_below(&f, digits + 3);
        for (size_t i = 0; i <= digits; i++) {
            if (i == point)
                *next++ = '.';
            if (i < digits)
                *next++ = (char)('0' + draw_below(&f, 10));
        }
        sprintf(next, "%s", (const char *[]){"", "", "", "e-7", "E+12"}[draw_below(&f, 5)]);
        double found = NAN;
        double expected = strtod(text, NULL);
        require(sc_parse_number(bare(&f, text), &found) && !memcmp(&found, &expected, sizeof found),
                "%s became %.17g", text, found);
    }
}
END_TEST

START_TEST(printed_numbers_read_back) {
    FIXTURE(f, 2);
    for (int round = 0; round < 3000; round++) {
        double value = ldexp(draw_bits(&f) >> 11, (int)draw_below(&f, 2000) - 1100);
        require(strtod(sc_shortest(value).text, NULL) == value, "%a is changed", value);
    }
    ck_assert(strcmp(sc_shortest(0.1).text, "0.1") == 0);
    ck_assert(strcmp(sc_shortest(0.1 + 0.2).text, "0.30000000000000004") == 0);
    ck_assert(strcmp(sc_thousands(0).text, "0") == 0);
    ck_assert(strcmp(sc_thousands(100000).text, "100,000") == 0);
    ck_assert(strcmp(sc_thousands(UINT64_MAX).text, "18,446,744,073,709,551,615") == 0);
}
END_TEST

START_TEST(text_is_trimmed_and_compared) {
    FIXTURE(f, 0);
    ck_assert(sc_text_equal(sc_text_trim(bare(&f, " \ta b\t ")), sc_text_of("a b")));
    ck_assert_uint_eq(sc_text_trim(bare(&f, " \t ")).length, 0);
    ck_assert(!sc_text_equal(bare(&f, "ab"), bare(&f, "abc")));
    ck_assert(sc_text_alike(bare(&f, "LaZy_A"), bare(&f, "lAzY_a")));
    ck_assert(!sc_text_alike(bare(&f, "a["), bare(&f, "a{")));
}
END_TEST

START_TEST(quotes_are_short_and_printable) {
    ck_assert(strcmp(sc_quote((sc_text){"a\0\n\x7fé", 6}).text, "'a\\x00\\x0a\\x7fé'") == 0);
    char text[100] = {0};
    ck_assert_uint_eq(strlen(sc_quote((sc_text){text, sizeof text}).text), 60 * 4 + 5);
    memset(text, 'x', sizeof text);
    memcpy(text + 58, "€", 3);
    ck_assert(strcmp(sc_quote((sc_text){text, sizeof text}).text + 58, "x...'") == 0);
}
END_TEST

START_TEST(hints_name_the_nearest_or_list_all) {
    static const char *const names[] = {"adam", "adamax", "adagrad", "lr"};
    static const char *const hints[][2] = {
        {"adma", "did you mean 'adam'?"},
        {"ADAMAX", "did you mean 'adamax'?"},
        {"adgrad", "did you mean 'adagrad'?"},
        {"xy", "expected one of: adam, adamax, adagrad, lr"},
        {"", "expected one of: adam, adamax, adagrad, lr"},
    };
    for (size_t i = 0; i < SC_COUNT(hints); i++) {
        sc_phrase hint = sc_hint(hints[i][0], names, SC_COUNT(names));
        ck_assert_str_eq(hint.text, hints[i][1]);
    }
    ck_assert(strcmp(sc_hint("x", names, 0).text, "expected none") == 0);

    const char *many[100];
    for (size_t i = 0; i < SC_COUNT(many); i++)
        many[i] = names[i % SC_COUNT(names)];
    char long_name[500] = {0};
    sc_phrase hint = sc_hint(memset(long_name, 'z', 499), many, SC_COUNT(many));
    ck_assert_str_eq(strrchr(hint.text, ','), ", ...");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, integers_are_whole_and_in_range);
    tcase_add_test(tests, numbers_are_decimal_and_finite);
    tcase_add_test(tests, numbers_round_as_strtod_does);
    tcase_add_test(tests, printed_numbers_read_back);
    tcase_add_test(tests, text_is_trimmed_and_compared);
    tcase_add_test(tests, quotes_are_short_and_printable);
    tcase_add_test(tests, hints_name_the_nearest_or_list_all);
}
