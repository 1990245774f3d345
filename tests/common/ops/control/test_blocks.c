// Nested blocks with the rest: scopes, limits, passes, the stored form, and what is refused.
#include "common/base/protobuf.h"
#include "common/graph/serialize.h"
#include "common/passes/fuse.h"
#include "common/passes/prune.h"
#include "tests/common/ops/control/lab.h"

enum { DRIFT, LAST, OUT = 1, STEP_OUT };

static const int64_t offsets[] = {0, 3, 3, 4};
static const sc_lod three_sequences = {1, {3}, {offsets}};

static sc_var_id truth(lab *l) {
    return given(l, sc_dense(SC_BOOLEAN, (sc_shape){0}, (void *)"\1"));
}

static sc_var_id mask(lab *l, int64_t count) {
    sc_var_id id = given(l, sc_dense(SC_BOOLEAN, SC_SHAPE(count), (void *)"\1\0\1\1"));
    l->program.types.at[id].shape.dims[0] = SC_ANY;
    return id;
}

// ---- Scopes

START_TEST(a_blocks_temporaries_are_its_own) {
    LAB(l);
    sc_var_id x = rows(&l, 2, (sc_lod){0});
    SCOPE(s);
    BEGIN(&l, &s, cond, false, IDS(x), IDS(truth(&l)));
    sc_var_id argument = s.arguments.ids[0];
    sc_var_id hidden = OP(&l, relu, {IDS(argument)});
    end_block(&l, &s, IDS(hidden));
    OP(&l, relu, {IDS(hidden)});
    ck_assert_fails(l.b.error, SC_INVALID, "outside its block");
    l.b.error = SC_OK;
    end_block(&l, &s, IDS(x));
    ck_assert_uint_eq(sc_block_at(&l.program, 0).count, 1);
    OP(&l, relu, {IDS(argument)});
    ck_assert_fails(l.b.error, SC_INVALID, "outside its block");
    l.b.error = SC_OK;

    SCOPE(other);
    BEGIN(&l, &other, cond, false, {0}, IDS(truth(&l)));
    OP(&l, relu, {IDS(x)});
    ck_assert_fails(sc_scope_end_block(&other, IDS(hidden)), SC_INVALID, "another block");
    sc_scope_free(&other);
    ck_assert_uint_eq(sc_block_at(&l.program, 0).count, 1);
}
END_TEST

static sc_status nest(lab *l, sc_var_id condition, int depth, sc_var_id *x) {
    if (depth == 0)
        return SC_OK;
    SCOPE(s);
    BEGIN(l, &s, cond, false, {0}, IDS(condition));
    end_block(l, &s, IDS(*x));
    SC_TRY(nest(l, condition, depth - 1, x));
    SC_TRY(sc_scope_end_block(&s, IDS(*x)));
    *x = output(&s, OUT, 0);
    return SC_OK;
}

START_TEST(blocks_nest_only_so_deep) {
    LAB(l);
    sc_var_id x = rows(&l, 2, (sc_lod){0});
    sc_var_id condition = truth(&l);
    ck_assert_ok(nest(&l, condition, SC_MAX_DEPTH, &x));
    square_and_differentiate(&l, IDS(x));
    check_gradients(&l);
    ck_assert_fails(nest(&l, condition, SC_MAX_DEPTH + 1, &x), SC_INVALID, "only 8 deep");
}
END_TEST

// ---- Refusals

// The variables that the refusals choose from. ARGUMENT is a block's first.
enum { NONE, MATRIX, SEQUENCES, VECTOR, TRUTH, MASK, TABLE, ARGUMENT };

