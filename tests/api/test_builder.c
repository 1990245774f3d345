// Programs and executors through libscull.so. tests/python/ compares what they compute with
// PyTorch; this is for what only C can get wrong, and for the sanitizers.
#include <scull.h>

#include <math.h>

#include "tests/support/scratch.h"

#define OK(call)                                                                 \
    do {                                                                         \
        scull_error *error_ = (call);                                            \
        ck_assert_msg(!error_, "%s", error_ ? scull_error_message(error_) : ""); \
    } while (0)

static void assert_refused(scull_error *error, const char *text) {
    ck_assert_msg(error, "expected '%s'", text);
    ck_assert_int_eq(scull_error_code(error), SCULL_INVALID);
    ck_assert_msg(strstr(scull_error_message(error), text), "%s", scull_error_message(error));
    scull_error_free(error);
}

// The loss of a sequence of keys is (sum of their rows) . w, with rows of {1, 1} and w of {2, 2}.
typedef struct {
    scull_program *program;
    scull_executor *executor;
    scull_var keys, table, w, rows, loss;
} model;

#define MODEL(name) SC_DEFER(model_free) model name = model_build()

static void model_free(model *m) {
    scull_executor_free(m->executor);
    scull_program_free(m->program);
}

static model model_build(void) {
    model m = {0};
    scull_var pooled = 0;
    OK(scull_program_create(&m.program));
    OK(scull_program_declare(m.program, SCULL_FEED, "keys",
                             &(scull_tensor){SCULL_UINT64, 1, {SCULL_ANY}, .levels = 1}, NULL,
                             &m.keys));
    OK(scull_program_declare(m.program, SCULL_PARAMETER, "table",
                             &(scull_tensor){SCULL_FLOAT32, 2, {SCULL_ANY, 2}, .kind = SCULL_TABLE},
                             SCULL_ARGS(SCULL_INT("constant", 1)), &m.table));
    OK(scull_program_declare(m.program, SCULL_PARAMETER, "w",
                             &(scull_tensor){SCULL_FLOAT32, 2, {2, 1}},
                             SCULL_ARGS(SCULL_NUMBER("constant", 2)), &m.w));
    OK(scull_program_append(m.program, "lookup_table",
                            SCULL_ARGS(SCULL_OUTPUT("Out", &m.rows), SCULL_INPUT("W", m.table),
                                       SCULL_INPUT("Ids", m.keys))));
    OK(scull_program_append(m.program, "sequence_pool",
                            SCULL_ARGS(SCULL_INPUT("X", m.rows), SCULL_TEXT("mode", "sum"),
                                       SCULL_OUTPUT("Out", &pooled))));
    OK(scull_program_append(
        m.program, "mul",
        SCULL_ARGS(SCULL_INPUT("X", pooled), SCULL_INPUT("Y", m.w), SCULL_OUTPUT("Out", &m.loss))));
    return m;
}

static void model_start(model *m, const char *optimizer) {
    scull_program *startup = NULL;
    OK(scull_program_append_backward(m->program, m->loss, NULL));
    OK(scull_program_append_optimizer(m->program, optimizer, SCULL_ARGS(SCULL_NUMBER("lr", 0.5))));
    OK(scull_executor_create(SCULL_ARGS(SCULL_INT("threads", 2)), &m->executor));
    OK(scull_program_clone(m->program, SCULL_CLONE_STARTUP, &startup));
    OK(scull_executor_run(m->executor, startup, NULL, 0, NULL, 0));
    scull_program_free(startup);
}

static scull_binding batch_of(const model *m) {
    static const uint64_t keys[] = {UINT64_MAX, 7, UINT64_MAX};
    static const int64_t offsets[] = {0, 3, 3};
    return (scull_binding){
        m->keys, {SCULL_UINT64, 1, {3}, keys, .levels = 1, .counts = {2}, .offsets = {offsets}}};
}

