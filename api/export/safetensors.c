#include "api/export/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/hash.h"

#define VERSION_KEY "scull.format"
#define CHECKSUM_KEY "scull.checksum"

enum { HEX_DIGITS = 16, LONGEST_HEADER = 100000000, PIECE_BYTES = 1 << 18 };

// How each export starts, after the header's length, so the checksum's digits have a fixed place.
static const char opening[] = "{\"__metadata__\":{\"" CHECKSUM_KEY "\":\"";
enum { CHECKSUM_OFFSET = sizeof(uint64_t) + sizeof opening - 1 };

static const struct {
    const char *name;
    size_t bytes;
} types[] = {{"U64", 8}, {"F32", 4}, {"BF16", 2}, {"F64", 8}};

void sc_safetensors_close(sc_safetensors *tensors) {
    if (tensors->open)
        sc_close(&tensors->file.descriptor);
    json_decref(tensors->header);
    *tensors = (sc_safetensors){0};
}

static uint64_t bytes_of(sc_stored_type type, const sc_shape *shape) {
    return (uint64_t)sc_shape_span(shape, 0, shape->rank) * types[type].bytes;
}

// Of all that follows the checksum's own digits.
static sc_status checksum_of(sc_file file, uint64_t size, uint64_t *checksum) {
    SC_DEFER(sc_free) char *piece = NULL;
    SC_TRY(SC_NEW(piece, PIECE_BYTES));
    XXH3_state_t state;
    XXH3_64bits_reset(&state);
    for (uint64_t at = CHECKSUM_OFFSET + HEX_DIGITS; at < size; at += PIECE_BYTES) {
        size_t bytes = SC_MIN(size - at, PIECE_BYTES);
        SC_TRY(sc_read_at(file, at, piece, bytes));
        XXH3_64bits_update(&state, piece, bytes);
    }
    *checksum = XXH3_64bits_digest(&state);
    return SC_OK;
}

// ---- Reading

static sc_status damaged(const sc_safetensors *tensors, const char *how) {
    return sc_fail(SC_INVALID, "%s is damaged: %s; copy or export it again", tensors->file.name,
                   how);
}

static json_t *metadata_of(const sc_safetensors *tensors) {
    return json_object_get(tensors->header, "__metadata__");
}

bool sc_metadata_has(const sc_safetensors *tensors, const char *key) {
    return json_object_get(metadata_of(tensors), key);
}

sc_status sc_metadata_text(const sc_safetensors *tensors, const char *key, const char **text) {
    *text = json_string_value(json_object_get(metadata_of(tensors), key));
    if (!*text)
        return sc_fail(SC_INVALID, "%s is damaged: it lacks %s", tensors->file.name, key);
    return SC_OK;
}

sc_status sc_metadata_hex(const sc_safetensors *tensors, const char *key, uint64_t *value) {
    const char *text = NULL;
    SC_TRY(sc_metadata_text(tensors, key, &text));
    *value = strtoull(text, NULL, 16);
    if (strcmp(text, sc_hex(*value).text) != 0)
        return sc_fail(SC_INVALID, "%s is damaged: its %s is not 16 hexadecimal digits",
                       tensors->file.name, key);
    return SC_OK;
}

static sc_status read_header(sc_safetensors *tensors, uint64_t size) {
    char start[CHECKSUM_OFFSET] = {0};
    uint64_t length = 0;
    SC_TRY(sc_read_at(tensors->file, 0, start, SC_MIN(size, sizeof start)));
    memcpy(&length, start, sizeof length);
    if (size < sizeof start)
        return damaged(tensors, size ? "it is cut short" : "it is empty");
    if (memcmp(start + sizeof length, opening, strlen(opening)) != 0)
        return sc_fail(SC_INVALID,
                       "%s does not start as an export does; expected a file as 'scull export "
                       "--format safetensors' wrote it, or the --out of 'scull train'",
                       tensors->file.name);
    if (length > LONGEST_HEADER)
        return damaged(tensors, "its header is too long");
    if (length > size - sizeof length)
        return damaged(tensors, "it is cut short");
    tensors->data_offset = sizeof length + length;
    tensors->data_bytes = size - tensors->data_offset;

    SC_DEFER(sc_free) char *text = NULL;
    SC_TRY(SC_NEW(text, length));
    SC_TRY(sc_read_at(tensors->file, sizeof length, text, length));
    json_error_t error;
    tensors->header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    if (!tensors->header && json_error_code(&error) == json_error_out_of_memory)
        return sc_out_of_memory();
    return tensors->header ? SC_OK : damaged(tensors, "its header is not JSON");
}

static uint64_t offset_of(const json_t *tensor, size_t which) {
    return (uint64_t)json_integer_value(
        json_array_get(json_object_get(tensor, "data_offsets"), which));
}

static sc_status check_whole(const sc_safetensors *tensors) {
    const char *name = NULL;
    json_t *tensor = NULL;
    json_object_foreach(tensors->header, name, tensor) {
        if (offset_of(tensor, 1) > tensors->data_bytes)
            return damaged(tensors, "it is cut short");
    }
    uint64_t stored = 0, found = 0;
    SC_TRY(sc_metadata_hex(tensors, CHECKSUM_KEY, &stored));
    SC_TRY(checksum_of(tensors->file, tensors->data_offset + tensors->data_bytes, &found));
    return found == stored ? SC_OK : damaged(tensors, "its checksum does not match");
}

