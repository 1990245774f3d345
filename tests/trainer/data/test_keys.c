// Stored models depend on these values. They come from Python's xxhash, not from Scull.
#include "tests/support/test.h"
#include "trainer/data/keys.h"

static const struct {
    const char *column, *table, *cell;
    uint64_t key;
} vectors[] = {
    {"C1", NULL, "000112e6", 0x6ae63641d6676df0u},
    {"c1", NULL, "000112e6", 0x6ae63641d6676df0u},
    {"C1", "Ads", "000112e6", 0xd53c4cfc87837765u},
    {"city", NULL, "", 0x43aae4b7a099069eu},
    {"city", NULL, "Zürich", 0xea5e24e45af85670u},
    {"n", NULL, "3", 0x682cc69c77a5aa73u},
    {"n", NULL, "3.0", 0x682cc69c77a5aa73u},
    {"n", NULL, "-3.0", 0x55af24185a5ba790u},
    {"n", NULL, "03", 0xf8069ff83168b791u},
    {"n", NULL, "3.00", 0xd41e632f87768ce3u},
    {"n", NULL, "v3.0", 0xca6059595b287718u},
    {"n", NULL, "18446744073709551616", 0xc8b79daaa9730bfcu},
    {"url", NULL, "a/long/id/of/more/than/32/bytes/x", 0xf9a3b5fa185df0f8u},
};

START_TEST(keys_match_the_vectors) {
    uint64_t seed = 0;
    ck_assert_ok(sc_key_seed(vectors[_i].column, vectors[_i].table, &seed));
    ck_assert_uint_eq(sc_key(sc_canonical_id(sc_text_of(vectors[_i].cell)), seed), vectors[_i].key);
}

START_TEST(an_integer_counts_as_its_text) {
    ck_assert_uint_eq(sc_integer_key(0, 7), sc_key(sc_text_of("0"), 7));
    ck_assert_uint_eq(sc_integer_key(-305, 7), sc_key(sc_text_of("-305"), 7));
    ck_assert_uint_eq(sc_integer_key(INT64_MIN, 7), sc_key(sc_text_of("-9223372036854775808"), 7));
}

START_TEST(buckets_widen_beyond_two) {
    const double cases[][2] = {{0, 0},   {1.9, 1}, {-0.5, -1}, {2, 2},      {-2, -2},
                               {2.5, 2}, {3, 3},   {100, 23},  {-100, -23}, {1e9, 431}};
    for (size_t i = 0; i < SC_COUNT(cases); i++)
        ck_assert_int_eq(sc_bucket(cases[i][0]), (int64_t)cases[i][1]);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, keys_match_the_vectors, 0, SC_COUNT(vectors));
    tcase_add_test(tests, an_integer_counts_as_its_text);
    tcase_add_test(tests, buckets_widen_beyond_two);
}