static scull_error *run(const model *m, scull_binding feed, scull_binding *fetches, size_t count) {
    return scull_executor_run(m->executor, m->program, &feed, 1, fetches, count);
}

static float element(scull_tensor tensor, size_t index) {
    return ((const float *)tensor.data)[index];
}

static scull_tensor value_of(const model *m, const char *name) {
    scull_tensor value;
    OK(scull_executor_get(m->executor, name, &value));
    return value;
}

static void assert_same_text(const scull_program *a, const scull_program *b) {
    for (scull_print_kind kind = SCULL_PRINT_TEXT; kind <= SCULL_PRINT_DOT; kind++) {
        char *texts[2];
        OK(scull_program_print(a, kind, &texts[0]));
        OK(scull_program_print(b, kind, &texts[1]));
        ck_assert_ptr_nonnull(strstr(texts[0], "sequence_pool"));
        ck_assert_str_eq(texts[0], texts[1]);
        scull_text_free(texts[0]);
        scull_text_free(texts[1]);
    }
}

START_TEST(a_step_descends_the_mean) {
    MODEL(m);
    model_start(&m, "sgd");
    scull_var_info table;
    OK(scull_program_describe(m.program, m.table, &table));
    scull_binding fetches[] = {{m.loss}, {table.gradient}, {m.rows}, {m.w}};
    OK(run(&m, batch_of(&m), fetches, SC_COUNT(fetches)));
    ck_assert(element(fetches[0].value, 0) == 12 && element(fetches[0].value, 1) == 0);
    scull_tensor gradient = fetches[1].value;
    ck_assert(gradient.kind == SCULL_SPARSE_ROWS && gradient.shape[0] == 2);
    ck_assert(gradient.rows[0] == UINT64_MAX && element(gradient, 0) == 4);
    ck_assert(fetches[2].value.counts[0] == 2 && fetches[2].value.offsets[0][1] == 3);
    ck_assert_float_eq(element(fetches[3].value, 0), 2 - 0.5f * 3 / 2);

    scull_tensor rows = value_of(&m, "table");
    ck_assert(rows.shape[0] == 2 && rows.rows[0] == 7 && rows.rows[1] == UINT64_MAX);
    ck_assert(element(rows, 0) == 1 - 0.5f * 2 / 2 && element(rows, 2) == 1 - 0.5f * 4 / 2);
}

START_TEST(a_refused_change_leaves_no_trace) {
    MODEL(m);
    MODEL(untouched);
    scull_program *p = m.program;
    scull_var out = 0;
    const scull_arg bad[][4] = {
        {SCULL_OUTPUT("Out", &out), SCULL_INPUT("X", m.loss), SCULL_INPUT("Y", m.w)},
        {SCULL_OUTPUT("Out", &out), SCULL_INPUT("Z", m.w)},
        {SCULL_INPUT("X", 99)},
        {SCULL_INPUT("X", -1)},
        {SCULL_OUTPUT("Outs", &out)},
        {SCULL_TEXT("leading_dims", NULL)},
        {SCULL_INTS("leading_dims", NULL, 2)},
        {{"leading_dims", (scull_arg_type)99}},
    };
    const char *const why[] = {"mul: Y has shape [2, 1]", "no input 'Z'",      "no variable 99",
                               "no variable -1",          "mean 'Out'",        "the text is NULL",
                               "the list is NULL",        "expected a boolean"};
    for (size_t i = 0; i < SC_COUNT(bad); i++)
        assert_refused(scull_program_append(p, "mul", bad[i]), why[i]);
    ck_assert_uint_eq(out, 0);
    assert_refused(scull_program_append(p, "rellu", NULL), "did you mean 'relu'");
    assert_refused(scull_program_append(p, NULL, NULL), "type is NULL");
    assert_refused(scull_program_append_optimizer(p, "sgd", NULL), "no backward pass");
    assert_refused(scull_program_append_backward(p, m.keys, NULL), "expected floats");
    assert_refused(scull_program_rename(p, m.loss, "w"), "the name is taken");

    OK(scull_program_begin_transaction(p));
    OK(scull_program_append_backward(p, m.loss, NULL));
    OK(scull_program_declare(p, SCULL_FEED, "w.exp_avg_sq", &(scull_tensor){0}, NULL, &out));
    assert_refused(scull_program_append_optimizer(p, "adam", NULL), "the name is taken");
    ck_assert_uint_eq(scull_program_var_count(p), out);
    scull_program_end_transaction(p, 0);

    model_start(&m, "adam");
    model_start(&untouched, "adam");
    assert_same_text(p, untouched.program);
}

