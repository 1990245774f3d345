// Files and drafts. Each test works in a new directory of its own.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/file.h"
#include "tests/support/fixture.h"
#include "tests/support/scratch.h"

static sc_path directory;

static void enter_directory(void) {
    directory = scratch_make();
    ck_assert_int_eq(chdir(directory.text), 0);
}

static void remove_directory(void) {
    scratch_remove(&directory);
}

static void assert_holds(const char *path, const char *text) {
    SC_DEFER(sc_free) sc_bytes contents = {0};
    ck_assert_ok(sc_read_file(path, 100, &contents));
    ck_assert_str_eq(contents.at, text);
}

START_TEST(files_come_back_whole_up_to_the_limit) {
    static const size_t sizes[] = {200000, 0, 1, 65535, 65536, 65537};
    FIXTURE(f, 1);
    const void *data = draw_tensor(&f, SC_F32, SC_SHAPE(50000), -1, 1).data;
    SC_DEFER(sc_free) sc_bytes contents = {0};
    for (size_t i = 0; i < SC_COUNT(sizes); i++) {
        ck_assert_ok(sc_write_file("data", data, sizes[i]));
        ck_assert_ok(sc_read_file("data", sizes[i], &contents));
        ck_assert_uint_eq(contents.count, sizes[i]);
        ck_assert(memcmp(contents.at, data, sizes[i]) == 0 && contents.at[sizes[i]] == '\0');
    }
    ck_assert_fails(sc_read_file("data", 65536, &contents), SC_INVALID, "longer than 65536 bytes");
    ck_assert_fails(sc_read_file("absent", 1, &contents), SC_INVALID, "absent: No such file");
    ck_assert_fails(sc_read_file(".", 1, &contents), SC_INVALID, "Is a directory");
}
END_TEST

START_TEST(a_draft_shows_only_once_it_is_committed) {
    ck_assert_ok(sc_write_file("model", "old", 3));
    for (int commit = 0; commit < 2; commit++) {
        sc_draft draft = {0};
        ck_assert_ok(sc_draft_open("model", &draft));
        ck_assert_ok(sc_draft_write(&draft, "ne", 2));
        ck_assert_ok(sc_draft_write(&draft, "w", 1));
        assert_holds("model", "old");
        ck_assert(sc_exists(draft.draft_path.text));
        if (commit)
            ck_assert_ok(sc_draft_commit(&draft));
        sc_draft_discard(&draft);
        assert_holds("model", commit ? "new" : "old");
        ck_assert(!sc_exists(draft.draft_path.text));
    }
}
END_TEST

START_TEST(a_draft_that_a_crash_left_is_replaced) {
    ck_assert_ok(sc_write_file(".model.draft", "half of a long one", 18));
    ck_assert_ok(sc_write_file("model", "new", 3));
    assert_holds("model", "new");
}
END_TEST

START_TEST(a_failed_write_leaves_the_old_file) {
    enum { ROOM = 1 << 20 };
    FIXTURE(f, 0);
    ck_assert_ok(sc_write_file("model", "old", 3));
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, before.rlim_max}), 0);
    sc_status status = sc_write_file("model", take(&f, 2, ROOM), 2 * ROOM);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert_fails(status, SC_FAILED, "cannot write model: File too large");
    assert_holds("model", "old");
    ck_assert(!sc_exists(".model.draft"));

    ck_assert_ok(sc_make_directories("taken"));
    ck_assert_fails(sc_write_file("taken", "x", 1), SC_INVALID, "cannot write taken");
    ck_assert(!sc_exists(".taken.draft"));
    ck_assert_fails(sc_write_file("absent/model", "x", 1), SC_INVALID, "create absent/model");
}
END_TEST

START_TEST(directories_are_made_with_their_parents) {
    ck_assert_ok(sc_make_directories("a//b/c/"));
    ck_assert_ok(sc_make_directories("a/b/c"));
    ck_assert_ok(sc_write_file("a/b/c/file", "", 0));
    ck_assert(sc_is_directory("a/b/c") && !sc_is_directory("a/b/c/file"));
    ck_assert_fails(sc_make_directories("a/b/c/file/d"), SC_INVALID, "a/b/c/file is a file");
    sc_path path;
    ck_assert_fails(sc_path_print(&path, "%*s", PATH_MAX, "x"), SC_INVALID, "too long");
}
END_TEST

START_TEST(a_directory_that_cannot_be_made_gives_the_true_reason) {
    ck_assert_int_eq(symlink("nowhere", "link"), 0);
    ck_assert_fails(sc_make_directories("link"), SC_FAILED, "directory link: File exists");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_directory, remove_directory);
    tcase_add_test(tests, files_come_back_whole_up_to_the_limit);
    tcase_add_test(tests, a_draft_shows_only_once_it_is_committed);
    tcase_add_test(tests, a_draft_that_a_crash_left_is_replaced);
    tcase_add_test(tests, a_failed_write_leaves_the_old_file);
    tcase_add_test(tests, directories_are_made_with_their_parents);
    tcase_add_test(tests, a_directory_that_cannot_be_made_gives_the_true_reason);
}
