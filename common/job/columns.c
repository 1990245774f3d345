// The keys of a job that say how rows are written, and what their columns mean.
#include <inttypes.h>

#include "common/base/name_index.h"
#include "common/job/sections.h"
#include "common/metrics/tally.h"

const char *const sc_format_names[SC_FORMATS] = {"csv", "libsvm", "libffm",
                                                 "vw",  "slots",  "multislot"};
const char *const sc_slot_order_names[SC_ORDERS] = {"auto", "slot_first", "id_first"};
const char *const sc_label_type_names[SC_LABEL_TYPES] = {"binary", "regression", "multiclass"};
const char *const sc_decimal_names[SC_DECIMALS] = {"auto", "point", "comma"};
const char *const sc_feature_kind_names[SC_FEATURE_KINDS] = {"id", "ids", "bucket", "dense"};
const char *const sc_pooling_names[SC_POOL_MAX + 1] = {"sum", "mean", "max"};

// A name such as C07, as a stem and a number.
typedef struct {
    sc_text stem, digits;
    int64_t number;
} numbered;

static bool split_number(sc_text name, numbered *split) {
    size_t stem = name.length;
    while (stem > 0 && name.at[stem - 1] >= '0' && name.at[stem - 1] <= '9')
        stem--;
    *split = (numbered){{name.at, stem}, {name.at + stem, name.length - stem}, 0};
    return sc_parse_integer(split->digits, &split->number);
}

typedef SC_ARRAY(const char *) name_list;

// Appends the name, or the names that it is a range of.
static sc_status expand(sc_arena *arena, const char *name, name_list *names) {
    const char *dots = strstr(name, "..");
    numbered first;
    numbered last;
    if (!dots || !split_number((sc_text){name, (size_t)(dots - name)}, &first) ||
        !split_number(sc_text_of(dots + 2), &last))
        return SC_APPEND(*names, name);
    if (!sc_text_alike(first.stem, last.stem) || last.number < first.number)
        return sc_fail(SC_INVALID, "found '%s'; a range rises and keeps its name, as C1..C26 does",
                       name);
    for (int64_t i = 0; i <= last.number - first.number && names->count <= SC_MAX_COLUMNS; i++) {
        SC_TRY(SC_APPEND(*names, NULL));
        SC_TRY(sc_arena_print(arena, &names->at[names->count - 1], "%.*s%0*" PRId64,
                              (int)first.stem.length, first.stem.at, (int)first.digits.length,
                              first.number + i));
    }
    return SC_OK;
}

static void read_columns(sc_field field, sc_names *columns) {
    sc_arena *arena = field.fields->arena;
    sc_names written = {0};
    SC_DEFER(sc_free) name_list names = {0};
    sc_field_texts(field, &written);
    for (size_t i = 0; i < written.count; i++)
        sc_field_check(field, expand(arena, written.at[i], &names));
    if (names.count > SC_MAX_COLUMNS)
        sc_field_fail(field, "more than %d columns", SC_MAX_COLUMNS);
    if (field.value && names.count == 0)
        sc_field_fail(field, "the list is empty");
    const char **kept = NULL;
    sc_name_index seen;
    if (!sc_field_check(field, SC_ARENA_NEW(arena, kept, names.count)) ||
        !sc_field_check(field, sc_name_index_init(arena, names.count, &seen)))
        return;
    for (size_t i = 0; i < names.count; i++) {
        if (sc_name_index_add(&seen, sc_text_of(names.at[i])) != i)
            sc_field_fail(field, "'%s' is listed twice", names.at[i]);
        kept[i] = names.at[i];
    }
    *columns = (sc_names){names.count, kept};
}

static void check_declared(sc_field field, const sc_job *job, const char *column) {
    sc_names declared = job->data.columns;
    if (column && declared.count > 0 && job->data.format != SC_SLOTS &&
        job->data.format != SC_UNDETECTED && sc_column_find(declared, column) < 0)
        sc_field_fail(field, "'%s' is not in data.columns; %s", column,
                      sc_hint(column, declared.at, declared.count).text);
}

static bool is_column(const char *column, const char *other) {
    return other && sc_text_alike(sc_text_of(column), sc_text_of(other));
}

