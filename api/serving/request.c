#include "api/serving/request.h"

#include "common/base/encoding.h"
#include "common/base/name_index.h"
#include "kernels/input.h"
#include "trainer/data/cells.h"

void sc_request_free(sc_request *request) {
    sc_free(&request->rows);
    sc_layout_free(&request->layout);
    sc_free(&request->text);
    sc_arena_free(&request->arena);
}

static void clear(sc_request *request) {
    request->rows.count = request->text.count = 0;
    sc_layout_free(&request->layout);
    sc_arena_reset(&request->arena);
}

sc_status sc_request_of_text(const sc_schema *schema, sc_text text, sc_request *request) {
    clear(request);
    sc_bytes *decoded = &request->text;
    SC_TRY(sc_decode_text("the argument", text, decoded));
    SC_TRY(SC_RESERVE(*decoded, decoded->count + SC_INPUT_SLACK));
    sc_mend_line_ends(decoded->at, decoded->count);
    sc_lines lines = sc_lines_of("text", (sc_text){decoded->at, decoded->count}, 1);
    SC_TRY(sc_layout_read(schema, &lines, &request->layout));
    for (;;) {
        sc_line row;
        SC_TRY(sc_lines_next(&lines, &row));
        if (!row.text.at)
            return SC_OK;
        SC_TRY(SC_APPEND(request->rows,
                         (sc_row){row.text.at, (uint32_t)row.text.length, 0, row.line}));
    }
}

// ---- Cells

// Gives each cell of a row, of which a feature's column has one, its position among the caller's.
static sc_status find_columns(const sc_schema *schema, sc_names columns, sc_arena *arena,
                              size_t *positions) {
    sc_name_index index;
    SC_TRY(sc_name_index_init(arena, columns.count, &index));
    for (size_t c = 0; c < columns.count; c++)
        if (sc_name_index_add(&index, sc_text_of(columns.at[c])) != c)
            return sc_fail(SC_INVALID, "two columns are called '%s'; rename one", columns.at[c]);
    for (size_t f = 0; f < schema->ids + schema->dense; f++) {
        if (schema->features[f].element > 0)
            continue;
        int position = sc_name_index_find(&index, sc_text_of(schema->features[f].column));
        if (position < 0)
            return sc_fail(SC_INVALID,
                           "the model needs the column '%s'; give it, if only with empty cells",
                           schema->features[f].column);
        *positions++ = (size_t)position;
    }
    return SC_OK;
}

// Writes the cell and a comma.
static char *put_cell(char *out, const char *cell) {
    if (!strpbrk(cell, ",\"\r\n"))
        return stpcpy(stpcpy(out, cell), ",");
    *out++ = '"';
    for (; *cell; *out++ = *cell++)
        if (*cell == '"')
            *out++ = '"';
    return stpcpy(out, "\",");
}

// Makes a line of CSV with a cell for each feature's column.
static sc_status add_row(const char *const *cells, const size_t *positions, sc_request *request) {
    size_t features = request->layout.cell_count;
    size_t length = features;
    for (size_t f = 0; f < features; f++)
        length += cells[positions[f]] ? strlen(cells[positions[f]]) : 0;
    if (length > SC_LONGEST_ROW)
        return sc_fail(SC_INVALID, "cells:%zu: the row is longer than %d MiB",
                       request->rows.count + 1, SC_LONGEST_ROW >> 20);
    char *line = sc_arena_take(&request->arena, 2 * length + features + SC_INPUT_SLACK);
    if (!line)
        return sc_out_of_memory();
    char *end = line;
    for (size_t f = 0; f < features; f++)
        end = put_cell(end, cells[positions[f]] ? cells[positions[f]] : "");
    sc_row row = {line, (uint32_t)(end - 1 - line), 0, request->rows.count + 1};
    return SC_APPEND(request->rows, row);
}

sc_status sc_request_of_cells(const sc_schema *schema, sc_names columns, const char *const *cells,
                              size_t rows, sc_request *request) {
    sc_format format = schema->job->data.format;
    if (format != SC_CSV)
        return sc_fail(SC_INVALID,
                       "the model's rows are in the format %s, which has no cells; "
                       "give them as text",
                       sc_format_names[format]);
    clear(request);
    uint32_t features = (uint32_t)(schema->ids + schema->dense);
    sc_layout *layout = &request->layout;
    *layout = (sc_layout){"cells", ',', sc_marks_of_job(schema->job)};
    SC_TRY(SC_NEW(layout->cells, features));
    for (uint32_t f = 0; f < features; f++) {
        layout->columns += schema->features[f].element == 0;
        layout->cells[f] = layout->columns - 1;
    }
    layout->cell_count = layout->columns;
    size_t *positions = NULL;
    SC_TRY(SC_ARENA_NEW(&request->arena, positions, features));
    SC_TRY(find_columns(schema, columns, &request->arena, positions));
    for (size_t r = 0; r < rows; r++)
        SC_TRY(add_row(cells + r * columns.count, positions, request));
    return SC_OK;
}

static sc_status fail_to_find(const sc_schema *schema, const char *column) {
    SC_DEFER(sc_free) const char **names = NULL;
    SC_TRY(SC_NEW(names, schema->ids));
    for (size_t f = 0; f < schema->ids; f++)
        names[f] = schema->features[f].column;
    return sc_fail(SC_INVALID, "the model has no column of ids called %s; %s",
                   sc_quote(sc_text_of(column)).text, sc_hint(column, names, schema->ids).text);
}

sc_status sc_key_of_cell(const sc_schema *schema, const char *column, const char *cell,
                         uint64_t *key) {
    for (const sc_feature *f = schema->features; f < schema->features + schema->ids; f++)
        if (sc_text_alike(sc_text_of(f->column), sc_text_of(column)))
            return sc_parse_marked_key(schema, f, sc_marks_of_job(schema->job),
                                       sc_text_of(cell ? cell : ""), key);
    return fail_to_find(schema, column);
}
