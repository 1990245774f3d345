// Finds equal keys without probing, and so without a branch or a load that waits on a store.
//
// In a round, every key writes its position into its slot, and then reads who was last. If that
// is an equal key, it is its delegate. If not, the key has lost, and tries again with another hash.

typedef struct {
    const uint64_t *keys;
    uint32_t *delegates, *listed;
    size_t distinct, losers;
} standings;

// The contestants are the positions in `room->spare`, or else all.
static inline __attribute__((always_inline)) void
play_round(standings *s, const sc_contest *room, bool all, size_t count, uint64_t multiplier) {
    uint32_t *slots = room->slots;
    uint32_t *losers = room->spare;
    int shift = 64 - SC_MIN(room->bits, 66 - __builtin_clzll(count | 1));
    s->losers = 0;
    for (uint32_t c = 0; c < count; c++)
        slots[s->keys[all ? c : losers[c]] * multiplier >> shift] = all ? c : losers[c];
    for (uint32_t c = 0; c < count; c++) {
        uint32_t i = all ? c : losers[c];
        uint32_t winner = s->delegates[i] = slots[s->keys[i] * multiplier >> shift];
        s->listed[s->distinct] = i;
        s->distinct += winner == i;
        losers[s->losers] = i;
        s->losers += s->keys[winner] != s->keys[i];
    }
}

static size_t settle_losers(standings s, const sc_contest *room) {
    for (uint64_t round = 1; s.losers > 0; round++)
        play_round(&s, room, false, s.losers, sc_random(0, round) | 1);
    return s.distinct;
}

static inline size_t represent_one_by_one(const uint64_t *keys, uint32_t count,
                                          const sc_contest *room, uint32_t *delegates,
                                          uint32_t *listed) {
    standings s = {keys, delegates, listed};
    play_round(&s, room, true, count, 0x9e3779b97f4a7c15u);
    return settle_losers(s, room);
}
