#include "common/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *sc_allocate(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return NULL;
    void *block = NULL;
    size_t alignment = bytes >= SC_HUGE_PAGE ? SC_HUGE_PAGE : SC_CACHE_LINE;
    if (posix_memalign(&block, alignment, SC_MAX(bytes, 1)) != 0)
        return NULL;
    if (alignment == SC_HUGE_PAGE)
        madvise(block, bytes, MADV_HUGEPAGE);
    return block;
}

sc_status sc_new(void *pointer_address, size_t count, size_t size) {
    void *block = sc_allocate(count, size);
    memcpy(pointer_address, &block, sizeof block);
    if (!block)
        return sc_out_of_memory();
    memset(block, 0, count * size);
    return SC_OK;
}

void sc_free(void *pointer_address) {
    void *block = NULL;
    memcpy(&block, pointer_address, sizeof block);
    free(block);
    memset(pointer_address, 0, sizeof block);
}

sc_status sc_grow(void *pointer_address, size_t *capacity, size_t kept, size_t needed,
                  size_t size) {
    // The slack keeps a size that wavers from step to step from allocating again.
    size_t grown = SC_MAX(needed, needed + needed / 2 + 8);
    void *old = NULL;
    void *block = sc_allocate(grown, size);
    if (!block)
        return sc_out_of_memory();
    memcpy(&old, pointer_address, sizeof old);
    if (kept > 0)
        memcpy(block, old, kept * size);
    free(old);
    memcpy(pointer_address, &block, sizeof block);
    *capacity = grown;
    return SC_OK;
}

sc_status sc_pages_map(size_t size, sc_pages *pages) {
    size = sc_round_up(size, (size_t)getpagesize());
    size_t slack = size >= SC_HUGE_PAGE ? SC_HUGE_PAGE : 0;
    char *mapped =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return sc_out_of_memory();
    *pages = (sc_pages){mapped, size};
    if (slack == 0)
        return SC_OK;

    size_t head = sc_round_up((uintptr_t)mapped, SC_HUGE_PAGE) - (uintptr_t)mapped;
    if (head > 0)
        munmap(mapped, head);
    munmap(mapped + head + size, slack - head);
    pages->data = mapped + head;
    madvise(pages->data, size, MADV_HUGEPAGE);
    return SC_OK;
}

void sc_pages_unmap(sc_pages *pages) {
    if (pages->data)
        munmap(pages->data, pages->size);
    *pages = (sc_pages){0};
}
