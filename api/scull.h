// Scull's C interface: train jobs, score rows, build and run programs, and keep tables.
// The manual is docs/library.md. Build with `pkg-config --cflags --libs scull`.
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
    SCULL_FAILED = 1,    // the machine has let us down; a retry may succeed
    SCULL_INVALID = 2,   // an argument, a file or a row is wrong; a retry cannot help
    SCULL_STOPPED = 130, // as the caller has asked
} scull_code;

SCULL_API scull_code scull_error_code(const scull_error *error);

// Where, what was found, and what to do. It lasts as long as the error.
SCULL_API const char *scull_error_message(const scull_error *error);

SCULL_API void scull_error_free(scull_error *error);

// ---- Tables of rows, from Apache Arrow
//
// Arrow's specification fixes these structs and their guards, so any header may declare them first.
// A function that is given a stream takes it: it releases the stream, whatever the outcome. The
// stream's columns stand for those of a CSV file; docs/python.md says how.

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

// ---- Training
//
// A job is for one thread at a time, but for scull_job_stop. Jobs may train at once.

typedef struct scull_job scull_job;

// Reads a job file. Its keys are checked when the job is used. On failure, *job is NULL.
SCULL_API SCULL_MUST_USE scull_error *scull_job_load(const char *path, scull_job **job);

// The same from YAML or JSON, whose paths are relative to the working directory.
SCULL_API SCULL_MUST_USE scull_error *scull_job_parse(const char *text, scull_job **job);

SCULL_API void scull_job_free(scull_job *job);

// Overrides a key with a value in YAML, as `--set KEY=VALUE` does.
SCULL_API SCULL_MUST_USE scull_error *scull_job_set(scull_job *job, const char *key,
                                                    const char *value);

// Sets an option of `scull train`, by its name without dashes: "out", "from", "threads" or
// "device", or one of "relearn", "preload" and "tf32" to "true" or "false". Without "out", nothing
// is saved.
SCULL_API SCULL_MUST_USE scull_error *scull_job_set_option(scull_job *job, const char *name,
                                                           const char *value);

// A job's keys data.train and data.valid.
typedef enum { SCULL_DATA_TRAIN, SCULL_DATA_VALID } scull_data;

// Parses a stream's rows now, by the job's keys as they stand, and keeps them in memory. Streams
// take the place of the files that data.train or data.valid names, each as one file. `name` is for
// messages.
SCULL_API SCULL_MUST_USE scull_error *scull_job_add_arrow(scull_job *job, scull_data rows,
                                                          const char *name,
                                                          struct ArrowArrayStream *stream);

// Writes the same to a file, which jobs with the same features and labels can read as their data.
SCULL_API SCULL_MUST_USE scull_error *scull_job_convert_arrow(scull_job *job, const char *name,
                                                              struct ArrowArrayStream *stream,
                                                              const char *path, uint64_t *rows);

// The name lasts until it returns.
typedef void (*scull_name_callback)(void *context, const char *name);

// Names each column that the job wants of a stream.
SCULL_API SCULL_MUST_USE scull_error *
scull_job_columns(const scull_job *job, scull_name_callback callback, void *context);

// Names the files that the job's keys stand for, in order, but for pipes and a command's.
SCULL_API SCULL_MUST_USE scull_error *scull_job_files(const scull_job *job, scull_data rows,
                                                      scull_name_callback callback, void *context);

// A later release may add others.
typedef enum {
    SCULL_EVENT_INFO,     // a line of the log
    SCULL_EVENT_WARNING,  // another
    SCULL_EVENT_PROGRESS, // a few times a second: JSON with epoch, steps, rows, ids, seconds,
                          // fraction_done, and the epoch's metrics so far as train
    SCULL_EVENT_REPORT,   // after an epoch or a validation: JSON with epoch, steps, train and valid
} scull_event;

// Any of the job's threads may call it, but one at a time. The text lasts until it returns.
typedef void (*scull_event_callback)(void *context, scull_event event, const char *text);