// Unlike columns, classes differ by case, and one among others may well be called 10..19.
static void read_classes(sc_field field, sc_names *classes) {
    sc_field_texts(field, classes);
    if (classes->count == 1)
        read_columns(field, classes);
    if (classes->count > SC_MAX_CLASSES)
        sc_field_fail(field, "more than %d classes", SC_MAX_CLASSES);
    for (size_t i = 0; i < classes->count && !field.fields->error; i++)
        if (sc_names_find((sc_names){i, classes->at}, classes->at[i]) >= 0)
            sc_field_fail(field, "'%s' is listed twice", classes->at[i]);
}

static void read_label_type(sc_field label, sc_job *job) {
    sc_field positive = sc_field_at(label, "positive");
    sc_field classes = sc_field_at(label, "classes");
    sc_field_keys(label, SC_WORDS("column", "type", "positive", "classes"));
    sc_field_texts(positive, &job->data.positive);
    read_classes(classes, &job->data.classes);
    sc_label_type type =
        sc_field_choice(sc_field_at(label, "type"), (sc_names){SC_LABEL_TYPES, sc_label_type_names},
                        classes.value ? SC_MULTICLASS : SC_BINARY);
    job->data.label_type = type;
    if (positive.value && type != SC_BINARY)
        sc_field_fail(positive, "only a binary label has it");
    if (classes.value && type != SC_MULTICLASS)
        sc_field_fail(classes, "only 'type: multiclass' has them");
    if (type == SC_MULTICLASS && job->data.classes.count < 2)
        sc_field_fail(classes, "list two or more, as in [cat, dog, bird] or 0..9");
}

static bool is_label(const sc_job *job, const char *column) {
    return is_column(column, job->data.label) || sc_column_find(job->data.labels, column) >= 0;
}

static void read_label_columns(sc_field field, sc_job *job) {
    if (!field.value || field.value->kind != SC_YAML_LIST) {
        sc_field_text(field, &job->data.label);
        return;
    }
    sc_names all = {0};
    read_columns(field, &all);
    if (field.fields->error)
        return;
    job->data.label = all.at[0];
    job->data.labels = all;
    for (size_t i = 1; i < all.count; i++)
        check_declared(field, job, all.at[i]);
    if (all.count > 1 && job->data.label_type != SC_BINARY)
        sc_field_fail(field, "several labels must be binary");
    if (all.count > SC_MAX_LABELS)
        sc_field_fail(field, "more than %d labels", SC_MAX_LABELS);
    if (all.count > 1 && job->data.format != SC_CSV && job->data.format != SC_UNDETECTED)
        sc_field_fail(field, "rows in the format %s have one label; several need csv",
                      sc_format_names[job->data.format]);
}

void sc_read_negative_share(sc_field field, const sc_job *job, double *share) {
    *share = 1;
    sc_field_number(field, 0, INFINITY, share);
    if (*share == 0 || *share > 1)
        sc_field_fail(field, "found %g; expected a share, above 0 and at most 1", *share);
    if (*share < 1 && (job->data.label_type != SC_BINARY || sc_job_label_count(job) > 1))
        sc_field_fail(field, "it needs one binary label");
    if (*share < 1 && job->model.program)
        sc_field_fail(field, "the scores of a model.program cannot be corrected for it");
}

static void read_label(sc_field data, sc_job *job) {
    sc_format format = job->data.format;
    sc_field label = sc_field_at(data, "label");
    sc_field weight = sc_field_at(data, "weight");
    if (label.value && label.value->kind == SC_YAML_MAP) {
        read_label_type(label, job);
        label = sc_field_at(label, "column");
    }
    if (format == SC_CSV)
        sc_field_require(label, "name the column to predict");
    read_label_columns(label, job);
    sc_field_text(weight, &job->data.weight);
    if (sc_has_values(format) && format != SC_LIBSVM && weight.value)
        sc_field_fail(weight, "the format %s has no column for it", sc_format_names[format]);
    if (format == SC_LIBSVM && job->data.weight && !is_column(job->data.weight, "weight"))
        sc_field_fail(weight, "in libsvm it is called 'weight', as in label:weight");
    if (sc_has_values(format))
        job->data.label = NULL;
    check_declared(label, job, job->data.label);
    check_declared(weight, job, job->data.weight);
    if (job->data.weight && is_label(job, job->data.weight))
        sc_field_fail(weight, "'%s' is the label", job->data.weight);
}

