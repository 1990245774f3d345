// The syntax of separated values: quotes, and telling which separator a file uses.
//
// A cell is quoted if a quote is the first thing in it after spaces; inside, two quotes stand for
// one. Any other quote is text. Tab-separated files are often written without regard for quotes,
// so there a cell counts as quoted only if it also ends with one, and never spans lines.
#pragma once

#include "common/base/status.h"
#include "common/base/text.h"

// Whether the text ends inside a quoted cell. `open` says whether it starts inside one.
bool sc_csv_ends_open(sc_text text, char separator, bool open);

// Writes the row's first `limit` cells, trimmed and unquoted, and counts them all. `space` takes
// the text of quoted cells, and must be as long as the row.
SC_MUST_USE sc_status sc_csv_split(sc_text row, char separator, size_t limit, char *space,
                                   sc_text *cells, size_t *count);

// The separator that cuts a file's first row into `cells` cells, if one does. Failing that, a tab
// if the row has any, and else the commonest of comma, semicolon and bar.
char sc_csv_guess_separator(sc_text row, size_t cells);
