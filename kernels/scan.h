// Finds the cells of a line of text.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A scan reads up to this many bytes past the line, and writes as many entries past its cells.
enum { SC_SCAN_SLACK = 64 };

// Writes where each cell ends, heeding no quotes, and returns the number of cells. Past `limit`
// cells it may stop, and returns some number above the limit. `plain` tells that the line has no
// quote, dot, space or tab, other than as separators, so that its cells need no cleaning.
typedef size_t (*sc_scan)(const char *line, uint32_t length, char separator, size_t limit,
                          uint32_t *ends, bool *plain);
