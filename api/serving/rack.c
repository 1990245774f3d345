#include "api/serving/rack.h"

#include "common/base/bits.h"

enum {
    BUCKET_KEYS = 4, // on average: half a cache line, for a byte of index for each
    BURST = 32,      // look-ups whose cache misses overlap
};

static size_t shard_of(uint64_t key) {
    return key >> (64 - SC_RACK_BITS);
}

// Keys are hashes, so they fill the buckets evenly. Buckets rise as keys do.
static uint32_t bucket_of(const sc_rack *rack, uint64_t key) {
    return sc_reduce((uint32_t)(key << SC_RACK_BITS >> 32), rack->buckets);
}

void sc_rack_free(sc_rack *rack) {
    if (!rack)
        return;
    sc_free(&rack->starts);
    sc_free(&rack->keys);
    sc_free(&rack->rows);
    sc_free(&rack->deleted);
    sc_free(&rack);
}

void sc_racked_table_free(sc_racked_table *table) {
    for (size_t s = 0; s < SC_RACKS; s++) {
        for (sc_rack *rack = table->racks[s], *below; rack; rack = below) {
            below = rack->below;
            sc_rack_free(rack);
        }
        table->racks[s] = NULL;
    }
}

// ---- Building

// The keys and rows of a rack whose size is not known yet.
typedef struct {
    size_t row_bytes;
    SC_ARRAY(uint64_t) keys;
    SC_ARRAY(bool) deleted;
    sc_bytes rows;
    bool deletes;
} pile;

static void pile_free(pile *p) {
    sc_free(&p->keys);
    sc_free(&p->deleted);
    sc_free(&p->rows);
}

static sc_status pile_reserve(pile *p, size_t count) {
    SC_TRY(SC_RESERVE(p->keys, count));
    SC_TRY(SC_RESERVE(p->deleted, count));
    return SC_RESERVE(p->rows, count * p->row_bytes);
}

static sc_status pile_add(pile *p, uint64_t key, const void *row) {
    SC_TRY(pile_reserve(p, p->keys.count + 1));
    p->keys.at[p->keys.count++] = key;
    p->deleted.at[p->deleted.count++] = !row;
    p->deletes |= !row;
    if (row)
        memcpy(p->rows.at + p->rows.count, row, p->row_bytes);
    p->rows.count += p->row_bytes;
    return SC_OK;
}

static void *copy_of(const void *data, size_t size) {
    void *copy = sc_allocate(size, 1);
    return copy && size > 0 ? memcpy(copy, data, size) : copy;
}

// Empties the pile into a new rack.
static sc_status seal(pile *p, sc_rack **sealed) {
    size_t count = p->keys.count;
    if (count >= UINT32_MAX)
        return sc_fail(SC_INVALID, "a table has too many rows to be served");
    sc_rack *rack = NULL;
    SC_TRY(SC_NEW(rack, 1));
    *rack = (sc_rack){NULL, (uint32_t)count, (uint32_t)(count / BUCKET_KEYS + 1)};
    rack->starts = sc_allocate(rack->buckets + 1, sizeof *rack->starts);
    rack->keys = copy_of(p->keys.at, count * sizeof *rack->keys);
    rack->rows = copy_of(p->rows.at, p->rows.count);
    rack->deleted = p->deletes ? copy_of(p->deleted.at, count * sizeof(bool)) : NULL;
    if (!rack->starts || !rack->keys || !rack->rows || (p->deletes && !rack->deleted)) {
        sc_rack_free(rack);
        return sc_out_of_memory();
    }
    for (uint32_t bucket = 0, i = 0; bucket <= rack->buckets; bucket++) {
        while (i < count && bucket_of(rack, rack->keys[i]) < bucket)
            i++;
        rack->starts[bucket] = i;
    }
    p->keys.count = p->deleted.count = p->rows.count = 0;
    p->deletes = false;
    *sealed = rack;
    return SC_OK;
}