static const struct {
    const sc_op_def *def;
    bool setting;
    sc_var_id inputs[3], results[2];
    const char *message;
} refusals[] = {
    {&sc_op_relu, 0, {MATRIX}, {0}, "expected cond, while or recurrent"},
    {&sc_op_cond, 0, {MATRIX}, {0}, "cond: Condition is missing"},
    {&sc_op_cond, 0, {MATRIX, VECTOR}, {MATRIX, MATRIX}, "Condition is float64 [3]; expected one"},
    {&sc_op_cond, 1, {MATRIX, TRUTH}, {MATRIX, MATRIX}, "expected one bool for each row"},
    {&sc_op_cond, 1, {TRUTH, MASK}, {0}, "cond: X is a scalar"},
    {&sc_op_cond, 1, {MATRIX, MASK}, {TRUTH, TRUTH}, "has shape []; expected rows of one size"},
    {&sc_op_cond, 0, {0, TRUTH}, {MATRIX, VECTOR}, "else is float64 [3]; expected float64 [?, 3]"},
    {&sc_op_cond, 0, {0, TRUTH}, {MATRIX, SEQUENCES}, "else is float64 [?, 3] in sequences"},
    {&sc_op_cond, 0, {0, TRUTH}, {MATRIX, NONE}, "block else has 0 results; expected 1"},
    {&sc_op_cond, 0, {0, TRUTH}, {TABLE, TABLE}, "a block cannot read the table"},
    {&sc_op_while, 0, {0}, {0}, "while: Initial is missing"},
    {&sc_op_while, 0, {MATRIX}, {ARGUMENT, ARGUMENT}, "condition is float64 [?, 3]; expected one"},
    {&sc_op_while, 0, {MATRIX}, {TRUTH, VECTOR}, "expected float64 [?, 3], like its first value"},
    {&sc_op_recurrent, 0, {MATRIX, MATRIX}, {0}, "recurrent: X has plain rows"},
    {&sc_op_recurrent, 0, {SEQUENCES, SEQUENCES}, {0}, "Initial has sequences"},
    {&sc_op_recurrent,
     0,
     {MATRIX, SEQUENCES},
     {VECTOR},
     "expected float64 [?, 3], like its memory"},
    {&sc_op_recurrent, 0, {MATRIX, SEQUENCES}, {NONE}, "block step has 0 results; expected 1"},
};

START_TEST(malformed_blocks_are_refused) {
    LAB(l);
    rows(&l, 3, (sc_lod){0});
    rows(&l, 4, three_sequences);
    weights(&l, SC_SHAPE(WIDTH));
    truth(&l);
    mask(&l, 3);
    sc_declare(&l.b, (sc_var){"table", SC_PARAMETER},
               (sc_tensor){SC_TABLE, .shape = SC_SHAPE(SC_ANY, WIDTH)});
    sc_args inputs[4] = {{0}};
    for (int n = 0; n < 3; n++)
        inputs[n + 1] = (sc_args){refusals[_i].inputs[n] != NONE, &refusals[_i].inputs[n]};
    SCOPE(s);
    sc_status error = begin_scope(&l, &s, refusals[_i].def, refusals[_i].setting, inputs);
    for (const sc_var_id *result = refusals[_i].results; !error && s.program; result++)
        error = sc_scope_end_block(&s, (sc_args){*result != NONE, result});
    ck_assert_fails(error, SC_INVALID, refusals[_i].message);
    ck_assert_uint_eq(sc_block_at(&l.program, 0).count, 0);
}
END_TEST

START_TEST(a_block_may_not_change_a_parameter) {
    LAB(l);
    sc_var_id w = weights(&l, SC_SHAPE(WIDTH));
    sc_var_id step = given(&l, sc_dense(SC_I64, (sc_shape){0}, &(int64_t){1}));
    SCOPE(s);
    BEGIN(&l, &s, cond, false, {0}, IDS(truth(&l)));
    end_block(&l, &s, IDS(w));
    OP(&l, sgd, {IDS(w), IDS(weights(&l, SC_SHAPE(WIDTH))), IDS(step)});
    ck_assert_fails(sc_scope_end_block(&s, IDS(w)), SC_INVALID, "sgd has side effects");
}
END_TEST

static void fail_to_run(lab *l, const char *message) {
    lab_open(l, &l->program, (sc_args){0});
    ck_assert_fails(runner_run(&l->r), SC_INVALID, message);
}

START_TEST(an_endless_loop_is_an_error) {
    LAB(l);
    SCOPE(s);
    BEGIN(&l, &s, while, 0, IDS(truth(&l)));
    end_block(&l, &s, s.arguments);
    end_block(&l, &s, s.arguments);
    fail_to_run(&l, "still holds after 100000 iterations");
}
END_TEST

