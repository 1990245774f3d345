#include "common/job/job.h"

#include <libgen.h>

#include "common/base/encoding.h"
#include "common/base/file.h"
#include "common/graph/program_file.h"
#include "common/job/sections.h"

enum {
    MAX_BATCH = 1 << 24,
    MAX_LANES = 1 << 16,
    MAX_WINDOW = 1 << 28,
    LANE_ROWS = 256,
};

const char *const sc_mode_names[SC_MODES] = {"sync", "async", "bounded", "geo"};

void sc_job_free(sc_job *job) {
    sc_arena_free(&job->arena);
    *job = (sc_job){0};
}

size_t sc_job_feature_count(const sc_job *job, bool ids) {
    size_t count = 0;
    for (size_t g = 0; g < job->features.count; g++)
        if ((job->features.at[g].as != SC_AS_DENSE) == ids)
            count += job->features.at[g].columns.count * (size_t)job->features.at[g].width;
    return count;
}

bool sc_job_is_ragged(const sc_job *job) {
    for (size_t g = 0; g < job->features.count; g++)
        if (job->features.at[g].as == SC_AS_IDS)
            return true;
    return false;
}

static void read_mode(sc_field field, sc_job *job) {
    __typeof__(job->train) *train = &job->train;
    sc_field staleness = sc_field_at(field, "staleness");
    sc_field merge = sc_field_at(field, "merge_every_steps");
    sc_field ramp = sc_field_at(field, "ramp_steps");
    sc_field dtype = sc_field_at(field, "gradient_dtype");
    train->mode =
        sc_field_choice(sc_field_at(field, "mode"), (sc_names){SC_MODES, sc_mode_names}, 0);
    bool stale = train->mode == SC_ASYNC || train->mode == SC_BOUNDED;
    train->staleness = 4;
    train->merge_every_steps = train->mode == SC_GEO ? 8 : 1;
    train->ramp_steps = stale ? 50 : 0;
    sc_field_integer(staleness, 0, INT32_MAX, &train->staleness);
    sc_field_integer(merge, 1, INT32_MAX, &train->merge_every_steps);
    sc_field_integer(ramp, 0, INT32_MAX, &train->ramp_steps);
    train->bfloat16 = sc_field_choice(dtype, SC_WORDS("float32", "bfloat16"), 0);
    if (staleness.value && train->mode != SC_BOUNDED)
        sc_field_fail(staleness, "only 'mode: bounded' has it");
    if (merge.value && train->mode != SC_GEO)
        sc_field_fail(merge, "only 'mode: geo' has it");
    if (ramp.value && !stale)
        sc_field_fail(ramp, "only 'mode: async' and 'mode: bounded' have it");
    if (train->bfloat16 && train->mode == SC_SYNC)
        sc_field_fail(dtype,
                      "bfloat16 would make a sync job's model depend on its trainers; use it "
                      "with 'mode: async' or 'mode: bounded'");
    if (train->bfloat16 && train->mode == SC_GEO)
        sc_field_fail(dtype, "'mode: geo' sends no gradients");
}

static void read_early_stop(sc_field field, sc_job *job) {
    sc_field patience = field;
    if (field.value && field.value->kind == SC_YAML_MAP) {
        sc_field metric = sc_field_at(field, "metric");
        sc_field_keys(field, SC_WORDS("patience", "metric"));
        patience = sc_field_at(field, "patience");
        sc_field_require(patience, "say how many validations in a row may be no better");
        job->train.early_stop.by_auc = sc_field_choice(metric, SC_WORDS("loss", "auc"), 0);
        if (job->train.early_stop.by_auc && job->data.label_type != SC_BINARY)
            sc_field_fail(metric, "only a binary label has an AUC");
    }
    sc_field_integer(patience, 0, INT32_MAX, &job->train.early_stop.patience);
    if (job->train.early_stop.patience > 0 && !sc_sources_given(&job->data.valid))
        sc_field_fail(field, "there is no data.valid to evaluate on");
}

static void read_train(sc_field field, sc_job *job) {
    sc_field_keys(field,
                  SC_WORDS("epochs", "batch", "seed", "lanes", "shuffle", "shuffle_window",
                           "eval_every_steps", "kernels", "mode", "staleness", "merge_every_steps",
                           "ramp_steps", "gradient_dtype", "keep_negatives", "early_stop"));
    __typeof__(job->train) *train = &job->train;
    *train = (__typeof__(*train)){
        .epochs = 1, .batch = 1024, .seed = 1, .shuffle = true, .shuffle_window = 65536};
    sc_field_integer(sc_field_at(field, "epochs"), 1, INT64_MAX, &train->epochs);
    sc_field_integer(sc_field_at(field, "batch"), 1, MAX_BATCH, &train->batch);
    sc_field_integer(sc_field_at(field, "seed"), 0, INT64_MAX, &train->seed);
    train->lanes = SC_MAX(train->batch / LANE_ROWS, 1);
    sc_field_integer(sc_field_at(field, "lanes"), 1, SC_MIN(train->batch, MAX_LANES),
                     &train->lanes);
    sc_field_bool(sc_field_at(field, "shuffle"), &train->shuffle);
    sc_field_integer(sc_field_at(field, "shuffle_window"), 1, MAX_WINDOW, &train->shuffle_window);
    read_mode(field, job);
    sc_read_negative_share(sc_field_at(field, "keep_negatives"), job, &train->keep_negatives);
    read_early_stop(sc_field_at(field, "early_stop"), job);

    sc_field every = sc_field_at(field, "eval_every_steps");
    sc_field_integer(every, 0, INT64_MAX, &train->eval_every_steps);
    if (train->eval_every_steps > 0 && !sc_sources_given(&job->data.valid))
        sc_field_fail(every, "there is no data.valid to evaluate on");

    const char *levels[1 + SC_CPU_LEVELS] = {"best"};
    memcpy(levels + 1, sc_cpu_level_names, sizeof sc_cpu_level_names);
    train->kernels = SC_BEST_KERNELS + sc_field_choice(sc_field_at(field, "kernels"),
                                                       (sc_names){SC_COUNT(levels), levels}, 0);
}

