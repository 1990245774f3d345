// Metrics and summaries as JSON, for the command and the library alike.
#pragma once

#include <jansson.h>

#include "common/base/status.h"
#include "common/metrics/named.h"

#define SC_JSON_DIGITS JSON_REAL_PRECISION(12)

// These return NULL when memory runs out.
json_t *sc_number_json(double value);   // null unless it is finite
json_t *sc_name_json(const char *name); // null unless it is UTF-8
json_t *sc_metrics_json(const Scull__Metrics *metrics);
json_t *sc_summary_json(const Scull__Summary *summary, bool with_digest);

// Adds a member and returns the object. It takes both, and either may be NULL.
json_t *sc_json_with(json_t *object, const char *key, json_t *value);

// Appends an element in the same way.
json_t *sc_json_and(json_t *array, json_t *value);

// Takes the value, and gives text for free().
SC_MUST_USE sc_status sc_json_dump(json_t *value, char **text);
