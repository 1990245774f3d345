// Errors: their codes, their context, and who frees them.
#include <errno.h>
#include <string.h>

#include "tests/support/test.h"

static sc_status load(sc_status outcome, int *steps) {
    SC_TRY_IN(outcome, "line %d", 7);
    ++*steps;
    return SC_OK;
}

static sc_status train(sc_status outcome, int *steps) {
    SC_TRY(load(outcome, steps));
    ++*steps;
    return SC_OK;
}

START_TEST(an_error_returns_at_once_and_gains_context) {
    int steps = 0;
    sc_status error = sc_wrap(train(sc_fail(SC_INVALID, "%s", "100%s"), &steps), "a.csv");
    ck_assert_int_eq(steps, 0);
    ck_assert_int_eq(error->code, SC_INVALID);
    ck_assert_str_eq(error->message, "a.csv: line 7: 100%s");
    sc_status_free(&error);
    ck_assert_ptr_null(error);
    ck_assert_ok(train(SC_OK, &steps));
    ck_assert_int_eq(steps, 2);
}
END_TEST

START_TEST(errno_says_whether_a_retry_can_help) {
    errno = ENOENT;
    ck_assert_fails(sc_fail_errno("part-%d", 3), SC_INVALID, "part-3: No such file");
    errno = EACCES;
    ck_assert_fails(sc_fail_errno("part"), SC_INVALID, "part: Permission denied");
    errno = ENOSPC;
    ck_assert_fails(sc_fail_errno("part"), SC_FAILED, "part: No space left");
}
END_TEST

START_TEST(a_long_message_is_cut) {
    static char text[10000];
    for (size_t length = 4080; length < 4110; length++) {
        memset(text, 'x', length);
        sc_status error = sc_wrap(sc_fail(SC_FAILED, "cause"), "%s", text);
        ck_assert_uint_eq(strlen(error->message), SC_MIN(length + strlen(": cause"), 4095));
        sc_status_free(&error);
    }
}
END_TEST

START_TEST(out_of_memory_can_be_wrapped_and_freed) {
    ck_assert_fails(sc_wrap(sc_out_of_memory(), "table"), SC_FAILED, "table: out of memory");
    ck_assert_fails(sc_out_of_memory(), SC_FAILED, "out of memory");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_error_returns_at_once_and_gains_context);
    tcase_add_test(tests, errno_says_whether_a_retry_can_help);
    tcase_add_test(tests, a_long_message_is_cut);
    tcase_add_test(tests, out_of_memory_can_be_wrapped_and_freed);
}
