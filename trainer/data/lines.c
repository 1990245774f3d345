#include "trainer/data/lines.h"

#include <fcntl.h>
#include <inttypes.h>

#include "common/base/file.h"
#include "trainer/data/csv.h"

enum { READ_BYTES = 64 << 10 }; // little enough to be in the cache when its rows are handed out

// Moves what is left to the front of the buffer, and reads more behind it.
static sc_status refill(sc_lines *lines) {
    sc_bytes *buffer = &lines->buffer;
    size_t left = buffer->count - lines->start;
    if (left > SC_LONGEST_ROW)
        return sc_fail(SC_INVALID,
                       "%s:%" PRIu64 ": the row is longer than %d MiB; is a quote left open?",
                       lines->path, lines->line, SC_LONGEST_ROW >> 20);
    if (left > 0)
        memmove(buffer->at, buffer->at + lines->start, left);
    buffer->count = left;
    lines->start = 0;
    size_t wanted = SC_MAX(READ_BYTES, left);
    size_t got = 0;
    SC_TRY(SC_RESERVE(*buffer, left + wanted));
    SC_TRY_IN(sc_read_fully(lines->descriptor, buffer->at + left, wanted, &got), "%s", lines->path);
    buffer->count += got;
    lines->fetched += got;
    lines->at_end = got < wanted;
    lines->has_quotes = lines->separator != '\t' && memchr(buffer->at, '"', buffer->count);
    return SC_OK;
}

static bool starts_with(const sc_lines *lines, const char *magic) {
    size_t length = strlen(magic);
    return lines->buffer.count >= length && memcmp(lines->buffer.at, magic, length) == 0;
}

static sc_status check_is_text(const sc_lines *lines) {
    static const char *const others[][2] = {
        {"\x1f\x8b", "is compressed with gzip; unpack it first"},
        {"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it first"},
        {"\xff\xfe", "is in UTF-16; save it as UTF-8"},
        {"\xfe\xff", "is in UTF-16; save it as UTF-8"},
        {"PK\x03\x04", "is a zip archive or a spreadsheet; save it as CSV"},
        {"PAR1\x15", "is in Parquet; save it as CSV"},
    };
    const sc_bytes *start = &lines->buffer;
    for (size_t i = 0; i < SC_COUNT(others); i++)
        if (starts_with(lines, others[i][0]))
            return sc_fail(SC_INVALID, "%s %s", lines->path, others[i][1]);
    if (memchr(start->at, '\0', SC_MIN(start->count, 256)))
        return sc_fail(SC_INVALID, "%s is not text in UTF-8: it has zero bytes", lines->path);
    const char *carriage_return = memchr(start->at, '\r', start->count);
    if (carriage_return && carriage_return + 1 < start->at + start->count &&
        !memchr(start->at, '\n', start->count))
        return sc_fail(SC_INVALID, "%s ends its lines with CR alone; save it with LF or CRLF",
                       lines->path);
    return SC_OK;
}

sc_status sc_lines_open(const char *path, sc_lines *lines) {
    sc_lines_close(lines);
    *lines = (sc_lines){path, open(path, O_RDONLY | O_CLOEXEC), .buffer = lines->buffer, .line = 1};
    lines->buffer.count = 0;
    lines->open = lines->descriptor >= 0;
    if (!lines->open)
        return sc_fail_errno("%s", path);
    posix_fadvise(lines->descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
    SC_TRY(refill(lines));
    lines->start = starts_with(lines, "\xef\xbb\xbf") ? 3 : 0;
    return check_is_text(lines);
}

// Finds the end of the row at `start`, and how many lines it has. False if that needs more bytes.
static inline bool find_row(const sc_lines *lines, size_t *length, uint64_t *count, bool *open) {
    const char *start = lines->buffer.at + lines->start;
    const char *end = lines->buffer.at + lines->buffer.count;
    *open = false;
    *count = 0;
    for (const char *at = start;; at = start + *length + 1) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        if (!newline && !lines->at_end)
            return false;
        *length = (size_t)((newline ? newline : end) - start);
        ++*count;
        if (lines->has_quotes && lines->separator)
            *open = sc_csv_ends_open((sc_text){at, (size_t)(start + *length - at)},
                                     lines->separator, *open);
        if (!*open || !newline)
            return true;
    }
}

// Spreadsheets save an empty row as separators alone.
static inline bool is_blank(const sc_lines *lines, sc_text text) {
    for (size_t i = 0; i < text.length; i++) {
        char c = text.at[i];
        if (c == lines->separator ? lines->keeps_empty_rows : c != ' ' && c != '\t')
            return false;
    }
    return true;
}

sc_status sc_lines_next(sc_lines *lines, sc_line *row) {
    while (lines->start < lines->buffer.count || !lines->at_end) {
        size_t length = 0;
        uint64_t count = 0;
        bool open = false;
        if (!find_row(lines, &length, &count, &open)) {
            SC_TRY(refill(lines));
            continue;
        }
        if (open)
            return sc_fail(SC_INVALID, "%s:%" PRIu64 ": a quote opens here and never closes",
                           lines->path, lines->line);
        *row = (sc_line){{lines->buffer.at + lines->start, length}, lines->line};
        lines->start = SC_MIN(lines->start + length + 1, lines->buffer.count);
        lines->line += count;
        while (row->text.length > 0 && row->text.at[row->text.length - 1] == '\r')
            row->text.length--;
        if (!is_blank(lines, row->text))
            return SC_OK;
    }
    *row = (sc_line){0};
    return SC_OK;
}

void sc_lines_put_back(sc_lines *lines, sc_line row) {
    lines->start = (size_t)(row.text.at - lines->buffer.at);
    lines->line = row.line;
}

void sc_lines_close(sc_lines *lines) {
    if (lines->open)
        sc_close(&lines->descriptor);
    lines->open = false;
}

void sc_lines_free(sc_lines *lines) {
    sc_lines_close(lines);
    sc_free(&lines->buffer);
    *lines = (sc_lines){0};
}
