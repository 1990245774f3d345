// A job file, checked and with its defaults filled in. docs/job.md describes the keys.
// Its format, label and features may be left for the data to tell; api/complete.h fills them in.
// After that it is read-only, and any thread may read it.
#pragma once

#include <stdio.h>

#include "common/base/arena.h"
#include "common/job/model.h"
#include "common/job/program.h"
#include "common/job/row_rules.h"
#include "common/passes/optimize.h"
#include "kernels/cpu/cpu.h"

enum { SC_MAX_COLUMNS = 1 << 16, SC_MAX_CLASSES = 1 << 13, SC_LONGEST_JOB = 4 << 20 };

typedef struct {
    size_t count;
    const char *const *at;
} sc_names;

#define SC_WORDS(...)                                                   \
    ((sc_names){sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *), \
                (const char *[]){__VA_ARGS__}})

// The position of the name, or -1.
static inline int sc_names_find(sc_names names, const char *name) {
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.at[i], name) == 0)
            return (int)i;
    return -1;
}

// The same, ignoring case, as column names do.
static inline int sc_column_find(sc_names columns, const char *name) {
    for (size_t i = 0; i < columns.count; i++)
        if (sc_text_alike(sc_text_of(columns.at[i]), sc_text_of(name)))
            return (int)i;
    return -1;
}

typedef enum {
    SC_UNDETECTED = -1,
    SC_CSV,
    SC_LIBSVM,
    SC_LIBFFM,
    SC_VW,
    SC_SLOTS,
    SC_MULTISLOT,
    SC_FORMATS
} sc_format;

// Whether ids have values. In just these formats the label starts the row, and is no column.
static inline bool sc_has_values(sc_format format) {
    return format == SC_LIBSVM || format == SC_LIBFFM || format == SC_VW;
}

typedef enum { SC_ORDER_AUTO, SC_SLOT_FIRST, SC_ID_FIRST, SC_ORDERS } sc_slot_order;
typedef enum { SC_BINARY, SC_REGRESSION, SC_MULTICLASS, SC_LABEL_TYPES } sc_label_type;
typedef enum { SC_DECIMAL_AUTO, SC_DECIMAL_POINT, SC_DECIMAL_COMMA, SC_DECIMALS } sc_decimal;
typedef enum { SC_AS_ID, SC_AS_IDS, SC_AS_BUCKET, SC_AS_DENSE, SC_FEATURE_KINDS } sc_feature_kind;
typedef enum { SC_SYNC, SC_ASYNC, SC_BOUNDED, SC_GEO, SC_MODES } sc_mode;

extern const char *const sc_mode_names[SC_MODES];
extern const char *const sc_format_names[SC_FORMATS];
extern const char *const sc_slot_order_names[SC_ORDERS];
extern const char *const sc_label_type_names[SC_LABEL_TYPES];
extern const char *const sc_decimal_names[SC_DECIMALS];
extern const char *const sc_feature_kind_names[SC_FEATURE_KINDS];
extern const char *const sc_pooling_names[SC_POOL_MAX + 1];

typedef struct {
    sc_names columns;
    sc_feature_kind as;
    bool log1p;
    const char *table; // the namespace of the keys, if not each column's own
    int64_t width;     // the numbers in a dense column; 1 for the other kinds
    // Of ids:
    int64_t dim;                   // or 0 for the model's
    const sc_optimizer *optimizer; // or NULL for the job's sparse one
    size_t table_number;           // among the job's `tables`
    // Of lists:
    sc_pool_mode pool;
    bool pairs;            // whether the ids of one list also meet each other in the pairwise term
    char separator;        // within a CSV cell, or 0 for the usual ones
    const char *attend_to; // the column of one id that weighs the list's ids, or NULL
    // Of a job with its own program:
    const char *feed;      // that the columns fill together, if not each the one of its name
    const char *parameter; // the program's table that they are looked up in
} sc_feature_group;

// Groups whose rows have one width and one optimizer share a table. Namespaces keep their ids
// apart.
typedef struct {
    const char *name; // of its variable
    int64_t dim;
    const sc_optimizer *optimizer; // or NULL for the job's sparse one
    size_t fields;                 // that are looked up in it
} sc_job_table;

// A program that is given a file's name, and writes its rows. A zeroed one is none.
typedef struct {
    sc_names words;
    bool for_shell;        // it is then one word
    const char *script;    // which is run as this
    const char *directory; // where it runs
} sc_filter;

// Where rows come from. Local paths are absolute.
typedef struct {
    sc_names patterns; // paths, folders and globs
    const char *list;  // or a file with a name on each line
    sc_filter command;
    const char *where; // in the job, for messages
} sc_sources;

static inline bool sc_sources_given(const sc_sources *sources) {
    return sources->patterns.count > 0 || sources->list;
}

enum { SC_BEST_KERNELS = -1 };

