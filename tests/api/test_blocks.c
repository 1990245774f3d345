// Nested blocks through the public interface.
#include <scull.h>

#include "tests/support/test.h"

#define OK(call)                                                                 \
    do {                                                                         \
        scull_error *error_ = (call);                                            \
        ck_assert_msg(!error_, "%s", error_ ? scull_error_message(error_) : ""); \
    } while (0)

static void assert_refused(scull_error *error, const char *text) {
    ck_assert_msg(error, "expected '%s'", text);
    ck_assert_msg(strstr(scull_error_message(error), text), "%s", scull_error_message(error));
    scull_error_free(error);
}

typedef struct {
    scull_program *program;
    scull_var x, zeros, total, element, next;
} running_sum;

static void running_sum_free(running_sum *s) {
    scull_program_free(s->program);
}

static running_sum declare_inputs(void) {
    running_sum s = {0};
    scull_tensor type = {SCULL_FLOAT32, 1, {SCULL_ANY}, .levels = 1};
    OK(scull_program_create(&s.program));
    OK(scull_program_declare(s.program, SCULL_FEED, "x", &type, NULL, &s.x));
    OK(scull_program_append(
        s.program, "fill_constant",
        SCULL_ARGS(SCULL_INTS("shape", (int64_t[]){1}, 1), SCULL_OUTPUT("Out", &s.zeros))));
    return s;
}

static void begin_step(running_sum *s) {
    OK(scull_program_begin_block(
        s->program, "recurrent",
        SCULL_ARGS(SCULL_INPUT("Initial", s->zeros), SCULL_INPUT("X", s->x),
                   SCULL_OUTPUT("Argument", &s->total), SCULL_OUTPUT("Argument", &s->element))));
    OK(scull_program_append(s->program, "add",
                            SCULL_ARGS(SCULL_INPUT("X", s->total), SCULL_INPUT("Y", s->element),
                                       SCULL_OUTPUT("Out", &s->next))));
}

static void end_and_run(running_sum *s) {
    scull_binding sums = {0};
    OK(scull_program_end_block(s->program, SCULL_ARGS(SCULL_INPUT("Result", s->next),
                                                      SCULL_INPUT("Result", s->next),
                                                      SCULL_OUTPUT("Out", &sums.var))));
    scull_binding feed = {s->x,
                          {SCULL_FLOAT32,
                           1,
                           {4},
                           (float[]){1, 2, 3, 4},
                           .levels = 1,
                           .counts = {2},
                           .offsets = {(int64_t[]){0, 1, 4}}}};
    scull_executor *executor = NULL;
    OK(scull_executor_create(SCULL_ARGS(SCULL_INT("threads", 1)), &executor));
    OK(scull_executor_run(executor, s->program, &feed, 1, &sums, 1));
    const float *found = sums.value.data;
    ck_assert(found[0] == 1 && found[1] == 2 && found[2] == 5 && found[3] == 9);
    scull_executor_free(executor);
}

START_TEST(calls_out_of_order_are_refused) {
    SC_DEFER(running_sum_free) running_sum s = declare_inputs();
    scull_program *clone = NULL;
    assert_refused(scull_program_end_block(s.program, NULL), "no block has begun");
    assert_refused(scull_program_append(s.program, "while", NULL), "while runs blocks");
    assert_refused(scull_program_begin_block(s.program, "relu", NULL), "no such operator");
    assert_refused(scull_program_begin_block(s.program, "while",
                                             SCULL_ARGS(SCULL_INPUT("Initial", s.x),
                                                        SCULL_OUTPUT("Argument", NULL),
                                                        SCULL_OUTPUT("Argument", NULL))),
                   "Argument is named too often");
    begin_step(&s);
    assert_refused(scull_program_append_backward(s.program, s.next, NULL), "still being written");
    assert_refused(scull_program_clone(s.program, SCULL_CLONE_WHOLE, &clone),
                   "still being written");
    OK(scull_program_begin_transaction(s.program));
    assert_refused(scull_program_end_block(s.program, NULL), "must end before it");
    scull_program_end_transaction(s.program, 0);
    end_and_run(&s);
    begin_step(&s); // and the program is freed with it
}
END_TEST

START_TEST(an_unfinished_operator_is_taken_back) {
    SC_DEFER(running_sum_free) running_sum s = declare_inputs();
    OK(scull_program_begin_transaction(s.program));
    begin_step(&s);
    if (_i == 0)
        assert_refused(scull_program_end_block(s.program, NULL), "has 0 results");
    if (_i == 1)
        assert_refused(scull_program_end_block(s.program, SCULL_ARGS(SCULL_INPUT("Result", s.next),
                                                                     SCULL_OUTPUT("Lost", NULL))),
                       "Lost");
    scull_program_end_transaction(s.program, _i < 2);
    ck_assert_uint_eq(scull_program_var_count(s.program), s.zeros);
    begin_step(&s);
    end_and_run(&s);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, calls_out_of_order_are_refused);
    tcase_add_loop_test(tests, an_unfinished_operator_is_taken_back, 0, 3);
}
