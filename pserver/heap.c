#include "pserver/heap.h"

#include <string.h>

enum { SHARED_BYTES = 8 * SC_HUGE_PAGE }; // at a time; a page costs nothing until it is touched

static sc_status add_shared(sc_heap *heap) {
    SC_TRY(SC_RESERVE(heap->shared, heap->shared.count + 1));
    SC_TRY(sc_pages_map(SHARED_BYTES, &heap->shared.at[heap->shared.count]));
    return SC_APPEND(heap->vacant, heap->shared.at[heap->shared.count++]);
}

// The smallest vacancy that fits. It is most often an index that a shard has outgrown.
static sc_status cut(sc_heap *heap, size_t size, sc_pages *block) {
    sc_pages *best = NULL;
    for (size_t i = 0; i < heap->vacant.count; i++)
        if (heap->vacant.at[i].size >= size && (!best || heap->vacant.at[i].size < best->size))
            best = &heap->vacant.at[i];
    if (!best) {
        SC_TRY(add_shared(heap));
        best = &heap->vacant.at[heap->vacant.count - 1];
    }
    *block = (sc_pages){best->data, size};
    *best = (sc_pages){(char *)best->data + size, best->size - size};
    if (best->size == 0)
        *best = heap->vacant.at[--heap->vacant.count];
    return SC_OK;
}

sc_status sc_heap_take(sc_heap *heap, size_t size, sc_pages *block) {
    size = sc_round_up(size, SC_CACHE_LINE);
    if (size >= SC_HUGE_PAGE)
        return sc_pages_map(size, block);
    pthread_mutex_lock(&heap->mutex);
    sc_status status = cut(heap, size, block);
    pthread_mutex_unlock(&heap->mutex);
    if (!status)
        memset(block->data, 0, size);
    return status;
}

void sc_heap_give_back(sc_heap *heap, sc_pages *block) {
    if (!block->data || block->size >= SC_HUGE_PAGE) {
        sc_pages_unmap(block);
        return;
    }
    pthread_mutex_lock(&heap->mutex);
    sc_status unlisted = SC_APPEND(heap->vacant, *block); // it then idles until the heap is freed
    pthread_mutex_unlock(&heap->mutex);
    sc_status_free(&unlisted);
    *block = (sc_pages){0};
}

void sc_heap_free(sc_heap *heap) {
    for (size_t i = 0; i < heap->shared.count; i++)
        sc_pages_unmap(&heap->shared.at[i]);
    sc_free(&heap->shared);
    sc_free(&heap->vacant);
    *heap = (sc_heap)SC_EMPTY_HEAP;
}
