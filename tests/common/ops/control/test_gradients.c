// Control flow against its unrolled forms, and against finite differences.
#include "tests/common/ops/control/lab.h"

enum { LAST = 1, OUT = 1, STEP_OUT, ITERATIONS = 2 };

enum { MOST_PARTS = 32 };

typedef struct {
    size_t count;
    sc_var_id at[MOST_PARTS];
} parts;

// ---- recurrent

static const struct {
    int64_t count, offsets[6];
} batches[] = {
    {5, {0, 2, 2, 6, 7, 9}}, // of lengths 2, 0, 4, 1 and 2
    {1, {0, 1}},
    {2, {0, 0, 0}},
};

typedef struct {
    int64_t count;
    const int64_t *offsets;
    bool reverse, shared; // whether the sequences have one first memory between them
    sc_var_id x, first, context, w, u;
} rnn;

static rnn declare_rnn(lab *l, int variant, bool as_sequences) {
    rnn n = {batches[variant / 4].count, batches[variant / 4].offsets, variant & 1, variant & 2};
    n.x = rows(l, n.offsets[n.count], (sc_lod){as_sequences, {n.count}, {n.offsets}});
    n.first = rows(l, n.shared ? 1 : n.count, (sc_lod){0});
    n.context = rows(l, n.count, (sc_lod){0});
    n.w = weights(l, SC_SHAPE(WIDTH, WIDTH));
    n.u = weights(l, SC_SHAPE(WIDTH, WIDTH));
    return n;
}

// Replaces the memory, and returns the step's output.
static sc_var_id cell(lab *l, const rnn *n, sc_var_id *h, sc_var_id x, sc_var_id context) {
    sc_var_id mixed = OP(l, sum, {IDS(OP(l, mul, {IDS(x), IDS(n->w)}), *h, context)});
    *h = layer(l, mixed, n->u);
    return OP(l, multiply, {IDS(*h), IDS(x)});
}

static void write_rnn(lab *l, int variant) {
    rnn n = declare_rnn(l, variant, true);
    SCOPE(s);
    BEGIN(l, &s, recurrent, n.reverse, IDS(n.first), IDS(n.x), IDS(n.context));
    sc_var_id h = s.arguments.ids[0];
    sc_var_id out = cell(l, &n, &h, s.arguments.ids[1], s.arguments.ids[2]);
    end_block(l, &s, IDS(h, out));
    square_and_differentiate(l, IDS(output(&s, STEP_OUT, 0), output(&s, LAST, 0)));
}

static void unroll_rnn(lab *l, int variant) {
    rnn n = declare_rnn(l, variant, false);
    parts all = {(size_t)(n.offsets[n.count] + n.count)};
    for (int64_t s = 0; s < n.count; s++) {
        sc_var_id h = n.shared ? some_rows(l, n.first, 0, 1) : some_rows(l, n.first, s, s + 1);
        for (int64_t t = 0; t < n.offsets[s + 1] - n.offsets[s]; t++) {
            int64_t row = n.reverse ? n.offsets[s + 1] - 1 - t : n.offsets[s] + t;
            all.at[row] =
                cell(l, &n, &h, some_rows(l, n.x, row, row + 1), some_rows(l, n.context, s, s + 1));
        }
        all.at[n.offsets[n.count] + s] = h;
    }
    square_and_differentiate(l, (sc_args){all.count, all.at});
}

START_TEST(an_rnn_matches_its_unrolled_form) {
    LAB(looped);
    LAB(unrolled);
    write_rnn(&looped, _i);
    unroll_rnn(&unrolled, _i);
    check_same(&looped, &unrolled);
    check_gradients(&looped);
}
END_TEST

// ---- while

static const struct {
    double wanted;
    int64_t bound, turns;
} loops[] = {{0, 0, 0}, {1, 0, 1}, {4, 0, 4}, {4, 9, 4}, {1e9, 3, 3}};

// The values change places, so a result is also an argument.
static void turn(lab *l, sc_var_id w, sc_var_id *a, sc_var_id *b) {
    sc_var_id next = OP(l, add, {IDS(layer(l, *a, w)), IDS(*b)});
    *b = *a;
    *a = next;
}

static void write_loop(lab *l, int variant, bool unrolled) {
    sc_var_id a = rows(l, 2, (sc_lod){0});
    sc_var_id b = rows(l, 2, (sc_lod){0});
    sc_var_id w = weights(l, SC_SHAPE(WIDTH, WIDTH));
    sc_var_id zero = number(l, 0), one = number(l, 1), wanted = number(l, loops[variant].wanted);
    for (int64_t t = 0; unrolled && t < loops[variant].turns; t++)
        turn(l, w, &a, &b);
    if (unrolled) {
        square_and_differentiate(l, IDS(a));
        return;
    }
    SCOPE(s);
    BEGIN(l, &s, while, loops[variant].bound, IDS(zero, a, b));
    sc_var_id count = s.arguments.ids[0];
    end_block(l, &s, IDS(OP(l, less_than, {IDS(count), IDS(wanted)})));
    a = s.arguments.ids[1], b = s.arguments.ids[2];
    turn(l, w, &a, &b);
    end_block(l, &s, IDS(OP(l, add, {IDS(count), IDS(one)}), a, b));
    square_and_differentiate(l, IDS(output(&s, LAST, 1)));

    lab_open(l, &l->program, s.op.outputs[ITERATIONS]);
    ck_assert_ok(runner_run(&l->r));
    ck_assert(*(int64_t *)lab_fetch(l, output(&s, ITERATIONS, 0))->data == loops[variant].turns);
}

