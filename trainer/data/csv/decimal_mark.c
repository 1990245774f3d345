#include "trainer/data/csv/decimal_mark.h"

#include "trainer/data/cells.h"

typedef enum { OTHER, NUMBER, LIST } role;

// What a column's cells show.
typedef struct {
    sc_marks marks;
    bool commas;    // some cell has one
    bool prose;     // some cell has a comma, and is no number
    bool fractions; // some cell has a comma, and does not end as 3,0 does
} evidence;

static evidence examine(const sc_csv_sample *sample, size_t first, size_t width, size_t column) {
    evidence found = {0};
    for (size_t r = first; r < sample->rows.count; r++) {
        if (sample->rows.at[r].count != width)
            continue;
        sc_text cell = sample->rows.at[r].cells[column];
        const char *comma = memchr(cell.at, ',', cell.length);
        found.commas |= comma != NULL;
        found.prose |= !sc_note_marks(cell, &found.marks) && comma;
        found.fractions |= comma && (comma + 2 != cell.at + cell.length || comma[1] != '0');
    }
    return found;
}

static void assign_roles(const sc_schema *schema, const sc_layout *layout, role *roles) {
    if (schema->labelled && sc_label_is_number(schema->job))
        for (size_t l = 0; l < schema->labels; l++)
            roles[layout->labels[l]] = NUMBER;
    if (schema->labelled && schema->job->data.weight)
        roles[layout->weight] = NUMBER;
    for (size_t f = 0; f < schema->ids + schema->dense; f++) {
        const sc_feature_group *group = schema->features[f].group;
        if (group->as != SC_AS_ID)
            roles[layout->cells[f]] = group->as == SC_AS_IDS || group->width > 1 ? LIST : NUMBER;
    }
}

sc_status sc_find_marks(const sc_schema *schema, sc_csv_sample *sample, size_t first,
                        sc_layout *layout) {
    sc_decimal told = schema->job->data.decimal;
    if (told != SC_DECIMAL_AUTO) {
        layout->marks = told == SC_DECIMAL_COMMA ? SC_COMMAS : SC_POINTS;
        return SC_OK;
    }
    bool has_commas =
        memchr(sample->text.at, layout->separator == ',' ? '"' : ',', sample->text.length);
    if (has_commas || layout->separator == ';')
        SC_TRY(sc_csv_sample_widen(sample));
    SC_DEFER(sc_free) role *roles = NULL;
    SC_TRY(SC_NEW(roles, layout->cell_count));
    assign_roles(schema, layout, roles);
    for (size_t c = 0; c < layout->cell_count; c++)
        if (roles[c] == NUMBER)
            layout->marks |= examine(sample, first, layout->cell_count, c).marks;

    // Another column's 1,5 may be a list. It counts only between semicolons, which are used for the
    // sake of decimal commas.
    for (size_t c = 0; c < layout->cell_count && has_commas && !layout->marks; c++) {
        evidence found = examine(sample, first, layout->cell_count, c);
        if (roles[c] == OTHER && found.marks == SC_COMMAS && found.commas && !found.prose &&
            (layout->separator == ';' || !found.fractions))
            layout->marks = SC_COMMAS;
    }
    if (!layout->marks && layout->separator == ';')
        layout->marks = SC_POINTS_AND_COMMAS; // so 1.234 is refused, not guessed
    return SC_OK;
}
