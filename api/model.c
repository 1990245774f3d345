#include "api/model.h"

#include <inttypes.h>

#include "api/partitions.h"
#include "common/base/log.h"
#include "common/graph/serialize.h"
#include "common/ops/registry.h"
#include "trainer/compose.h"
#include "trainer/models.h"

static sc_status no_checkpoint(const char *run) {
    sc_path result;
    SC_TRY(sc_path_print(&result, "%s/" SC_PARTITION_RESULT, run));
    if (sc_exists(result.text))
        return sc_fail(SC_INVALID,
                       "%s has no checkpoint any more; only the last checkpoint.keep partitions "
                       "keep their models",
                       run);
    return sc_fail(SC_INVALID,
                   "%s has no checkpoint; expected the --out of a 'scull train' that has saved",
                   run);
}

sc_status sc_model_open(const char *run, sc_model *model) {
    if (!sc_is_directory(run))
        return sc_fail(
            SC_INVALID, "%s is not a directory; expected the --out of 'scull train'%s", run,
            sc_exists(run) ? ". An export is read only by 'scull export' and the library" : "");
    SC_TRY(sc_checkpoint_open(run, &model->checkpoint));
    const Scull__Manifest *manifest = model->checkpoint.manifest;
    if (!manifest)
        return no_checkpoint(run);
    if (manifest->position)
        sc_log(SC_WARNING, "the job in %s is not done; this is its model after step %" PRIu64, run,
               manifest->position->steps);
    sc_path path;
    SC_TRY(sc_path_print(&path, "%s/manifest", model->checkpoint.directory.text));
    SC_TRY(sc_job_parse(path.text, sc_text_of(manifest->job), (sc_names){0}, &model->job));
    SC_TRY_IN(sc_program_from_proto(manifest->model, sc_find_op, &model->program), "%s", path.text);
    return SC_OK;
}

void sc_model_close(sc_model *model) {
    sc_program_free(&model->program);
    sc_job_free(&model->job);
    sc_checkpoint_free(&model->checkpoint);
}

// ---- How to read

static const char *const reading_keys[] = {
    "data.format",  "data.slot_order",   "data.columns",        "data.missing",
    "data.decimal", "data.command",      "data.max_bad_rows",   "data.weight",
    "data.label",   "data.label.column", "data.label.positive",
};

bool sc_sets_key(const char *assignment, const char *key) {
    return sc_text_equal((sc_text){assignment, strcspn(assignment, "=")}, sc_text_of(key));
}

static bool any_sets(sc_names overrides, const char *key) {
    for (size_t i = 0; i < overrides.count; i++)
        if (sc_sets_key(overrides.at[i], key))
            return true;
    return false;
}

// No other format has a data.slot_order.
static bool leaves_slots(const char *assignment) {
    return sc_sets_key(assignment, "data.format") && !strstr(assignment, sc_format_names[SC_SLOTS]);
}

static sc_status check_key(const char *assignment) {
    for (size_t k = 0; k < SC_COUNT(reading_keys); k++)
        if (sc_sets_key(assignment, reading_keys[k]))
            return SC_OK;
    sc_phrase key;
    snprintf(key.text, sizeof key.text, "%.*s", (int)strcspn(assignment, "="), assignment);
    return sc_fail(SC_INVALID, "--set %s: a trained model takes only keys on how to read rows; %s",
                   key.text, sc_hint(key.text, reading_keys, SC_COUNT(reading_keys)).text);
}

static void note_command(const sc_filter *command) {
    sc_phrase words = {""};
    for (size_t i = 0, used = 0; i < command->words.count; i++, used = strlen(words.text))
        snprintf(words.text + used, sizeof words.text - used, "%s%s", i ? " " : "",
                 command->words.at[i]);
    sc_log(SC_INFO,
           "the model's job read its files through the command %s, which is not run unasked; if "
           "these files need it, give it with --set data.command=COMMAND",
           sc_quote(sc_text_of(words.text)).text);
}

// Names are matched to scores by their place, so a label that moved would get another's score.
static sc_status check_labels(sc_names learnt, const sc_job *job) {
    size_t count = SC_MAX(learnt.count, 1);
    if (sc_job_label_count(job) != count)
        return sc_fail(SC_INVALID, "--set data.label: found %zu; the model has %zu label%s",
                       sc_job_label_count(job), count, count == 1 ? "" : "s");
    for (size_t given = 0; given < job->data.labels.count; given++)
        for (size_t own = 0; own < learnt.count; own++)
            if (own != given &&
                sc_text_alike(sc_text_of(job->data.labels.at[given]), sc_text_of(learnt.at[own])))
                return sc_fail(SC_INVALID,
                               "--set data.label: '%s' stands where the model has '%s'; list the "
                               "columns in the order of the model's labels",
                               job->data.labels.at[given], learnt.at[given]);
    return SC_OK;
}

sc_status sc_model_adapt(sc_model *model, sc_names overrides) {
    sc_job *job = &model->job;
    SC_DEFER(sc_free) SC_ARRAY(const char *) all = {0};
    SC_TRY(SC_APPEND(all, "data.command="));
    for (size_t i = 0; i < overrides.count; i++) {
        const char *assignment = overrides.at[i];
        SC_TRY(check_key(assignment));
        if (sc_sets_key(assignment, "data.label")) // the model keeps its label's type and classes
            SC_TRY(sc_arena_print(&job->arena, &assignment, "data.label.column%s",
                                  assignment + strlen("data.label")));
        SC_TRY(SC_APPEND(all, assignment));
        if (leaves_slots(assignment) && !any_sets(overrides, "data.slot_order"))
            SC_TRY(SC_APPEND(all, "data.slot_order="));
    }
    if (job->data.train.command.words.count > 0 && !any_sets(overrides, "data.command"))
        note_command(&job->data.train.command);
    bool weighted = sc_job_is_weighted(job);
    sc_names labels = job->data.labels; // they stay in its arena
    SC_TRY(sc_job_amend(job, (sc_names){all.count, all.at}));
    SC_TRY(check_labels(labels, job));
    if (job->data.format == SC_UNDETECTED)
        return sc_fail(SC_INVALID, "--set data.format: %s",
                       sc_expected(sc_format_names, SC_FORMATS).text);
    model->command = job->data.train.command;
    if (weighted == sc_job_is_weighted(job))
        return SC_OK;
    // Weights are a feed of the program. With or without it, the parameters are the same.
    SC_DEFER(sc_program_free) sc_program stored = model->program;
    model->program = (sc_program){0};
    return job->model.program ? sc_reweigh_model(job, &stored, &model->program)
                              : sc_build_model(job, &model->program);
}
