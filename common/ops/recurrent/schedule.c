#include "common/ops/recurrent/schedule.h"

// A band with fewer sequences spends more of each step on reading the weights.
enum { BAND_SEQUENCES = 32 };

static int64_t offset_at(const int64_t *offsets, size_t sequence) {
    return offsets ? offsets[sequence] : (int64_t)sequence;
}

static size_t length_at(const int64_t *offsets, size_t sequence) {
    return (size_t)(offset_at(offsets, sequence + 1) - offset_at(offsets, sequence));
}

// A counting sort. Those of length n come after the running[n] that are longer.
static sc_status rank(sc_arena *arena, const int64_t *offsets, bool reverse, sc_schedule *s) {
    size_t longest = 0;
    for (size_t i = 0; i < s->count; i++)
        longest = SC_MAX(longest, length_at(offsets, i));
    size_t *placed = NULL;
    SC_TRY(SC_ARENA_NEW(arena, placed, longest + 1));
    SC_TRY(SC_ARENA_NEW(arena, s->running, longest + 1));
    for (size_t i = 0; i < s->count; i++)
        if (length_at(offsets, i) > 0)
            s->running[length_at(offsets, i) - 1]++;
    for (size_t step = longest; step > 0; step--)
        s->running[step - 1] += s->running[step];
    for (size_t i = 0; i < s->count; i++) {
        size_t length = length_at(offsets, i);
        size_t place = s->running[length] + placed[length]++;
        s->sequences[place] = (uint32_t)i;
        s->ranks[i] = (uint32_t)place;
        s->lengths[place] = length;
        s->starts[place] = reverse ? offset_at(offsets, i + 1) - 1 : offset_at(offsets, i);
    }
    return SC_OK;
}

// Bands have about as many rows each. They follow from the lengths alone, so that products round
// alike on any number of threads.
static sc_status cut_bands(sc_arena *arena, size_t wanted, size_t rows, sc_schedule *s) {
    SC_TRY(SC_ARENA_NEW(arena, s->bands, wanted + 1));
    for (size_t place = 0, done = 0; done < rows; done += s->lengths[place++])
        if (s->band_count < wanted && done >= s->band_count * (rows / wanted))
            s->bands[s->band_count++] = place;
    s->bands[s->band_count] = s->running[0];
    return SC_OK;
}

sc_status sc_schedule_sequences(const sc_call *call, size_t count, const int64_t *offsets,
                                bool reverse, sc_schedule *schedule) {
    if (count > UINT32_MAX)
        return sc_fail(SC_INVALID, "X has %zu sequences; expected fewer than 2^32", count);
    sc_arena *arena = &call->scratch->arena;
    *schedule = (sc_schedule){count};
    SC_TRY(SC_ARENA_NEW(arena, schedule->sequences, count));
    SC_TRY(SC_ARENA_NEW(arena, schedule->ranks, count));
    SC_TRY(SC_ARENA_NEW(arena, schedule->starts, count));
    SC_TRY(SC_ARENA_NEW(arena, schedule->lengths, count));
    SC_TRY(rank(arena, offsets, reverse, schedule));
    // In pairs, which two threads can share evenly.
    size_t pairs = (count + BAND_SEQUENCES) / (2 * BAND_SEQUENCES);
    size_t bands = sc_call_gpu(call) || pairs == 0 ? 1 : 2 * pairs;
    return cut_bands(arena, bands, (size_t)offset_at(offsets, count), schedule);
}
