// Memory for many things that die together. One thread at a time; a zeroed arena is empty.
#pragma once

#include <stddef.h>

#include "common/base/status.h"

typedef struct {
    struct sc_chunk *chunk; // the newest, which links to the others
    size_t used;            // of the newest chunk
    struct sc_chunk *spare; // from before the last reset, smallest first
} sc_arena;

// Points `pointer` at `count` zeroed elements.
#define SC_ARENA_NEW(arena, pointer, count) \
    sc_arena_new((arena), &(pointer), (count), sizeof *(pointer))
SC_MUST_USE sc_status sc_arena_new(sc_arena *arena, void *pointer_address, size_t count,
                                   size_t size);

// Returns memory that is not initialised, or NULL.
void *sc_arena_take(sc_arena *arena, size_t size);

SC_MUST_USE SC_PRINTF(3) sc_status
    sc_arena_print(sc_arena *arena, const char **text, const char *format, ...);

// Gives back the end of the block that was taken last.
void sc_arena_shorten(sc_arena *arena, size_t unused);

// Forgets the contents, and keeps the memory for the next round.
void sc_arena_reset(sc_arena *arena);
void sc_arena_free(sc_arena *arena);
