#include "deploy/submit/submission.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "deploy/submit/json.h"

enum { LONGEST_STEM = 24, LONGEST_DIRECTORY = PATH_MAX - 256, FORMAT = 1 };

static const char record_name[] = "submission.json", lock_name[] = "lock";

const char *const sc_scheduler_names[SC_SCHEDULERS] = {"ssh", "slurm", "mpi", "k8s"};

sc_path sc_submission_path(const sc_submission *s, const char *name) {
    sc_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", s->directory, name);
    return path;
}

sc_path sc_submission_out(const sc_submission *s) {
    sc_path path;
    bool relative = s->out && s->out[0] != '/';
    snprintf(path.text, sizeof path.text, "%s%s%s", relative ? s->workplace : "",
             relative ? "/" : "", s->out ? s->out : "");
    return path;
}

bool sc_submission_has(const sc_submission *s, const char *name) {
    return sc_exists(sc_submission_path(s, name).text);
}

// A client checks what it has cached of a folder whenever that is opened.
void sc_submission_refresh(const sc_submission *s) {
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    SC_DEFER(sc_close) int directory = open(s->directory, flags);
    SC_DEFER(sc_close) int state = openat(directory, SC_STATE_FOLDER, flags);
}

// On a file system without locks, commands just do not wait for each other.
int sc_submission_lock(const sc_submission *s) {
    int lock = open(sc_submission_path(s, lock_name).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return lock;
}

double sc_submission_now(const sc_submission *s) {
    sc_path path = sc_submission_path(s, lock_name);
    struct stat info;
    return utimensat(AT_FDCWD, path.text, NULL, 0) == 0 && stat(path.text, &info) == 0
               ? (double)info.st_mtime
               : sc_wall_seconds();
}

double sc_submission_age(const sc_submission *s, const char *name) {
    struct stat info;
    return stat(sc_submission_path(s, name).text, &info) == 0
               ? sc_submission_now(s) - (double)info.st_mtime
               : INFINITY;
}

static sc_status enclose(const sc_submission *s, sc_enclosure enclosure) {
    sc_path path = sc_submission_path(s, enclosure.name);
    SC_DEFER(sc_close)
    int file = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, enclosure.secret ? 0600 : 0666);
    size_t size = enclosure.size ?: strlen(enclosure.text);
    return file >= 0 && write(file, enclosure.text, size) == (ssize_t)size && fsync(file) == 0
               ? SC_OK
               : sc_fail_errno("cannot write %s", path.text);
}

sc_status sc_submission_mark(const sc_submission *s, const char *name) {
    return enclose(s, (sc_enclosure){name, ""});
}

void sc_submission_forget_secrets(const sc_submission *s) {
    unlink(sc_submission_path(s, SC_TOKEN_FILE).text);
    unlink(sc_submission_path(s, SC_KEY_FILE).text);
}

void sc_submission_free(sc_submission *s) {
    sc_free(&s->arguments);
    sc_free(&s->passed);
    sc_arena_free(&s->arena);
}

// ---- The user's list: a folder with an entry for each id

static sc_status find_listed(const char *id, sc_path *path) {
    const char *state = getenv("XDG_STATE_HOME");
    bool moved = state && state[0] == '/';
    const char *base = moved ? state : getenv("HOME");
    if (!base || base[0] != '/')
        return sc_fail(SC_INVALID, "there is no home to list jobs in; set XDG_STATE_HOME");
    return sc_path_print(path, "%s%s/scull/jobs/%s", base, moved ? "" : "/.local/state", id);
}

static int by_time(const void *a, const void *b) {
    double first = ((const sc_submission *)a)->submitted_at;
    double second = ((const sc_submission *)b)->submitted_at;
    return (first > second) - (first < second);
}