static void read_checkpoint(sc_field field, sc_job *job) {
    sc_field_keys(field, SC_WORDS("every_steps", "every_seconds", "keep"));
    __typeof__(job->checkpoint) *checkpoint = &job->checkpoint;
    *checkpoint = (__typeof__(*checkpoint)){.every_seconds = 300, .keep = 2};
    sc_field_integer(sc_field_at(field, "every_steps"), 0, INT64_MAX, &checkpoint->every_steps);
    sc_field_number(sc_field_at(field, "every_seconds"), 0, INFINITY, &checkpoint->every_seconds);
    sc_field_integer(sc_field_at(field, "keep"), 1, INT32_MAX, &checkpoint->keep);
}

// Makes `label: y` into `label: {column: y}`, so that another key can be set beside it.
static sc_status spell_out_label(sc_arena *arena, sc_yaml *root) {
    sc_yaml *data = sc_yaml_find(root, "data");
    sc_yaml *label = data ? sc_yaml_find(data, "label") : NULL;
    if (!label || (label->kind != SC_YAML_SCALAR && label->kind != SC_YAML_LIST))
        return SC_OK;
    sc_yaml *column = NULL;
    SC_TRY(SC_ARENA_NEW(arena, column, 1));
    *column = *label;
    column->key = "column";
    *label = (sc_yaml){SC_YAML_MAP, label->where, label->overridden, label->key, NULL, column, 1};
    return SC_OK;
}

sc_status sc_job_amend(sc_job *job, sc_names overrides) {
    sc_yaml *root = job->written;
    *job = (sc_job){job->arena, root, job->directory, job->program};
    for (size_t i = 0; i < overrides.count; i++) {
        if (strncmp(overrides.at[i], "data.label.", strlen("data.label.")) == 0)
            SC_TRY(spell_out_label(&job->arena, root));
        SC_TRY(sc_yaml_override(&job->arena, overrides.at[i], root));
    }
    sc_fields fields = {&job->arena, SC_OK};
    sc_field top = {&fields, root->kind == SC_YAML_NULL ? NULL : root, root->where, ""};
    sc_field_keys(
        top, SC_WORDS("data", "features", "model", "optimizer", "train", "tables", "checkpoint"));
    sc_read_data(sc_field_at(top, "data"), job);
    sc_read_optimizers(sc_field_at(top, "optimizer"), &job->optimizer);
    sc_read_model(sc_field_at(top, "model"), job);
    sc_read_features(sc_field_at(top, "features"), job);
    sc_bind_program(sc_field_at(top, "model"), sc_field_at(top, "features"), job);
    sc_assign_tables(sc_field_at(top, "features"), job);
    sc_check_attention(sc_field_at(top, "model"), sc_field_at(top, "features"), job);
    read_train(sc_field_at(top, "train"), job);
    sc_read_row_rules(sc_field_at(top, "tables"), job);
    read_checkpoint(sc_field_at(top, "checkpoint"), job);
    return fields.error;
}

sc_status sc_job_bind(sc_job *job, const sc_job_program *program) {
    job->program = program;
    return sc_job_amend(job, (sc_names){0});
}

sc_status sc_job_load_program(sc_job *job, sc_job_program *program) {
    const char *path = job->model.program;
    if (!path)
        return SC_OK;
    SC_TRY_IN(sc_read_file(path, SC_MAX_PROGRAM_BYTES, &program->bytes), "%s: model.program",
              sc_yaml_find(sc_yaml_find(job->written, "model"), "program")->where);
    SC_TRY_IN(sc_job_program_open(program), "%s", path);
    return sc_job_bind(job, program);
}

sc_status sc_job_set_features(sc_job *job, sc_feature_group *groups, size_t count) {
    job->features.at = groups;
    job->features.count = count;
    sc_fields fields = {&job->arena, SC_OK};
    sc_assign_tables((sc_field){&fields, NULL, job->written->where, "features"}, job);
    return fields.error;
}

sc_status sc_job_parse(const char *path, sc_text text, sc_names overrides, sc_job *job) {
    SC_TRY(SC_ARENA_NEW(&job->arena, job->written, 1));
    SC_TRY(sc_yaml_parse(&job->arena, path, text.at, text.length, job->written));
    if (job->written->kind == SC_YAML_SCALAR || job->written->kind == SC_YAML_LIST)
        return sc_fail(SC_INVALID, "%s: not a job; expected YAML with the keys data and features",
                       job->written->where);
    sc_path directory;
    SC_TRY(sc_path_print(&directory, "%s", path));
    if (!job->directory)
        SC_TRY(sc_arena_print(&job->arena, &job->directory, "%s", dirname(directory.text)));
    return sc_job_amend(job, overrides);
}

sc_status sc_job_load(const char *path, sc_names overrides, sc_job *job) {
    SC_DEFER(sc_free) sc_bytes text = {0};
    SC_TRY_IN(sc_read_text_file(path, SC_LONGEST_JOB, &text), "cannot read the job file");
    return sc_job_parse(path, (sc_text){text.at, text.count}, overrides, job);
}
