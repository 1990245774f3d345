#include "api/run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/checkpoint/prune.h"
#include "common/job/print.h"
#include "deploy/monitor/journal.h"

#define ADVICE "choose another --out, or remove the directory"

static const char lock_name[] = "lock";
static const char job_name[] = "job.yaml";
static const char record_name[] = SC_RUN_RECORD; // written last: it makes the directory a run

static sc_status path_in(const sc_run *run, const char *name, sc_path *path) {
    return sc_path_print(path, "%s/%s", run->path, name);
}

static bool has(const sc_run *run, const char *name) {
    sc_path path;
    SC_DEFER(sc_status_free) sc_status too_long = path_in(run, name, &path);
    return !too_long && sc_exists(path.text);
}

// The lock file comes first, so whatever lies there without one is somebody else's.
static sc_status check_is_ours(const sc_run *run) {
    if (has(run, record_name))
        return SC_OK;
    DIR *listing = opendir(run->path);
    if (!listing)
        return sc_fail_errno("%s", run->path);
    static const char *const ours[] = {".",       "..",     "lost+found",
                                       lock_name, job_name, SC_PROGRAM_COPY};
    sc_names allowed = {has(run, lock_name) ? SC_COUNT(ours) : 3, ours};
    sc_status status = SC_OK;
    for (const struct dirent *entry; !status && (entry = readdir(listing));)
        if (sc_names_find(allowed, entry->d_name) < 0 && !sc_is_draft(entry->d_name))
            status = sc_fail(SC_INVALID, "%s is not a run and holds '%s'; choose another --out",
                             run->path, entry->d_name);
    closedir(listing);
    return status;
}

sc_status sc_run_lock(sc_run *run) {
    sc_path path;
    SC_TRY(path_in(run, lock_name, &path));
    run->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    run->open = run->lock >= 0;
    if (!run->open)
        return sc_fail_errno("cannot write in %s", run->path);
    if (flock(run->lock, LOCK_EX | LOCK_NB) == 0)
        return SC_OK;
    if (errno == EWOULDBLOCK)
        return sc_fail(SC_INVALID,
                       "%s is in use by a running job; choose another --out or, if that job is "
                       "frozen or its machine is lost, end it and wait for its lock to lapse",
                       run->path);
    // A file system without locks, as Lustre can be, must not keep a job from running.
    sc_log(SC_WARNING, "cannot lock %s, so take care that no other job uses it", run->path);
    return SC_OK;
}

static sc_phrase parent_text(const sc_plan *plan) {
    const Scull__WarmStart *warm = plan->ancestry.warm;
    return warm ? sc_hex(warm->parent_digest) : (sc_phrase){""};
}

static json_t *describe_files(const sc_file_list *list) {
    json_t *files = json_array();
    for (size_t i = 0; files && i < list->files.count; i++) {
        const sc_data_file *file = &list->files.at[i];
        // A name need not be UTF-8, which JSON is. It serves only for people to read.
        json_t *entry = json_pack("{s:o?, s:I, s:s}", "path", json_string(file->path), "bytes",
                                  (json_int_t)(file->local ? file->size : 0), "fingerprint",
                                  sc_hex(file->fingerprint).text);
        if (json_array_append_new(files, entry) != 0) {
            json_decref(files);
            return NULL;
        }
    }
    return files;
}

static sc_status write_record(sc_run *run, const sc_plan *plan, const char *arithmetic,
                              double started) {
    json_auto_t *record =
        json_pack("{s:f, s:s, s:o, s:o}", "started", started, "arithmetic", arithmetic, "train",
                  describe_files(&plan->train_files), "valid", describe_files(&plan->valid_files));
    if (plan->ancestry.warm &&
        json_object_set_new(record, "parent", json_string(parent_text(plan).text)) != 0)
        return sc_out_of_memory();
    // Where json_dumps runs out of memory, it may leave out a quote and say nothing.
    size_t size = json_dumpb(record, NULL, 0, JSON_INDENT(2));
    SC_DEFER(sc_free) char *text = sc_allocate(size, 1);
    if (!text || size == 0 || json_dumpb(record, text, size, JSON_INDENT(2)) != size)
        return sc_out_of_memory();
    run->fresh = true;
    sc_path path;
    SC_TRY(path_in(run, SC_PROGRAM_COPY, &path));
    if (plan->job.program)
        SC_TRY(sc_write_file(path.text, plan->program.bytes.at, plan->program.bytes.count));
    SC_TRY(path_in(run, job_name, &path));
    SC_TRY(sc_write_file(path.text, plan->resolved, strlen(plan->resolved)));
    SC_TRY(path_in(run, record_name, &path));
    return sc_write_file(path.text, text, size);
}

// The stored job is printed anew, so that keys which it predates compare by their defaults.
static sc_status check_same_settings(const sc_run *run, const sc_plan *plan) {
    sc_path path;
    const char *stored = NULL;
    SC_DEFER(sc_job_free) sc_job job = {0};
    SC_TRY(path_in(run, job_name, &path));
    SC_TRY_IN(sc_job_load(path.text, (sc_names){0}, &job), "the run in %s is damaged", run->path);
    SC_TRY(sc_job_print(&job, false, &job.arena, &stored));
    sc_phrase was, is;
    if (!sc_first_difference(stored, plan->settings, &was, &is))
        return SC_OK;
    return sc_fail(SC_INVALID, "%s holds a different job, with %s where this one has %s; " ADVICE,
                   run->path, was.text, is.text);
}

