// A program that is split between a trainer and pservers learns what the whole one does.
#include "common/passes/distribute.h"
#include "tests/support/guard.h"
#include "tests/support/model.h"

enum { STEPS = 4, BATCH = 5 };

static void draw_step(fixture *f, const model *m, int step, sc_tensor *values) {
    draw_feeds(f, m, BATCH, values);
    values[sc_find_var(&m->program, SC_FEED_STEP)] =
        draw_tensor(f, SC_I64, (sc_shape){0}, step, step);
    values[sc_find_var(&m->program, SC_FEED_ROWS)] =
        draw_tensor(f, SC_I64, (sc_shape){0}, BATCH, BATCH);
    values[sc_find_var(&m->program, SC_FEED_SQUARED_NORM)] =
        draw_tensor(f, SC_F64, (sc_shape){0}, 50, 100);
}

// Rows `first` to `end` - 1 of a dense variable, or those of the lane's keys for a table.
static sc_tensor share_of(const fake_lane *lane, const sc_tensor *whole, sc_tensor_kind kind,
                          size_t first, size_t end) {
    sc_tensor share = *whole;
    share.kind = kind;
    share.shape.dims[0] = (int64_t)(end - first);
    if (kind != SC_TABLE) {
        share.data = sc_element_at(whole, first * sc_width(whole));
        share.rows = kind == SC_SPARSE_ROWS ? lane->keys + first : NULL;
        return share;
    }
    void **addresses = take(lane->f, end - first, sizeof *addresses);
    for (size_t i = first; i < end; i++)
        addresses[i - first] = sc_element_at(whole, lane->keys[i] * sc_width(whole));
    share.addresses = addresses;
    share.data = NULL;
    return share;
}

// Runs a block twice, as two pservers would that each hold some of its parameter's rows.
static void serve(const sc_program *pserver, size_t block, const fake_lane *lane) {
    sc_block ops = sc_block_at(pserver, block);
    const sc_op *update = ops.at[ops.count - 1];
    sc_var_id param = sc_arg(update->inputs[SC_UPDATE_PARAM]);
    sc_tensor grad = lane->stored[param];
    grad.data = (void *)lane->sent[param];
    ck_assert(sc_is_update(update->def) && grad.data);
    size_t rows = pserver->types.at[param].kind == SC_TABLE ? lane->key_count : sc_height(&grad);
    size_t cuts[] = {0, draw_below(lane->f, rows + 1), rows};

    RUNNER(r);
    runner_open(&r, pserver, block, (sc_args){0});
    for (sc_var_id id = 1; id < pserver->vars.count; id++)
        if (pserver->vars.at[id].role == SC_FEED && lane->stored[id].data)
            runner_feed(&r, id, lane->stored[id]);
    for (int part = 0; part < 2; part++) {
        for (sc_arg_walk arg = {update->inputs}; sc_next_arg(&arg);) {
            if (arg.slot > SC_UPDATE_GRAD && arg.slot < SC_UPDATE_STATES)
                continue;
            const sc_tensor *whole = arg.slot == SC_UPDATE_GRAD ? &grad : &lane->stored[arg.id];
            runner_feed(
                &r, arg.id,
                share_of(lane, whole, pserver->types.at[arg.id].kind, cuts[part], cuts[part + 1]));
        }
        ck_assert_ok(runner_run(&r));
    }
}

static void step_split(const model *m, const sc_program *pserver, sc_tensor *values, runner *r) {
    FIXTURE(f, r->context.random);
    fake_lane lane = {&f, values, {&values[m->ids], &values[m->tags]}};
    runner_feed(r, m->ids, values[m->ids]);
    runner_feed(r, m->tags, values[m->tags]);
    runner_feed(r, m->labels, values[m->labels]);
    r->context.remote = &fake_remote;
    r->context.lane = &lane;
    ck_assert_ok(runner_run(r));
    r->context.lane = NULL;
    for (size_t block = 0; block < pserver->blocks.count; block++)
        serve(pserver, block, &lane);
}

