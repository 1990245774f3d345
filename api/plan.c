#include "api/plan.h"

#include <inttypes.h>

#include "api/complete.h"
#include "common/base/hash.h"
#include "common/passes/distribute.h"
#include "common/passes/fuse.h"
#include "common/passes/prune.h"
#include "trainer/models.h"

sc_status sc_make_scoring_program(const sc_program *model, sc_program *scoring) {
    sc_var_id targets[] = {sc_find_var(model, SC_FETCH_SCORE), sc_find_var(model, SC_FETCH_LOSS)};
    SC_DEFER(sc_program_free) sc_program forward = {0};
    SC_DEFER(sc_program_free) sc_program fused = {0};
    SC_TRY(sc_clone_for_scoring(model, (sc_args){SC_COUNT(targets), targets}, &forward));
    SC_TRY(sc_fuse(&forward, (sc_args){SC_COUNT(targets), targets}, &fused));
    return sc_make_trainer_program(&fused, scoring);
}

static sc_status derive_programs(sc_plan *plan) {
    SC_TRY(sc_program_to_proto(&plan->model, &plan->arena, &plan->stored));
    SC_TRY(sc_make_scoring_program(&plan->model, &plan->scoring));

    SC_DEFER(sc_program_free) sc_program whole = {0};
    SC_DEFER(sc_free) sc_param_grads grads = {0};
    sc_var_id loss = sc_find_var(&plan->model, SC_FETCH_LOSS);
    sc_var_id fetches[] = {sc_find_var(&plan->model, SC_FETCH_SCORE), loss};
    SC_TRY(sc_fuse(&plan->model, (sc_args){SC_COUNT(fetches), fetches}, &whole));
    SC_TRY(sc_append_backward(&whole, loss, (sc_args){0}, &grads));
    SC_TRY(sc_append_optimize(&whole, &grads, &plan->job.optimizer));
    SC_TRY(sc_make_trainer_program(&whole, &plan->training));
    return sc_make_pserver_program(&whole, &plan->serving);
}

sc_status sc_plan_job(const char *path, sc_names overrides, sc_plan *plan) {
    const char *written = NULL;
    plan->path = path;
    SC_TRY(plan->given.job.at ? sc_job_parse(path, plan->given.job, overrides, &plan->job)
                              : sc_job_load(path, overrides, &plan->job));
    SC_TRY(sc_job_load_program(&plan->job, &plan->program));
    SC_TRY(sc_job_print(&plan->job, false, &plan->arena, &written));
    SC_TRY(sc_ancestry_open(&plan->ancestry));
    plan->id = sc_hash_text(written, plan->ancestry.warm ? plan->ancestry.warm->parent_digest : 0);
    return SC_OK;
}

static sc_status check_pipes(const sc_plan *plan, bool shared) {
    const sc_job *job = &plan->job;
    SC_TRY_IN(sc_file_list_refuse_pipes(&plan->valid_files, "validation takes several passes"),
              "%s", job->data.valid.where);
    const char *why = shared                  ? "each daemon reads for itself"
                      : job->train.epochs > 1 ? "train.epochs is above 1"
                      : job->data.cache       ? "data.cache could not tell when it changes"
                                              : NULL;
    if (why)
        SC_TRY_IN(sc_file_list_refuse_pipes(&plan->train_files, why), "%s", job->data.train.where);
    return SC_OK;
}

static sc_status leave_out_learnt(sc_plan *plan) {
    const char *first = plan->train_files.files.at[0].path;
    size_t others = plan->train_files.files.count - 1;
    SC_TRY(sc_ancestry_sift(&plan->ancestry, &plan->train_files));
    if (plan->train_files.files.count > 0)
        return SC_OK;
    return sc_fail(
        SC_INVALID,
        "%s has already learnt %s%s; give new files or, to learn the same again, --relearn",
        plan->ancestry.descent.from, first, others ? " and all other files of data.train" : "");
}

static sc_status list_files(const sc_sources *sources, const sc_file_list *given,
                            sc_file_list *list) {
    if (!given)
        SC_TRY_IN(sc_file_list_expand(sources, list), "%s", sources->where);
    for (size_t i = 0; given && i < given->files.count; i++)
        SC_TRY(SC_APPEND(list->files, given->files.at[i]));
    return SC_OK;
}

static sc_status look_at_data(sc_plan *plan, sc_plan_needs needs) {
    SC_TRY(list_files(&plan->job.data.train, plan->given.train, &plan->train_files));
    if (needs.files)
        SC_TRY(list_files(&plan->job.data.valid, plan->given.valid, &plan->valid_files));
    SC_TRY(check_pipes(plan, needs.shared));
    if (needs.fingerprints || plan->ancestry.warm)
        SC_TRY(leave_out_learnt(plan));
    if (needs.fingerprints) {
        SC_TRY(sc_file_list_fingerprint(&plan->train_files, &plan->data));
        SC_TRY(sc_file_list_fingerprint(&plan->valid_files, &plan->data));
    }
    return sc_complete_job(&plan->job, &plan->train_files, needs.log);
}

sc_status sc_plan_complete(sc_plan *plan, sc_plan_needs needs) {
    if (needs.files || plan->job.features.count == 0)
        SC_TRY(look_at_data(plan, needs));
    SC_TRY(sc_job_print(&plan->job, true, &plan->arena, &plan->resolved));
    SC_TRY(sc_job_print(&plan->job, false, &plan->arena, &plan->settings));
    SC_TRY_IN(sc_build_model(&plan->job, &plan->model), "%s: model", plan->path);
    SC_TRY(sc_ancestry_settle(&plan->ancestry, &plan->job, &plan->model));
    if (needs.log)
        sc_ancestry_warn(&plan->ancestry, &plan->job);
    SC_TRY_IN(derive_programs(plan), "%s: model", plan->path);
    // Or each day would be shuffled, thinned and dropped out like the first.
    plan->dealing = plan->job;
    if (plan->ancestry.warm)
        plan->dealing.train.seed = (int64_t)(sc_random((uint64_t)plan->job.train.seed,
                                                       sc_ancestry_steps(&plan->ancestry)) >>
                                             1);
    return sc_ancestry_count_steps(&plan->ancestry, &plan->serving, &plan->earlier_steps);
}

sc_status sc_plan_check_lanes(const sc_plan *plan, size_t count, const char *what) {
    int64_t lanes = plan->job.train.lanes;
    if (count <= (size_t)lanes)
        return SC_OK;
    return sc_fail(SC_INVALID,
                   "%zu %s cannot share %" PRId64 " lane%s; raise train.lanes or train.batch, or "
                   "use fewer %s",
                   count, what, lanes, lanes == 1 ? "" : "s", what);
}

void sc_plan_free(sc_plan *plan) {
    sc_ancestry_free(&plan->ancestry);
    sc_file_list_free(&plan->valid_files);
    sc_file_list_free(&plan->train_files);
    sc_program_free(&plan->serving);
    sc_program_free(&plan->scoring);
    sc_program_free(&plan->training);
    sc_program_free(&plan->model);
    sc_arena_free(&plan->arena);
    sc_job_free(&plan->job);
    sc_job_program_free(&plan->program);
}