void sc_read_data(sc_field data, sc_job *job) {
    static const char *const usual_missing[] = {"NA", "null", "\\N"};
    sc_field columns = sc_field_at(data, "columns");
    sc_field_require(data,
                     "it says what to learn from, as in 'data: {train: clicks.csv, label: y}'");
    sc_field_keys(data, SC_WORDS("train", "valid", "list", "valid_list", "command", "cache",
                                 "format", "slot_order", "columns", "label", "weight", "missing",
                                 "decimal", "max_bad_rows", "negative_rate", "time"));
    sc_read_sources(data, job);
    sc_field_integer(sc_field_at(data, "max_bad_rows"), 0, INT64_MAX, &job->data.max_bad_rows);
    sc_format format = sc_field_choice(sc_field_at(data, "format"),
                                       (sc_names){SC_FORMATS, sc_format_names}, SC_UNDETECTED);
    job->data.format = format;
    job->data.slot_order = sc_field_choice(sc_field_at(data, "slot_order"),
                                           (sc_names){SC_ORDERS, sc_slot_order_names}, 0);
    read_columns(columns, &job->data.columns);
    if (sc_has_values(format))
        job->data.columns.count = 0;
    job->data.missing = (sc_names){SC_COUNT(usual_missing), usual_missing};
    sc_field_texts(sc_field_at(data, "missing"), &job->data.missing);
    job->data.decimal =
        sc_field_choice(sc_field_at(data, "decimal"), (sc_names){SC_DECIMALS, sc_decimal_names}, 0);
    read_label(data, job);
    sc_read_negative_share(sc_field_at(data, "negative_rate"), job, &job->data.negative_rate);
}

static void read_dense(sc_field field, const sc_job *job, sc_feature_group *group) {
    sc_field transform = sc_field_at(field, "transform");
    sc_field width = sc_field_at(field, "width");
    group->log1p = sc_field_choice(transform, SC_WORDS("none", "log1p"), 0);
    group->width = 1;
    sc_field_integer(width, 1, SC_MAX_COLUMNS, &group->width);
    bool valued = group->as == SC_AS_IDS &&
                  (sc_has_values(job->data.format) || job->data.format == SC_UNDETECTED);
    if (group->log1p && group->as != SC_AS_DENSE && !valued)
        sc_field_fail(transform,
                      "only 'as: dense' has a transform, and 'as: ids' where ids have values");
    if (width.value && group->as != SC_AS_DENSE)
        sc_field_fail(width, "only 'as: dense' has a width");
}

static void read_list(sc_field field, sc_feature_group *group) {
    static const char *const keys[] = {"pool", "pairs", "separator", "attend_to"};
    for (size_t i = 0; i < SC_COUNT(keys); i++)
        if (sc_field_at(field, keys[i]).value && group->as != SC_AS_IDS)
            sc_field_fail(sc_field_at(field, keys[i]), "only 'as: ids' has it");
    group->pool = sc_field_choice(sc_field_at(field, "pool"),
                                  (sc_names){SC_COUNT(sc_pooling_names), sc_pooling_names}, 0);
    sc_field_bool(sc_field_at(field, "pairs"), &group->pairs);
    if (group->pairs && group->pool != SC_POOL_SUM)
        sc_field_fail(sc_field_at(field, "pairs"), "it needs 'pool: sum'");
    const char *separator = NULL;
    sc_field_text(sc_field_at(field, "separator"), &separator);
    if (separator && strlen(separator) != 1)
        sc_field_fail(sc_field_at(field, "separator"), "found %s; expected one ASCII character",
                      sc_quote(sc_text_of(separator)).text);
    if (separator)
        group->separator = separator[0];
    sc_field_text(sc_field_at(field, "attend_to"), &group->attend_to);
}