START_TEST(wrong_declarations_are_refused) {
    MODEL(m);
    const struct {
        scull_role role;
        scull_tensor type;
        const char *why;
    } cases[] = {
        {SCULL_STATE, {0}, "expected a feed"},
        {SCULL_FEED, {(scull_dtype)8}, "dtype or kind is unknown"},
        {SCULL_FEED, {.reserved = {0, 1}}, "`reserved` is not zero"},
        {SCULL_FEED, {.rank = 9}, "9 dimensions"},
        {SCULL_FEED, {.rank = 1, .levels = 3}, "3 levels"},
        {SCULL_FEED, {.levels = 1}, "it has no rows"},
        {SCULL_FEED, {.rank = 2, .shape = {INT64_MAX, 4}}, "too large"},
        {SCULL_PARAMETER, {.rank = 1, .shape = {SCULL_ANY}}, "cannot store"},
        {SCULL_PARAMETER, {SCULL_INT64, 1, {2}}, "expected float32 or float64"},
        {SCULL_PARAMETER, {.rank = 2, .shape = {5, 2}, .kind = SCULL_TABLE}, "[?, width]"},
    };
    for (size_t i = 0; i < SC_COUNT(cases); i++) {
        scull_var var = 1;
        assert_refused(
            scull_program_declare(m.program, cases[i].role, "v", &cases[i].type, NULL, &var),
            cases[i].why);
        ck_assert(var == 0 && scull_program_find(m.program, "v") == 0);
    }
}

START_TEST(wrong_feeds_are_refused) {
    MODEL(m);
    model_start(&m, "sgd");
    OK(run(&m, batch_of(&m), NULL, 0));
    float before = element(value_of(&m, "w"), 0);
    scull_binding feeds[6];
    for (size_t i = 0; i < SC_COUNT(feeds); i++)
        feeds[i] = batch_of(&m);
    assert_refused(scull_executor_run(m.executor, m.program, feeds, 2, NULL, 0), "fed twice");
    assert_refused(scull_executor_run(m.executor, m.program, NULL, 0, NULL, 0), "keys was not fed");
    feeds[0].value.data = NULL;
    feeds[1].value.offsets[0] = (const int64_t[]){0, 4, 3};
    feeds[2].value.counts[0] = -1;
    feeds[3].value.dtype = SCULL_INT64;
    feeds[4].value.shape[0] = SCULL_ANY;
    feeds[5].var = m.w;
    const char *const why[] = {"data is NULL",      "offsets must rise",
                               "offsets must rise", "is fed sequences of int64",
                               "of known size",     "program's inputs"};
    for (size_t i = 0; i < SC_COUNT(feeds); i++)
        assert_refused(run(&m, feeds[i], NULL, 0), why[i]);
    assert_refused(run(&m, batch_of(&m), &(scull_binding){0}, 1), "no variable 0");
    ck_assert_float_eq(element(value_of(&m, "w"), 0), before);

    scull_tensor twice = {SCULL_FLOAT32,     2, {2, 2}, (float[4]){0}, SCULL_SPARSE_ROWS,
                          (uint64_t[]){5, 5}};
    assert_refused(scull_executor_set(m.executor, "table", &twice), "row 5 twice");
    OK(scull_executor_set(m.executor, "w",
                          &(scull_tensor){SCULL_FLOAT32, 2, {2, 1}, (float[]){NAN, 1}}));
    assert_refused(run(&m, batch_of(&m), NULL, 0), "gradient of table is not finite");
    ck_assert_float_eq(element(value_of(&m, "w"), 1), 1);
}

