#include "common/ops/control/items.h"

#include <inttypes.h>

sc_tensor sc_first_items(const sc_tensor *tensor, size_t count) {
    sc_tensor first = *tensor;
    int64_t end = (int64_t)count;
    for (int level = 0; level < first.lod.levels; level++) {
        first.lod.counts[level] = end;
        end = first.lod.offsets[level][end];
    }
    first.shape.dims[0] = end;
    return first;
}

sc_tensor sc_without_levels(const sc_tensor *tensor, int levels) {
    sc_tensor inner = *tensor;
    inner.lod = (sc_lod){SC_MAX(tensor->lod.levels - levels, 0)};
    for (int level = 0; level < inner.lod.levels; level++) {
        inner.lod.counts[level] = tensor->lod.counts[level + levels];
        inner.lod.offsets[level] = tensor->lod.offsets[level + levels];
    }
    return inner;
}

static sc_tensor type_of(const sc_tensor *like) {
    return (sc_tensor){like->kind, like->dtype, SC_CPU, like->shape, like->lod};
}

static sc_status duplicate(const void *original, size_t bytes, sc_arena *arena, void **copy) {
    *copy = sc_arena_take(arena, bytes);
    if (!*copy)
        return sc_out_of_memory();
    if (original) // an empty tensor need not have any memory
        memcpy(*copy, original, bytes);
    return SC_OK;
}

static sc_status copy_offsets(sc_lod *lod, int level, sc_arena *arena) {
    void *copy = NULL;
    size_t bytes = ((size_t)lod->counts[level] + 1) * sizeof(int64_t);
    SC_TRY(duplicate(lod->offsets[level], bytes, arena, &copy));
    lod->offsets[level] = copy;
    return SC_OK;
}

sc_status sc_copy_tensor(const sc_tensor *original, sc_arena *arena, sc_tensor *copy) {
    sc_tensor made = type_of(original);
    SC_TRY(duplicate(original->data, sc_data_bytes(original), arena, &made.data));
    for (int level = 0; level < made.lod.levels; level++)
        SC_TRY(copy_offsets(&made.lod, level, arena));
    if (made.kind == SC_SPARSE_ROWS) {
        void *block = NULL;
        SC_TRY(duplicate(original->rows, sc_height(original) * sizeof *made.rows, arena, &block));
        made.rows = block;
    }
    *copy = made;
    return SC_OK;
}

sc_status sc_zeros_like(const sc_tensor *like, sc_arena *arena, sc_tensor *zeros) {
    *zeros = type_of(like);
    return sc_arena_new(arena, &zeros->data, sc_elements(like), sc_dtype_size(like->dtype));
}

static sc_status check_alike(const sc_tensor *found, const sc_tensor *like) {
    sc_shape expected = like->shape;
    expected.dims[0] = SC_ANY;
    if (found->dtype == like->dtype && found->lod.levels == like->lod.levels && expected.rank > 0 &&
        sc_shapes_agree(&found->shape, &expected))
        return SC_OK;
    return sc_fail(SC_INVALID, "found rows of %s %s; expected %s %s", sc_dtype_names[found->dtype],
                   sc_shape_text(&found->shape).text, sc_dtype_names[like->dtype],
                   sc_shape_text(&expected).text);
}

// What an item covers at some level, or at last its rows.
typedef struct {
    int64_t first, end;
} span;

static span descend(const int64_t *offsets, span above) {
    return (span){offsets[above.first], offsets[above.end]};
}

// Counts the joined tensor's rows, and its sequences at each level.
static sc_status measure(const sc_pick *picks, size_t count, sc_tensor *joined) {
    for (size_t i = 0; i < count; i++) {
        const sc_tensor *from = picks[i].from;
        if (i == 0 || from != picks[i - 1].from)
            SC_TRY(check_alike(from, joined));
        if ((int64_t)picks[i].item >= sc_item_count(from))
            return sc_fail(SC_INVALID, "found only %" PRId64 " rows or sequences",
                           sc_item_count(from));
        span covered = {(int64_t)picks[i].item, (int64_t)picks[i].item + 1};
        for (int level = 0; level < from->lod.levels; level++) {
            joined->lod.counts[level] += covered.end - covered.first;
            covered = descend(from->lod.offsets[level], covered);
        }
        joined->shape.dims[0] += covered.end - covered.first;
    }
    return sc_shape_valid(&joined->shape) ? SC_OK : sc_fail(SC_INVALID, "a result is too large");
}