static sc_status add_listed(const char *id, sc_submissions *all) {
    sc_path path;
    SC_TRY(find_listed(id, &path));
    SC_TRY(SC_APPEND(*all, (sc_submission){0}));
    SC_DEFER(sc_status_free)
    sc_status error = sc_submission_open(path.text, &all->at[all->count - 1]);
    if (error) {
        sc_log(SC_WARNING, "%s", error->message);
        sc_submission_free(&all->at[--all->count]);
    }
    return SC_OK;
}

sc_status sc_list_submissions(sc_submissions *all) {
    sc_path path;
    SC_TRY(find_listed("", &path));
    SC_DEFER(sc_close_listing) DIR *listing = opendir(path.text);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && faccessat(dirfd(listing), entry->d_name, F_OK, 0) == 0)
            SC_TRY(add_listed(entry->d_name, all));
    if (all->count > 0)
        qsort(all->at, all->count, sizeof *all->at, by_time);
    return SC_OK;
}

void sc_submissions_free(sc_submissions *all) {
    for (size_t i = 0; i < all->count; i++)
        sc_submission_free(&all->at[i]);
    sc_free(all);
}

static sc_status place(sc_submission *s, const char *directory) {
    if (strlen(directory) > LONGEST_DIRECTORY)
        return sc_fail(SC_INVALID, "%s: the path is too long", directory);
    return sc_arena_print(&s->arena, &s->directory, "%s", directory);
}

sc_status sc_submission_name(const char *path, const char *parent, sc_submission *s) {
    char stem[LONGEST_STEM + 1] = "";
    size_t length = 0;
    for (const char *c = basename(path); *c && *c != '.' && length < LONGEST_STEM; c++) {
        if (isalpha((unsigned char)*c) || (length > 0 && isdigit((unsigned char)*c)))
            stem[length++] = (char)tolower(*c);
        else if (length > 0 && stem[length - 1] != '-')
            stem[length++] = '-';
    }
    length -= length > 0 && stem[length - 1] == '-';
    stem[length] = '\0';
    uint32_t random = 0;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return sc_fail_errno("cannot draw an id");
    SC_TRY(sc_arena_print(&s->arena, &s->id, "%s-%06x", length ? stem : "job", random >> 8));
    sc_path directory;
    SC_TRY(parent ? sc_path_print(&directory, "%s/submitted/%s", parent, s->id)
                  : find_listed(s->id, &directory));
    return place(s, directory.text);
}

// ---- The record

#define RECORD_FORMAT(list, optional)                                                       \
    "{s:s, s:s, s:s, s:i, s:i, s:i, s:s, s" optional ", s:" list ", s:" list ", s" optional \
    ", s" optional ", s:i, s:i, s:i, s:i, s:f, s:i}"

// Each value comes after `at`, which is nothing to write it and & to read it.
#define RECORD_FIELDS(at, s, on, arguments, passed, format)                                     \
    "id", at(s)->id, "scull_version", at(s)->version, "on", at on, "pservers", at(s)->pservers, \
        "trainers", at(s)->trainers, "workers", at(s)->workers, "workplace", at(s)->workplace,  \
        "out", at(s)->out, "arguments", at arguments, "passed", at passed, "interface",         \
        at(s)->interface, "metrics", at(s)->metrics, "port", at(s)->port, "restarts",           \
        at(s)->restarts, "timeout", at(s)->timeout, "silence", at(s)->silence, "submitted_at",  \
        at(s)->submitted_at, "format", at format

static sc_status write_record(const sc_submission *s) {
    json_t *arguments = sc_json_of_words(sc_names_of(s->arguments));
    json_t *passed = sc_json_of_words(sc_names_of(s->passed));
    json_auto_t *record =
        json_pack(RECORD_FORMAT("o", ":s*"),
                  RECORD_FIELDS(, s, sc_scheduler_names[s->on], arguments, passed, FORMAT));
    if (!record)
        return sc_fail(SC_INVALID, "the paths and options of a submitted job must be UTF-8");
    return sc_write_json(sc_submission_path(s, record_name).text, record);
}

