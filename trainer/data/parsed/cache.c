#include "trainer/data/parsed/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/version.h"
#include "trainer/data/parsed/claim.h"
#include "trainer/data/parsed/converted.h"
#include "trainer/data/parsed/packing.h"

static const double line_seconds = 5;
static const double patience_seconds = 30; // with a builder that writes nothing

struct sc_cache {
    const char *directory;
    const sc_schema *schema;
    const sc_parser *parser;
    uint64_t settings; // a hash of those that bear on parsing
    atomic_bool announced;
};

sc_status sc_cache_create(const char *directory, const sc_schema *schema, const sc_parser *parser,
                          sc_cache **cache) {
    // Whatever key a job gains under `data` or `features` is thus heeded.
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    const char *job = NULL;
    SC_TRY(sc_job_print(schema->job, false, &arena, &job));
    const char *rest = strstr(job, "\nmodel:\n");
    uint64_t settings = sc_hash_bytes(job, rest ? (size_t)(rest - job) : strlen(job),
                                      sc_hash_text(SC_VERSION, schema->labelled));
    SC_TRY(SC_NEW(*cache, 1));
    **cache = (sc_cache){directory, schema, parser, settings};
    return SC_OK;
}

void sc_cache_destroy(sc_cache **cache) {
    sc_free(cache);
}

// It depends on the source's name alone, so a new cache replaces the old. The underscore keeps it
// from being taken for data.
static sc_status path_of(const sc_cached *cached, sc_path *path) {
    enum { MOST_SHOWN = 64 };
    const char *whole = cached->source->local ? cached->source->local : cached->source->path;
    const char *name = basename(whole);
    size_t shown = SC_MIN(strlen(name), MOST_SHOWN);
    while (shown > 0 && (name[shown] & 0xc0) == 0x80) // within a character
        shown--;
    return sc_path_print(path, "%s/_%.*s.%016" PRIx64 ".rows", cached->cache->directory, (int)shown,
                         name, sc_hash_text(whole, 0));
}

// The state of a data file and of the job that a cache is made from.
typedef struct {
    uint64_t stamp; // not 0
    struct timespec changed;
} edition;

// No program can set a ctime back, so it tells of every edit.
static void note_file(const struct stat *info, edition *e) {
    uint64_t facts[] = {info->st_ino,          info->st_size,        info->st_mtim.tv_sec,
                        info->st_mtim.tv_nsec, info->st_ctim.tv_sec, info->st_ctim.tv_nsec};
    e->stamp = sc_hash_bytes(facts, sizeof facts, e->stamp);
    if (info->st_ctim.tv_sec >= e->changed.tv_sec)
        e->changed = info->st_ctim;
}

// Whether the shell sends output to the name at `at`, as it does to a log.
static bool is_written(const char *command, const char *at) {
    while (at > command && strchr(" \t'\"", at[-1]))
        at--;
    return at > command && at[-1] == '>';
}

// Notes the files that a command names, which are mostly its scripts.
static void note_scripts(const sc_filter *command, edition *e) {
    static const char between[] = " \t\r\n'\"|;&<>()";
    for (size_t w = 0; w < command->words.count; w++)
        for (const char *at = command->words.at[w]; *at; at += strspn(at, between)) {
            int length = (int)(command->for_shell ? strcspn(at, between) : strlen(at));
            sc_path path;
            struct stat info;
            SC_DEFER(sc_status_free)
            sc_status too_long =
                sc_path_print(&path, "%s/%.*s", *at == '/' ? "" : command->directory, length, at);
            if (!too_long && !is_written(command->words.at[w], at) && stat(path.text, &info) == 0 &&
                S_ISREG(info.st_mode))
                note_file(&info, e);
            at += length;
        }
}

