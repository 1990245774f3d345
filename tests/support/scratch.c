#include "tests/support/scratch.h"

#include <ftw.h>
#include <stdlib.h>

sc_path scratch_make(void) {
    sc_path directory;
    ck_assert_ok(sc_path_print(&directory, "%s/scull-XXXXXX", getenv("TMPDIR") ?: "/tmp"));
    ck_assert_ptr_nonnull(mkdtemp(directory.text));
    return directory;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    return remove(path);
}

void scratch_remove(sc_path *directory) {
    ck_assert_int_eq(nftw(directory->text, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

sc_path scratch_path(const sc_path *directory, const char *name) {
    sc_path path;
    ck_assert_ok(sc_path_print(&path, "%s/%s", directory->text, name));
    return path;
}

sc_path scratch_write(const sc_path *directory, const char *name, const char *text) {
    sc_path path = scratch_path(directory, name);
    FILE *file = fopen(path.text, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}
