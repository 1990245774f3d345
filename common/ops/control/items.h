// Takes tensors apart, and puts them together, by items. A tensor's items are its sequences if it
// has offsets, and else its rows. All is in the host's memory, and new tensors lie in the arena.
#pragma once

#include "common/base/arena.h"
#include "common/tensor/tensor.h"

typedef struct {
    const size_t *at;
    size_t count;
} sc_items;

typedef struct {
    const sc_tensor *from;
    size_t item;
} sc_pick;

// For a type, it may be SC_ANY.
static inline int64_t sc_item_count(const sc_tensor *tensor) {
    return tensor->lod.levels > 0 ? tensor->lod.counts[0] : (int64_t)sc_height(tensor);
}

// Views: of the first items, and without the outer levels of offsets, as far as there are any.
sc_tensor sc_first_items(const sc_tensor *tensor, size_t count);
sc_tensor sc_without_levels(const sc_tensor *tensor, int levels);

// `copy` may be the original's own struct.
SC_MUST_USE sc_status sc_copy_tensor(const sc_tensor *original, sc_arena *arena, sc_tensor *copy);

// It shares the offsets of `like`.
SC_MUST_USE sc_status sc_zeros_like(const sc_tensor *like, sc_arena *arena, sc_tensor *zeros);

// Joins items, which must be like those of `like`.
SC_MUST_USE sc_status sc_join_items(const sc_tensor *like, const sc_pick *picks, size_t count,
                                    sc_arena *arena, sc_tensor *joined);

// The same for items that lie within sequences. `joined` comes as a type, and its outer levels, as
// far as it has any, become copies of those in `outer`.
SC_MUST_USE sc_status sc_join_within(const sc_lod *outer, const sc_pick *picks, size_t count,
                                     sc_arena *arena, sc_tensor *joined);

SC_MUST_USE sc_status sc_take_items(const sc_tensor *from, sc_items items, sc_arena *arena,
                                    sc_tensor *taken);

// Copies a part of a tensor that is still to be joined. Its item i becomes picks[places.at[i]].
SC_MUST_USE sc_status sc_put_items(const sc_tensor *part, sc_items places, sc_arena *arena,
                                   sc_pick *picks);
