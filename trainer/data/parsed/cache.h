// data.cache: a directory with the parsed rows of each data file. A file's cache is built when it
// is first opened, and again when it is stale or damaged. Threads and processes may share the
// directory; an sc_cached is for one thread at a time.
#pragma once

#include "trainer/data/parsed/cache_file.h"
#include "trainer/data/parser.h"

typedef struct sc_cache sc_cache;

// What it is given must outlive it. It touches no file yet. Without a directory, the data files are
// converted ones, and each is its own cache.
SC_MUST_USE sc_status sc_cache_create(const char *directory, const sc_schema *schema,
                                      const sc_parser *parser, sc_cache **cache);
void sc_cache_destroy(sc_cache **cache);

// One data file's records. A zeroed one is closed.
typedef struct {
    sc_cache *cache;
    const sc_data_file *source;
    sc_cache_file file;
    bool mended;
} sc_cached;

// These may parse the whole file, with all idle workers, or wait while another process does.
SC_MUST_USE sc_status sc_cached_open(sc_cache *cache, const sc_data_file *source, sc_arena *home,
                                     const sc_worker *worker, sc_cached *cached);
SC_MUST_USE sc_status sc_cached_fill(sc_cached *cached, const sc_worker *worker);
SC_MUST_USE sc_status sc_cached_seek(sc_cached *cached, uint64_t row, const sc_worker *worker);

// The record is empty at the end.
SC_MUST_USE static inline sc_status sc_cached_next(sc_cached *cached, const sc_worker *worker,
                                                   sc_text *record) {
    if (cached->file.sound == 0)
        SC_TRY(sc_cached_fill(cached, worker));
    *record = sc_cache_file_take(&cached->file);
    return SC_OK;
}

// About how many bytes of the data file lie behind, for telling progress.
uint64_t sc_cached_bytes_read(const sc_cached *cached);

void sc_cached_close(sc_cached *cached);
