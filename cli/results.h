// Metrics and summaries on standard output, for people and as JSON.
#pragma once

#include "api/narration.h"
#include "api/results.h"

// As in "3 bad rows".
sc_phrase sc_bad_rows_text(uint64_t count);

// Prints "name  value", aligned with the lines around it.
SC_PRINTF(2) void sc_print_line(const char *name, const char *format, ...);
void sc_print_metrics(const char *name, const Scull__Metrics *metrics);
void sc_print_summary(const Scull__Summary *summary, bool with_digest);

// Takes the value, which is NULL if memory has run out.
SC_MUST_USE sc_status sc_print_json(json_t *value);