// A name that only a command can read tells nothing of its contents.
static sc_status take_edition(const sc_cached *cached, edition *e) {
    const sc_data_file *source = cached->source;
    struct stat info = {0};
    if (source->local && stat(source->local, &info) != 0)
        return sc_fail_errno("%s", source->path);
    *e = (edition){sc_hash_text(source->path, cached->cache->settings)}; // bad rows name the path
    note_file(&info, e);
    if (source->command) {
        e->stamp = sc_hash_text(source->command->directory, e->stamp);
        note_scripts(source->command, e);
    }
    e->stamp = SC_MAX(e->stamp, 1);
    return SC_OK;
}

// File times move in ticks, so a second edit in the tick of the first would leave no trace. What is
// read after that tick has both.
static void let_tick_pass(struct timespec changed) {
    double tick = changed.tv_nsec == 0 ? 2 : 0.02;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age =
        (double)(now.tv_sec - changed.tv_sec) + 1e-9 * (double)(now.tv_nsec - changed.tv_nsec);
    if (age > -tick && age < tick)
        usleep((useconds_t)(1e6 * (tick - age)));
}

static sc_status advise(sc_status error) {
    if (!error)
        return SC_OK;
    SC_DEFER(sc_status_free) sc_status cause = error;
    return sc_fail(cause->code,
                   "data.cache: %s; name a directory that can be written and has room, or leave "
                   "the key out",
                   cause->message);
}

// ---- Building

typedef struct {
    const sc_data_file *source;
    sc_cache_writer writer;
    double last_line;
} builder;

static void builder_free(builder *b) {
    sc_cache_writer_free(&b->writer);
}

static sc_status write_records(void *context, sc_text records, uint64_t bytes_read) {
    builder *b = context;
    SC_TRY(advise(sc_cache_writer_add(&b->writer, records)));
    if (sc_seconds() < b->last_line + line_seconds)
        return SC_OK;
    char share[16] = "";
    if (bytes_read > 0 && bytes_read <= b->source->size)
        snprintf(share, sizeof share, "%d%%, ", (int)(100 * bytes_read / b->source->size));
    sc_log(SC_INFO, "caching %s: %s%s rows in %" PRIu64 " MiB", b->source->path, share,
           sc_thousands(b->writer.contents.rows).text, b->writer.contents.bytes >> 20);
    // One long sync at the end would look like a frozen builder to those who wait.
    if (fdatasync(b->writer.draft->descriptor) != 0)
        return advise(sc_fail_errno("cannot write %s", b->writer.draft->path.text));
    b->last_line = sc_seconds();
    return SC_OK;
}

static sc_status build(const sc_cached *cached, edition e, const sc_worker *worker,
                       sc_draft *draft) {
    sc_cache *cache = cached->cache;
    if (!atomic_exchange(&cache->announced, true))
        sc_log(SC_INFO, "caching parsed rows in %s, starting with %s", cache->directory,
               cached->source->path);
    let_tick_pass(e.changed);
    SC_DEFER(builder_free) builder b = {cached->source, .last_line = sc_seconds()};
    SC_TRY(advise(sc_cache_writer_init(draft, e.stamp, &b.writer)));
    SC_TRY(sc_pack_file(cache->schema, cache->parser, cached->source, worker, write_records, &b));
    SC_TRY(advise(sc_cache_writer_finish(&b.writer)));
    return advise(sc_draft_commit(draft));
}

// ---- Opening

// Leaves the file closed unless it is there, whole and fresh.
static sc_status try_file(sc_cached *cached, const char *path, uint64_t stamp, bool telling) {
    sc_cache_file *file = &cached->file;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT ? SC_OK : advise(sc_fail_errno("cannot open %s", path));
    SC_DEFER(sc_status_free)
    sc_status damage = sc_cache_file_open(&descriptor, cached->cache->schema, file->home, file);
    if (damage && telling)
        sc_log(SC_WARNING, "%s is damaged, and will be rebuilt: %s", path, damage->message);
    if (damage || file->contents.stamp != stamp)
        sc_cache_file_close(file);
    return SC_OK;
}

