#include "common/checkpoint/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "common/base/text.h"

sc_status sc_run_token(const char *run, uint64_t *token) {
    sc_path path;
    SC_DEFER(sc_free) sc_bytes record = {0};
    *token = 0;
    SC_TRY(sc_path_print(&path, "%s/" SC_RUN_RECORD, run ? run : ""));
    if (!run || !sc_exists(path.text))
        return SC_OK;
    SC_TRY(sc_read_file(path.text, INT32_MAX, &record));
    *token = sc_hash_bytes(record.at, record.count, 0) | 1;
    return SC_OK;
}

static sc_status directory_of(const char *run, uint64_t steps, sc_path *directory) {
    return sc_path_print(directory, "%s/checkpoints/step-%09" PRIu64, run, steps);
}

static sc_status part_path(const sc_path *directory, size_t rank, sc_path *path) {
    return sc_path_print(path, "%s/part-%05zu", directory->text, rank);
}

static sc_status manifest_path(const sc_path *directory, sc_path *path) {
    return sc_path_print(path, "%s/manifest", directory->text);
}

sc_status sc_part_create(const char *run, uint64_t steps, uint32_t rank, sc_record_writer *writer) {
    sc_path directory;
    sc_path path;
    SC_TRY(directory_of(run, steps, &directory));
    SC_TRY(manifest_path(&directory, &path));
    if (sc_exists(path.text))
        return sc_fail(SC_INVALID, "%s already holds a checkpoint; choose another --out",
                       directory.text);
    SC_TRY(sc_make_directories(directory.text));
    SC_TRY(part_path(&directory, rank, &path));
    return sc_records_create(path.text, writer);
}

sc_status sc_manifest_write(const char *run, const Scull__Manifest *manifest) {
    sc_path directory;
    sc_path path;
    SC_TRY(directory_of(run, manifest->summary->steps, &directory));
    for (size_t rank = 0; rank < manifest->n_parts; rank++) {
        struct stat info;
        SC_TRY(part_path(&directory, rank, &path));
        if (stat(path.text, &info) != 0 || (uint64_t)info.st_size != manifest->parts[rank]->bytes)
            return sc_fail(SC_INVALID,
                           "the part that pserver %zu saved is not at %s; --out must be one "
                           "directory that all pservers share",
                           rank, path.text);
    }
    SC_DEFER(sc_record_writer_free) sc_record_writer writer = {0};
    SC_TRY(manifest_path(&directory, &path));
    SC_TRY(sc_records_create(path.text, &writer));
    SC_TRY(sc_records_write(&writer, &manifest->base));
    SC_TRY(sc_records_commit(&writer));
    SC_TRY(sc_path_print(&path, "%s/checkpoints", run));
    SC_TRY(sc_sync_directory(path.text));
    return sc_sync_directory(run);
}

static void close_listing(DIR **listing) {
    if (*listing)
        closedir(*listing);
}

// Leaves `latest` at -1 if no checkpoint is committed.
static sc_status find_latest(const char *run, int64_t *latest) {
    sc_path directory;
    sc_path path;
    SC_TRY(sc_path_print(&path, "%s/checkpoints", run));
    SC_DEFER(close_listing) DIR *listing = opendir(path.text);
    *latest = -1;
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR ? SC_OK : sc_fail_errno("%s", path.text);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int64_t steps = 0;
        if (strncmp(entry->d_name, "step-", 5) != 0 ||
            !sc_parse_integer(sc_text_of(entry->d_name + 5), &steps) || steps <= *latest)
            continue;
        SC_TRY(directory_of(run, (uint64_t)steps, &directory));
        SC_TRY(manifest_path(&directory, &path));
        *latest = sc_exists(path.text) ? steps : *latest;
    }
    return SC_OK;
}

static void discard_parts(int checkpoints, const char *name) {
    int directory = openat(checkpoints, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SC_DEFER(close_listing) DIR *listing = directory < 0 ? NULL : fdopendir(directory);
    if (!listing || faccessat(directory, "manifest", F_OK, 0) == 0 || errno != ENOENT)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strncmp(entry->d_name, "part-", 5) == 0 || sc_is_draft(entry->d_name))
            unlinkat(directory, entry->d_name, 0);
    unlinkat(checkpoints, name, AT_REMOVEDIR);
}

void sc_checkpoints_discard_unfinished(const char *run) {
    sc_path path;
    SC_DEFER(sc_status_free) sc_status too_long = sc_path_print(&path, "%s/checkpoints", run);
    SC_DEFER(close_listing) DIR *listing = too_long ? NULL : opendir(path.text);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (strncmp(entry->d_name, "step-", 5) == 0)
            discard_parts(dirfd(listing), entry->d_name);
    if (listing)
        rmdir(path.text);
}

sc_status sc_checkpoint_open(const char *run, sc_checkpoint *checkpoint) {
    int64_t steps = 0;
    SC_TRY(find_latest(run, &steps));
    if (steps < 0)
        return SC_OK;
    sc_path path;
    SC_TRY(directory_of(run, (uint64_t)steps, &checkpoint->directory));
    SC_TRY(manifest_path(&checkpoint->directory, &path));
    SC_DEFER(sc_record_reader_free) sc_record_reader reader = {0};
    Scull__Manifest *manifest = NULL;
    SC_TRY(sc_records_open(path.text, &reader));
    SC_TRY(sc_records_read(&reader, &scull__manifest__descriptor, &checkpoint->arena, &manifest));
    if (!manifest->model || !manifest->summary || !manifest->summary->train || reader.bytes_left)
        return sc_records_damaged(&reader, "it is not a manifest");
    checkpoint->manifest = manifest;
    return SC_OK;
}

void sc_checkpoint_free(sc_checkpoint *checkpoint) {
    sc_arena_free(&checkpoint->arena);
    checkpoint->manifest = NULL;
}

sc_status sc_checkpoint_read(const sc_checkpoint *checkpoint,
                             sc_status (*visit)(void *context, const Scull__Section *section),
                             void *context) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    for (size_t rank = 0; rank < checkpoint->manifest->n_parts; rank++) {
        const Scull__Part *part = checkpoint->manifest->parts[rank];
        sc_path path;
        SC_DEFER(sc_record_reader_free) sc_record_reader reader = {0};
        SC_TRY(part_path(&checkpoint->directory, rank, &path));
        SC_TRY_IN(sc_records_open(path.text, &reader), "cannot read the checkpoint");
        while (reader.bytes_left > 0) {
            Scull__Section *section = NULL;
            sc_arena_reset(&arena);
            SC_TRY(sc_records_read(&reader, &scull__section__descriptor, &arena, &section));
            if (visit)
                SC_TRY_IN(visit(context, section), "%s", path.text);
        }
        if (reader.bytes != part->bytes || reader.checksum != part->checksum)
            return sc_records_damaged(&reader, "it is not the part that the manifest lists");
    }
    return SC_OK;
}