static void read_table(sc_field field, const sc_job *job, sc_feature_group *group) {
    static const char *const keys[] = {"table", "dim", "optimizer", "parameter"};
    for (size_t i = 0; i < SC_COUNT(keys); i++)
        if (sc_field_at(field, keys[i]).value && group->as == SC_AS_DENSE)
            sc_field_fail(sc_field_at(field, keys[i]), "'as: dense' has no table");
    sc_field_text(sc_field_at(field, "table"), &group->table);
    sc_field_integer(sc_field_at(field, "dim"), 1, SC_MAX_WIDTH, &group->dim);
    sc_read_group_optimizer(sc_field_at(field, "optimizer"), job, &group->optimizer);
}

static void read_feed(sc_field field, const sc_job *job, sc_feature_group *group) {
    static const char *const of_zoo[] = {"dim", "pool", "pairs", "attend_to"};
    static const char *const of_programs[] = {"feed", "parameter"};
    for (size_t i = 0; job->model.program && i < SC_COUNT(of_zoo); i++)
        if (sc_field_at(field, of_zoo[i]).value)
            sc_field_fail(sc_field_at(field, of_zoo[i]), "that is for model.program to say");
    for (size_t i = 0; !job->model.program && i < SC_COUNT(of_programs); i++)
        if (sc_field_at(field, of_programs[i]).value)
            sc_field_fail(sc_field_at(field, of_programs[i]), "only a model.program has it");
    sc_field_text(sc_field_at(field, "feed"), &group->feed);
    sc_field_text(sc_field_at(field, "parameter"), &group->parameter);
}

static void read_group(sc_field field, const sc_job *job, const sc_name_index *declared,
                       sc_feature_group *group) {
    sc_field columns = sc_field_at(field, "columns");
    sc_field as = sc_field_at(field, "as");
    sc_field_keys(field,
                  SC_WORDS("columns", "as", "transform", "width", "table", "pool", "pairs",
                           "separator", "attend_to", "dim", "optimizer", "feed", "parameter"));
    sc_field_require(columns, "list the group's columns");
    sc_field_require(as, "say whether they are 'id', 'ids', 'bucket' or 'dense'");
    read_columns(columns, &group->columns);
    group->as = sc_field_choice(as, (sc_names){SC_FEATURE_KINDS, sc_feature_kind_names}, 0);
    read_dense(field, job, group);
    read_list(field, group);
    read_table(field, job, group);
    read_feed(field, job, group);
    if (sc_has_values(job->data.format) && group->as != SC_AS_ID && group->as != SC_AS_IDS)
        sc_field_fail(as, "in the format %s, a number is the value of an id; use 'as: ids'",
                      sc_format_names[job->data.format]);

    for (size_t i = 0; i < group->columns.count && !field.fields->error; i++) {
        const char *column = group->columns.at[i];
        if (sc_name_index_find(declared, sc_text_of(column)) < 0)
            check_declared(columns, job, column);
        if (is_label(job, column))
            sc_field_fail(columns, "'%s' is the label, so it cannot be a feature", column);
    }
}

void sc_read_features(sc_field features, sc_job *job) {
    size_t count = sc_field_length(features);
    if (count == 0 && !job->model.program && (features.value || job->data.format == SC_CSV))
        sc_field_fail(features, "missing; list groups such as '- {columns: [city, ad], as: id}', "
                                "or let 'scull init' do it");
    sc_field_check(features, SC_ARENA_NEW(&job->arena, job->features.at, count));
    sc_name_index declared; // so that the time is not quadratic in the columns
    if (!sc_field_check(features,
                        sc_name_index_init(&job->arena, job->data.columns.count, &declared)))
        return;
    for (size_t i = 0; i < job->data.columns.count; i++)
        sc_name_index_add(&declared, sc_text_of(job->data.columns.at[i]));
    size_t columns = 0;
    for (; job->features.count < count && !features.fields->error; job->features.count++) {
        sc_feature_group *group = &job->features.at[job->features.count];
        read_group(sc_field_item(features, job->features.count), job, &declared, group);
        columns += group->columns.count * (size_t)group->width;
        if (columns > SC_MAX_COLUMNS)
            sc_field_fail(features, "more than %d columns", SC_MAX_COLUMNS);
    }
}
