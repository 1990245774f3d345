// Scull's C interface: load a trained model, keep it up to date, and score rows with it.
// The manual is docs/serving.md. Build with `pkg-config --cflags --libs scull`.
//
// Handles are opaque, and each has a function that frees it and accepts NULL. A function that can
// fail returns NULL, or an error that the caller frees. The library never exits or prints, and it
// keeps no argument beyond a call. Strings end with a zero byte, and are UTF-8.
#ifndef SCULL_H
#define SCULL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define SCULL_API __attribute__((visibility("default")))
#define SCULL_MUST_USE __attribute__((warn_unused_result))
#else
#define SCULL_API
#define SCULL_MUST_USE
#endif

// The library's release, as in "0.1.0".
SCULL_API const char *scull_version(void);

// Frees text that a function has stored in a `char **`.
SCULL_API void scull_text_free(char *text);

// ---- Errors

typedef struct scull_error scull_error;

// As the command's exit statuses. A later release may add others.
typedef enum {
    SCULL_FAILED = 1,  // the machine has let us down; a retry may succeed
    SCULL_INVALID = 2, // an argument, a file or a row is wrong; a retry cannot help
} scull_code;

SCULL_API scull_code scull_error_code(const scull_error *error);

// Where, what was found, and what to do. It lasts as long as the error.
SCULL_API const char *scull_error_message(const scull_error *error);

SCULL_API void scull_error_free(scull_error *error);

// ---- Trained models
//
// Any number of threads may call these functions on one model at once, except for the one that
// frees it. Each call works on the caller's thread.

typedef struct scull_model scull_model;

// Loads a whole export, or the --out of `scull train`, into memory. On failure, *model is NULL.
SCULL_API SCULL_MUST_USE scull_error *scull_model_load(const char *path, scull_model **model);

SCULL_API void scull_model_free(scull_model *model);

// Applies a delta, which must name the model's id as its parent. A whole export or a run's
// directory replaces the model instead. On failure the model is as it was.
//
// Other threads go on scoring. Each of their calls sees the model wholly before or wholly after.
SCULL_API SCULL_MUST_USE scull_error *scull_model_apply(scull_model *model, const char *path);

// A hash of the weights that the model has now. `scull export` prints it in hexadecimal.
SCULL_API uint64_t scull_model_id(const scull_model *model);

// The scores of a row: 1, or one for each class or label, in the job's order. It never changes.
SCULL_API size_t scull_model_scores_per_row(const scull_model *model);

// Scores text as `scull predict` would a file that holds it: lines in the job's format, below a
// header if the job's files have one. `scores` has room for `most_rows` rows, and *rows gets how
// many there are. A bad row, or a row too many, fails the call.
SCULL_API SCULL_MUST_USE scull_error *scull_model_score_text(const scull_model *model,
                                                             const char *text, size_t length,
                                                             size_t most_rows, float *scores,
                                                             size_t *rows);

// Scores rows of a model that was trained on CSV. cells[r * column_count + c] is what row r has in
// columns[c], without quotes; NULL is an empty cell. Columns that the model does not use are
// ignored.
SCULL_API SCULL_MUST_USE scull_error *
scull_model_score_cells(const scull_model *model, const char *const *columns, size_t column_count,
                        const char *const *cells, size_t rows, float *scores);

// The key under which an export has the row of a cell, if it has one. For a column of lists, give
// one of a list's ids.
SCULL_API SCULL_MUST_USE scull_error *scull_model_key(const scull_model *model, const char *column,
                                                      const char *cell, uint64_t *key);

#ifdef __cplusplus
}
#endif

#endif
