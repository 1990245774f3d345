// Seeded jobs, on seeded cluster shapes, with every core in one process.
#include "api/train.h"
#include "tests/support/fixture.h"
#include "tests/support/scratch.h"
#include "trainer/data/synth.h"

typedef struct {
    uint64_t rows, ids, digest;
    double logloss, auc;
} outcome;

static sc_status keep_outcome(void *context, const sc_result *result) {
    const Scull__Summary *summary = result->summary;
    *(outcome *)context = (outcome){summary->rows, summary->ids, summary->digest,
                                    summary->train->logloss, summary->valid->auc};
    return SC_OK;
}

static outcome train(const sc_path *directory, const char *name, int threads, uint32_t pservers,
                     uint32_t trainers) {
    outcome result = {0};
    sc_path job = scratch_path(directory, "job.yaml");
    sc_path out = scratch_path(directory, name);
    sc_train_options options = {
        job.text, {0}, out.text, threads, pservers % 2 == 0, {&result, .finish = keep_outcome}};
    ck_assert_ok(sc_train_embedded(&options, pservers, trainers));
    return result;
}

static uint64_t write_files(fixture *f, const sc_path *directory) {
    ck_assert_ok(sc_synthesize(300, 0, scratch_path(directory, "valid").text));
    size_t files = 1 + draw_below(f, 2) * draw_below(f, 40);
    uint64_t total = 0;
    for (size_t i = 0; i < files; i++) {
        char name[32];
        uint64_t rows = 1 + draw_below(f, 3000 / files);
        snprintf(name, sizeof name, "part%zu", i);
        ck_assert_ok(sc_synthesize(rows, i + 1, scratch_path(directory, name).text));
        total += rows;
    }
    return total;
}

static void write_job(fixture *f, const sc_path *directory, int number, size_t lanes) {
    static const char *const optimizers[] = {
        "sgd",      "momentum", "adagrad", "rowwise_adagrad", "decayed_adagrad",
        "adadelta", "rmsprop",  "adam",    "adamax",          "ftrl"};
    size_t draws[7];
    for (size_t i = 0; i < SC_COUNT(draws); i++)
        draws[i] = draw_below(f, 1 << 20);
    char text[1024];
    snprintf(text, sizeof text,
             "data: {train: 'part*', valid: valid, columns: [y, I1..I13, C1..C26], label: y}\n"
             "features:\n"
             "  - {columns: [I1..I5], as: dense, transform: log1p}\n"
             "  - {columns: [I6..I7], as: bucket}\n"
             "  - {columns: [C1..C9], as: id}\n"
             "model: {type: %s, dim: %zu, hidden: [%zu, 5], dropout: 0.%zu, batch_norm: %s}\n"
             "optimizer: {sparse: {type: %s}, dense: {type: %s}, clip_norm: %zu}\n"
             "train: {epochs: 2, batch: %zu, lanes: %zu, shuffle_window: 1}\n",
             sc_model_type_names[number / 2 % SC_MODEL_TYPES], 1 + draws[0] % 20,
             1 + draws[1] % 200, draws[2] % 2, draws[3] % 2 ? "true" : "false",
             optimizers[number % 10], optimizers[draws[4] % 10], draws[5] % 2, 40 + draws[6] % 500,
             lanes);
    scratch_write(directory, "job.yaml", text);
}

START_TEST(any_shape_learns_the_same_model) {
    FIXTURE(f, _i);
    SCRATCH(directory);
    size_t lanes = 1 + draw_below(&f, 13);
    uint64_t rows = write_files(&f, &directory);
    write_job(&f, &directory, _i + _i / 10, lanes);
    outcome alone = train(&directory, "alone", 1, 1, 1);
    ck_assert_uint_eq(alone.rows, 2 * rows);
    for (const char *name = "abc"; *name; name++) {
        int threads = 1 + (int)draw_below(&f, 4);
        uint32_t pservers = 1 + (uint32_t)draw_below(&f, 5);
        uint32_t trainers = 1 + (uint32_t)draw_below(&f, lanes);
        outcome shared = train(&directory, name, threads, pservers, trainers);
        ck_assert_mem_eq(&shared, &alone, sizeof alone);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, any_shape_learns_the_same_model, 0, 30);
}
