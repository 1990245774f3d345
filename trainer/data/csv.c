#include "trainer/data/csv.h"

static const char *skip_blanks(const char *at, const char *end, char separator) {
    while (at < end && *at != separator && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

static const char *find(const char *at, const char *end, char wanted) {
    while (at < end && *at != wanted)
        at++;
    return at;
}

// The closing quote of a cell whose inside starts at `at`, or `end`.
static const char *find_closing_quote(const char *at, const char *end) {
    at = find(at, end, '"');
    while (end - at >= 2 && at[1] == '"')
        at = find(at + 2, end, '"');
    return at;
}

bool sc_csv_ends_open(sc_text text, char separator, bool open) {
    const char *end = text.at + text.length;
    for (const char *at = text.at; separator != '\t'; at++, open = false) {
        if (!open) {
            at = skip_blanks(at, end, separator);
            open = at < end && *at == '"';
            at += open;
        }
        if (open && (at = find_closing_quote(at, end)) == end)
            return true;
        if ((at = find(at, end, separator)) == end)
            break;
    }
    return false;
}

static sc_text unquote(const char *inside, const char *closing, char **space) {
    const char *start = *space;
    for (const char *at = inside; at < closing; at += *at == '"' ? 2 : 1)
        if (*at != '\r' || at[1] != '\n') // a CRLF copy of a file reads as the file does
            *(*space)++ = *at;
    return (sc_text){start, (size_t)(*space - start)};
}

// Reads the cell at `*at`, and leaves that at its separator or at the end.
static sc_status next_cell(const char **at, const char *end, char separator, char **space,
                           sc_text *cell) {
    const char *start = skip_blanks(*at, end, separator);
    *at = find(start, end, separator);
    *cell = (sc_text){start, (size_t)(*at - start)};
    if (start == end || *start != '"')
        return SC_OK;
    const char *limit = separator == '\t' ? *at : end;
    const char *closing = find_closing_quote(start + 1, limit);
    const char *after = closing < limit ? skip_blanks(closing + 1, end, separator) : limit;
    if (closing < limit && (after == end || *after == separator)) {
        *at = after;
        *cell = unquote(start + 1, closing, space);
    } else if (separator != '\t') {
        return sc_fail(SC_INVALID, "%s in %s; write a quote inside a quoted cell twice",
                       closing < limit ? "text follows the closing quote" : "a quote is left open",
                       sc_quote((sc_text){start, (size_t)(end - start)}).text);
    }
    return SC_OK;
}

sc_status sc_csv_split(sc_text row, char separator, size_t limit, char *space, sc_text *cells,
                       size_t *count) {
    const char *end = row.at + row.length;
    *count = 0;
    for (const char *at = row.at;; at++) {
        sc_text cell;
        SC_TRY_IN(next_cell(&at, end, separator, &space, &cell), "cell %zu", *count + 1);
        if (*count < limit)
            cells[*count] = sc_text_trim(cell);
        ++*count;
        if (at == end)
            return SC_OK;
    }
}

static size_t count_cells(sc_text row, char separator) {
    size_t cells = 1;
    bool quoted = false;
    for (size_t i = 0; i < row.length; i++) {
        quoted ^= row.at[i] == '"' && separator != '\t';
        cells += row.at[i] == separator && !quoted;
    }
    return cells;
}

char sc_csv_guess_separator(sc_text row, size_t cells) {
    for (const char *candidate = "\t,;|"; cells > 1 && *candidate; candidate++)
        if (count_cells(row, *candidate) == cells)
            return *candidate;
    char best = ',';
    for (const char *candidate = ";|"; *candidate; candidate++)
        if (count_cells(row, *candidate) > count_cells(row, best))
            best = *candidate;
    // Tabs around the cells of another separator are padding.
    size_t tabs = count_cells(row, '\t');
    bool padded = false;
    for (size_t i = 1; i < row.length; i++)
        padded |= row.at[i] == '\t' && row.at[i - 1] == best;
    return (char)(tabs > 1 && !padded ? '\t' : best);
}
