#include "pserver/store.h"

#include "common/base/random.h"

static sc_status find_fields(const sc_program *program, sc_var_id param, sc_row_fields *fields) {
    for (sc_var_id id = param; id < program->vars.count; id++) {
        if (id != param && program->vars.at[id].owner != param)
            continue;
        if (fields->count == SC_MAX_FIELDS)
            return sc_fail(SC_INVALID, "%s has too much state", program->vars.at[param].name);
        fields->at[fields->count].var = id;
        fields->at[fields->count].offset = fields->width;
        fields->at[fields->count].width = sc_width(&program->types.at[id]);
        fields->width += fields->at[fields->count++].width;
    }
    return SC_OK;
}

static inline void draw(const sc_math *math, sc_init init, size_t count, uint64_t stream,
                        size_t first, float *values) {
    if (init.kind == SC_INIT_GAUSSIAN)
        math->gaussian(count, stream, first, init.value, values);
    else if (init.kind == SC_INIT_UNIFORM)
        math->uniform(count, stream, first, init.value, values);
    else
        math->fill(count, init.value, values);
}

// Writes over zeros.
static inline void draw_row(const sc_store *store, const sc_held *held, uint64_t key, float *row) {
    size_t drawn = held->piece->width - (size_t)held->init.zero_columns;
    if (drawn > 0)
        draw(store->math, held->init, drawn, sc_random(held->random, key), 0, row);
}

sc_status sc_store_init(const sc_program *program, const sc_placement *placement, uint32_t rank,
                        uint64_t seed, const sc_math *math, sc_store *store) {
    sc_holding holding = placement->holdings[rank];
    *store = (sc_store){program, placement, math, rank, .shards = sc_shard_pieces(placement)};
    SC_TRY(SC_NEW(store->held, holding.count));
    store->count = holding.count;
    for (size_t i = 0; i < store->count; i++) {
        sc_held *held = &store->held[i];
        const sc_piece *piece = held->piece = &placement->pieces.at[holding.first + i];
        held->init = program->vars.at[piece->var].init;
        held->random = sc_random_stream(seed, program->vars.at[piece->var].name);
        SC_TRY(find_fields(program, piece->var, &held->fields));
        held->table = sc_table_of_width(held->fields.width);
        if (i < store->shards)
            continue;
        SC_TRY(SC_NEW(held->block, piece->rows * held->fields.width));
        draw(math, held->init, piece->rows * piece->width, held->random,
             piece->first_row * piece->width, held->block);
    }
    return SC_OK;
}

void sc_store_free(sc_store *store) {
    for (size_t i = 0; i < store->count; i++) {
        sc_table_free(&store->held[i].table);
        sc_free(&store->held[i].block);
    }
    sc_free(&store->held);
    *store = (sc_store){0};
}

enum { RUN = 256 }; // keys whose rows are loaded together

// Lists the rows that have no address. There is no branch, since which those are is a coin toss.
static inline size_t find_absent(void *const *rows, size_t count, uint16_t *absent) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        absent[found] = (uint16_t)i;
        found += !rows[i];
    }
    return found;
}

void sc_store_pull(const sc_store *store, const sc_held *held, const uint64_t *keys, size_t count,
                   bool zeros, void **rows, float *weights) {
    size_t width = held->piece->width;
    for (size_t first = 0; first < count; first += RUN) {
        size_t run = SC_MIN(RUN, count - first);
        uint16_t absent[RUN];
        void *sources[RUN];
        float *packed = weights + first * width;
        sc_table_find(&held->table, keys + first, run, rows + first);
        size_t absences = find_absent(rows + first, run, absent);
        memcpy(sources, rows + first, run * sizeof *sources);
        for (size_t a = 0; a < absences; a++) {
            float *row = sources[absent[a]] = packed + absent[a] * width;
            memset(row, 0, width * sizeof *row);
            if (!zeros)
                draw_row(store, held, keys[first + absent[a]], row);
        }
        store->math->load_rows(run, width, sources, 0, packed);
    }
}

sc_status sc_store_create_rows(const sc_store *store, sc_held *held, const uint64_t *keys,
                               size_t count, void **rows) {
    uint32_t shard_count = sc_shard_count(store->placement);
    for (size_t first = 0; first < count; first += RUN) {
        uint16_t absent[RUN];
        size_t absences = find_absent(rows + first, SC_MIN(RUN, count - first), absent);
        for (size_t a = 0; a < absences; a++) {
            size_t i = first + absent[a];
            if (sc_shard_of(keys[i], shard_count) != held->piece->shard)
                return sc_fail(SC_FAILED, "a key was sent to the wrong shard");
            SC_TRY(sc_table_insert(&held->table, keys[i], &rows[i]));
            draw_row(store, held, keys[i], rows[i]);
        }
    }
    return SC_OK;
}
