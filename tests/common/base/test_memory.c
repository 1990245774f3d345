// Arenas, heap blocks, growing arrays and pages.
#include "common/base/memory.h"
#include "tests/support/fixture.h"

static bool is_filled(const void *block, size_t size, unsigned char byte) {
    for (size_t i = 0; i < size; i++)
        if (((const unsigned char *)block)[i] != byte)
            return false;
    return true;
}

START_TEST(arena_blocks_are_zeroed_aligned_and_apart) {
    enum { BLOCKS = 250 };
    FIXTURE(f, 1);
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    for (int round = 0; round < 3; round++, sc_arena_reset(&arena)) {
        char *blocks[BLOCKS];
        size_t sizes[BLOCKS];
        for (size_t i = 0; i < BLOCKS; i++) {
            sizes[i] = draw_below(&f, i % 10 ? 100 : 20000);
            ck_assert_ok(SC_ARENA_NEW(&arena, blocks[i], sizes[i]));
            size_t alignment = sizes[i] >= SC_CACHE_LINE ? SC_CACHE_LINE : 16;
            ck_assert(blocks[i] && (uintptr_t)blocks[i] % alignment == 0);
            ck_assert(is_filled(blocks[i], sizes[i], 0));
            memset(blocks[i], (int)i + 1, sizes[i]);
        }
        for (size_t i = 0; i < BLOCKS; i++)
            ck_assert(is_filled(blocks[i], sizes[i], i + 1));
    }
}
END_TEST

START_TEST(an_arena_that_is_reset_stops_allocating) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    const void *first_round[300];
    for (int round = 0; round < 3; round++, sc_arena_reset(&arena)) {
        for (size_t i = 0; i < SC_COUNT(first_round); i++) {
            const void *block = sc_arena_take(&arena, 7 * i);
            require(block && (round == 0 || block == first_round[i]), "block %zu has moved", i);
            first_round[i] = block;
        }
    }
}
END_TEST

START_TEST(an_arena_prints_text_of_any_length) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    const char *name = NULL;
    const char *padded = NULL;
    ck_assert_ok(sc_arena_print(&arena, &name, "%s.%d", "fc", 12));
    ck_assert_ok(sc_arena_print(&arena, &padded, "%9000s", name));
    ck_assert_str_eq(name, "fc.12");
    ck_assert_str_eq(padded + 8994, " fc.12");
}
END_TEST

START_TEST(impossible_sizes_are_errors) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    SC_DEFER(sc_free) SC_ARRAY(uint64_t) array = {0};
    ck_assert_ok(SC_APPEND(array, 5));
    // The first wraps round to 8 bytes.
    static const size_t counts[] = {SIZE_MAX / 8 + 2, SIZE_MAX / 8, SIZE_MAX};
    for (size_t i = 0; i < SC_COUNT(counts); i++) {
        uint64_t *block = NULL;
        ck_assert_fails(SC_ARENA_NEW(&arena, block, counts[i]), SC_FAILED, "out of memory");
        ck_assert_fails(SC_NEW(block, counts[i]), SC_FAILED, "out of memory");
        ck_assert_fails(SC_RESERVE(array, counts[i]), SC_FAILED, "out of memory");
    }
    ck_assert(array.count == 1 && array.at[0] == 5);
}
END_TEST

START_TEST(an_array_keeps_its_elements_as_it_grows) {
    SC_DEFER(sc_free) SC_ARRAY(size_t) squares = {0};
    for (size_t i = 0; i < 5000; i++)
        ck_assert_ok(SC_APPEND(squares, i * i));
    ck_assert(squares.count == 5000 && (uintptr_t)squares.at % SC_CACHE_LINE == 0);
    for (size_t i = 0; i < 5000; i++)
        require(squares.at[i] == i * i, "element %zu is lost", i);
}
END_TEST

START_TEST(pages_are_zeroed_and_large_ones_aligned) {
    static const size_t sizes[] = {1, 5000, SC_HUGE_PAGE, SC_HUGE_PAGE + 1};
    for (size_t i = 0; i < SC_COUNT(sizes); i++) {
        SC_DEFER(sc_pages_unmap) sc_pages pages = {0};
        ck_assert_ok(sc_pages_map(sizes[i], &pages));
        ck_assert(pages.size >= sizes[i] && is_filled(pages.data, pages.size, 0));
        ck_assert(sizes[i] < SC_HUGE_PAGE || (uintptr_t)pages.data % SC_HUGE_PAGE == 0);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, arena_blocks_are_zeroed_aligned_and_apart);
    tcase_add_test(tests, an_arena_that_is_reset_stops_allocating);
    tcase_add_test(tests, an_arena_prints_text_of_any_length);
    tcase_add_test(tests, impossible_sizes_are_errors);
    tcase_add_test(tests, an_array_keeps_its_elements_as_it_grows);
    tcase_add_test(tests, pages_are_zeroed_and_large_ones_aligned);
}
