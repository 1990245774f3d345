// What every Check program includes.
#pragma once

#include <check.h>

#include "common/base/status.h"

// Each test_*.c defines this, to add its tests.
void add_tests(TCase *tests);

#define ck_assert_ok(expression)                                      \
    do {                                                              \
        sc_status ok_status_ = (expression);                          \
        if (ok_status_)                                               \
            ck_abort_msg("%s: %s", #expression, ok_status_->message); \
    } while (0)

// The expression must fail with this code, and with `text` somewhere in its message.
#define ck_assert_fails(expression, code, text) \
    assert_fails((expression), (code), (text), __FILE__, __LINE__)
void assert_fails(sc_status status, sc_code code, const char *text, const char *file, int line);
