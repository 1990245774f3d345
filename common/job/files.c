#include "common/job/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/encoding.h"
#include "common/base/file.h"
#include "common/base/hash.h"

enum {
    MAX_DEPTH = 16, // of folders; a cycle of links ends here
    MOST_FILES = 1000000,
    LONGEST_LIST = 128 << 20, // bytes
    SAMPLE_BYTES = 16384,
    FEWEST_SAMPLES = 16,  // of a file
    LIST_SAMPLES = 16384, // to be shared among the files
};

typedef struct {
    sc_file_list *list;
    const sc_filter *command; // or NULL
} lister;

void sc_file_list_free(sc_file_list *list) {
    sc_pipes_close(&list->pipes);
    sc_arena_free(&list->arena);
    sc_free(&list->files);
    sc_free(&list->folders);
    *list = (sc_file_list){0};
}

// Hadoop and Spark leave _SUCCESS and .crc files among their parts.
static bool is_data(const char *name) {
    return name[0] != '.' && name[0] != '_';
}

static int keep_entry(const struct dirent *entry) {
    return is_data(entry->d_name);
}

static int compare_entries(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static sc_status add_file(const char *name, sc_data_file file, const lister *l) {
    if (l->list->files.count == MOST_FILES)
        return sc_fail(SC_INVALID, "there are more than %s files; join some of them",
                       sc_thousands(MOST_FILES).text);
    bool is_at_name = file.local == name;
    SC_TRY(sc_arena_print(&l->list->arena, &file.path, "%s", name));
    file.local = is_at_name ? file.path : file.local;
    file.command = l->command;
    return SC_APPEND(l->list->files, file);
}

static sc_status add_pipe(const char *path, const lister *l) {
    const char *name = strcmp(path, SC_STANDARD_INPUT) == 0 ? "standard input" : path;
    if (l->command)
        return sc_fail(SC_INVALID,
                       "%s is a pipe, and data.command is for files; put the command "
                       "before the pipe",
                       name);
    sc_data_file file = {.size = 1};
    SC_TRY(sc_pipe_find(&l->list->pipes, path, &file.pipe));
    for (size_t i = 0; i < l->list->files.count; i++)
        if (l->list->files.at[i].pipe == file.pipe)
            return sc_fail(SC_INVALID, "%s can be read only once, and is named twice", name);
    return add_file(name, file, l);
}

static sc_status add_path(const char *path, int depth, const lister *l);

static sc_status add_folder(const char *path, int depth, const lister *l) {
    if (depth > MAX_DEPTH)
        return sc_fail(SC_INVALID, "%s: folders are nested more than %d deep", path, MAX_DEPTH);
    const char *named = NULL;
    if (depth == 0) {
        SC_TRY(sc_arena_print(&l->list->arena, &named, "%s", path));
        SC_TRY(SC_APPEND(l->list->folders, named));
    }
    SC_DEFER(sc_free) struct dirent **entries = NULL;
    int count = scandir(path, &entries, keep_entry, compare_entries);
    sc_status status = count < 0 ? sc_fail_errno("%s", path) : SC_OK;
    for (int i = 0; i < count; i++) {
        const char *child = NULL;
        if (!status)
            status = sc_arena_print(&l->list->arena, &child, "%s%s%s", path,
                                    path[strlen(path) - 1] == '/' ? "" : "/", entries[i]->d_name);
        if (!status)
            status = add_path(child, depth + 1, l);
        free(entries[i]);
    }
    return status;
}

static sc_status add_path(const char *path, int depth, const lister *l) {
    struct stat info;
    if (stat(path, &info) != 0 || access(path, R_OK) != 0)
        return sc_fail_errno("%s", path);
    if (S_ISDIR(info.st_mode))
        return add_folder(path, depth, l);
    if (S_ISREG(info.st_mode))
        return add_file(path, (sc_data_file){.size = (uint64_t)info.st_size, .local = path}, l);
    if (depth > 0) // nobody may ever write to it
        return sc_fail(SC_INVALID, "%s is not a regular file; move it out of the folder", path);
    return add_pipe(path, l);
}

// The folders that lead to a glob may have brackets in their names. Those that exist are literal.
static sc_status escape_existing(const char *pattern, sc_path *escaped) {
    sc_path prefix;
    SC_TRY(sc_path_print(&prefix, "%s", pattern));
    size_t literal = 0;
    for (char *slash = strchr(prefix.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        literal = sc_is_directory(prefix.text) ? (size_t)(slash - prefix.text) : literal;
        *slash = '/';
    }
    size_t used = 0;
    for (size_t i = 0; i < literal && used + 2 < sizeof prefix.text; i++) {
        if (strchr("*?[\\", pattern[i]))
            prefix.text[used++] = '\\';
        prefix.text[used++] = pattern[i];
    }
    return sc_path_print(escaped, "%.*s%s", (int)used, prefix.text, pattern + literal);
}

static const char *name_before(const char *path, const char *end) {
    while (end > path && end[-1] == '/')
        end--;
    while (end > path && end[-1] != '/')
        end--;
    return end;
}

// Whether a wildcard stands for a name that is not data, in any part of the path.
static bool matches_by_chance(const char *pattern, const char *path) {
    const char *wanted = pattern + strlen(pattern);
    for (const char *found = path + strlen(path); found > path;) {
        wanted = name_before(pattern, wanted);
        found = name_before(path, found);
        if (is_data(wanted) && !is_data(found))
            return true;
    }
    return false;
}

static int is_fatal(const char *folder, int error) {
    return error != ENOENT && error != ENOTDIR;
}

static sc_status find_matches(const char *pattern, glob_t *matches) {
    sc_path escaped;
    SC_TRY(escape_existing(pattern, &escaped));
    int failure = glob(escaped.text, GLOB_NOSORT, is_fatal, matches);
    if (failure == GLOB_NOSPACE)
        return sc_out_of_memory();
    if (failure == GLOB_ABORTED)
        return sc_fail(SC_INVALID, "%s: a folder on the way cannot be read", pattern);
    return SC_OK;
}

static sc_status add_matches(const char *pattern, const lister *l) {
    SC_DEFER(globfree) glob_t matches = {0};
    SC_TRY(find_matches(pattern, &matches));
    if (matches.gl_pathc > 0)
        qsort(matches.gl_pathv, matches.gl_pathc, sizeof *matches.gl_pathv, compare_paths);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (!matches_by_chance(pattern, matches.gl_pathv[i]))
            SC_TRY(add_path(matches.gl_pathv[i], 0, l));
    return SC_OK;
}

static bool is_literal(const char *pattern) {
    return !strpbrk(pattern, "*?[") || sc_exists(pattern);
}

static sc_status add_pattern(const char *pattern, const lister *l) {
    size_t before = l->list->files.count;
    bool literal = is_literal(pattern);
    SC_TRY(literal ? add_path(pattern, 0, l) : add_matches(pattern, l));
    if (l->list->files.count > before)
        return SC_OK;
    return sc_fail(SC_INVALID, "%s: %s", pattern,
                   literal ? "the folder has no files" : "no file matches");
}

bool sc_is_url(const char *name) {
    size_t scheme =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.");
    return scheme > 0 && strncmp(name + scheme, "://", 3) == 0;
}

bool sc_is_local(const char *pattern) {
    if (is_literal(pattern))
        return sc_exists(pattern);
    SC_DEFER(globfree) glob_t matches = {0};
    SC_DEFER(sc_status_free) sc_status trouble = find_matches(pattern, &matches);
    return trouble || matches.gl_pathc > 0; // it is told when the files are listed
}

// ---- Names, as a job or a list has them

static sc_status resolve(const char *base, const char *name, sc_path *path) {
    bool relative = base && name[0] != '/';
    return sc_path_print(path, "%s%s%s", relative ? base : "", relative ? "/" : "", name);
}

// It is handed over as it stands, unless it is a folder or a glob where the command runs.
static sc_status add_for_command(const char *name, const lister *l) {
    sc_path path;
    struct stat info;
    SC_TRY(resolve(l->command->directory, name, &path));
    if (sc_is_url(name) || !sc_is_local(path.text)) {
        if (name[0] == '-')
            return sc_fail(SC_INVALID, "data.command would take %s for an option; give its path",
                           sc_quote(sc_text_of(name)).text);
        return add_file(name, (sc_data_file){.size = 1}, l);
    }
    if (strchr("/-", name[0]) || stat(path.text, &info) != 0 || !S_ISREG(info.st_mode))
        return add_pattern(path.text, l);
    sc_data_file file = {.size = (uint64_t)info.st_size};
    SC_TRY(sc_arena_print(&l->list->arena, &file.local, "%s", path.text));
    return add_file(name, file, l);
}

// `base` is NULL for the working directory.
static sc_status add_name(const char *base, const char *name, const lister *l) {
    if (strncmp(name, SC_STREAMED, strlen(SC_STREAMED)) == 0)
        return sc_fail(SC_INVALID, "these rows came from a table in memory; give it again, or "
                                   "name files in its place");
    sc_path path;
    SC_TRY(resolve(base, name, &path));
    if (l->command) {
        bool elsewhere = base && strcmp(base, l->command->directory) != 0 && sc_is_local(path.text);
        return add_for_command(elsewhere ? path.text : name, l);
    }
    if (sc_is_url(name))
        return sc_fail(SC_INVALID,
                       "%s is not a local file; set data.command to a program that prints it, "
                       "such as 'aws s3 cp {} -' or 'hdfs dfs -cat'",
                       name);
    return add_pattern(path.text, l);
}

static sc_status add_listed(const char *path, const lister *l) {
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return sc_fail(SC_INVALID,
                       "%s is not a regular file; expected one with a name on each line", path);
    SC_DEFER(sc_free) sc_bytes text = {0};
    SC_TRY(sc_read_text_file(path, LONGEST_LIST, &text));
    sc_path folder;
    SC_TRY(sc_path_print(&folder, "%s", path));
    const char *base = dirname(folder.text);
    size_t before = l->list->files.count;
    size_t line = 1;
    for (const char *at = text.at; *at; line++) {
        size_t length = strcspn(at, "\r\n");
        sc_text written = sc_text_trim((sc_text){at, length});
        at += length + (strncmp(at + length, "\r\n", 2) == 0 ? 2 : at[length] != '\0');
        sc_path name;
        SC_TRY_IN(sc_path_print(&name, "%.*s", (int)written.length, written.at), "%s:%zu", path,
                  line);
        if (written.length > 0)
            SC_TRY_IN(add_name(base, name.text, l), "%s:%zu", path, line);
    }
    if (l->list->files.count == before)
        return sc_fail(SC_INVALID, "%s names no file", path);
    return SC_OK;
}

sc_status sc_file_list_expand(const sc_sources *sources, sc_file_list *list) {
    lister l = {list, sources->command.words.count > 0 ? &sources->command : NULL};
    for (size_t i = 0; i < sources->patterns.count; i++) {
        const char *name = sources->patterns.at[i];
        SC_TRY(strcmp(name, SC_STANDARD_INPUT) == 0 ? add_pipe(name, &l)
                                                    : add_name(NULL, name, &l));
    }
    return sources->list ? add_listed(sources->list, &l) : SC_OK;
}

void sc_file_list_heed(sc_file_list *list, const sc_stop_request *stop) {
    for (size_t i = 0; i < list->files.count; i++)
        list->files.at[i].stop = stop;
}

sc_status sc_file_list_refuse_pipes(const sc_file_list *list, const char *why) {
    for (size_t i = 0; i < list->files.count; i++)
        if (list->files.at[i].pipe)
            return sc_fail(SC_INVALID, "%s can be read only once, and %s; save its rows to a file",
                           list->files.at[i].path, why);
    return SC_OK;
}

sc_status sc_file_list_refuse_inside(const sc_file_list *list, const char *out) {
    for (size_t i = 0; i < list->folders.count; i++)
        if (sc_lies_in(out, list->folders.at[i]))
            return sc_fail(SC_INVALID,
                           "--out: %s is within %s, all of which is read as data; choose a path "
                           "outside it",
                           out, list->folders.at[i]);
    return SC_OK;
}

// ---- Fingerprints

// A file is hashed whole if that many samples cover it. Hashing all of a large list would take an
// epoch.
static sc_status take_fingerprint(sc_data_file *file, uint64_t most_samples) {
    if (!file->local) {
        file->fingerprint = sc_hash_text(file->path, 0);
        return SC_OK;
    }
    SC_DEFER(sc_close) int descriptor = open(file->local, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return sc_fail_errno("cannot open");
    uint64_t blocks = (file->size + SAMPLE_BYTES - 1) / SAMPLE_BYTES;
    uint64_t samples = SC_MIN(blocks, most_samples);
    file->fingerprint = file->size;
    for (uint64_t i = 0; i < samples; i++) {
        char sample[SAMPLE_BYTES];
        size_t got = 0;
        uint64_t block = (blocks - 1) * i / SC_MAX(samples - 1, 1);
        if (lseek(descriptor, (off_t)(block * SAMPLE_BYTES), SEEK_SET) < 0)
            return sc_fail_errno("cannot seek");
        SC_TRY(sc_read_fully(descriptor, sample, sizeof sample, &got));
        file->fingerprint = sc_hash_bytes(sample, got, file->fingerprint);
    }
    return SC_OK;
}

sc_status sc_file_list_fingerprint(sc_file_list *list, uint64_t *hash) {
    *hash = sc_hash_bytes(&list->files.count, sizeof list->files.count, *hash);
    for (size_t i = 0; i < list->files.count; i++) {
        sc_data_file *file = &list->files.at[i];
        SC_TRY_IN(take_fingerprint(file, SC_MAX(LIST_SAMPLES / list->files.count, FEWEST_SAMPLES)),
                  "%s", file->path);
        *hash = sc_hash_bytes(&file->fingerprint, sizeof file->fingerprint, *hash);
    }
    return SC_OK;
}

sc_status sc_lasting_fingerprint(const sc_data_file *file, uint64_t *fingerprint) {
    sc_data_file copy = *file;
    SC_TRY_IN(take_fingerprint(&copy, FEWEST_SAMPLES), "%s", file->path);
    *fingerprint = copy.fingerprint;
    return SC_OK;
}
