// The public functions of trained models.
#include "api/public/boundary.h"
#include "api/serving/bulk.h"
#include "api/serving/served.h"

static sc_served *served_of(const scull_model *model) {
    return (sc_served *)model;
}

scull_error *scull_model_load(const char *path, scull_model **model) {
    REQUIRE(model);
    *model = NULL;
    REQUIRE(path);
    IN_C_LOCALE;
    sc_served *served = NULL;
    sc_status error = sc_served_create(path, &served);
    if (error)
        sc_served_destroy(&served);
    *model = (scull_model *)served;
    return error_of(error);
}

void scull_model_free(scull_model *model) {
    sc_served_destroy(&(sc_served *){served_of(model)});
}

scull_error *scull_model_apply(scull_model *model, const char *path) {
    REQUIRE(model);
    REQUIRE(path);
    IN_C_LOCALE;
    return error_of(sc_served_apply(served_of(model), path));
}

uint64_t scull_model_id(const scull_model *model) {
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin(served_of(model));
    return visit.edition->id;
}

size_t scull_model_scores_per_row(const scull_model *model) {
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin(served_of(model));
    return sc_job_score_count(&visit.edition->network.job);
}

static sc_status score_text(sc_served *served, sc_text text, size_t most_rows, float *scores,
                            size_t *rows) {
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin(served);
    SC_TRY(sc_model_visit_find_clerk(&visit));
    sc_request *request = &visit.clerk->request;
    SC_TRY(sc_request_of_text(&visit.edition->schema, text, request));
    if (request->rows.count > most_rows)
        return sc_fail(SC_INVALID, "the text has %zu rows, and the scores have room for %zu",
                       request->rows.count, most_rows);
    SC_TRY(sc_clerk_score(visit.clerk, scores));
    *rows = request->rows.count;
    return SC_OK;
}

scull_error *scull_model_score_text(const scull_model *model, const char *text, size_t length,
                                    size_t most_rows, float *scores, size_t *rows) {
    REQUIRE(rows);
    *rows = 0;
    REQUIRE(model);
    if (length == 0)
        return NULL;
    REQUIRE(text);
    REQUIRE(scores);
    IN_C_LOCALE;
    return error_of(score_text(served_of(model), (sc_text){text, length}, most_rows, scores, rows));
}

static sc_status score_cells(sc_served *served, sc_names columns, const char *const *cells,
                             size_t rows, float *scores) {
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin(served);
    SC_TRY(sc_model_visit_find_clerk(&visit));
    SC_TRY(
        sc_request_of_cells(&visit.edition->schema, columns, cells, rows, &visit.clerk->request));
    return sc_clerk_score(visit.clerk, scores);
}

scull_error *scull_model_score_cells(const scull_model *model, const char *const *columns,
                                     size_t column_count, const char *const *cells, size_t rows,
                                     float *scores) {
    REQUIRE(model);
    if (rows == 0)
        return NULL;
    REQUIRE(columns);
    for (size_t c = 0; c < column_count; c++)
        REQUIRE(columns[c]);
    REQUIRE(cells);
    REQUIRE(scores);
    IN_C_LOCALE;
    return error_of(
        score_cells(served_of(model), (sc_names){column_count, columns}, cells, rows, scores));
}

scull_error *scull_model_score_arrow(const scull_model *model, const char *name,
                                     struct ArrowArrayStream *stream, scull_score_callback callback,
                                     void *context) {
    REQUIRE(stream);
    SC_DEFER(sc_arrow_release) struct ArrowArrayStream taken = sc_arrow_take(stream);
    REQUIRE(model);
    REQUIRE(name);
    REQUIRE(callback);
    IN_C_LOCALE;
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin(served_of(model));
    return error_of(
        sc_model_visit_find_clerk(&visit)
            ?: sc_score_stream(visit.clerk, name, &taken, (sc_score_taker){callback, context}));
}

scull_error *scull_model_score_files(const scull_model *model, const char *pattern,
                                     scull_score_callback callback, void *context) {
    REQUIRE(model);
    REQUIRE(pattern);
    REQUIRE(callback);
    IN_C_LOCALE;
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin(served_of(model));
    return error_of(
        sc_model_visit_find_clerk(&visit)
            ?: sc_score_files(visit.clerk, pattern, (sc_score_taker){callback, context}));
}

scull_error *scull_model_key(const scull_model *model, const char *column, const char *cell,
                             uint64_t *key) {
    REQUIRE(model);
    REQUIRE(column);
    REQUIRE(key);
    IN_C_LOCALE;
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin(served_of(model));
    return error_of(sc_key_of_cell(&visit.edition->schema, column, cell, key));
}