static void check_optimizer(const sc_op_def *def) {
    MODEL(whole);
    MODEL(split);
    PROGRAM(trainer);
    PROGRAM(pserver);
    sc_optimizers optimizers = {default_optimizer(def), default_optimizer(def), 1};
    model_build(&whole, SC_DENSE);
    model_train(&whole, optimizers);
    model_build(&split, SC_TABLE);
    model_train(&split, optimizers);
    ck_assert_ok(sc_make_trainer_program(&split.program, &trainer));
    ck_assert_ok(sc_make_pserver_program(&split.program, &pserver));
    ck_assert_uint_eq(count_ops(&trainer, 0, &sc_op_prefetch), 1);
    guard_kernels(&trainer);

    // With one seed, the two draw the same weights and batches.
    FIXTURE(f, 1);
    FIXTURE(twin, 1);
    FIXTURE(start, 1);
    sc_tensor *expected = draw_stored(&f, &whole.program);
    sc_tensor *found = draw_stored(&twin, &whole.program);
    const sc_tensor *initial = draw_stored(&start, &whole.program);
    RUNNER(alone);
    RUNNER(lane);
    runner_open(&alone, &whole.program, 0, (sc_args){0});
    runner_open(&lane, &trainer, 0, (sc_args){0});
    for (int step = 1; step <= STEPS; step++) {
        alone.context.random = lane.context.random = (uint64_t)step;
        draw_step(&f, &whole, step, expected);
        draw_step(&twin, &split, step, found);
        feed_all(&alone, expected, whole.program.vars.count);
        ck_assert_ok(runner_run(&alone));
        step_split(&split, &pserver, found, &lane);
    }
    for (sc_var_id id = 1; id < whole.program.vars.count; id++) {
        if (!initial[id].data)
            continue;
        const char *name = whole.program.vars.at[id].name;
        size_t count = sc_elements(&found[id]);
        assert_close(name, dense_values(&f, &found[id], 0), dense_values(&f, &expected[id], 0),
                     count, 0);
        require(memcmp(found[id].data, initial[id].data, count * sizeof(float)) != 0,
                "%s leaves %s as it was", def->name, name);
    }
}

START_TEST(the_split_program_learns_the_same_weights) {
    int optimizers = 0;
    for (size_t i = 0; i < sc_op_count; i++) {
        if (!sc_is_optimizer(sc_ops[i]))
            continue;
        check_optimizer(sc_ops[i]);
        optimizers++;
    }
    ck_assert_int_ge(optimizers, 10);
}
END_TEST

START_TEST(a_sparse_gradient_needs_a_table) {
    MODEL(m);
    PROGRAM(trainer);
    model_build(&m, SC_DENSE);
    model_train(&m, (sc_optimizers){default_optimizer(&sc_op_sgd), default_optimizer(&sc_op_sgd)});
    ck_assert_fails(sc_make_trainer_program(&m.program, &trainer), SC_INVALID,
                    "embedding has a sparse gradient, so on pservers it must be a table");
}
END_TEST

static sc_status infer_keys(const sc_call *call) {
    *sc_out(call, 0) = sc_dense(SC_U64, SC_SHAPE(2), NULL);
    return SC_OK;
}

START_TEST(the_ids_of_a_table_must_be_fed) {
    static const sc_op_def make_keys = {"make_keys", .outputs = {{"Out"}}, .infer = infer_keys};
    MODEL(m);
    PROGRAM(trainer);
    model_build(&m, SC_TABLE);
    sc_builder b = {&m.program};
    SC_APPLY(&b, sc_op_lookup_table, {IDS(m.embedding), IDS(SC_APPLY(&b, make_keys, ))});
    ck_assert_ok(b.error);
    ck_assert_fails(sc_make_trainer_program(&m.program, &trainer), SC_INVALID,
                    "the ids of table embedding must be fed, not computed");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_split_program_learns_the_same_weights);
    tcase_add_test(tests, a_sparse_gradient_needs_a_table);
    tcase_add_test(tests, the_ids_of_a_table_must_be_fed);
}
