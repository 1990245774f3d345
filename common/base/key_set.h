// Numbers distinct keys in the order in which they first appear. One thread at a time.
#pragma once

#include <stdint.h>

#include "common/base/memory.h"

// A zeroed set is ready for sc_key_set_reset.
typedef struct {
    SC_ARRAY(uint64_t) keys; // the distinct keys, by number
    SC_ARRAY(uint32_t) slots;
} sc_key_set;

// Empties the set and makes room for `limit` keys to be added, repeats included.
SC_MUST_USE sc_status sc_key_set_reset(sc_key_set *set, size_t limit);

// Adds the keys, and writes each one's number.
void sc_key_set_add(sc_key_set *set, const uint64_t *keys, size_t count, uint32_t *numbers);

void sc_key_set_free(sc_key_set *set);