// Trains in this process, resumes, or finds that the job is done. *summary gets the JSON that
// `scull train --json` prints. `callback` may be NULL.
SCULL_API SCULL_MUST_USE scull_error *scull_job_train(scull_job *job, scull_event_callback callback,
                                                      void *context, char **summary);

// Makes the call that trains or parses a stream, or else the next such call, end soon with
// SCULL_STOPPED. Training saves first, as the command does on SIGINT, and the same call resumes it.
// Any thread may call this, and so may a signal's handler.
SCULL_API void scull_job_stop(scull_job *job);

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

// Gets the scores of the next so many rows, which last until it returns. Anything but 0 ends the
// scoring with SCULL_STOPPED. It must not update the model.
typedef int (*scull_score_callback)(void *context, const float *scores, size_t rows);

// Scores a stream's rows, for a model that was trained on streams or on CSV. `name` is for
// messages. A bad row fails the call.
SCULL_API SCULL_MUST_USE scull_error *
scull_model_score_arrow(const scull_model *model, const char *name, struct ArrowArrayStream *stream,
                        scull_score_callback callback, void *context);

// The same for a file, a folder or a glob, in the job's format.
SCULL_API SCULL_MUST_USE scull_error *scull_model_score_files(const scull_model *model,
                                                              const char *pattern,
                                                              scull_score_callback callback,
                                                              void *context);

// The key under which an export has the row of a cell, if it has one. For a column of lists, give
// one of a list's ids.
SCULL_API SCULL_MUST_USE scull_error *scull_model_key(const scull_model *model, const char *column,
                                                      const char *cell, uint64_t *key);

// Stores JSON that names what the functions below can read, and the columns that a row needs:
//   {"columns": ["user", "price"], "parameters": {"output.bias": [1], ...},
//    "tables": {"embedding": {"width": 9, "dim": 8, "columns": ["user"]}}}
// A parameter has its shape. Of a table's row, the first `dim` values are the embedding.
SCULL_API SCULL_MUST_USE scull_error *scull_model_describe(const scull_model *model, char **json);

// Copies a dense parameter, which must have `count` values.
SCULL_API SCULL_MUST_USE scull_error *
scull_model_parameter(const scull_model *model, const char *name, size_t count, float *values);

// Writes the first `most` keys of a table. *count gets how many it has, which may be more.
SCULL_API SCULL_MUST_USE scull_error *scull_model_table_keys(const scull_model *model,
                                                             const char *table, size_t most,
                                                             uint64_t *keys, size_t *count);

// Writes the row of each key, or zeros where it has none. `width` must be the table's.
SCULL_API SCULL_MUST_USE scull_error *scull_model_table_rows(const scull_model *model,
                                                             const char *table,
                                                             const uint64_t *keys, size_t count,
                                                             size_t width, float *rows);

// ---- Tensors

typedef enum {
    SCULL_FLOAT32,
    SCULL_FLOAT64,
    SCULL_INT32,
    SCULL_INT64,
    SCULL_UINT64,
    SCULL_BOOLEAN, // a byte that is 0 or 1
    SCULL_FLOAT16,
    SCULL_BFLOAT16,
} scull_dtype;

typedef enum {
    SCULL_DENSE,
    SCULL_SPARSE_ROWS, // some rows of a matrix that is otherwise zero
    SCULL_TABLE,       // a parameter with a row for every 64-bit key
} scull_kind;

enum { SCULL_ANY = -1 }; // a size that is known only at run time, such as the batch's

// A view of someone else's memory, in row-major order. Without data, it is a variable's type.
// Members that you do not set must be zero.
typedef struct {
    scull_dtype dtype;
    size_t rank;      // at most 6
    int64_t shape[8]; // for sparse rows, of those at hand
    const void *data;
    scull_kind kind;
    const uint64_t *rows; // which the sparse rows are, none twice
    // How rows form sequences, in at most 2 levels. At the last, sequence i of counts[level] is the
    // rows from offsets[level][i] up to offsets[level][i + 1]. The level before groups sequences.
    size_t levels;
    int64_t counts[4];
    const int64_t *offsets[4];
    uint64_t reserved[4];
} scull_tensor;

