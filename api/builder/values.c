#include "api/builder/values.h"

#include <stdlib.h>

#include "api/builder/args.h"
#include "common/base/random.h"
#include "common/graph/stored.h"

void sc_value_clear(sc_value *value) {
    if (value->type.kind == SC_TABLE)
        sc_table_free(&value->rows);
    sc_free(&value->on_host);
    sc_gpu_buffer_free(&value->on_gpu);
}

void sc_values_free(sc_values *values) {
    for (size_t i = 0; i < values->all.count; i++)
        sc_value_clear(values->all.at[i]);
    sc_free(&values->all);
    sc_arena_free(&values->arena);
    sc_heap_free(&values->heap);
}

static sc_value *look_up(const sc_values *values, const char *name) {
    for (size_t i = 0; i < values->all.count; i++)
        if (strcmp(values->all.at[i]->name, name) == 0)
            return values->all.at[i];
    return NULL;
}

sc_status sc_values_find(const sc_values *values, const char *name, sc_value **value) {
    *value = look_up(values, name);
    if (*value)
        return SC_OK;
    return sc_fail(SC_INVALID,
                   "the executor has no value for %s; run the start-up program of a program that "
                   "stores it",
                   sc_quote(sc_text_of(name)).text);
}

static size_t row_bytes(const sc_value *value) {
    return sc_width(&value->type) * sc_dtype_size(value->type.dtype);
}

sc_value sc_value_like(sc_values *values, const sc_value *other) {
    return (sc_value){other->name, other->type, other->init, other->stream,
                      .rows = sc_empty_table(&values->heap, row_bytes(other))};
}

// ---- Between the host and the device

sc_tensor sc_value_at_hand(const sc_values *values, const sc_value *value) {
    bool on_gpu = values->device->gpu;
    sc_tensor tensor = sc_dense(value->type.dtype, value->type.shape,
                                on_gpu ? value->on_gpu.at : value->on_host.at);
    tensor.device = on_gpu ? SC_CUDA : SC_CPU;
    return tensor;
}

static sc_status put_at_hand(const sc_values *values, sc_value *value, const void *data,
                             size_t bytes) {
    sc_gpu *gpu = values->device->gpu;
    if (!gpu) {
        SC_TRY(SC_RESERVE(value->on_host, bytes + 1));
        memcpy(value->on_host.at, data, bytes);
        return SC_OK;
    }
    const sc_gpu_driver *driver = sc_use_gpu(gpu, SC_COMPUTE_STREAM);
    SC_TRY(sc_gpu_reserve(gpu, bytes, &value->on_gpu));
    driver->copy(SC_FROM_HOST, bytes, data, value->on_gpu.at);
    return sc_gpu_check(gpu);
}

// Repoints a pointer at a copy of its array, which lies on `gpu` or, for NULL, on the host.
static sc_status copy_array(sc_gpu *gpu, size_t bytes, sc_arena *arena, void *pointer_address) {
    const void *original = NULL;
    void *copy = sc_arena_take(arena, bytes + 1);
    if (!copy)
        return sc_out_of_memory();
    memcpy(&original, pointer_address, sizeof original);
    memcpy(pointer_address, &copy, sizeof copy);
    if (gpu)
        sc_use_gpu(gpu, SC_COMPUTE_STREAM)->copy(SC_TO_HOST, bytes, original, copy);
    else if (bytes > 0)
        memcpy(copy, original, bytes);
    return gpu ? sc_gpu_check(gpu) : SC_OK;
}

sc_status sc_copy_to_host(const sc_device *device, const sc_tensor *tensor, sc_arena *arena,
                          sc_tensor *copy) {
    sc_gpu *gpu = tensor->device == SC_CUDA ? device->gpu : NULL;
    *copy = *tensor;
    copy->device = SC_CPU;
    SC_TRY(copy_array(gpu, sc_data_bytes(copy), arena, &copy->data));
    if (copy->kind == SC_SPARSE_ROWS)
        SC_TRY(copy_array(gpu, sc_height(copy) * sizeof *copy->rows, arena, &copy->rows));
    for (int level = 0; level < copy->lod.levels; level++)
        SC_TRY(copy_array(NULL, (size_t)(copy->lod.counts[level] + 1) * sizeof(int64_t), arena,
                          &copy->lod.offsets[level]));
    return SC_OK;
}

// ---- Tables

static void draw_row(const sc_math *math, const sc_value *value, uint64_t key, void *row) {
    size_t drawn = sc_width(&value->type) - (size_t)value->init.zero_columns;
    uint64_t stream = sc_random(value->stream, key);
    if (value->init.kind == SC_INIT_CONSTANT || drawn == 0)
        math->fill(drawn, value->init.value, row);
    else
        (value->init.kind == SC_INIT_GAUSSIAN ? math->gaussian_rows : math->uniform_rows)(
            1, drawn, &stream, value->init.value, &row);
}

// Into the arena.
static sc_status gather_rows(const sc_values *values, const sc_value *value, sc_ids keys,
                             bool learning, sc_arena *arena, char **matrix) {
    const sc_math *math = values->device->math[SC_CPU][value->type.dtype];
    size_t bytes = row_bytes(value);
    void **rows = NULL;
    SC_TRY(SC_ARENA_NEW(arena, rows, keys.count));
    SC_TRY(sc_arena_new(arena, matrix, keys.count, bytes));
    sc_table_find(&value->rows, keys.at, keys.count, bytes, false, rows);
    for (size_t i = 0; i < keys.count; i++) {
        if (rows[i])
            memcpy(*matrix + i * bytes, rows[i], bytes);
        else if (learning)
            draw_row(math, value, keys.at[i], *matrix + i * bytes);
    }
    return SC_OK;
}