START_TEST(a_while_loop_matches_its_unrolled_form) {
    LAB(looped);
    LAB(unrolled);
    write_loop(&looped, _i, false);
    write_loop(&unrolled, _i, true);
    check_same(&looped, &unrolled);
    check_gradients(&looped);
}
END_TEST

// ---- cond

enum { CHOICES = 4 };

static const struct {
    bool by_row;
    uint8_t holds[CHOICES];
} choices[] = {
    {true, {1, 0, 0, 1}}, {true, {1, 1, 1, 1}},  {true, {0, 0, 0, 0}},
    {true, {0, 1, 0, 0}}, {false, {1, 1, 1, 1}}, {false, {0, 0, 0, 0}},
};

// Each branch reads an argument and a parameter that the other does not.
static sc_var_id branch(lab *l, bool holds, sc_var_id x, sc_var_id y, const sc_var_id *w) {
    return holds ? layer(l, x, w[0]) : OP(l, multiply, {IDS(layer(l, x, w[1])), IDS(y)});
}

static void write_choice(lab *l, int variant, bool unrolled) {
    const uint8_t *holds = choices[variant].holds;
    sc_shape shape = choices[variant].by_row ? SC_SHAPE(CHOICES, 1) : (sc_shape){0};
    sc_var_id condition = given(l, sc_dense(SC_BOOLEAN, shape, (void *)holds));
    sc_var_id x = rows(l, CHOICES, (sc_lod){0});
    sc_var_id y = rows(l, CHOICES, (sc_lod){0});
    sc_var_id w[] = {weights(l, SC_SHAPE(WIDTH, WIDTH)), weights(l, SC_SHAPE(WIDTH, WIDTH))};
    if (unrolled) {
        parts all = {CHOICES};
        for (int r = 0; r < CHOICES; r++)
            all.at[r] =
                branch(l, holds[r], some_rows(l, x, r, r + 1), some_rows(l, y, r, r + 1), w);
        square_and_differentiate(l, (sc_args){all.count, all.at});
        return;
    }
    SCOPE(s);
    BEGIN(l, &s, cond, choices[variant].by_row, IDS(x, y), IDS(condition));
    end_block(l, &s, IDS(branch(l, true, s.arguments.ids[0], s.arguments.ids[1], w)));
    end_block(l, &s, IDS(branch(l, false, s.arguments.ids[0], s.arguments.ids[1], w)));
    square_and_differentiate(l, IDS(output(&s, OUT, 0)));
}

START_TEST(a_cond_matches_its_unrolled_form) {
    LAB(chosen);
    LAB(unrolled);
    write_choice(&chosen, _i, false);
    write_choice(&unrolled, _i, true);
    check_same(&chosen, &unrolled);
    check_gradients(&chosen);
}
END_TEST

// ---- Together

static const int64_t documents[] = {0, 2, 2, 5}, sentences[] = {0, 1, 4, 4, 6, 7};

static sc_var_id twice_with_dropout(lab *l, sc_var_id h, sc_var_id w) {
    sc_var_id always = given(l, sc_dense(SC_BOOLEAN, (sc_shape){0}, (void *)"\1"));
    SCOPE(s);
    BEGIN(l, &s, while, 2, IDS(h));
    end_block(l, &s, IDS(always));
    end_block(l, &s, IDS(OP(l, dropout, {IDS(layer(l, s.arguments.ids[0], w))})));
    return output(&s, LAST, 0);
}

// Rows whose sum is negative go round a loop.
static sc_var_id word_step(lab *l, sc_var_id h, sc_var_id word, sc_var_id w) {
    sc_var_id total =
        OP(l, reduce_sum, {IDS(word)}, .settings = {SC_INTS("axes", ((const int64_t[]){1}), 1)});
    sc_var_id zero = OP(l, fill_constant, {IDS(total)});
    SCOPE(s);
    BEGIN(l, &s, cond, true, IDS(OP(l, add, {IDS(h), IDS(word)})),
          IDS(OP(l, less_than, {IDS(total), IDS(zero)})));
    end_block(l, &s, IDS(twice_with_dropout(l, s.arguments.ids[0], w)));
    end_block(l, &s, s.arguments);
    return output(&s, OUT, 0);
}