// ---- Named arguments
//
// A function with an open set of settings takes a list of them, which ends with one that has no
// name. NULL is an empty list. An argument that the function does not know is refused.

// A variable of a program. It is the same in the program's clones and files. 0 is no variable.
typedef uint32_t scull_var;

typedef enum {
    SCULL_ARG_BOOL,
    SCULL_ARG_INT,
    SCULL_ARG_NUMBER,
    SCULL_ARG_TEXT,
    SCULL_ARG_INTS,
    SCULL_ARG_INPUT,
    SCULL_ARG_OUTPUT,
} scull_arg_type;

typedef struct {
    const char *name;
    scull_arg_type type;
    int64_t integer; // a boolean, an integer, a variable, or the length of a list
    double number;
    const void *pointer; // to text, to a list, or to the scull_var that an output is stored in
} scull_arg;

// clang-format off
#define SCULL_BOOL(name, on) {name, SCULL_ARG_BOOL, (on) != 0, 0, NULL}
#define SCULL_INT(name, value) {name, SCULL_ARG_INT, value, 0, NULL}
#define SCULL_NUMBER(name, value) {name, SCULL_ARG_NUMBER, 0, value, NULL}
#define SCULL_TEXT(name, text) {name, SCULL_ARG_TEXT, 0, 0, text}
#define SCULL_INTS(name, list, length) {name, SCULL_ARG_INTS, length, 0, list}
#define SCULL_INPUT(name, var) {name, SCULL_ARG_INPUT, var, 0, NULL}
#define SCULL_OUTPUT(name, address) {name, SCULL_ARG_OUTPUT, 0, 0, address}
#define SCULL_END {NULL, SCULL_ARG_BOOL, 0, 0, NULL}
#define SCULL_ARGS(...) ((const scull_arg[]){__VA_ARGS__, SCULL_END}) // C++ needs a named array
// clang-format on

// ---- Programs
//
// The manual is docs/builder.md. A call that is refused leaves the program as it was. Any number of
// threads may use a program while none changes it.

typedef struct scull_program scull_program;

// The registry of operators, as `scull ops --json` prints it. An operator or an output that is
// "internal" there is for Scull's own passes, and a later release may change it.
SCULL_API SCULL_MUST_USE scull_error *scull_operators(char **json);

SCULL_API SCULL_MUST_USE scull_error *scull_program_create(scull_program **program);
SCULL_API void scull_program_free(scull_program *program);

typedef enum {
    SCULL_TEMPORARY, // the output of an operator
    SCULL_FEED,      // supplied for each run
    SCULL_PARAMETER, // learnt from its gradient
    SCULL_STATISTIC, // a running average, such as batch norm's
    SCULL_STATE,     // an optimizer's memory
} scull_role;

// Adds a feed, a parameter or a statistic. The last two are *stored*: they start at zero, or as one
// of these numbers says: "constant"; "uniform", between plus and minus it; "normal", with it as the
// standard deviation. A table has the shape {SCULL_ANY, width}.
SCULL_API SCULL_MUST_USE scull_error *scull_program_declare(scull_program *program, scull_role role,
                                                            const char *name,
                                                            const scull_tensor *type,
                                                            const scull_arg *args, scull_var *var);

// Appends an operator, given its inputs, attributes and outputs by name. A slot that takes a list
// is named once for each entry. Outputs that you have no use for may be left out. Unless it is
// given, `seed` differs from that of every operator before.
SCULL_API SCULL_MUST_USE scull_error *scull_program_append(scull_program *program, const char *type,
                                                           const scull_arg *args);

// Begins a "cond", "while" or "recurrent" and its first block, which gets the operators that are
// appended from now on. `args` has the inputs but "Captured", the attributes, and an output called
// "Argument" for each value that the blocks take. The manual is docs/control-flow.md.
SCULL_API SCULL_MUST_USE scull_error *
scull_program_begin_block(scull_program *program, const char *type, const scull_arg *args);

