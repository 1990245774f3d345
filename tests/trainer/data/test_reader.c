// The order of rows, over seeded lists of files in which each row is its own number.
#include <stdlib.h>

#include "tests/support/fixture.h"
#include "tests/support/scratch.h"
#include "trainer/data/reader.h"

enum { BATCH = 70, LANES = 6, MOST_STEPS = 2000, NO_ROW = -1 };

typedef struct {
    sc_job job;
    sc_schema schema;
    sc_file_list files;
    sc_pool *pool;
    int rows;
} input;

static void input_free(input *in) {
    sc_pool_destroy(&in->pool);
    sc_file_list_free(&in->files);
    sc_schema_free(&in->schema);
    sc_job_free(&in->job);
}

// `messy` files have the same rows, with other bytes around them.
static void input_init(input *in, const sc_path *directory, int seed, bool messy) {
    FIXTURE(f, seed);
    size_t files = seed == 0 ? 1 : 1 + draw_below(&f, 60);
    for (size_t i = 0; i < files; i++) {
        char name[32];
        snprintf(name, sizeof name, "%03zu.csv", i);
        FILE *file = fopen(scratch_path(directory, name).text, "w");
        fputs("a,y\n", file);
        for (size_t left = seed == 0 ? 20000 : draw_below(&f, 20000 / files); left > 0; left--)
            fprintf(file, messy ? "%d ,1\r\n\n" : "%d,1\n", in->rows++);
        ck_assert_int_eq(fclose(file), 0);
    }
    const char *text = "{data: {train: x, label: y}, features: [{columns: a, as: id}],"
                       " train: {batch: 70, lanes: 6, shuffle_window: 5000}}";
    ck_assert_ok(sc_job_parse("job", sc_text_of(text), (sc_names){0}, &in->job));
    ck_assert_ok(sc_schema_init(&in->job, true, (sc_names){0}, &in->schema));
    ck_assert_ok(sc_file_list_expand((sc_names){1, (const char *[]){directory->text}}, &in->files));
    ck_assert_ok(sc_pool_create(1, &in->pool));
}

// The row in each place of each batch, as some trainers read them.
static int *deal(fixture *f, const input *in, uint32_t trainers, bool shuffle, uint64_t epoch) {
    int *dealt = take(f, MOST_STEPS * BATCH, sizeof *dealt);
    memset(dealt, NO_ROW, MOST_STEPS * BATCH * sizeof *dealt);
    for (uint32_t rank = 0; rank < trainers; rank++) {
        sc_lanes lanes = sc_lanes_share(LANES, trainers, rank);
        SC_DEFER(sc_reader_destroy) sc_reader *reader = NULL;
        ck_assert_ok(sc_reader_create(&(sc_reader_config){&in->files, &in->schema, lanes, shuffle},
                                      &reader));
        sc_reader_rewind(reader, epoch);
        for (size_t step = 0; step < MOST_STEPS; step++) {
            require(!sc_reader_advance(reader, sc_pool_owner(in->pool)), "cannot advance");
            for (size_t s = 0; s < sc_reader_streams(reader); s++)
                require(draw_below(f, 2) || !sc_reader_read_ahead(reader, s), "cannot read ahead");
            for (uint32_t lane = 0; lane < lanes.count; lane++) {
                sc_lane_text text = sc_reader_lane(reader, lane);
                size_t first =
                    step * BATCH + sc_lanes_share(BATCH, LANES, lanes.first + lane).first;
                for (size_t i = 0; i < text.count; i++)
                    dealt[first + i] = (int)strtol(sc_lane_row(&text, i).at, NULL, 10);
            }
        }
    }
    return dealt;
}

static bool same_order(const int *a, const int *b) {
    return memcmp(a, b, MOST_STEPS * BATCH * sizeof *a) == 0;
}

START_TEST(each_row_comes_once_in_an_order_that_trainers_and_bytes_do_not_change) {
    FIXTURE(f, _i);
    SCRATCH(clean);
    SCRATCH(messy);
    SC_DEFER(input_free) input in = {0};
    SC_DEFER(input_free) input copy = {0};
    input_init(&in, &clean, _i, false);
    input_init(&copy, &messy, _i, true);
    const int *order = deal(&f, &in, 1, true, 0);
    int *seen = take(&f, (size_t)in.rows, sizeof *seen);
    int followers = 0;
    for (size_t i = 0; i < MOST_STEPS * BATCH; i++) {
        if (order[i] != NO_ROW)
            seen[order[i]]++;
        followers += i > 0 && order[i] == order[i - 1] + 1;
    }
    for (int row = 0; row < in.rows; row++)
        require(seen[row] == 1, "row %d came %d times", row, seen[row]);
    ck_assert_int_lt(followers, in.rows / 50);
    ck_assert(same_order(order, deal(&f, &copy, 2 + (uint32_t)_i % 5, true, 0)));
    ck_assert(!same_order(order, deal(&f, &in, 1, true, 1)));
}

START_TEST(without_shuffling_steps_take_the_rows_in_order) {
    FIXTURE(f, _i);
    SCRATCH(directory);
    SC_DEFER(input_free) input in = {0};
    input_init(&in, &directory, _i, false);
    const int *order = deal(&f, &in, 1 + (uint32_t)_i, false, 0);
    for (int i = 0; i < MOST_STEPS * BATCH; i++)
        require(order[i] == (i < in.rows ? i : NO_ROW), "place %d has row %d", i, order[i]);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(
        tests, each_row_comes_once_in_an_order_that_trainers_and_bytes_do_not_change, 0, 10);
    tcase_add_loop_test(tests, without_shuffling_steps_take_the_rows_in_order, 0, 4);
}