// A recurrent over sentences, with one over their words. The static input is sequences too. Finite
// differences agree only if the gradient draws each turn's mask again.
START_TEST(blocks_nest_in_each_other) {
    LAB(l);
    sc_var_id text = rows(&l, 7, (sc_lod){2, {3, 5}, {documents, sentences}});
    sc_var_id titles = rows(&l, 5, (sc_lod){1, {3}, {(const int64_t[]){0, 1, 3, 5}}});
    sc_var_id w = weights(&l, SC_SHAPE(WIDTH, WIDTH));
    SCOPE(outer);
    SCOPE(inner);
    BEGIN(&l, &outer, recurrent, _i, IDS(weights(&l, SC_SHAPE(1, WIDTH))), IDS(text), IDS(titles));
    sc_var_id title = OP(&l, sequence_pool, {IDS(outer.arguments.ids[2])});
    BEGIN(&l, &inner, recurrent, !_i,
          IDS(OP(&l, multiply, {IDS(outer.arguments.ids[0]), IDS(title)})),
          IDS(outer.arguments.ids[1]));
    sc_var_id h = word_step(&l, inner.arguments.ids[0], inner.arguments.ids[1], w);
    end_block(&l, &inner, IDS(h, h));
    end_block(&l, &outer, IDS(output(&inner, LAST, 0), output(&inner, STEP_OUT, 0)));
    sc_var_id words = output(&outer, STEP_OUT, 0);
    square_and_differentiate(&l, IDS(words, output(&outer, LAST, 0)));
    ck_assert_int_eq(l.program.depth, 4);
    check_gradients(&l);

    const sc_lod *lod = &lab_fetch(&l, words)->lod;
    ck_assert(lod->levels == 2 && lod->counts[0] == 3 && lod->counts[1] == 5);
    ck_assert_mem_eq(lod->offsets[0], documents, sizeof documents);
    ck_assert_mem_eq(lod->offsets[1], sentences, sizeof sentences);
}
END_TEST

// With a condition for each sequence, and then for each element.
START_TEST(a_cond_chooses_among_sequences) {
    LAB(l);
    sc_lod lod = {1, {5}, {sentences}};
    sc_var_id x = rows(&l, 7, lod);
    sc_tensor holds = sc_dense(SC_BOOLEAN, SC_SHAPE(_i ? 7 : 5), (uint8_t[]){0, 1, 1, 0, 1, 0, 0});
    holds.lod = _i ? lod : (sc_lod){0};
    SCOPE(s);
    BEGIN(&l, &s, cond, true, IDS(x), IDS(given(&l, holds)));
    end_block(&l, &s, IDS(OP(&l, sum, {IDS(s.arguments.ids[0], s.arguments.ids[0])})));
    end_block(&l, &s, s.arguments);
    square_and_differentiate(&l, s.op.outputs[OUT]);
    check_gradients(&l);

    static const double factors[][7] = {{1, 2, 2, 2, 1, 1, 2}, {1, 2, 2, 1, 2, 1, 1}};
    ck_assert_ok(runner_run(&l.r));
    const sc_tensor *out = lab_fetch(&l, output(&s, OUT, 0));
    ck_assert_mem_eq(out->lod.offsets[0], sentences, sizeof sentences);
    for (size_t i = 0; i < sc_elements(out); i++)
        ck_assert(element(out, i) == factors[_i][i / WIDTH] * element(&l.values[0], i));
}
END_TEST

// It stays sparse unless the block also reads the matrix whole.
START_TEST(a_look_up_in_a_block_has_a_gradient) {
    LAB(l);
    sc_tensor ids = sc_dense(SC_I64, SC_SHAPE(7), (int64_t[]){4, 1, 4, 4, 0, 1, 4});
    ids.lod = (sc_lod){1, {5}, {sentences}};
    sc_var_id matrix = weights(&l, SC_SHAPE(6, WIDTH));
    SCOPE(s);
    BEGIN(&l, &s, recurrent, false, IDS(rows(&l, 5, (sc_lod){0})), IDS(given(&l, ids)));
    sc_var_id h = OP(&l, lookup_table, {IDS(matrix), IDS(s.arguments.ids[1])});
    h = OP(&l, multiply, {IDS(h), IDS(s.arguments.ids[0])});
    end_block(&l, &s, IDS(_i ? layer(&l, h, some_rows(&l, matrix, 0, WIDTH)) : h));
    square_and_differentiate(&l, s.op.outputs[LAST]);
    check_gradients(&l);
    const sc_tensor *gradient = lab_fetch(&l, l.grads.at[0].grad);
    ck_assert(gradient->kind == (_i ? SC_DENSE : SC_SPARSE_ROWS));
    ck_assert_uint_eq(sc_height(gradient), _i ? 6 : 3);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, an_rnn_matches_its_unrolled_form, 0, 4 * SC_COUNT(batches));
    tcase_add_loop_test(tests, a_while_loop_matches_its_unrolled_form, 0, SC_COUNT(loops));
    tcase_add_loop_test(tests, a_cond_matches_its_unrolled_form, 0, SC_COUNT(choices));
    tcase_add_loop_test(tests, blocks_nest_in_each_other, 0, 2);
    tcase_add_loop_test(tests, a_cond_chooses_among_sequences, 0, 2);
    tcase_add_loop_test(tests, a_look_up_in_a_block_has_a_gradient, 0, 2);
}