sc_status sc_join_items(const sc_tensor *like, const sc_pick *picks, size_t count, sc_arena *arena,
                        sc_tensor *joined) {
    sc_tensor made = type_of(like);
    made.lod = (sc_lod){like->lod.levels};
    made.shape.dims[0] = 0;
    SC_TRY(measure(picks, count, &made));
    int64_t *last[SC_MAX_LOD_LEVELS] = {0}; // the offset that was written last
    for (int level = 0; level < made.lod.levels; level++) {
        SC_TRY(SC_ARENA_NEW(arena, last[level], (size_t)made.lod.counts[level] + 1));
        made.lod.offsets[level] = last[level];
    }
    char *next = made.data = sc_arena_take(arena, sc_data_bytes(&made));
    if (!next)
        return sc_out_of_memory();

    size_t row_bytes = sc_width(&made) * sc_dtype_size(made.dtype);
    for (const sc_pick *pick = picks; pick < picks + count; pick++) {
        span covered = {(int64_t)pick->item, (int64_t)pick->item + 1};
        for (int level = 0; level < made.lod.levels; level++) {
            const int64_t *offsets = pick->from->lod.offsets[level];
            for (int64_t s = covered.first; s < covered.end; s++, last[level]++)
                last[level][1] = last[level][0] + offsets[s + 1] - offsets[s];
            covered = descend(offsets, covered);
        }
        size_t bytes = (size_t)(covered.end - covered.first) * row_bytes;
        if (bytes > 0)
            memcpy(next, (const char *)pick->from->data + (size_t)covered.first * row_bytes, bytes);
        next += bytes;
    }
    *joined = made;
    return SC_OK;
}

sc_status sc_join_within(const sc_lod *outer, const sc_pick *picks, size_t count, sc_arena *arena,
                         sc_tensor *joined) {
    sc_lod lod = *outer;
    lod.levels = SC_MIN(outer->levels, joined->lod.levels);
    for (int level = 0; level < lod.levels; level++)
        SC_TRY(copy_offsets(&lod, level, arena));
    sc_tensor like = sc_without_levels(joined, lod.levels);
    SC_TRY(sc_join_items(&like, picks, count, arena, joined));
    for (int level = 0; level < joined->lod.levels; level++, lod.levels++) {
        lod.counts[lod.levels] = joined->lod.counts[level];
        lod.offsets[lod.levels] = joined->lod.offsets[level];
    }
    joined->lod = lod;
    return SC_OK;
}

sc_status sc_take_items(const sc_tensor *from, sc_items items, sc_arena *arena, sc_tensor *taken) {
    sc_pick *picks = NULL;
    SC_TRY(SC_ARENA_NEW(arena, picks, items.count));
    for (size_t i = 0; i < items.count; i++)
        picks[i] = (sc_pick){from, items.at[i]};
    return sc_join_items(from, picks, items.count, arena, taken);
}

sc_status sc_put_items(const sc_tensor *part, sc_items places, sc_arena *arena, sc_pick *picks) {
    if (sc_item_count(part) != (int64_t)places.count)
        return sc_fail(SC_INVALID, "a block was given %zu rows or sequences, and gave %" PRId64,
                       places.count, sc_item_count(part));
    sc_tensor *copy = NULL;
    SC_TRY(SC_ARENA_NEW(arena, copy, 1));
    SC_TRY(sc_copy_tensor(part, arena, copy));
    for (size_t i = 0; i < places.count; i++)
        picks[places.at[i]] = (sc_pick){copy, i};
    return SC_OK;
}
