// A job's profile, for people and as JSON. Operators that never ran are left out.
#pragma once

#include "cli/results.h"
#include "proto/service.pb-c.h"

SC_MUST_USE sc_status sc_print_profile(const Scull__Profile *profile, uint64_t rows);

// NULL when memory runs out.
json_t *sc_profile_json(const Scull__Profile *profile);
