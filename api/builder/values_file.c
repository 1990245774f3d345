// An executor's values as a safetensors file. docs/formats.md gives the layout.
#include <inttypes.h>

#include "api/builder/args.h"
#include "api/builder/values.h"
#include "api/export/safetensors.h"

#define UPDATES_KEY "scull.updates"
#define STEPS_PREFIX "scull.steps."

// The names under which a value's parts are stored.
typedef struct {
    const char *elements, *keys, *steps;
} part_names;

static sc_status name_parts(const sc_value *value, sc_arena *arena, part_names *names) {
    SC_TRY(sc_arena_print(arena, &names->keys, "%s.keys", value->name));
    SC_TRY(sc_arena_print(arena, &names->elements, "%s%s", value->name,
                          value->type.kind == SC_TABLE ? ".rows" : ""));
    return sc_arena_print(arena, &names->steps, STEPS_PREFIX "%s", value->name);
}

static sc_stored_type stored_type(sc_dtype dtype) {
    return dtype == SC_U64 ? SC_STORED_U64 : dtype == SC_F64 ? SC_STORED_F64 : SC_STORED_F32;
}

static sc_tensor keys_of(const sc_tensor *rows) {
    return sc_dense(SC_U64, SC_SHAPE(rows->shape.dims[0]), rows->rows);
}

// ---- Saving

static sc_status declare_count(sc_safetensors *file, const char *key, int64_t count) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, count);
    return sc_metadata_set(file, key, text);
}

static sc_status declare_value(sc_safetensors *file, const sc_value *value) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    part_names names;
    SC_TRY(name_parts(value, &arena, &names));
    sc_shape shape = value->type.shape;
    if (value->type.kind == SC_TABLE) {
        shape.dims[0] = value->rows.rows;
        SC_TRY(sc_safetensors_declare(file, names.keys, SC_STORED_U64, SC_SHAPE(shape.dims[0])));
    }
    SC_TRY(sc_safetensors_declare(file, names.elements, stored_type(value->type.dtype), shape));
    return declare_count(file, names.steps, value->steps);
}

static sc_status write_tensor(const sc_safetensors *file, const char *name, sc_tensor tensor) {
    uint64_t offset = 0;
    SC_TRY(sc_safetensors_find(file, name, stored_type(tensor.dtype), &tensor.shape, &offset));
    return sc_write_at(file->file, offset, tensor.data, sc_data_bytes(&tensor));
}

static sc_status write_value(const sc_safetensors *file, const sc_values *values,
                             const sc_value *value) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    part_names names;
    sc_tensor copy;
    SC_TRY(name_parts(value, &arena, &names));
    SC_TRY(sc_value_read(values, value, &arena, &copy));
    if (value->type.kind == SC_TABLE)
        SC_TRY(write_tensor(file, names.keys, keys_of(&copy)));
    return write_tensor(file, names.elements, copy);
}

sc_status sc_values_save(const sc_values *values, int64_t updates, const char *path) {
    SC_DEFER(sc_safetensors_close) sc_safetensors file = {0};
    SC_DEFER(sc_draft_discard) sc_draft draft = {0};
    SC_TRY(sc_safetensors_begin(&file));
    SC_TRY(declare_count(&file, UPDATES_KEY, updates));
    for (size_t i = 0; i < values->all.count; i++)
        SC_TRY(declare_value(&file, values->all.at[i]));
    SC_TRY(sc_draft_open(path, &draft));
    SC_TRY(sc_safetensors_write_header(&file, &draft));
    for (size_t i = 0; i < values->all.count; i++)
        SC_TRY(write_value(&file, values, values->all.at[i]));
    SC_TRY(sc_safetensors_seal(&file, &draft));
    return sc_draft_commit(&draft);
}

// ---- Loading

static sc_status read_count(const sc_safetensors *file, const char *key, int64_t *count) {
    const char *text = NULL;
    SC_TRY(sc_metadata_text(file, key, &text));
    if (sc_parse_integer(sc_text_of(text), count) && *count >= 0 && *count < INT64_MAX / 2)
        return SC_OK;
    return sc_fail(SC_INVALID, "%s is damaged: its %s is not a count", file->file.name, key);
}

static sc_status read_tensor(const sc_safetensors *file, const char *name, sc_arena *arena,
                             sc_tensor *tensor) {
    uint64_t offset = 0;
    SC_DEFER(sc_status_free)
    sc_status absent =
        sc_safetensors_find(file, name, stored_type(tensor->dtype), &tensor->shape, &offset);
    if (absent)
        return sc_fail(SC_INVALID, "%s has no %s called %s; it was saved from another program",
                       file->file.name, sc_type_text(tensor).text, name);
    SC_TRY(sc_arena_new(arena, &tensor->data, sc_data_bytes(tensor), 1));
    return sc_read_at(file->file, offset, tensor->data, sc_data_bytes(tensor));
}

static sc_status read_value(const sc_safetensors *file, const sc_values *values, sc_value *value) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    part_names names;
    sc_tensor found = value->type;
    SC_TRY(name_parts(value, &arena, &names));
    SC_TRY(read_tensor(file, names.elements, &arena, &found));
    if (value->type.kind == SC_TABLE) {
        sc_tensor keys = keys_of(&found);
        SC_TRY(read_tensor(file, names.keys, &arena, &keys));
        found.kind = SC_SPARSE_ROWS;
        found.rows = keys.data;
    }
    SC_TRY(read_count(file, names.steps, &value->steps));
    return sc_value_write(values, value, &found);
}

typedef SC_ARRAY(sc_value) value_list;

static void value_list_free(value_list *list) {
    for (size_t i = 0; i < list->count; i++)
        sc_value_clear(&list->at[i]);
    sc_free(list);
}

sc_status sc_values_load(sc_values *values, const char *path, int64_t *updates) {
    if (values->all.count == 0)
        return sc_fail(SC_INVALID,
                       "the executor has nothing to load; run a start-up program first");
    SC_DEFER(sc_safetensors_close) sc_safetensors file = {0};
    SC_TRY(sc_safetensors_open(path, &file));
    if (!sc_metadata_has(&file, UPDATES_KEY))
        return sc_fail(SC_INVALID, "%s is an export; expected a file that an executor saved", path);
    int64_t count = 0;
    SC_TRY(read_count(&file, UPDATES_KEY, &count));
    SC_DEFER(value_list_free) value_list others = {0};
    for (size_t i = 0; i < values->all.count; i++) {
        SC_TRY(SC_APPEND(others, sc_value_like(values, values->all.at[i])));
        SC_TRY(read_value(&file, values, &others.at[i]));
    }
    for (size_t i = 0; i < others.count; i++) {
        sc_value old = *values->all.at[i];
        *values->all.at[i] = others.at[i];
        others.at[i] = old;
    }
    *updates = count;
    return SC_OK;
}