START_TEST(files_carry_on_a_training) {
    SCRATCH(folder);
    sc_path program = scratch_path(&folder, "program"), values = scratch_path(&folder, "values");
    MODEL(m);
    MODEL(later);
    model_start(&m, "adam");
    model_start(&later, "adam");
    OK(run(&m, batch_of(&m), NULL, 0));
    OK(scull_program_save(m.program, program.text));
    OK(scull_executor_save(m.executor, values.text));
    scull_program_free(later.program);
    assert_refused(scull_program_load(values.text, &later.program), "not a program file");
    ck_assert_ptr_null(later.program);
    OK(scull_program_load(program.text, &later.program));
    assert_same_text(m.program, later.program);
    assert_refused(scull_executor_load(later.executor, program.text), program.text);
    OK(scull_executor_load(later.executor, values.text));
    OK(run(&m, batch_of(&m), NULL, 0));
    OK(run(&later, batch_of(&m), NULL, 0));
    ck_assert_mem_eq(value_of(&m, "table").data, value_of(&later, "table").data, 4 * sizeof(float));
    ck_assert_mem_eq(value_of(&m, "w").data, value_of(&later, "w").data, 2 * sizeof(float));
}

// More programs than an executor keeps plans for, each of which is fed the last one's result.
START_TEST(an_executor_outlives_its_programs) {
    scull_executor *executor = NULL;
    OK(scull_executor_create(SCULL_ARGS(SCULL_INT("threads", 1)), &executor));
    scull_binding feed = {.value = {SCULL_FLOAT32, 1, {1}, (float[]){1}}}, fetch = {0};
    float expected = 1;
    for (int round = 0; round < 24; round++) {
        scull_program *program = NULL;
        OK(scull_program_create(&program));
        OK(scull_program_declare(program, SCULL_FEED, "x", &feed.value, NULL, &feed.var));
        scull_arg args[16] = {SCULL_OUTPUT("Out", &fetch.var)};
        int terms = 1 + round / 2 % 10;
        for (int i = 1; i <= terms; i++)
            args[i] = (scull_arg)SCULL_INPUT("X", feed.var);
        OK(scull_program_append(program, "sum", args));
        OK(scull_executor_run(executor, program, &feed, 1, &fetch, 1));
        scull_program_free(program);
        expected *= (float)terms;
        ck_assert_float_eq_tol(element(fetch.value, 0) / expected, 1, 1e-4);
        feed.value = fetch.value;
    }
    scull_executor_free(executor);
}

START_TEST(an_executor_refuses_what_it_does_not_know) {
    scull_executor *executor = NULL;
    assert_refused(scull_executor_create(SCULL_ARGS(SCULL_INT("thread", 1)), &executor), "threads");
    assert_refused(scull_executor_create(SCULL_ARGS(SCULL_INT("threads", 0)), &executor),
                   "found 0");
    assert_refused(scull_executor_create(SCULL_ARGS(SCULL_TEXT("device", "cuda:0,1")), &executor),
                   "one GPU");
    ck_assert_ptr_null(executor);
    MODEL(m);
    OK(scull_executor_create(SCULL_ARGS(SCULL_INT("threads", 1)), &m.executor));
    assert_refused(run(&m, batch_of(&m), &(scull_binding){m.loss}, 1), "run the start-up program");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_step_descends_the_mean);
    tcase_add_test(tests, a_refused_change_leaves_no_trace);
    tcase_add_test(tests, wrong_declarations_are_refused);
    tcase_add_test(tests, wrong_feeds_are_refused);
    tcase_add_test(tests, files_carry_on_a_training);
    tcase_add_test(tests, an_executor_outlives_its_programs);
    tcase_add_test(tests, an_executor_refuses_what_it_does_not_know);
}
