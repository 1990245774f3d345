// The keys of a job that describe its model.
#include <inttypes.h>

#include "common/job/print.h"
#include "common/job/sections.h"
#include "common/job/tables.h"

enum { MAX_LAYERS = 64 };

const char *const sc_model_type_names[SC_MODEL_TYPES] = {
    "lr", "fm", "dnn", "wide_deep", "deepfm", "dcn", "dlrm", "din", "mmoe"};

// Leaves `widths` alone if the field is absent.
static void read_widths(sc_field field, sc_widths *widths) {
    size_t count = sc_field_length(field);
    int64_t *at = NULL;
    if (count > MAX_LAYERS)
        sc_field_fail(field, "more than %d layers", MAX_LAYERS);
    if (!field.value || !sc_field_check(field, SC_ARENA_NEW(field.fields->arena, at, count)))
        return;
    for (size_t i = 0; i < count; i++)
        sc_field_integer(sc_field_item(field, i), 1, SC_MAX_WIDTH, &at[i]);
    *widths = (sc_widths){count, at};
}

// A key that only one type of model has.
static sc_field own_key(sc_field map, const char *key, const sc_job *job, sc_model_type type) {
    sc_field field = sc_field_at(map, key);
    if (field.value && job->model.type != type)
        sc_field_fail(field, "only 'type: %s' has it", sc_model_type_names[type]);
    return field;
}

static void check_mmoe(sc_field field, const sc_job *job) {
    if (sc_job_label_count(job) < 2)
        sc_field_fail(sc_field_at(field, "type"),
                      "mmoe learns several labels; list them, as in 'label: [click, buy]', or use "
                      "'type: dnn'");
    if (job->model.hidden.count == 0)
        sc_field_fail(sc_field_at(field, "hidden"), "an expert needs a layer, as in [64, 32]");
}

static void read_program(sc_field field, sc_job *job) {
    for (size_t i = 0; i < field.value->count; i++) {
        const char *key = field.value->children[i].key;
        if (sc_names_find(SC_WORDS("program", "fingerprint"), key) < 0 &&
            sc_field_at(field, key).value)
            sc_field_fail(sc_field_at(field, key),
                          "the program is the whole model; remove this key");
    }
    job->model = (sc_job_model){0};
    sc_read_path(sc_field_at(field, "program"), job, &job->model.program);
    sc_field_text(sc_field_at(field, "fingerprint"), &job->model.fingerprint);
    if (job->data.negative_rate < 1)
        sc_field_fail(sc_field_at(field, "program"),
                      "its scores cannot be corrected for data.negative_rate; add prior_correction "
                      "to it instead");
}

void sc_read_model(sc_field field, sc_job *job) {
    static const int64_t hidden[] = {64, 32};
    static const int64_t attention[] = {32};
    static const int64_t tower[] = {16};
    sc_job_model *model = &job->model;
    *model = (sc_job_model){.dim = 8,
                            .hidden = {SC_COUNT(hidden), hidden},
                            .cross_layers = 2,
                            .attention = {SC_COUNT(attention), attention},
                            .experts = 4,
                            .tower = {SC_COUNT(tower), tower}};
    sc_field_keys(field, SC_WORDS("type", "dim", "hidden", "dropout", "batch_norm", "cross_layers",
                                  "cross_rank", "bottom", "attention", "experts", "tower",
                                  "program", "fingerprint"));
    if (!field.fields->error && sc_field_at(field, "program").value) {
        read_program(field, job);
        return;
    }
    if (sc_field_at(field, "fingerprint").value)
        sc_field_fail(sc_field_at(field, "fingerprint"), "only a 'program' has it");
    model->type = sc_field_choice(sc_field_at(field, "type"),
                                  (sc_names){SC_MODEL_TYPES, sc_model_type_names}, SC_DEEPFM);
    sc_field_integer(sc_field_at(field, "dim"), 1, SC_MAX_WIDTH, &model->dim);
    sc_field_number(sc_field_at(field, "dropout"), 0, 1, &model->dropout);
    sc_field_bool(sc_field_at(field, "batch_norm"), &model->batch_norm);
    read_widths(sc_field_at(field, "hidden"), &model->hidden);

    sc_field_integer(own_key(field, "cross_layers", job, SC_DCN), 1, MAX_LAYERS,
                     &model->cross_layers);
    sc_field_integer(own_key(field, "cross_rank", job, SC_DCN), 0, SC_MAX_WIDTH,
                     &model->cross_rank);
    read_widths(own_key(field, "bottom", job, SC_DLRM), &model->bottom);
    read_widths(own_key(field, "attention", job, SC_DIN), &model->attention);
    sc_field_integer(own_key(field, "experts", job, SC_MMOE), 1, SC_MAX_EXPERTS, &model->experts);
    read_widths(own_key(field, "tower", job, SC_MMOE), &model->tower);
    if (model->type == SC_MMOE)
        check_mmoe(field, job);
}