static sc_status adopt(sc_submission *s, const char **text) {
    return *text ? sc_arena_print(&s->arena, text, "%s", *text) : SC_OK;
}

static sc_status adopt_words(sc_submission *s, const json_t *list, sc_words *words) {
    for (size_t i = 0; i < json_array_size(list); i++)
        SC_ADD_WORD(&s->arena, words, "%s", sc_json_text(json_array_get(list, i)));
    return SC_OK;
}

static sc_status read_record(sc_submission *s) {
    sc_path path = sc_submission_path(s, record_name);
    json_error_t error;
    json_auto_t *record = json_load_file(path.text, 0, &error);
    json_t *arguments = NULL, *passed = NULL;
    const char *on = NULL;
    int format = 0;
    if (json_integer_value(json_object_get(record, "format")) > FORMAT)
        return sc_fail(SC_INVALID, "%s is of a later Scull; use that one", path.text);
    if (!record || json_unpack_ex(record, &error, 0, RECORD_FORMAT("o", "?s"),
                                  RECORD_FIELDS(&, s, on, arguments, passed, format)) != 0)
        return sc_fail(SC_INVALID, "%s is damaged: %s", path.text, error.text);
    s->on = sc_names_find((sc_names){SC_SCHEDULERS, sc_scheduler_names}, on);
    bool trains = s->pservers > 0 && s->trainers > 0 && s->workers == 0;
    bool predicts = s->pservers == 0 && s->trainers == 0 && s->workers > 0;
    if (s->on < 0 || !(trains || predicts) || (s->pservers | s->trainers | s->workers) > INT16_MAX)
        return sc_fail(SC_INVALID, "%s is damaged: it has no scheduler or no daemons", path.text);
    const char **texts[] = {&s->id,  &s->version,   &s->workplace,
                            &s->out, &s->interface, &s->metrics};
    for (size_t i = 0; i < SC_COUNT(texts); i++)
        SC_TRY(adopt(s, texts[i]));
    SC_TRY(adopt_words(s, arguments, &s->arguments));
    return adopt_words(s, passed, &s->passed);
}

sc_status sc_submission_create(const sc_submission *s, sc_enclosures enclosures, int *lock) {
    SC_TRY(sc_make_directories(sc_submission_path(s, SC_STATE_FOLDER).text));
    *lock = sc_submission_lock(s);
    for (size_t i = 0; i < enclosures.count; i++)
        SC_TRY(enclose(s, enclosures.at[i]));
    SC_TRY(write_record(s));
    sc_path listed;
    SC_TRY(find_listed("", &listed));
    SC_TRY(sc_make_directories(listed.text));
    SC_TRY(find_listed(s->id, &listed));
    if (strcmp(listed.text, s->directory) != 0 && symlink(s->directory, listed.text) != 0)
        return sc_fail_errno("cannot create %s", listed.text);
    return SC_OK;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    remove(path);
    return 0;
}

void sc_submission_remove(const sc_submission *s) {
    sc_path listed;
    SC_DEFER(sc_status_free) sc_status homeless = find_listed(s->id, &listed);
    if (!homeless)
        unlink(listed.text);
    nftw(s->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

sc_status sc_submission_open(const char *name, sc_submission *s) {
    sc_path path, directory;
    SC_TRY(sc_path_print(&path, "%s/%s", name, record_name));
    if (!sc_exists(path.text) && !strchr(name, '/')) {
        SC_TRY(find_listed(name, &directory));
        SC_TRY(sc_path_print(&path, "%s/%s", directory.text, record_name));
    }
    if (!realpath(path.text, directory.text))
        return errno != ENOENT && errno != ENOTDIR
                   ? sc_fail_errno("%s", path.text)
                   : sc_fail(SC_INVALID,
                             "there is no submitted job %s; expected an id that 'scull status' "
                             "lists, or a directory that 'scull submit' has made",
                             name);
    *strrchr(directory.text, '/') = '\0';
    SC_TRY(place(s, directory.text));
    return read_record(s);
}
