// XXH3 for text and files, and a quick scrambler for keys.
#pragma once

#include <stdint.h>
#include <string.h>

// Inlined, because most of the text that is hashed is a cell of a few bytes.
#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t sc_hash_bytes(const void *data, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(data, size, seed);
}

static inline uint64_t sc_hash_text(const char *text, uint64_t seed) {
    return sc_hash_bytes(text, strlen(text), seed);
}

// Spreads keys over shards and slots. Keys that a format gives ready-made follow any pattern, and
// the high bits of one product would show it. Nothing stored depends on this function.
static inline uint64_t sc_scramble(uint64_t key) {
    key *= 0x9e3779b97f4a7c15u;
    return (key ^ (key >> 32)) * 0xd6e8feb86659fd93u;
}

// Maps a uniform 32-bit value to [0, count) without dividing.
static inline uint32_t sc_reduce(uint32_t value, uint32_t count) {
    return (uint32_t)(((uint64_t)value * count) >> 32);
}
