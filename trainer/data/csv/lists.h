// The items of a list that is written in one cell.
//
// Without a separator of its own, a list is cut at spaces, commas, semicolons and bars. One that is
// in brackets is read as Python, NumPy, JSON or Postgres would write it: its items may be quoted,
// with escapes, and its words for "no value" are no items.
#pragma once

#include "common/base/text.h"

typedef struct {
    const char *at, *end; // what is left
    char separator;
    char open, close; // its brackets, or 0
    char *space;
    bool keeps_gaps; // whether a word for "no value" is an empty item
    bool unpaired;   // whether a quote has failed to close
    bool abridged;   // whether NumPy's "..." has stood for some items
} sc_list;

bool sc_is_bracketed(sc_text trimmed);

// `separator` may be 0. `space` takes the text of a quoted item, and must be as long as the cell.
sc_list sc_list_of(sc_text trimmed, char separator, char *space);

// Gives the next item, which is trimmed and, but for a gap, not empty. It lasts until the next
// call.
bool sc_list_next(sc_list *list, sc_text *item);
