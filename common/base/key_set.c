#include "common/base/key_set.h"

#include "common/base/hash.h"

sc_status sc_key_set_reset(sc_key_set *set, size_t limit) {
    if (limit > INT32_MAX / 4)
        return sc_fail(SC_INVALID, "%zu ids are too many for one step", limit);
    size_t slots = 16;
    while (slots < 2 * limit)
        slots *= 2;
    set->keys.count = 0;
    set->slots.count = 0;
    SC_TRY(SC_RESERVE(set->keys, limit + 1));
    SC_TRY(SC_RESERVE(set->slots, slots));
    set->slots.count = slots;
    memset(set->slots.at, 0xff, slots * sizeof *set->slots.at);
    return SC_OK;
}

// Whether a key is new is a coin toss, so no branch asks. Each key is first written down under
// the next free number; an empty slot reads as that number, and so matches.
void sc_key_set_add(sc_key_set *set, const uint64_t *keys, size_t count, uint32_t *numbers) {
    uint64_t *distinct = set->keys.at;
    uint32_t *slots = set->slots.at;
    uint32_t mask = (uint32_t)set->slots.count - 1;
    uint32_t next = (uint32_t)set->keys.count;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = keys[i];
        distinct[next] = key;
        uint32_t slot = (uint32_t)(sc_scramble(key) >> 16) & mask;
        uint32_t number = SC_MIN(slots[slot], next);
        while (__builtin_expect(distinct[number] != key, 0)) {
            slot = (slot + 1) & mask;
            number = SC_MIN(slots[slot], next);
        }
        slots[slot] = number;
        numbers[i] = number;
        next += number == next;
    }
    set->keys.count = next;
}

void sc_key_set_free(sc_key_set *set) {
    sc_free(&set->keys);
    sc_free(&set->slots);
    *set = (sc_key_set){0};
}
