// What an unquoted cell means, as a label, a key or a dense value. An error names the column.
#pragma once

#include <math.h>

#include "trainer/data/csv/decimals.h"
#include "trainer/data/schema.h"

// Whether the text is empty, or one of the markers in data.missing.
bool sc_is_missing(const sc_schema *schema, sc_text canonical);

// `which` is 0, unless the job has several.
SC_MUST_USE sc_status sc_parse_label(const sc_schema *schema, size_t which, sc_text cell,
                                     float *label);
SC_MUST_USE sc_status sc_parse_weight(const sc_schema *schema, sc_text cell, float *weight);
SC_MUST_USE sc_status sc_parse_key(const sc_schema *schema, const sc_feature *feature, sc_text cell,
                                   uint64_t *key);
SC_MUST_USE sc_status sc_parse_value(const sc_schema *schema, const sc_feature *feature,
                                     sc_text cell, float *value);

// Writes the keys of a list, up to `room` of them, and counts those. `space` is as long as the
// cell.
SC_MUST_USE sc_status sc_parse_list(const sc_schema *schema, const sc_feature *feature,
                                    sc_text cell, char *space, size_t room, uint64_t *keys,
                                    size_t *count);

// Writes the values of a dense column of some width, from a list of that many numbers. An empty
// cell is zeros. `space` is as long as the cell.
SC_MUST_USE sc_status sc_parse_vector(const sc_schema *schema, const sc_feature *feature,
                                      sc_text cell, char *space, float *values);

// Fails unless a list of so many numbers fills the column.
SC_MUST_USE sc_status sc_check_width(const sc_feature *feature, size_t count);

// The functions above take numbers with a decimal point. These two give that form to the cell of a
// number in a file with such marks, and of an id in a file with decimal commas, unless the job
// names the cell as it stands.
SC_MUST_USE sc_status sc_plain_number(const sc_schema *schema, const char *column, sc_marks marks,
                                      sc_number_room *room, sc_text *cell);
sc_text sc_plain_id(const sc_schema *schema, sc_number_room *room, sc_text cell);

// As sc_parse_key, for the cell of a file with such marks.
static inline sc_status sc_parse_marked_key(const sc_schema *schema, const sc_feature *feature,
                                            sc_marks marks, sc_text cell, uint64_t *key) {
    sc_number_room room;
    if (feature->bucket)
        SC_TRY(sc_plain_number(schema, feature->column, marks, &room, &cell));
    else if (marks == SC_COMMAS)
        cell = sc_plain_id(schema, &room, cell);
    return sc_parse_key(schema, feature, cell, key);
}

// The marks of cells that come without a file, whose other numbers would tell.
static inline sc_marks sc_marks_of_job(const sc_job *job) {
    return job->data.decimal == SC_DECIMAL_COMMA   ? SC_COMMAS
           : job->data.decimal == SC_DECIMAL_POINT ? SC_POINTS
                                                   : SC_NO_MARKS;
}

static inline double sc_signed_log1p(double number) {
    return copysign(log1p(fabs(number)), number);
}

// Whether the job's labels are numbers, and not names from a list.
static inline bool sc_label_is_number(const sc_job *job) {
    return job->data.positive.count == 0 && job->data.label_type != SC_MULTICLASS;
}
