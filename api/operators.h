// The registry of operators as JSON, for `scull ops --json` and for the library.
#pragma once

#include <jansson.h>

// NULL when memory runs out.
json_t *sc_operators_json(void);