START_TEST(sizes_are_checked_at_run_time) {
    static const char *const messages[] = {
        "Static has 2 rows or sequences; expected 3", "must have the same lengths",
        "memory 1: a block gave float64 [3, 3]; expected float64 [2, 3]",
        "was given 2 rows or sequences, and gave 3", "expected a row for each of Condition [2]"};
    LAB(l);
    sc_var_id all = rows(&l, 3, (sc_lod){0});
    sc_var_id x = rows(&l, 4, three_sequences);
    sc_var_id y =
        rows(&l, 4, (sc_lod){1, {3}, {_i == 1 ? (const int64_t[]){0, 1, 3, 4} : offsets}});
    SCOPE(s);
    if (_i < 4) {
        BEGIN(&l, &s, recurrent, false, IDS(all), IDS(x, y),
              IDS(rows(&l, _i ? 3 : 2, (sc_lod){0})));
        end_block(&l, &s, IDS(_i == 2 ? all : s.arguments.ids[0], all));
    } else {
        BEGIN(&l, &s, cond, true, IDS(all), IDS(mask(&l, 2)));
        end_block(&l, &s, s.arguments);
        end_block(&l, &s, s.arguments);
    }
    fail_to_run(&l, messages[_i]);
}
END_TEST

// ---- Passes

static size_t zeros_in_row(const sc_tensor *x, size_t row, uint64_t *pattern) {
    size_t zeros = 0;
    for (size_t i = 0; i < sc_width(x); i++) {
        bool dropped = element(x, row * sc_width(x) + i) == 0;
        *pattern = *pattern << 1 | dropped;
        zeros += dropped;
    }
    return zeros;
}

START_TEST(each_step_draws_its_own_mask_until_scoring) {
    LAB(l);
    sc_tensor ones = draw_tensor(&l.f, SC_F64, SC_SHAPE(4, 64), 1, 1);
    ones.lod = three_sequences;
    SCOPE(s);
    BEGIN(&l, &s, recurrent, false, {0}, IDS(given(&l, ones)));
    end_block(&l, &s, IDS(OP(&l, dropout, {s.arguments})));
    sc_var_id out = output(&s, STEP_OUT, 0);
    uint64_t patterns[8] = {0};
    lab_open(&l, &l.program, IDS(out));
    for (size_t i = 0; i < SC_COUNT(patterns); i++) {
        l.r.context.random = i / 4;
        ck_assert_ok(runner_run(&l.r));
        ck_assert_uint_gt(zeros_in_row(lab_fetch(&l, out), i % 4, &patterns[i]), 16);
        for (size_t earlier = 0; earlier < i; earlier++)
            ck_assert(patterns[earlier] != patterns[i]);
    }
    PROGRAM(scoring);
    ck_assert_ok(sc_clone_for_scoring(&l.program, IDS(out), &scoring));
    lab_open(&l, &scoring, IDS(out));
    ck_assert_ok(runner_run(&l.r));
    ck_assert_mem_eq(lab_fetch(&l, out)->data, ones.data, sc_data_bytes(&ones));
    runner_close(&l.r); // before its program
}
END_TEST

// The statistic follows the rows that the branch takes, and stays if it takes none. A loop around
// the branch does not make it move further.
START_TEST(statistics_follow_what_blocks_observe) {
    LAB(l);
    sc_var_id x = rows(&l, 4, (sc_lod){0});
    sc_var_id norm[4];
    for (size_t i = 0; i < SC_COUNT(norm); i++) {
        norm[i] = given(&l, draw_tensor(&l.f, SC_F64, SC_SHAPE(WIDTH), 1, 2));
        l.program.vars.at[norm[i]].role = i < 2 ? SC_PARAMETER : SC_STATISTIC;
    }
    const sc_tensor *mean = &l.values[3];
    sc_tensor before = converted(&l.f, mean, SC_F64);
    uint8_t holds[] = {_i, 0, _i, _i};
    SCOPE(loop);
    SCOPE(s);
    BEGIN(&l, &loop, while, 2, IDS(x));
    end_block(&l, &loop, IDS(truth(&l)));
    BEGIN(&l, &s, cond, true, IDS(x), IDS(given(&l, sc_dense(SC_BOOLEAN, SC_SHAPE(4), holds))));
    end_block(&l, &s,
              IDS(OP(&l, batch_norm,
                     {s.arguments, IDS(norm[0]), IDS(norm[1]), IDS(norm[2]), IDS(norm[3])})));
    end_block(&l, &s, s.arguments);
    end_block(&l, &loop, s.op.outputs[OUT]);
    square_and_differentiate(&l, loop.op.outputs[LAST]);
    ck_assert_ok(sc_append_optimize(&l.program, &(sc_param_grads){0}, &(sc_optimizers){0}));
    lab_open(&l, &l.program, (sc_args){0});
    int64_t step = 1, step_rows = 1; // those of the loss
    runner_feed(&l.r, sc_find_var(&l.program, SC_FEED_STEP),
                sc_dense(SC_I64, (sc_shape){0}, &step));
    runner_feed(&l.r, sc_find_var(&l.program, SC_FEED_ROWS),
                sc_dense(SC_I64, (sc_shape){0}, &step_rows));
    ck_assert_ok(runner_run(&l.r));
    for (size_t c = 0; c < WIDTH; c++) {
        double expected = element(&before, c);
        for (size_t row = 0; row < 4; row++)
            expected += holds[row] * 0.1 / 3 *
                        (element(&l.values[0], row * WIDTH + c) - element(&before, c));
        ck_assert_double_eq_tol(element(mean, c), expected, 1e-12);
    }
}
END_TEST

