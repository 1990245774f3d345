// The operators save and restore, and the files that a vault gives them.
#include <unistd.h>

#include "common/exec/vault.h"
#include "tests/support/runner.h"
#include "tests/support/scratch.h"

static sc_status apply(const sc_op_def *def, const char *name, sc_tensor x, const sc_path *folder) {
    PROGRAM(program);
    RUNNER(r);
    sc_builder b = {&program};
    sc_var_id id = sc_declare(&b, (sc_var){"x", SC_PARAMETER}, x);
    SC_APPLY(&b, *def, {IDS(id)}, .settings = {SC_TEXT("file", name)});
    SC_TRY(b.error);
    sc_vault vault = sc_vault_in(folder ? folder->text : NULL);
    runner_open(&r, &program, 0, (sc_args){0});
    runner_feed(&r, id, x);
    r.context.vault = folder ? &vault : NULL;
    return runner_run(&r);
}

START_TEST(what_is_saved_is_restored) {
    SCRATCH(folder);
    uint8_t saved[48], restored[48] = {0};
    for (size_t i = 0; i < sizeof saved; i++)
        saved[i] = _i == SC_BOOLEAN ? i % 2 : (uint8_t)(i + 1);
    sc_tensor x = sc_dense((sc_dtype)_i, SC_SHAPE(2, 3), saved);
    ck_assert_ok(apply(&sc_op_save, "layer.w-1", x, &folder));
    x.data = restored;
    ck_assert_ok(apply(&sc_op_restore, "layer.w-1", x, &folder));
    ck_assert_mem_eq(saved, restored, sc_data_bytes(&x));
}

START_TEST(a_name_is_never_a_path) {
    static const char *const names[] = {"", "..", "../x", "/x", "a/b", ".x.npy", "a\nb"};
    SCRATCH(folder);
    sc_tensor x = sc_dense(SC_F32, SC_SHAPE(1), (float[]){1});
    for (size_t i = 0; i < SC_COUNT(names); i++) {
        ck_assert_fails(apply(&sc_op_save, names[i], x, &folder), SC_INVALID, "expected no path");
        ck_assert_fails(apply(&sc_op_restore, names[i], x, &folder), SC_INVALID,
                        "expected no path");
    }
    ck_assert_fails(apply(&sc_op_save, "x", x, NULL), SC_INVALID, "given a directory");
}

START_TEST(a_file_that_does_not_fit_changes_nothing) {
    SCRATCH(folder);
    float values[] = {1, 2, 3, 4};
    sc_tensor x = sc_dense(SC_F32, SC_SHAPE(4), values);
    ck_assert_ok(apply(&sc_op_save, "x", x, &folder));
    values[0] = 5;
    ck_assert_fails(apply(&sc_op_restore, "x", sc_dense(SC_F32, SC_SHAPE(2, 2), values), &folder),
                    SC_INVALID, "x.npy: it does not hold float32 [2, 2]");
    ck_assert_fails(apply(&sc_op_restore, "y", x, &folder), SC_INVALID, "No such file");
    ck_assert_int_eq(symlink("x.npy", scratch_path(&folder, "link.npy").text), 0);
    ck_assert_fails(apply(&sc_op_restore, "link", x, &folder), SC_INVALID, "is a link");
    scratch_write(&folder, "text.npy", "no array");
    ck_assert_fails(apply(&sc_op_restore, "text", x, &folder), SC_INVALID, "not an array");
    ck_assert_int_eq(truncate(scratch_path(&folder, "x.npy").text, 128 + 12), 0);
    ck_assert_fails(apply(&sc_op_restore, "x", x, &folder), SC_INVALID, "cut short");
    ck_assert_float_eq(values[0], 5);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, what_is_saved_is_restored, 0, SC_DTYPES);
    tcase_add_test(tests, a_name_is_never_a_path);
    tcase_add_test(tests, a_file_that_does_not_fit_changes_nothing);
}
