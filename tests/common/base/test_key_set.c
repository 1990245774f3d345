// Numbering distinct keys, against a linear search.
#include "common/base/key_set.h"
#include "tests/support/fixture.h"

// With the keys that tables often reserve, and ones that differ only in their high bits.
static uint64_t draw_key(fixture *f, size_t variety) {
    uint64_t n = draw_below(f, variety);
    return (uint64_t[]){n, UINT64_MAX - n, n << 44, sc_random(0, n)}[draw_below(f, 4)];
}

START_TEST(keys_are_numbered_as_they_first_appear) {
    SC_DEFER(sc_key_set_free) sc_key_set set = {0};
    for (uint64_t seed = 0; seed < 300; seed++) {
        FIXTURE(f, seed);
        size_t count = seed < 40 ? seed : draw_below(&f, 1100);
        size_t variety = (size_t[]){1, 30, 1 << 20}[seed % 3];
        uint64_t *keys = take(&f, count, sizeof *keys);
        uint32_t *numbers = take(&f, count, sizeof *numbers);
        for (size_t i = 0; i < count; i++)
            keys[i] = draw_key(&f, variety);
        size_t cut = draw_below(&f, count + 1);
        ck_assert_ok(sc_key_set_reset(&set, count));
        sc_key_set_add(&set, keys, cut, numbers);
        sc_key_set_add(&set, keys + cut, count - cut, numbers + cut);

        size_t distinct = 0;
        for (size_t i = 0; i < count; i++) {
            size_t first = 0;
            while (keys[first] != keys[i])
                first++;
            size_t expected = first == i ? distinct++ : numbers[first];
            require(numbers[i] == expected && set.keys.at[expected] == keys[i],
                    "seed %d: key %zu has number %u", (int)seed, i, numbers[i]);
        }
        ck_assert_uint_eq(set.keys.count, distinct);
    }
}
END_TEST

START_TEST(too_many_keys_are_refused) {
    SC_DEFER(sc_key_set_free) sc_key_set set = {0};
    ck_assert_fails(sc_key_set_reset(&set, 1ull << 31), SC_INVALID, "too many for one step");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, keys_are_numbered_as_they_first_appear);
    tcase_add_test(tests, too_many_keys_are_refused);
}