START_TEST(look_ups_are_fused_in_a_block) {
    LAB(l);
    PROGRAM(fused);
    sc_var_id ids = given(&l, sc_dense(SC_I64, SC_SHAPE(1, 2), (int64_t[]){0, 1}));
    sc_var_id w = weights(&l, SC_SHAPE(2, WIDTH));
    SCOPE(s);
    BEGIN(&l, &s, cond, false, {0}, IDS(truth(&l)));
    for (int n = 0; n < 2; n++)
        end_block(&l, &s,
                  IDS(OP(&l, fm_interaction, {IDS(OP(&l, lookup_table, {IDS(w), IDS(ids)}))})));
    ck_assert_ok(sc_fuse(&l.program, s.op.outputs[OUT], &fused));
    const sc_program *block = fused.blocks.at[0].at[0]->nested[1];
    ck_assert(sc_block_at(block, 0).count == 1 && count_ops(block, 0, &sc_op_pooled_lookup) == 1);
}
END_TEST

// ---- All three, with their gradients

static void write_all(lab *l) {
    sc_var_id x = rows(l, 4, three_sequences);
    sc_var_id w = weights(l, SC_SHAPE(WIDTH, WIDTH));
    SCOPE(choice);
    SCOPE(steps);
    SCOPE(loop);
    BEGIN(l, &choice, cond, true, IDS(x, rows(l, 3, (sc_lod){0})), IDS(mask(l, 3)));
    BEGIN(l, &steps, recurrent, false, IDS(choice.arguments.ids[1]), IDS(choice.arguments.ids[0]),
          IDS(choice.arguments.ids[1]));
    BEGIN(l, &loop, while, 2, IDS(OP(l, sum, {steps.arguments})));
    end_block(l, &loop, IDS(truth(l)));
    end_block(l, &loop, IDS(layer(l, loop.arguments.ids[0], w)));
    end_block(l, &steps, IDS(output(&loop, LAST, 0), output(&loop, LAST, 0)));
    end_block(l, &choice, IDS(output(&steps, STEP_OUT, 0)));
    end_block(l, &choice, IDS(choice.arguments.ids[0]));
    square_and_differentiate(l, choice.op.outputs[OUT]);
    for (size_t i = 0; i < l->input_count; i++) // so that it can be stored
        l->program.vars.at[l->inputs[i]].role = SC_FEED;
}

static size_t allocations;

// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_posix_memalign(void **block, size_t alignment, size_t size);
int __wrap_posix_memalign(void **block, size_t alignment, size_t size);

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    allocations++;
    return __real_posix_memalign(block, alignment, size);
}
// NOLINTEND(bugprone-reserved-identifier)

START_TEST(a_warm_run_allocates_nothing) {
    LAB(l);
    write_all(&l);
    lab_open(&l, &l.program, IDS(l.loss));
    size_t counts[3];
    for (size_t run = 0; run < SC_COUNT(counts); run++) {
        allocations = 0;
        ck_assert_ok(runner_run(&l.r));
        counts[run] = allocations;
    }
    ck_assert(counts[0] > 0 && counts[2] == 0);
}
END_TEST

static sc_status load_and_run(lab *l, const Scull__Program *message, double *gradient) {
    PROGRAM(loaded);
    SC_DEFER(sc_executor_destroy) sc_executor *executor = NULL;
    sc_var_id fetch = l->grads.at[0].grad;
    SC_TRY(sc_program_from_proto(message, sc_find_op, &loaded));
    SC_TRY(sc_executor_create(&loaded, 0, IDS(fetch), &l->r.engine.device, &executor));
    for (size_t i = 0; i < l->input_count; i++)
        SC_TRY(sc_executor_feed(executor, l->inputs[i], l->values[i]));
    SC_TRY(sc_executor_run(executor, &l->r.context, l->r.engine.workspaces));
    const sc_tensor *found = sc_executor_fetch(executor, fetch);
    *gradient = found->data && sc_elements(found) > 0 ? element(found, 0) : NAN;
    return SC_OK;
}