static sc_status scatter_rows(sc_value *value, sc_ids keys, const char *matrix) {
    for (size_t i = 0; i < keys.count; i++) {
        void *row = NULL;
        SC_TRY(sc_table_insert(&value->rows, keys.at[i], &row));
        memcpy(row, matrix + i * row_bytes(value), row_bytes(value));
    }
    return SC_OK;
}

static sc_tensor rows_at_hand(const sc_values *values, const sc_value *value, sc_ids keys) {
    sc_tensor matrix = sc_value_at_hand(values, value);
    matrix.shape.dims[0] = (int64_t)keys.count;
    return matrix;
}

sc_status sc_value_pull(const sc_values *values, sc_value *value, sc_ids keys, bool learning,
                        sc_arena *scratch, sc_tensor *matrix) {
    char *rows = NULL;
    SC_TRY(gather_rows(values, value, keys, learning, scratch, &rows));
    SC_TRY(put_at_hand(values, value, rows, keys.count * row_bytes(value)));
    *matrix = rows_at_hand(values, value, keys);
    return SC_OK;
}

sc_status sc_value_push(const sc_values *values, sc_value *value, sc_ids keys, sc_arena *scratch) {
    sc_tensor matrix = rows_at_hand(values, value, keys);
    if (matrix.device != SC_CPU)
        SC_TRY(sc_copy_to_host(values->device, &matrix, scratch, &matrix));
    return scatter_rows(value, keys, matrix.data);
}

static int compare_keys(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

// ---- Whole values

sc_status sc_value_read(const sc_values *values, const sc_value *value, sc_arena *arena,
                        sc_tensor *copy) {
    *copy = sc_value_at_hand(values, value);
    if (value->type.kind != SC_TABLE)
        return sc_copy_to_host(values->device, copy, arena, copy);
    size_t count = value->rows.rows;
    *copy = (sc_tensor){SC_SPARSE_ROWS, value->type.dtype, .shape = value->type.shape};
    copy->shape.dims[0] = (int64_t)count;
    SC_TRY(SC_ARENA_NEW(arena, copy->rows, count));
    for (uint32_t i = 0; i < count; i++)
        copy->rows[i] = sc_row_key(sc_table_row(&value->rows, i));
    qsort(copy->rows, count, sizeof *copy->rows, compare_keys);
    char *matrix = NULL;
    SC_TRY(gather_rows(values, value, (sc_ids){copy->rows, count}, false, arena, &matrix));
    copy->data = matrix;
    return SC_OK;
}

sc_status sc_value_write(const sc_values *values, sc_value *value, const sc_tensor *from) {
    sc_tensor expected = value->type;
    if (expected.kind == SC_TABLE)
        expected.kind = SC_SPARSE_ROWS;
    if (!sc_is_of_type(from, &expected))
        return sc_fail(SC_INVALID, "%s is given %s; expected %s", value->name,
                       sc_type_text(from).text, sc_type_text(&expected).text);
    if (value->type.kind == SC_TABLE)
        return scatter_rows(value, (sc_ids){from->rows, sc_height(from)}, from->data);
    return put_at_hand(values, value, from->data, sc_data_bytes(from));
}

static sc_status draw_dense(const sc_values *values, sc_value *value) {
    SC_DEFER(sc_free) void *drawn = sc_allocate(sc_data_bytes(&value->type), 1);
    if (!drawn)
        return sc_out_of_memory();
    sc_draw_dense(values->device->math[SC_CPU][value->type.dtype], value->init, value->stream, 0,
                  sc_elements(&value->type), drawn);
    return put_at_hand(values, value, drawn, sc_data_bytes(&value->type));
}

static sc_status start(sc_values *values, const sc_var *var, const sc_tensor *type) {
    if (!values->device->math[SC_CPU][type->dtype] || type->lod.levels > 0)
        return sc_fail(SC_INVALID, "cannot store %s", sc_type_text(type).text);
    SC_DEFER(sc_value_clear)
    sc_value fresh = sc_value_like(
        values, &(sc_value){NULL, *type, var->init, sc_random_stream(values->seed, var->name)});
    if (type->kind == SC_TABLE)
        fresh.type.shape.dims[0] = SC_ANY;
    else
        SC_TRY(draw_dense(values, &fresh));
    sc_value *value = look_up(values, var->name);
    if (!value) {
        SC_TRY(SC_ARENA_NEW(&values->arena, value, 1));
        SC_TRY(sc_arena_print(&values->arena, &value->name, "%s", var->name));
        SC_TRY(SC_APPEND(values->all, value));
    }
    sc_value old = *value;
    *value = fresh;
    value->name = old.name;
    fresh = old;
    return SC_OK;
}

sc_status sc_values_start(sc_values *values, const sc_program *program) {
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        const sc_var *var = &program->vars.at[id];
        if (var->role != SC_TEMPORARY && var->role != SC_FEED)
            SC_TRY_IN(start(values, var, &program->types.at[id]), "%s", var->name);
    }
    return SC_OK;
}
