#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

void assert_fails(sc_status status, sc_code code, const char *text, const char *file, int line) {
    if (!status)
        ck_abort_msg("%s:%d: no error; expected one with '%s'", file, line, text);
    if (status->code != code || !strstr(status->message, text))
        ck_abort_msg("%s:%d: error %d '%s'; expected %d with '%s'", file, line, status->code,
                     status->message, code, text);
    sc_status_free(&status);
}

int main(int argc, char **argv) {
    Suite *suite = suite_create(basename(argv[0]));
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 240);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    int runs = srunner_ntests_run(runner);
    srunner_free(runner);
    return failures == 0 && runs > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
