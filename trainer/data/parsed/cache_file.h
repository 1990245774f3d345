// A file of records, in frames of one size that each have a checksum. docs/formats.md gives the
// layout. One thread at a time.
#pragma once

#include "common/base/file.h"
#include "trainer/data/parsed/records.h"

#define SC_CACHE_MAGIC "SCULLROW"

// Raise it when the layout changes, or what a parser makes of a row. A cache is then built anew,
// but converted files are users' data, and their old versions must still be read.
enum { SC_CACHE_VERSION = 1 };

typedef struct {
    uint64_t stamp;       // of all that the records depend on
    uint64_t rows, bytes; // of the records
    uint64_t hash; // of all frames, so that a fingerprint which samples a file misses nothing
} sc_cache_contents;

typedef struct {
    sc_draft *draft;
    sc_cache_contents contents;
    char *frame;
    uint64_t rows_before; // that frame
    size_t first;         // where its first record starts
} sc_cache_writer;

// The draft must be empty. The caller commits it once the writer is finished.
SC_MUST_USE sc_status sc_cache_writer_init(sc_draft *draft, uint64_t stamp,
                                           sc_cache_writer *writer);
SC_MUST_USE sc_status sc_cache_writer_add(sc_cache_writer *writer, sc_text records);
SC_MUST_USE sc_status sc_cache_writer_finish(sc_cache_writer *writer);
void sc_cache_writer_free(sc_cache_writer *writer);

// Like sc_lines, it reads straight into an arena of the caller's, where the records stay. A zeroed
// one is closed.
typedef struct {
    const sc_schema *schema;
    sc_arena *home;
    int descriptor;
    bool open;
    bool damaged; // the last error was the file's fault
    sc_cache_contents contents;
    uint64_t frame, row;    // that come next
    const char *next, *end; // what is read and has not been handed out
    size_t sound;           // how much of that is known to be whole, sound records
} sc_cache_file;

// Takes over the descriptor. A file of another version has the stamp 0.
SC_MUST_USE sc_status sc_cache_file_open(int *descriptor, const sc_schema *schema, sc_arena *home,
                                         sc_cache_file *file);

// Reads on until some records are known to be sound, or the file is at its end.
SC_MUST_USE sc_status sc_cache_file_fill(sc_cache_file *file);

// The next of those, or an empty one if none is left.
static inline sc_text sc_cache_file_take(sc_cache_file *file) {
    if (file->sound == 0)
        return (sc_text){0};
    sc_text record = {file->next, sc_record_size(file->next)};
    file->next += record.length;
    file->sound -= record.length;
    file->row++;
    return record;
}

// Goes to the row with so many before it.
SC_MUST_USE sc_status sc_cache_file_seek(sc_cache_file *file, uint64_t row);

// Puts the records from now on in another arena.
SC_MUST_USE sc_status sc_cache_file_move(sc_cache_file *file, sc_arena *home);

void sc_cache_file_close(sc_cache_file *file);