static sc_status check_same_parent(const sc_run *run, const json_t *record, const sc_plan *plan) {
    const char *was = json_string_value(json_object_get(record, "parent"));
    if (strcmp(was ? was : "", parent_text(plan).text) == 0)
        return SC_OK;
    return sc_fail(SC_INVALID, "%s holds a different job, which started %s%s; " ADVICE, run->path,
                   was ? "--from the model with the digest " : "without --from", was ? was : "");
}

// Files may have moved; their order and contents may not have changed.
static sc_status check_same_files(const sc_run *run, const json_t *record, const char *key,
                                  const sc_file_list *list) {
    const json_t *stored = json_object_get(record, key);
    if (json_array_size(stored) != list->files.count)
        return sc_fail(SC_INVALID,
                       "%s holds a different job, with %zu files in data.%s where this one has "
                       "%zu; " ADVICE,
                       run->path, json_array_size(stored), key, list->files.count);
    for (size_t i = 0; i < list->files.count; i++) {
        const char *was =
            json_string_value(json_object_get(json_array_get(stored, i), "fingerprint"));
        if (!was || strcmp(was, sc_hex(list->files.at[i].fingerprint).text) != 0)
            return sc_fail(SC_INVALID,
                           "%s holds a different job: %s is not the file that it read; " ADVICE,
                           run->path, list->files.at[i].path);
    }
    return SC_OK;
}

static sc_status check_same_job(const sc_run *run, const sc_plan *plan, double *started) {
    sc_path path;
    json_error_t error;
    SC_TRY(path_in(run, record_name, &path));
    errno = 0; // Jansson takes a want of memory for a fault of the text
    json_auto_t *record = json_load_file(path.text, 0, &error);
    if (!record && errno == ENOMEM)
        return sc_out_of_memory();
    if (!record)
        return sc_fail(SC_INVALID, "%s is damaged: %s; " ADVICE, path.text, error.text);
    *started = json_number_value(json_object_get(record, "started"));
    SC_TRY(check_same_parent(run, record, plan));
    SC_TRY(check_same_settings(run, plan));
    SC_TRY(check_same_files(run, record, "train", &plan->train_files));
    return check_same_files(run, record, "valid", &plan->valid_files);
}

// Nothing tells whether a pipe has the rows that it had before.
static sc_status check_resumable(const sc_run *run, const sc_plan *plan) {
    for (size_t i = 0; i < plan->train_files.files.count; i++)
        if (plan->train_files.files.at[i].pipe)
            return sc_fail(
                SC_INVALID,
                "%s holds a model already, and a job that reads %s cannot resume; " ADVICE,
                run->path, plan->train_files.files.at[i].path);
    return SC_OK;
}

// A model whose job cannot be read back could not be opened.
static sc_status check_storable(const sc_plan *plan) {
    SC_DEFER(sc_job_free) sc_job job = {0};
    SC_TRY_IN(sc_job_parse(job_name, sc_text_of(plan->resolved), (sc_names){0}, &job),
              "cannot store the job; the data's paths must be UTF-8");
    return SC_OK;
}

static sc_status check_place(const char *path, const sc_plan *plan) {
    SC_TRY(sc_file_list_refuse_inside(&plan->train_files, path));
    SC_TRY(sc_file_list_refuse_inside(&plan->valid_files, path));
    return check_storable(plan);
}

sc_status sc_run_check(const char *path, const sc_plan *plan) {
    const sc_run run = {path};
    SC_TRY(check_place(path, plan));
    if (!sc_exists(path))
        return SC_OK;
    SC_TRY(check_is_ours(&run));
    return has(&run, record_name) ? check_same_job(&run, plan, &(double){0}) : SC_OK;
}

sc_status sc_run_claim(const char *path, const sc_plan *plan, const char *arithmetic, sc_run *run) {
    *run = (sc_run){path, .created = !sc_exists(path)};
    SC_TRY(check_place(path, plan));
    SC_TRY(sc_make_directories(path));
    SC_TRY(check_is_ours(run));
    SC_TRY(sc_run_lock(run));
    double started = sc_wall_seconds();
    // A run that begins again keeps its time, and so its id: a pserver may have yet to read the
    // Start of the pserver 0 that this one replaces.
    if (has(run, record_name)) {
        SC_TRY(check_same_job(run, plan, &started));
        SC_DEFER(sc_free) sc_steps saved = {0};
        SC_TRY(sc_list_checkpoints(path, false, &saved));
        if (saved.count > 0)
            return check_resumable(run, plan);
        sc_log(SC_INFO, "%s has no checkpoint, so the job starts from its first step", path);
        sc_checkpoints_prune(path, 1);
    }
    return write_record(run, plan, arithmetic, started);
}

// Each file needs those that were written before it, so a removal must last before the next begins.
static sc_status remove_file(const sc_run *run, const char *name) {
    sc_path path;
    SC_TRY(path_in(run, name, &path));
    if (unlink(path.text) != 0 && errno != ENOENT)
        return sc_fail_errno("cannot remove %s", path.text);
    return sc_sync_directory(run->path);
}

void sc_run_release(sc_run *run) {
    if (!run->open)
        return;
    const char *const written[] = {SC_REPORT_FILE, SC_EVENTS_FILE,  record_name,
                                   job_name,       SC_PROGRAM_COPY, lock_name};
    if (run->fresh)
        sc_checkpoints_prune(run->path, SIZE_MAX);
    bool void_run = run->fresh && !has(run, "checkpoints");
    SC_DEFER(sc_status_free) sc_status left = SC_OK;
    for (size_t i = 0; void_run && !left && i < SC_COUNT(written); i++)
        left = remove_file(run, written[i]);
    if (void_run && run->created)
        rmdir(run->path);
    sc_close(&run->lock);
    run->open = false;
}