sc_status sc_rack_rows(const sc_layered_table *from, size_t room, sc_racked_table *table) {
    table->form = from->form;
    SC_DEFER(pile_free) pile p = {sc_row_bytes(&from->form)};
    SC_DEFER(sc_walk_close) sc_walk walk = {0};
    SC_TRY(sc_walk_open(from, room, &walk));
    SC_TRY(sc_walk_step(&walk));
    while (!walk.ended) {
        size_t shard = shard_of(walk.key);
        while (!walk.ended && shard_of(walk.key) == shard) {
            SC_TRY(pile_add(&p, walk.key, walk.row));
            SC_TRY(sc_walk_step(&walk));
        }
        sc_rack *rack = NULL;
        SC_TRY(seal(&p, &rack));
        table->racks[shard] = rack;
    }
    return SC_OK;
}

static const void *row_at(const sc_rack *rack, size_t place, size_t row_bytes) {
    return rack->deleted && rack->deleted[place] ? NULL : rack->rows + place * row_bytes;
}

sc_status sc_rack_merge(const sc_row_form *form, const sc_rack *upper, sc_rack **merged) {
    const sc_rack *lower = upper->below;
    SC_DEFER(pile_free) pile p = {sc_row_bytes(form)};
    SC_TRY(pile_reserve(&p, (size_t)upper->count + lower->count));
    for (size_t u = 0, l = 0; u < upper->count || l < lower->count;) {
        bool above = l == lower->count || (u < upper->count && upper->keys[u] <= lower->keys[l]);
        uint64_t key = above ? upper->keys[u] : lower->keys[l];
        const void *row = above ? row_at(upper, u++, p.row_bytes) : row_at(lower, l, p.row_bytes);
        l += l < lower->count && lower->keys[l] == key;
        if (row || lower->below)
            SC_TRY(pile_add(&p, key, row));
    }
    SC_TRY(seal(&p, merged));
    (*merged)->below = lower->below;
    return SC_OK;
}

// ---- Looking up

static const void *find_row(const sc_rack *rack, uint64_t key, size_t row_bytes) {
    for (; rack; rack = rack->below) {
        const uint32_t *start = &rack->starts[bucket_of(rack, key)];
        size_t first = start[0];
        for (size_t count = start[1] - first; count > 1; count -= count / 2)
            first += rack->keys[first + count / 2] <= key ? count / 2 : 0;
        if (first < start[1] && rack->keys[first] == key)
            return row_at(rack, first, row_bytes);
    }
    return NULL;
}

// Each pass asks for what the next one reads: the bucket, its keys, and the row.
static void look_up_burst(const sc_racked_table *table, const uint64_t *keys, size_t count,
                          float *values) {
    size_t row_bytes = sc_row_bytes(&table->form);
    const sc_rack *racks[BURST];
    const void *rows[BURST];
    for (size_t i = 0; i < count; i++)
        if ((racks[i] = table->racks[shard_of(keys[i])]))
            sc_prefetch_line(&racks[i]->starts[bucket_of(racks[i], keys[i])]);
    for (size_t i = 0; i < count; i++)
        if (racks[i])
            sc_prefetch_line(&racks[i]->keys[racks[i]->starts[bucket_of(racks[i], keys[i])]]);
    for (size_t i = 0; i < count; i++)
        if ((rows[i] = find_row(racks[i], keys[i], row_bytes)))
            sc_prefetch(rows[i], row_bytes);
    for (size_t i = 0; i < count; i++, values += table->form.width) {
        if (rows[i])
            sc_row_values(&table->form, rows[i], values);
        else
            memset(values, 0, table->form.width * sizeof *values);
    }
}

void sc_racked_look_up(const sc_racked_table *table, const uint64_t *keys, size_t count,
                       float *values) {
    for (size_t first = 0; first < count; first += BURST)
        look_up_burst(table, keys + first, SC_MIN(count - first, BURST),
                      values + first * table->form.width);
}

size_t sc_racked_keys(const sc_racked_table *table, size_t most, uint64_t *keys) {
    size_t row_bytes = sc_row_bytes(&table->form);
    size_t count = 0;
    for (size_t s = 0; s < SC_RACKS; s++) {
        const sc_rack *top = table->racks[s];
        for (const sc_rack *rack = top; rack; rack = rack->below)
            for (size_t i = 0; i < rack->count; i++) {
                const void *row = row_at(rack, i, row_bytes);
                if (!row || (rack != top && find_row(top, rack->keys[i], row_bytes) != row))
                    continue;
                if (count++ < most)
                    keys[count - 1] = rack->keys[i];
            }
    }
    return count;
}