static sc_status obtain(sc_cached *cached, const char *path, edition e, const sc_worker *worker) {
    sc_cache_file *file = &cached->file;
    SC_DEFER(sc_claim_release) sc_claim claim = {0};
    SC_TRY(try_file(cached, path, e.stamp, false));
    if (!file->open)
        SC_TRY(advise(sc_make_directories(cached->cache->directory)));
    for (double last_line = sc_seconds(); !file->open && !claim.held;) {
        SC_TRY(advise(sc_claim_try(path, patience_seconds, &claim)));
        SC_TRY(try_file(cached, path, e.stamp, claim.held));
        if (sc_seconds() < last_line + patience_seconds)
            continue;
        last_line = sc_seconds();
        sc_log(SC_INFO, "waiting while another trainer caches %s", cached->source->path);
    }
    if (file->open)
        return SC_OK;
    SC_TRY(build(cached, e, worker, &claim.draft));
    SC_TRY_IN(sc_cache_file_open(&claim.descriptor, cached->cache->schema, file->home, file), "%s",
              path);
    return SC_OK;
}

sc_status sc_cached_open(sc_cache *cache, const sc_data_file *source, sc_arena *home,
                         const sc_worker *worker, sc_cached *cached) {
    sc_cache_file_close(&cached->file);
    *cached = (sc_cached){cache, source, {.home = home}};
    if (!cache->directory)
        return sc_converted_open(source, cache->schema, home, &cached->file);
    sc_path path;
    edition e = {0};
    SC_TRY(path_of(cached, &path));
    SC_TRY(take_edition(cached, &e));
    return obtain(cached, path.text, e, worker);
}

// Takes the error of a read. If the file was at fault, it gets a new one and goes to that row.
static sc_status mend(sc_cached *cached, sc_status error, uint64_t row, const sc_worker *worker) {
    sc_cache_file *file = &cached->file;
    if (!file->damaged || !cached->cache->directory)
        return sc_converted_failed(cached->source, file, error);
    SC_DEFER(sc_status_free) sc_status damage = error;
    sc_path path;
    edition e = {0};
    SC_TRY(path_of(cached, &path));
    SC_TRY(take_edition(cached, &e));
    if (cached->mended || e.stamp != file->contents.stamp)
        return sc_fail(SC_FAILED, "data.cache: %s is damaged: %s; %s", path.text, damage->message,
                       cached->mended ? "it was just rebuilt, so check the disk"
                                      : "its source has changed too, so run the job again");
    cached->mended = true;
    if (sc_path_leads_to(path.text, file->descriptor)) {
        sc_log(SC_WARNING, "%s is damaged, and will be rebuilt: %s", path.text, damage->message);
        if (unlink(path.text) != 0 && errno != ENOENT)
            return advise(sc_fail_errno("cannot remove %s, which is damaged", path.text));
    }
    sc_cache_file_close(file);
    SC_TRY(obtain(cached, path.text, e, worker));
    return sc_cached_seek(cached, row, worker);
}

sc_status sc_cached_fill(sc_cached *cached, const sc_worker *worker) {
    for (sc_status error; (error = sc_cache_file_fill(&cached->file));)
        SC_TRY(mend(cached, error, cached->file.row, worker));
    return SC_OK;
}

sc_status sc_cached_seek(sc_cached *cached, uint64_t row, const sc_worker *worker) {
    sc_status error = sc_cache_file_seek(&cached->file, row);
    return error ? mend(cached, error, row, worker) : SC_OK;
}

uint64_t sc_cached_bytes_read(const sc_cached *cached) {
    const sc_cache_file *file = &cached->file;
    double share = (double)file->row / (double)SC_MAX(file->contents.rows, 1);
    return (uint64_t)(SC_MIN(share, 1) * (double)cached->source->size);
}

void sc_cached_close(sc_cached *cached) {
    sc_cache_file_close(&cached->file);
}