static sc_status check_version(const sc_safetensors *tensors) {
    const char *text = NULL;
    int64_t version = 0;
    SC_TRY(sc_metadata_text(tensors, VERSION_KEY, &text));
    if (sc_parse_integer(sc_text_of(text), &version) && version == SC_EXPORT_VERSION)
        return SC_OK;
    return sc_fail(SC_INVALID, "%s has format version %s, and this Scull reads %d; upgrade it",
                   tensors->file.name, sc_quote(sc_text_of(text)).text, SC_EXPORT_VERSION);
}

sc_status sc_safetensors_open(const char *path, sc_safetensors *tensors) {
    // A pipe that nobody writes to would block the call.
    tensors->file = (sc_file){open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path};
    tensors->open = tensors->file.descriptor >= 0;
    struct stat info;
    if (!tensors->open || fstat(tensors->file.descriptor, &info) != 0)
        return sc_fail_errno("%s", path);
    if (!S_ISREG(info.st_mode))
        return sc_fail(SC_INVALID, "%s is not a regular file; expected an export", path);
    SC_TRY(read_header(tensors, (uint64_t)info.st_size));
    SC_TRY(check_whole(tensors));
    return check_version(tensors);
}

static bool read_shape(const json_t *dims, sc_shape *shape) {
    if (!json_is_array(dims) || json_array_size(dims) > SC_MAX_RANK)
        return false;
    shape->rank = (int)json_array_size(dims);
    for (int i = 0; i < shape->rank; i++) {
        const json_t *dim = json_array_get(dims, (size_t)i);
        shape->dims[i] = json_integer_value(dim);
        if (!json_is_integer(dim) || shape->dims[i] < 0)
            return false;
    }
    return sc_shape_valid(shape);
}

sc_status sc_safetensors_find(const sc_safetensors *tensors, const char *name, sc_stored_type type,
                              sc_shape *shape, uint64_t *offset) {
    const json_t *tensor = json_object_get(tensors->header, name);
    const char *dtype = json_string_value(json_object_get(tensor, "dtype"));
    uint64_t first = offset_of(tensor, 0), end = offset_of(tensor, 1);
    sc_shape found = {0};
    if (!dtype || strcmp(dtype, types[type].name) != 0 ||
        !read_shape(json_object_get(tensor, "shape"), &found) || !sc_shapes_agree(&found, shape) ||
        first > end || end - first != bytes_of(type, &found))
        return sc_fail(SC_INVALID, "%s is damaged: it has no %s %s called %s", tensors->file.name,
                       types[type].name, sc_shape_text(shape).text, name);
    *shape = found;
    *offset = tensors->data_offset + first;
    return SC_OK;
}

// ---- Writing

sc_status sc_safetensors_begin(sc_safetensors *tensors) {
    sc_phrase version;
    snprintf(version.text, sizeof version.text, "%d", SC_EXPORT_VERSION);
    tensors->header = json_pack("{s:{s:s, s:s}}", "__metadata__", CHECKSUM_KEY, sc_hex(0).text,
                                VERSION_KEY, version.text);
    return tensors->header ? SC_OK : sc_out_of_memory();
}

sc_status sc_metadata_set(sc_safetensors *tensors, const char *key, const char *text) {
    return json_object_set_new(metadata_of(tensors), key, json_string(text)) == 0
               ? SC_OK
               : sc_out_of_memory();
}

sc_status sc_safetensors_declare(sc_safetensors *tensors, const char *name, sc_stored_type type,
                                 sc_shape shape) {
    if (json_object_get(tensors->header, name))
        return sc_fail(SC_INVALID, "two of the model's tensors would be called %s", name);
    uint64_t first = tensors->data_bytes;
    tensors->data_bytes += bytes_of(type, &shape);
    json_t *tensor = json_pack("{s:s, s:[], s:[I, I]}", "dtype", types[type].name, "shape",
                               "data_offsets", (json_int_t)first, (json_int_t)tensors->data_bytes);
    if (json_object_set_new(tensors->header, name, tensor) != 0)
        return sc_out_of_memory();
    for (int i = 0; i < shape.rank; i++)
        if (json_array_append_new(json_object_get(tensor, "shape"), json_integer(shape.dims[i])))
            return sc_out_of_memory();
    return SC_OK;
}

sc_status sc_safetensors_write_header(sc_safetensors *tensors, const sc_draft *draft) {
    SC_DEFER(sc_free) char *text = json_dumps(tensors->header, JSON_COMPACT);
    if (!text)
        return sc_out_of_memory();
    size_t written = strlen(text);
    uint64_t length = sc_round_up(written, sizeof length); // so that the tensors are aligned
    tensors->file = (sc_file){draft->descriptor, draft->path.text};
    tensors->data_offset = sizeof length + length;
    SC_TRY(sc_write_at(tensors->file, 0, &length, sizeof length));
    SC_TRY(sc_write_at(tensors->file, sizeof length, text, written));
    return sc_write_at(tensors->file, sizeof length + written, "       ", length - written);
}

sc_status sc_safetensors_seal(const sc_safetensors *tensors, const sc_draft *draft) {
    SC_DEFER(sc_close) int descriptor = open(draft->draft_path.text, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return sc_fail_errno("cannot read %s", draft->draft_path.text);
    uint64_t checksum = 0;
    SC_TRY(checksum_of((sc_file){descriptor, draft->draft_path.text},
                       tensors->data_offset + tensors->data_bytes, &checksum));
    return sc_write_at(tensors->file, CHECKSUM_OFFSET, sc_hex(checksum).text, HEX_DIGITS);
}
