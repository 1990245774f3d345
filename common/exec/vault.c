#include "common/exec/vault.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/file.h"

enum { ALIGNMENT = 64, LONGEST_HEADER = 512 };

typedef struct {
    char magic[8]; // with the version, 1.0
    uint16_t length;
    char text[LONGEST_HEADER]; // a Python dictionary, padded with spaces to the end of its line
} header;

static const char magic[8] = "\x93NUMPY\1";

// NumPy has no bfloat16, so that goes as its bits.
static const char *const codes[SC_DTYPES] = {
    [SC_F32] = "<f4", [SC_F64] = "<f8",     [SC_I32] = "<i4", [SC_I64] = "<i8",
    [SC_U64] = "<u8", [SC_BOOLEAN] = "|b1", [SC_F16] = "<f2", [SC_BF16] = "<u2",
};

// Spelt as NumPy spells it, so that a file is checked by comparing text.
static sc_phrase describe(const sc_tensor *tensor) {
    sc_phrase d;
    int used = snprintf(d.text, sizeof d.text, "{'descr': '%s', 'fortran_order': False, 'shape': (",
                        codes[tensor->dtype]);
    for (int i = 0; i < tensor->shape.rank; i++)
        used += snprintf(d.text + used, sizeof d.text - (size_t)used, "%s%" PRId64, i ? ", " : "",
                         tensor->shape.dims[i]);
    snprintf(d.text + used, sizeof d.text - (size_t)used, "%s), }",
             tensor->shape.rank == 1 ? "," : "");
    return d;
}

static sc_status save(const sc_vault *vault, const char *name, const sc_tensor *tensor) {
    const size_t start = offsetof(header, text);
    sc_phrase description = describe(tensor);
    header head = {
        .length = (uint16_t)(sc_round_up(start + strlen(description.text) + 1, ALIGNMENT) - start)};
    memcpy(head.magic, magic, sizeof magic);
    snprintf(head.text, sizeof head.text, "%-*s\n", head.length - 1, description.text);

    sc_path path;
    SC_DEFER(sc_draft_discard) sc_draft draft = {0};
    SC_TRY(sc_path_print(&path, "%s/%s.npy", vault->directory, name));
    SC_TRY(sc_make_directories(vault->directory));
    SC_TRY(sc_draft_open(path.text, &draft));
    SC_TRY(sc_draft_write(&draft, &head, start + head.length));
    SC_TRY(sc_draft_write(&draft, tensor->data, sc_data_bytes(tensor)));
    SC_TRY(sc_draft_commit(&draft));
    return sc_sync_directory(vault->directory);
}

static sc_status check_header(int file, const sc_tensor *tensor) {
    header head = {0};
    size_t got = 0;
    SC_TRY(sc_read_fully(file, &head, offsetof(header, text), &got));
    if (memcmp(head.magic, magic, sizeof magic) != 0 || head.length >= LONGEST_HEADER)
        return sc_fail(SC_INVALID, "it is not an array in version 1 of the .npy format");
    SC_TRY(sc_read_fully(file, head.text, head.length, &got));
    sc_text found = sc_text_trim((sc_text){head.text, strcspn(head.text, "\n")});
    if (!sc_text_equal(found, sc_text_of(describe(tensor).text)))
        return sc_fail(SC_INVALID, "it does not hold %s %s in C's order",
                       sc_dtype_names[tensor->dtype], sc_shape_text(&tensor->shape).text);
    return SC_OK;
}

// The tensor changes only once all is known to be well.
static sc_status read_values(int file, const sc_tensor *tensor) {
    size_t size = sc_data_bytes(tensor), got = 0;
    SC_TRY(check_header(file, tensor));
    SC_DEFER(sc_free) uint8_t *bytes = sc_allocate(size + 1, 1);
    if (!bytes)
        return sc_out_of_memory();
    SC_TRY(sc_read_fully(file, bytes, size + 1, &got));
    if (got != size)
        return sc_fail(SC_INVALID, "it is damaged: %s",
                       got < size ? "it is cut short" : "there are bytes after its end");
    for (size_t i = 0; tensor->dtype == SC_BOOLEAN && i < size; i++)
        bytes[i] = bytes[i] != 0;
    if (size > 0)
        memcpy(tensor->data, bytes, size);
    return SC_OK;
}

// A link could lead out of the directory, and a pipe would never answer.
static sc_status restore(const sc_vault *vault, const char *name, const sc_tensor *tensor) {
    sc_path path;
    SC_TRY(sc_path_print(&path, "%s/%s.npy", vault->directory, name));
    SC_DEFER(sc_close) int file = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0 && errno == ELOOP)
        return sc_fail(SC_INVALID, "%s is a link; expected the file itself", path.text);
    if (file < 0)
        return sc_fail_errno("%s", path.text);
    SC_TRY_IN(read_values(file, tensor), "%s", path.text);
    return SC_OK;
}

sc_vault sc_vault_in(const char *directory) {
    return (sc_vault){save, restore, directory};
}
