// Reads a text file row by row. A row is a line, or several if a quoted cell spans them; it comes
// without its line ending, and blank ones are passed over. One thread at a time.
#pragma once

#include "common/base/memory.h"
#include "common/base/text.h"

enum { SC_LONGEST_ROW = 16 << 20 };

// A zeroed one is closed.
typedef struct {
    const char *path;
    int descriptor;
    bool open, at_end;
    char separator;        // for telling quoted cells; 0 while it is not known
    bool keeps_empty_rows; // whether separators alone are a row of empty cells, or blank
    bool has_quotes;       // whether the buffer has any that could span lines
    sc_bytes buffer;
    size_t start;     // of what has not been handed out
    uint64_t line;    // at `start`, from 1
    uint64_t fetched; // bytes, from the file
} sc_lines;

typedef struct {
    sc_text text; // NULL at the end; valid until the next call
    uint64_t line;
} sc_line;

// The buffer of a closed reader is used again.
SC_MUST_USE sc_status sc_lines_open(const char *path, sc_lines *lines);
SC_MUST_USE sc_status sc_lines_next(sc_lines *lines, sc_line *row);

// Makes the row that was just read the next one again.
void sc_lines_put_back(sc_lines *lines, sc_line row);

static inline uint64_t sc_lines_bytes_read(const sc_lines *lines) {
    return lines->fetched - (lines->buffer.count - lines->start);
}

void sc_lines_close(sc_lines *lines);
void sc_lines_free(sc_lines *lines);