// Ends the block that began last, whose results are the inputs called "Result". If the operator has
// another block, that begins; if not, it is appended, and `args` may name its outputs. A refusal
// takes back all that was added since the operator began.
SCULL_API SCULL_MUST_USE scull_error *scull_program_end_block(scull_program *program,
                                                              const scull_arg *args);

// Appends the operators that compute the gradients of the sum of the elements of `loss`. None flows
// through an input called "NoGrad". An input called "Feed" gets a gradient, as parameters do.
SCULL_API SCULL_MUST_USE scull_error *
scull_program_append_backward(scull_program *program, scull_var loss, const scull_arg *args);

// Appends updates that descend the mean of the loss over its rows. `args` has the optimizer's
// attributes, those of lr_schedule as in "schedule.warmup_steps", and "clip_norm". It updates each
// parameter that has a gradient and no optimizer yet, or else the inputs called "Param". A "Grad"
// after one of those takes the place of its gradient.
SCULL_API SCULL_MUST_USE scull_error *
scull_program_append_optimizer(scull_program *program, const char *type, const scull_arg *args);

// Makes several calls one: ending without `keep` takes back the variables and operators that were
// added since the matching beginning.
SCULL_API SCULL_MUST_USE scull_error *scull_program_begin_transaction(scull_program *program);
SCULL_API void scull_program_end_transaction(scull_program *program, int keep);

// Variables are numbered from 1 to this.
SCULL_API scull_var scull_program_var_count(const scull_program *program);

// The variable of that name, or 0.
SCULL_API scull_var scull_program_find(const scull_program *program, const char *name);

typedef struct {
    const char *name; // it lasts as long as the program
    scull_role role;
    scull_var gradient; // from scull_program_append_backward on this handle or its source, or 0
    scull_tensor type;
    uint64_t reserved[4];
} scull_var_info;

SCULL_API SCULL_MUST_USE scull_error *scull_program_describe(const scull_program *program,
                                                             scull_var var, scull_var_info *info);

// Names the output of an operator. A job looks for "score" and "loss".
SCULL_API SCULL_MUST_USE scull_error *scull_program_rename(scull_program *program, scull_var var,
                                                           const char *name);

typedef enum {
    SCULL_CLONE_WHOLE,
    SCULL_CLONE_FOR_TEST, // the forward operators, out of training mode
    SCULL_CLONE_STARTUP,  // a program that gives every stored variable its first value
} scull_clone_kind;

SCULL_API SCULL_MUST_USE scull_error *
scull_program_clone(const scull_program *program, scull_clone_kind kind, scull_program **clone);

typedef enum {
    SCULL_PRINT_TEXT, // for people; a later release may change it
    SCULL_PRINT_DOT,  // for Graphviz
} scull_print_kind;

SCULL_API SCULL_MUST_USE scull_error *scull_program_print(const scull_program *program,
                                                          scull_print_kind kind, char **text);

// The file holds no values of parameters. It appears whole, or not at all.
SCULL_API SCULL_MUST_USE scull_error *scull_program_save(const scull_program *program,
                                                         const char *path);
SCULL_API SCULL_MUST_USE scull_error *scull_program_load(const char *path, scull_program **program);

// ---- Executors
//
// An executor runs programs in this process, and holds the values of their stored variables, by
// name. One thread at a time may use it, but for scull_executor_stop. A tensor that it gives out is
// in the host's memory, and lasts until the next call on it has returned.

typedef struct scull_executor scull_executor;

// Takes the integers "seed" (0) and "threads" (all cores), and the text "device": "cpu" (the
// default), "cuda" or one GPU such as "cuda:1". The operators save and restore need the text
// "directory", and touch no file outside it.
SCULL_API SCULL_MUST_USE scull_error *scull_executor_create(const scull_arg *args,
                                                            scull_executor **executor);
SCULL_API void scull_executor_free(scull_executor *executor);

typedef struct {
    scull_var var;
    scull_tensor value;
} scull_binding;