const sc_feature_group *sc_job_candidate(const sc_job *job, const sc_feature_group *history,
                                         size_t *field) {
    size_t fields[SC_MAX_TABLES] = {0};
    for (size_t g = 0; g < job->features.count; g++) {
        const sc_feature_group *group = &job->features.at[g];
        if (group->as == SC_AS_DENSE)
            continue;
        int column = sc_column_find(group->columns, history->attend_to);
        *field = fields[group->table_number] + (size_t)column;
        if (column >= 0 && group->as != SC_AS_IDS)
            return group;
        fields[group->table_number] += group->columns.count;
    }
    return NULL;
}

static void check_history(sc_field attend_to, const sc_job *job, const sc_feature_group *history) {
    size_t field = 0;
    const sc_feature_group *candidate = sc_job_candidate(job, history, &field);
    if (job->model.type != SC_DIN)
        sc_field_fail(attend_to, "only the model 'type: din' attends");
    if (!candidate) {
        sc_field_fail(attend_to, "'%s' must be a feature too, with 'as: id' or 'as: bucket'",
                      history->attend_to);
        return;
    }
    int64_t own = job->tables.at[history->table_number].dim;
    int64_t other = job->tables.at[candidate->table_number].dim;
    if (own != other)
        sc_field_fail(attend_to,
                      "'%s' has dim %" PRId64 " and this group has %" PRId64 "; give both one dim",
                      history->attend_to, other, own);
}

void sc_check_attention(sc_field model, sc_field features, const sc_job *job) {
    bool attends = false;
    for (size_t g = 0; g < job->features.count && !model.fields->error; g++) {
        if (!job->features.at[g].attend_to)
            continue;
        attends = true;
        check_history(sc_field_at(sc_field_item(features, g), "attend_to"), job,
                      &job->features.at[g]);
    }
    if (job->model.type == SC_DIN && !attends)
        sc_field_fail(sc_field_at(model, "type"),
                      "din needs a history among the features, such as '{columns: [viewed], as: "
                      "ids, attend_to: item}'");
}

static void print_widths(FILE *out, const char *key, sc_widths widths) {
    fprintf(out, "  %s: [", key);
    for (size_t i = 0; i < widths.count; i++)
        fprintf(out, "%s%" PRId64, i ? ", " : "", widths.at[i]);
    fputs("]\n", out);
}

void sc_print_model(FILE *out, const sc_job *job) {
    const sc_job_model *model = &job->model;
    if (model->program) { // a stored job names the copy that lies beside it
        fprintf(out, "model:\n  program: " SC_PROGRAM_COPY "\n  fingerprint: ");
        sc_print_yaml_text(out, model->fingerprint ?: "");
        fputc('\n', out);
        return;
    }
    fprintf(out, "model:\n  type: %s\n  dim: %" PRId64 "\n", sc_model_type_names[model->type],
            model->dim);
    print_widths(out, "hidden", model->hidden);
    fprintf(out, "  dropout: %s\n  batch_norm: %s\n", sc_shortest(model->dropout).text,
            model->batch_norm ? "true" : "false");
    if (model->type == SC_DCN)
        fprintf(out, "  cross_layers: %" PRId64 "\n  cross_rank: %" PRId64 "\n",
                model->cross_layers, model->cross_rank);
    if (model->type == SC_DLRM)
        print_widths(out, "bottom", model->bottom);
    if (model->type == SC_DIN)
        print_widths(out, "attention", model->attention);
    if (model->type == SC_MMOE) {
        fprintf(out, "  experts: %" PRId64 "\n", model->experts);
        print_widths(out, "tower", model->tower);
    }
}
