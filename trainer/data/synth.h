// A synthetic click log in the layout of Criteo's: a label, 13 counts and 26 ids, between tabs.
#pragma once

#include <stdint.h>

#include "common/base/status.h"

// Refuses to replace a file. Labels come from one planted model whatever the seed, so logs with
// different seeds serve as training and test data for each other.
SC_MUST_USE sc_status sc_synthesize(uint64_t rows, uint64_t seed, const char *path);