// Runs the program's updates, and whatever they and the fetches need. It fills in each fetch's
// value. Updates come last, and not at all if an operator fails or a gradient is not finite.
SCULL_API SCULL_MUST_USE scull_error *scull_executor_run(scull_executor *executor,
                                                         const scull_program *program,
                                                         const scull_binding *feeds,
                                                         size_t feed_count, scull_binding *fetches,
                                                         size_t fetch_count);

// Makes the run that is under way, if any, fail with SCULL_STOPPED before the next turn of a loop.
// It then updates nothing. Any thread may call this, and so may a signal's handler.
SCULL_API void scull_executor_stop(scull_executor *executor);

// The value of a stored variable. A table comes as sparse rows, in the order of their keys.
SCULL_API SCULL_MUST_USE scull_error *scull_executor_get(scull_executor *executor, const char *name,
                                                         scull_tensor *value);

// A table takes sparse rows, and keeps its other rows.
SCULL_API SCULL_MUST_USE scull_error *scull_executor_set(scull_executor *executor, const char *name,
                                                         const scull_tensor *value);

// Writes all values, with the optimizers' state and steps, as a safetensors file.
SCULL_API SCULL_MUST_USE scull_error *scull_executor_save(scull_executor *executor,
                                                          const char *path);

// Replaces all the values that start-up programs have made, or none. The file may have more.
SCULL_API SCULL_MUST_USE scull_error *scull_executor_load(scull_executor *executor,
                                                          const char *path);

// ---- Tables
//
// Rows of floats under 64-bit keys, with an optimizer, for a model that something else computes.
// Any thread may call these functions, and those on one table take turns.

typedef struct scull_table scull_table;

// `settings` is YAML or JSON with the keys in docs/torch.md, as in "{name: users, dim: 16}". With
// `pservers`, it opens their table of that name, or makes it. Without, the table is new and in this
// process. On failure, *table is NULL.
SCULL_API SCULL_MUST_USE scull_error *scull_table_open(const char *settings, scull_table **table);

// Pservers keep their rows.
SCULL_API void scull_table_free(scull_table *table);

// The floats of a whole row: `dim` weights, and then the optimizer's state.
SCULL_API size_t scull_table_row_width(const scull_table *table);

// The learning rate of its settings.
SCULL_API double scull_table_lr(const scull_table *table);

// Writes `dim` weights for each key, and changes nothing. An unknown key reads as its first value
// if `training` is not 0, and else as zeros.
SCULL_API SCULL_MUST_USE scull_error *scull_table_pull(scull_table *table, const uint64_t *keys,
                                                       size_t count, int training, float *weights);

// One step of the optimizer, with `dim` gradients for each key; those of equal keys are summed. A
// new key gets a row first. If a gradient is not finite, nothing changes.
SCULL_API SCULL_MUST_USE scull_error *scull_table_push(scull_table *table, const uint64_t *keys,
                                                       size_t count, const float *gradients,
                                                       double lr);

// Sets rows. `width` is that of whole ones, or `dim` for weights whose state starts anew.
SCULL_API SCULL_MUST_USE scull_error *scull_table_write(scull_table *table, const uint64_t *keys,
                                                        size_t count, const float *rows,
                                                        size_t width);

// Gives the next *count keys and their whole rows, in no order. Start with *cursor at 0, and stop
// once *count is below `most`.
SCULL_API SCULL_MUST_USE scull_error *scull_table_read(scull_table *table, uint64_t *cursor,
                                                       size_t most, uint64_t *keys, float *rows,
                                                       size_t *count);

SCULL_API SCULL_MUST_USE scull_error *scull_table_count(scull_table *table, uint64_t *rows,
                                                        uint64_t *steps);

// Drops every row. The optimizer counts on from `steps`.
SCULL_API SCULL_MUST_USE scull_error *scull_table_clear(scull_table *table, uint64_t steps);

// Returns once each of its pservers has all its tables on disk.
SCULL_API SCULL_MUST_USE scull_error *scull_table_save(scull_table *table);

#ifdef __cplusplus
}
#endif

#endif
