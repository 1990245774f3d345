#include "pserver/table.h"

#include "common/base/hash.h"

enum {
    FIRST_SLAB_BITS = 10,
    FIRST_SLOTS = 512,
    MAX_ROWS = INT32_MAX,
    // How far each stage of a look-up runs ahead of the next, to overlap their cache misses.
    LOOK_AHEAD = 24,
};

// An empty slot is zero.
typedef struct {
    uint32_t tag;
    uint32_t row_plus_one;
} slot;

// The high half of the hash picked the shard.
static inline uint32_t tag_of(uint64_t key) {
    return (uint32_t)sc_scramble(key);
}

static inline uint64_t home_of(uint32_t tag, uint64_t slot_count) {
    return tag * slot_count >> 32;
}

static inline uint64_t after(uint64_t position, uint64_t slot_count) {
    return position + 1 < slot_count ? position + 1 : 0;
}

static inline int slab_of(uint32_t number) {
    return 31 - __builtin_clz((number >> FIRST_SLAB_BITS) + 1);
}

static inline char *row_at(const sc_table *table, uint32_t number) {
    int slab = slab_of(number);
    uint32_t first = ((1u << slab) - 1) << FIRST_SLAB_BITS;
    return (char *)table->slabs[slab].data + (number - first) * table->row_bytes + sizeof(uint64_t);
}

void *sc_table_row(const sc_table *table, uint32_t number) {
    return row_at(table, number);
}

void sc_table_free(sc_table *table) {
    sc_pages_unmap(&table->index);
    for (int i = 0; i < SC_TABLE_SLABS; i++)
        sc_pages_unmap(&table->slabs[i]);
    *table = (sc_table){.row_bytes = table->row_bytes};
}

// The key's slot, or the empty one where it belongs.
static slot *probe(const sc_table *table, uint64_t key) {
    slot *slots = table->index.data;
    uint32_t tag = tag_of(key);
    uint64_t at = home_of(tag, table->slot_count);
    while (slots[at].row_plus_one &&
           (slots[at].tag != tag || sc_row_key(row_at(table, slots[at].row_plus_one - 1)) != key))
        at = after(at, table->slot_count);
    return &slots[at];
}

// The first row with the key's tag, which is nearly always the key's.
static inline void *guess_row(const sc_table *table, uint64_t key) {
    const slot *slots = table->index.data;
    uint32_t tag = tag_of(key);
    uint64_t at = home_of(tag, table->slot_count);
    while (slots[at].tag != tag && slots[at].row_plus_one)
        at = after(at, table->slot_count);
    if (!slots[at].row_plus_one)
        return NULL;
    char *row = row_at(table, slots[at].row_plus_one - 1);
    const char *start = row - sizeof key;
    for (size_t offset = 0; offset < table->row_bytes; offset += SC_CACHE_LINE)
        __builtin_prefetch(start + offset);
    __builtin_prefetch(start + table->row_bytes - 1);
    return row;
}

static inline void prefetch_home(const sc_table *table, uint64_t key) {
    __builtin_prefetch((slot *)table->index.data + home_of(tag_of(key), table->slot_count));
}

void sc_table_find(const sc_table *table, const uint64_t *keys, size_t count, void **rows) {
    if (table->rows == 0) {
        for (size_t i = 0; i < count; i++)
            rows[i] = NULL;
        return;
    }
    for (size_t i = 0; i < SC_MIN(count, LOOK_AHEAD); i++)
        prefetch_home(table, keys[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            prefetch_home(table, keys[i + LOOK_AHEAD]);
        rows[i] = guess_row(table, keys[i]);
    }
    for (size_t i = 0; i < count; i++) {
        // An absent key is compared with itself, to spare a branch that is hard to predict.
        if (sc_row_key(rows[i] ? rows[i] : (const void *)&keys[i + 1]) == keys[i])
            continue;
        uint32_t found = probe(table, keys[i])->row_plus_one;
        rows[i] = found ? row_at(table, found - 1) : NULL;
    }
}

// Homes rise with tags, so this reads one index and writes the other almost in order.
static sc_status grow_index(sc_table *table) {
    uint64_t slot_count = SC_MAX(2 * table->slot_count, FIRST_SLOTS);
    sc_pages grown;
    SC_TRY(sc_pages_map(slot_count * sizeof(slot), &grown));
    const slot *from = table->index.data;
    slot *to = grown.data;
    for (uint64_t i = 0; i < table->slot_count; i++) {
        if (!from[i].row_plus_one)
            continue;
        uint64_t at = home_of(from[i].tag, slot_count);
        while (to[at].row_plus_one)
            at = after(at, slot_count);
        to[at] = from[i];
    }
    sc_pages_unmap(&table->index);
    table->index = grown;
    table->slot_count = slot_count;
    return SC_OK;
}

static sc_status add_row(sc_table *table, uint64_t key, slot *vacant) {
    if (table->rows == MAX_ROWS)
        return sc_fail(SC_FAILED, "a shard is full, with %d rows; use more pservers", MAX_ROWS);
    int slab = slab_of(table->rows);
    if (!table->slabs[slab].data)
        SC_TRY(sc_pages_map(table->row_bytes << (FIRST_SLAB_BITS + slab), &table->slabs[slab]));
    memcpy(row_at(table, table->rows) - sizeof key, &key, sizeof key);
    *vacant = (slot){tag_of(key), ++table->rows};
    return SC_OK;
}

sc_status sc_table_insert(sc_table *table, uint64_t key, void **row) {
    if (3 * (uint64_t)table->rows >= 2 * table->slot_count)
        SC_TRY(grow_index(table));
    slot *found = probe(table, key);
    if (!found->row_plus_one)
        SC_TRY(add_row(table, key, found));
    *row = row_at(table, found->row_plus_one - 1);
    return SC_OK;
}
