// The tree that sums gradients over lanes gives the same bits however the lanes are shared out.
#include <math.h>

#include "common/exec/lane_tree.h"
#include "tests/support/fixture.h"

enum { MOST_LANES = 70, ROWS = 4, WIDTH = 9, SIZE = ROWS * WIDTH };

typedef struct {
    fixture *f;
    const sc_math *math;
    bool sparse;
    uint32_t lanes;
    sc_leaf leaves[MOST_LANES];     // without values for a lane that ran dry
    float spread[MOST_LANES][SIZE]; // with zeros for the rows that a sparse leaf lacks
} step;

// Magnitudes differ widely, so that any other order of adding rounds differently.
static void draw_lanes(step *s, bool some_dry) {
    uint32_t wet = (uint32_t)draw_below(s->f, s->lanes);
    for (uint32_t lane = 0; lane < s->lanes; lane++) {
        if (some_dry && lane != wet && draw_below(s->f, 3) == 0)
            continue;
        float *values = take(s->f, SIZE, sizeof *values);
        const uint32_t *positions = draw_order(s->f, ROWS);
        size_t rows = s->sparse ? draw_below(s->f, ROWS + 1) : ROWS;
        for (size_t i = 0; i < rows * WIDTH; i++) {
            float value = ldexpf(draw_between(s->f, -1, 1), (int)draw_below(s->f, 12));
            values[i] = i % WIDTH ? value : -0.0f;
            s->spread[lane][s->sparse ? positions[i / WIDTH] * WIDTH + i % WIDTH : i] = values[i];
        }
        s->leaves[lane] = (sc_leaf){lane, values, rows, positions};
    }
}

// Adding -0 changes nothing, so it stands for a lane that is not there.
static float plain_sum(const step *s, uint32_t first, uint32_t span, size_t i) {
    if (span > 1)
        return plain_sum(s, first, span / 2, i) + plain_sum(s, first + span / 2, span / 2, i);
    return first < s->lanes && s->leaves[first].values ? s->spread[first][i] : -0.0f;
}

// The sum of those that have values, as a leaf with only the rows that they name.
static sc_leaf sum_leaves(const step *s, const sc_leaf *all, size_t all_count) {
    sc_leaf leaves[MOST_LANES];
    size_t count = 0;
    uint32_t *named = take(s->f, ROWS, sizeof *named);
    size_t rows = 0;
    for (const sc_leaf *leaf = all; leaf < all + all_count; leaf++) {
        uint32_t *positions = take(s->f, leaf->rows, sizeof *positions);
        for (size_t i = 0; i < leaf->rows; i++) {
            while (positions[i] < rows && named[positions[i]] != leaf->positions[i])
                positions[i]++;
            named[positions[i]] = leaf->positions[i];
            rows += positions[i] == rows;
        }
        if (leaf->values)
            leaves[count++] = (sc_leaf){leaf->first_lane, leaf->values, leaf->rows, positions};
    }
    if (count == 0)
        return (sc_leaf){0};
    float *sum = memset(take(s->f, rows * WIDTH, sizeof *sum), 0xff, rows * WIDTH * sizeof *sum);
    if (s->sparse)
        ck_assert_ok(sc_sum_rows(s->math, leaves, count, rows, WIDTH, &s->f->arena, sum));
    else
        ck_assert_ok(sc_sum_dense(s->math, leaves, count, SIZE, &s->f->arena, sum));
    return (sc_leaf){0, sum, rows, named};
}

// A trainer's run of lanes ends after each lane that `ends` marks, and after the last.
static void check_sharing(step *s, const bool *ends, const float *expected) {
    FIXTURE(f, 0);
    s->f = &f;
    sc_leaf pushed[MOST_LANES];
    size_t count = 0;
    for (uint32_t first = 0, end = 1; end <= s->lanes; end++) {
        while (first < end && (end == s->lanes || ends[end - 1])) {
            sc_lanes subtree = sc_first_subtree((sc_lanes){first, end - first}, s->lanes);
            require(subtree.first == first && subtree.count > 0 && subtree.count <= end - first,
                    "a subtree leaves lanes %u to %u", first, end - 1);
            pushed[count] = sum_leaves(s, s->leaves + first, subtree.count);
            pushed[count++].first_lane = first;
            first += subtree.count;
        }
    }
    sc_leaf total = sum_leaves(s, pushed, count);
    float found[SIZE] = {0};
    for (size_t i = 0; i < total.rows * WIDTH; i++)
        found[s->sparse ? total.positions[i / WIDTH] * WIDTH + i % WIDTH : i] = total.values[i];
    require(memcmp(found, expected, sizeof found) == 0, "%u lanes in %zu subtrees sum differently",
            s->lanes, count);
    s->f = NULL;
}

// Up to 11 lanes, every way to cut them into runs; beyond, each number of trainers.
static void check_sharings(step *s) {
    float expected[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        expected[i] = plain_sum(s, 0, 128, i) + (s->sparse ? 0.0f : -0.0f);
    bool exhaustive = s->lanes <= 11;
    for (uint32_t way = 0; way < (exhaustive ? 1u << (s->lanes - 1) : s->lanes); way++) {
        bool ends[MOST_LANES] = {0};
        for (uint32_t lane = 0; exhaustive && lane < s->lanes; lane++)
            ends[lane] = way >> lane & 1;
        for (uint32_t trainer = 0; !exhaustive && trainer <= way; trainer++) {
            sc_lanes share = sc_lanes_share(s->lanes, way + 1, trainer);
            ends[share.first + share.count - 1] = true;
        }
        check_sharing(s, ends, expected);
    }
}

START_TEST(every_sharing_gives_the_bits_of_the_fixed_tree) {
    FOR_EACH_LEVEL (level) {
        for (uint32_t lanes = 1; lanes <= MOST_LANES; lanes++) {
            FIXTURE(f, lanes);
            step s = {&f, sc_cpu_open(level).f32, _i & 1, lanes};
            draw_lanes(&s, _i & 2);
            check_sharings(&s);
        }
    }
}
END_TEST

START_TEST(shares_are_even_and_cover_the_lanes) {
    for (uint32_t lanes = 1; lanes <= MOST_LANES; lanes++) {
        for (uint32_t parts = 1; parts <= lanes; parts++) {
            uint32_t next = 0;
            for (uint32_t i = 0; i < parts; i++) {
                sc_lanes share = sc_lanes_share(lanes, parts, i);
                require(share.first == next && share.count - lanes / parts <= 1,
                        "share %u of %u is wrong", i, parts);
                next += share.count;
            }
            require(next == lanes, "%u shares cover %u of %u lanes", parts, next, lanes);
        }
    }
}
END_TEST

START_TEST(subtrees_are_as_large_as_they_can_be) {
    ck_assert_uint_eq(sc_first_subtree((sc_lanes){0, 13}, 13).count, 13);
    ck_assert_uint_eq(sc_first_subtree((sc_lanes){0, 12}, 13).count, 8);
    ck_assert_uint_eq(sc_first_subtree((sc_lanes){8, 5}, 13).count, 5);
    ck_assert_uint_eq(sc_first_subtree((sc_lanes){6, 7}, 13).count, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_sharing_gives_the_bits_of_the_fixed_tree, 0, 4);
    tcase_add_test(tests, shares_are_even_and_cover_the_lanes);
    tcase_add_test(tests, subtrees_are_as_large_as_they_can_be);
}