static Scull__Program *store_all(lab *l) {
    Scull__Program *message = NULL;
    write_all(l);
    lab_open(l, &l->program, IDS(l->grads.at[0].grad));
    ck_assert_ok(sc_program_to_proto(&l->program, &l->f.arena, &message));
    ck_assert_ok(sc_proto_copy(&l->f.arena, &message->base, &message));
    return message;
}

START_TEST(stored_blocks_come_back_or_are_refused) {
    LAB(l);
    Scull__Program *message = store_all(&l);
    double gradient = 0;
    ck_assert_ok(runner_run(&l.r));
    ck_assert_ok(load_and_run(&l, message, &gradient));
    ck_assert(gradient != 0 && gradient == element(lab_fetch(&l, l.grads.at[0].grad), 0));

    message->n_nested--;
    ck_assert_fails(load_and_run(&l, message, &gradient), SC_INVALID, "it is missing");
    message->n_nested++;
    message->blocks[0]->n_operators = 0;
    ck_assert_fails(load_and_run(&l, message, &gradient), SC_INVALID, "that no operator runs");

    // Each block begins with an operator that takes the next, far deeper than a stack.
    Scull__NestedBlock *first = message->nested[0];
    message->blocks[0]->n_operators = 1;
    message->n_nested = 100000;
    message->nested = take(&l.f, message->n_nested, sizeof(void *));
    for (size_t i = 0; i < message->n_nested; i++)
        message->nested[i] = first;
    ck_assert_fails(load_and_run(&l, message, &gradient), SC_INVALID, "nested only 8 deep");
}
END_TEST

typedef struct {
    char **names;
    size_t *count;
} name_list;

// One of a block's lists of variables: its arguments, its results, or a slot of an operator.
static name_list draw_list(fixture *f, Scull__NestedBlock *block) {
    if (block->block->n_operators == 0 || draw_below(f, 3) == 0)
        return draw_below(f, 2) ? (name_list){block->arguments, &block->n_arguments}
                                : (name_list){block->results, &block->n_results};
    Scull__Operator *op = block->block->operators[draw_below(f, block->block->n_operators)];
    Scull__Slot *slot = draw_below(f, 3) ? op->inputs[draw_below(f, op->n_inputs)]
                                         : op->outputs[draw_below(f, op->n_outputs)];
    return (name_list){slot->variables, &slot->n_variables};
}

// Whatever is accepted must run without a stray access, which the sanitizers would see.
START_TEST(miswired_blocks_do_no_harm) {
    LAB(l);
    Scull__Program *message = store_all(&l);
    size_t refused = 0, trials = 400;
    for (size_t trial = 0; trial < trials;) {
        Scull__NestedBlock *block = message->nested[draw_below(&l.f, message->n_nested)];
        name_list list = draw_list(&l.f, block);
        size_t count = *list.count;
        if (count == 0)
            continue;
        char **name = &list.names[draw_below(&l.f, count)];
        char *original = *name;
        if (trial % 4 == 0)
            --*list.count;
        else
            *name =
                trial % 4 == 1 ? "" : block->variables[draw_below(&l.f, block->n_variables)]->name;
        double gradient = 0;
        SC_DEFER(sc_status_free) sc_status error = load_and_run(&l, message, &gradient);
        require(!error || error->code == SC_INVALID, "%s", error->message);
        refused += error != SC_OK;
        *name = original;
        *list.count = count;
        trial++;
    }
    ck_assert(refused > trials / 2 && refused < trials);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_blocks_temporaries_are_its_own);
    tcase_add_test(tests, blocks_nest_only_so_deep);
    tcase_add_loop_test(tests, malformed_blocks_are_refused, 0, SC_COUNT(refusals));
    tcase_add_test(tests, a_block_may_not_change_a_parameter);
    tcase_add_test(tests, an_endless_loop_is_an_error);
    tcase_add_loop_test(tests, sizes_are_checked_at_run_time, 0, 5);
    tcase_add_test(tests, each_step_draws_its_own_mask_until_scoring);
    tcase_add_loop_test(tests, statistics_follow_what_blocks_observe, 0, 2);
    tcase_add_test(tests, look_ups_are_fused_in_a_block);
    tcase_add_test(tests, a_warm_run_allocates_nothing);
    tcase_add_test(tests, stored_blocks_come_back_or_are_refused);
    tcase_add_test(tests, miswired_blocks_do_no_harm);
}