typedef struct {
    sc_arena arena;
    struct sc_yaml *written;       // with its overrides
    const char *directory;         // where relative paths start
    const sc_job_program *program; // borrowed; NULL unless it has been bound
    struct {
        sc_sources train, valid;
        const char *cache; // a directory, or NULL
        int64_t max_bad_rows;
        sc_format format;
        sc_slot_order slot_order; // around the colons of `slots`
        sc_names columns;         // for files without a header
        sc_names missing;
        sc_decimal decimal;
        const char *label, *weight; // columns; NULL where the format has a place for them
        sc_names labels; // if `label` is a list: all, from `label` on. Several are binary
        sc_label_type label_type;
        sc_names positive, classes;
        double negative_rate; // the share of all negatives that the training files have
        int64_t time;         // of the training rows, in seconds since 1970; 0 if not given
    } data;
    struct {
        sc_feature_group *at;
        size_t count;
    } features;
    struct {
        sc_job_table *at; // in the order of their first groups
        size_t count;
    } tables;
    sc_row_rules rows;
    sc_job_model model;
    sc_optimizers optimizer;
    struct {
        int64_t epochs, batch, seed, lanes;
        bool shuffle;
        int64_t shuffle_window;
        int64_t eval_every_steps; // 0 for after each epoch
        int kernels;              // an sc_cpu_level, or SC_BEST_KERNELS
        sc_mode mode;
        int64_t staleness;         // in `bounded` mode
        int64_t merge_every_steps; // 1, but in `geo` mode
        int64_t ramp_steps;        // 0, but in `async` and `bounded` mode
        bool bfloat16;             // of the gradients that are sent
        double keep_negatives;     // the share of negative rows that is learnt
        struct {
            int64_t patience; // validations in a row that are no better; 0 never to stop
            bool by_auc;      // or else by the loss
        } early_stop;
    } train;
    struct {
        int64_t every_steps; // 0 for never, as for the next
        double every_seconds;
        int64_t keep;
    } checkpoint;
} sc_job;

// Fills a job that is zeroed, but perhaps for its directory, which is otherwise the file's. Each
// override is a "KEY=VALUE" from the command line.
SC_MUST_USE sc_status sc_job_load(const char *path, sc_names overrides, sc_job *job);

// The same from text, with `path` saying where it is from.
SC_MUST_USE sc_status sc_job_parse(const char *path, sc_text text, sc_names overrides, sc_job *job);

// Reads the job anew, with more overrides. What was read of it before stays in memory.
SC_MUST_USE sc_status sc_job_amend(sc_job *job, sc_names overrides);

// Reads the file of model.program into a zeroed `program`, which must last as long as the job, and
// gives the job the features that its feeds need. Only this opens the file, so a stored job cannot
// make anyone read one. For a model of the zoo it does nothing.
SC_MUST_USE sc_status sc_job_load_program(sc_job *job, sc_job_program *program);

// The same for a program that is open.
SC_MUST_USE sc_status sc_job_bind(sc_job *job, const sc_job_program *program);

// Whether a program's feed of that name takes labels, and then which.
bool sc_job_label_feed(const sc_job *job, const char *feed, size_t *first, size_t *count);

// Gives a job that has no features these, which must last as long as it does.
SC_MUST_USE sc_status sc_job_set_features(sc_job *job, sc_feature_group *groups, size_t count);

void sc_job_free(sc_job *job);

// The job as YAML that loads as the same job. Without its paths and the keys that bear on no
// result, the text is equal for two jobs just if they learn the same model from the same rows.
SC_MUST_USE sc_status sc_job_print(const sc_job *job, bool with_paths, sc_arena *arena,
                                   const char **text);

// How many fields of ids (each an id, a bucket or a list) feed the model, or else dense values.
size_t sc_job_feature_count(const sc_job *job, bool ids);

// Whether some field is a list, so that rows differ in their number of ids.
bool sc_job_is_ragged(const sc_job *job);

// The group that has the column which `history` attends to, and that column's place among the
// fields of its table. NULL if no group has it as one id.
const sc_feature_group *sc_job_candidate(const sc_job *job, const sc_feature_group *history,
                                         size_t *field);

// Whether rows have weights. In Vowpal Wabbit's format any row may.
static inline bool sc_job_is_weighted(const sc_job *job) {
    return job->data.weight || job->data.format == SC_VW;
}

static inline size_t sc_job_label_count(const sc_job *job) {
    return SC_MAX(job->data.labels.count, 1);
}

// The scores of a row: one for each class, or else for each label.
static inline size_t sc_job_score_count(const sc_job *job) {
    return job->data.label_type == SC_MULTICLASS ? job->data.classes.count
                                                 : sc_job_label_count(job);
}

// The share of all negatives that the model learns from. Its scores are corrected for this.
static inline double sc_job_negative_rate(const sc_job *job) {
    return job->data.negative_rate * job->train.keep_negatives;
}
