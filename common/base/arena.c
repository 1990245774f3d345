#include "common/base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"

enum {
    SMALLEST_CHUNK = 4096,
    ALIGNMENT = 16,
};

typedef struct sc_chunk {
    struct sc_chunk *next;
    size_t size;
    _Alignas(SC_CACHE_LINE) char data[];
} sc_chunk;

static sc_chunk *pop(sc_chunk **list) {
    sc_chunk *first = *list;
    if (first)
        *list = first->next;
    return first;
}

static sc_chunk *add_chunk(sc_arena *arena, size_t needed) {
    size_t least = arena->chunk ? arena->chunk->size : 0;
    while (arena->spare && arena->spare->size < needed)
        free(pop(&arena->spare));
    sc_chunk *chunk = pop(&arena->spare);
    if (!chunk) {
        size_t size = sc_round_up(SC_MAX(needed, SC_MAX(2 * least, SMALLEST_CHUNK)), SC_CACHE_LINE);
        chunk = sc_allocate(1, sizeof *chunk + size);
        if (!chunk)
            return NULL;
        chunk->size = size;
        ASAN_POISON_MEMORY_REGION(chunk->data, size);
    }
    chunk->next = arena->chunk;
    arena->chunk = chunk;
    return chunk;
}

void *sc_arena_take(sc_arena *arena, size_t size) {
    if (size > PTRDIFF_MAX / 4)
        return NULL;
    // Arrays start on a line of their own, since different threads fill them.
    size_t start = sc_round_up(arena->used, size >= SC_CACHE_LINE ? SC_CACHE_LINE : ALIGNMENT);
    sc_chunk *chunk = arena->chunk;
    if (!chunk || start + size > chunk->size) {
        chunk = add_chunk(arena, size);
        start = 0;
    }
    if (!chunk)
        return NULL;
    arena->used = start + size;
    ASAN_UNPOISON_MEMORY_REGION(chunk->data + start, size);
    return chunk->data + start;
}

sc_status sc_arena_new(sc_arena *arena, void *pointer_address, size_t count, size_t size) {
    size_t bytes = 0;
    void *block = __builtin_mul_overflow(count, size, &bytes) ? NULL : sc_arena_take(arena, bytes);
    memcpy(pointer_address, &block, sizeof block);
    if (!block)
        return sc_out_of_memory();
    memset(block, 0, bytes);
    return SC_OK;
}

sc_status sc_arena_print(sc_arena *arena, const char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *block = length < 0 ? NULL : sc_arena_take(arena, (size_t)length + 1);
    if (!block)
        return sc_out_of_memory();
    va_start(arguments, format);
    vsnprintf(block, (size_t)length + 1, format, arguments);
    va_end(arguments);
    *text = block;
    return SC_OK;
}

void sc_arena_shorten(sc_arena *arena, size_t unused) {
    arena->used -= unused;
    ASAN_POISON_MEMORY_REGION(arena->chunk->data + arena->used, unused);
}

void sc_arena_reset(sc_arena *arena) {
    for (sc_chunk *chunk; (chunk = pop(&arena->chunk)); arena->spare = chunk) {
        ASAN_POISON_MEMORY_REGION(chunk->data, chunk->size);
        chunk->next = arena->spare;
    }
}

void sc_arena_free(sc_arena *arena) {
    while (arena->chunk)
        free(pop(&arena->chunk));
    while (arena->spare)
        free(pop(&arena->spare));
    *arena = (sc_arena){0};
}
