// What a program refuses to hold, and the builder that writes one.
#include "tests/support/runner.h"

// clang-format off
static const struct {
    const char *message;
    sc_var var;
    sc_tensor type;
} wrong_vars[] = {
    {"variable w: the name is taken", {"w", SC_FEED}},
    {"a variable's name cannot be empty", {"", SC_FEED}},
    {"variable v: the shape is not valid", {"v", SC_FEED}, {.shape = {1, {-2}}}},
    {"the shape is not valid", {"v", SC_FEED}, {.shape = {SC_MAX_RANK + 1}}},
    {"the shape is not valid", {"v", SC_FEED}, {.shape = {2, {1LL << 32, 1LL << 32}}}},
    {"the shape is not valid", {"v", SC_FEED}, {.shape = {1, {2}}, .lod = {3}}},
    {"cannot store dense of shape [?, 2]", {"v", SC_PARAMETER}, {.shape = {2, {SC_ANY, 2}}}},
    {"cannot store dense of shape [0]", {"v", SC_STATISTIC}, {.shape = {1, {0}}}},
    {"cannot store sparse_rows", {"v", SC_PARAMETER}, {SC_SPARSE_ROWS, .shape = {2, {2, 2}}}},
    {"cannot store table of shape [?]", {"v", SC_PARAMETER}, {SC_TABLE, .shape = {1, {SC_ANY}}}},
    {"the initial value does not fit", {"v", SC_PARAMETER, {.zero_columns = 3}},
     {SC_TABLE, .shape = {2, {SC_ANY, 2}}}},
    {"only optimizer state has an owner", {"v", SC_STATE}},
    {"only optimizer state has an owner", {"v", SC_STATE, .owner = 2}},
    {"only optimizer state has an owner", {"v", SC_PARAMETER, .owner = 1}},
};
// clang-format on

START_TEST(wrong_variables_are_refused) {
    PROGRAM(program);
    sc_builder b = {&program};
    ck_assert_uint_eq(declare(&b, "w", SC_PARAMETER, SC_SHAPE(2)), 1);
    ck_assert_uint_eq(sc_declare(&b, wrong_vars[_i].var, wrong_vars[_i].type), 0);
    ck_assert_fails(b.error, SC_INVALID, wrong_vars[_i].message);
    ck_assert(program.vars.count == 2 && program.types.count == 2);
}
END_TEST

// The variables that `declare_four` adds.
enum { X = 1, KEYS, FIRST, SECOND };

static void declare_four(sc_program *program) {
    sc_builder b = {program};
    declare(&b, "x", SC_FEED, SC_SHAPE(4, 2));
    sc_declare(&b, (sc_var){"keys", SC_FEED}, sc_dense(SC_U64, SC_SHAPE(1LL << 48), NULL));
    sc_declare(&b, (sc_var){"first"}, (sc_tensor){0});
    sc_declare(&b, (sc_var){"second"}, (sc_tensor){0});
    ck_assert_ok(b.error);
}

static sc_status append_relu(sc_program *program, sc_args x, sc_args out) {
    return sc_append_op(program, 0, &(sc_op){&sc_op_relu, .inputs = {x}, .outputs = {out}});
}

START_TEST(wrong_wiring_is_refused) {
    PROGRAM(p);
    declare_four(&p);
    ck_assert_fails(append_relu(&p, IDS(X, X), IDS(FIRST)), SC_INVALID,
                    "relu: X takes one variable, not 2");
    ck_assert_fails(append_relu(&p, IDS(99), IDS(FIRST)), SC_INVALID,
                    "relu: X names an unknown variable");
    ck_assert_fails(append_relu(&p, IDS(X), (sc_args){0}), SC_INVALID, "relu: Out is missing");
    ck_assert_fails(append_relu(&p, IDS(FIRST), IDS(FIRST)), SC_INVALID,
                    "relu: X reads first before it is written");
    ck_assert_fails(append_relu(&p, IDS(X), IDS(X)), SC_INVALID, "relu: x already has a value");
    sc_op extra = {&sc_op_relu, .inputs = {IDS(X), IDS(X)}, .outputs = {IDS(FIRST)}};
    ck_assert_fails(sc_append_op(&p, 0, &extra), SC_INVALID, "relu: too many slots");
    ck_assert_ok(append_relu(&p, IDS(X), IDS(FIRST)));
    ck_assert_fails(append_relu(&p, IDS(X), IDS(FIRST)), SC_INVALID, "first already has a value");
    sc_op huge = {&sc_op_lookup_table, .inputs = {IDS(X), IDS(KEYS)}, .outputs = {IDS(SECOND)}};
    ck_assert_fails(sc_append_op(&p, 0, &huge), SC_INVALID, "lookup_table: Out is too large");
    ck_assert_uint_eq(sc_block_at(&p, 0).count, 1);
}
END_TEST

START_TEST(the_first_error_sticks) {
    PROGRAM(program);
    declare_four(&program);
    sc_builder b = {&program};
    ck_assert(!SC_APPLY(&b, sc_op_dropout, {IDS(X)}, .settings = {SC_NUMBER("rtae", 0.5)}));
    size_t vars = program.vars.count;
    ck_assert(!SC_APPLY(&b, sc_op_relu, {IDS(X)}) && !declare(&b, "y", SC_FEED, SC_SHAPE(1)));
    ck_assert(!sc_builder_check(&b, sc_fail(SC_FAILED, "a later error")));
    ck_assert(program.vars.count == vars && sc_block_at(&program, 0).count == 0);
    ck_assert_fails(b.error, SC_INVALID, "dropout: rtae: no such attribute; did you mean 'rate'?");
}
END_TEST

START_TEST(a_program_keeps_copies_of_what_it_is_given) {
    PROGRAM(program);
    declare_four(&program);
    sc_builder b = {&program};
    char name[] = "total";
    int64_t axis = 1;
    sc_var_id input = X;
    sc_var_id total = SC_APPLY(&b, sc_op_reduce_sum, {{1, &input}},
                               .settings = {SC_INTS("axes", &axis, 1)}, .name = name);
    ck_assert_ok(b.error);
    name[0] = 'T';
    axis = input = 0;
    const sc_op *op = program.blocks.at[0].at[0];
    ck_assert(sc_find_var(&program, "total") == total && sc_find_var(&program, name) == 0);
    ck_assert(op->attrs[0].ints[0] == 1 && sc_arg(op->inputs[0]) == X);
}
END_TEST

START_TEST(a_refused_operator_writes_nothing) {
    PROGRAM(p);
    declare_four(&p);
    sc_op wrong[] = {
        {&sc_op_mul, .inputs = {IDS(X), IDS(X)}, .outputs = {IDS(FIRST)}},
        {&sc_op_lookup_table, .inputs = {IDS(X), IDS(KEYS)}, .outputs = {IDS(FIRST)}},
        {&sc_op_lookup_table, .inputs = {IDS(X), IDS(KEYS)}, .outputs = {IDS(FIRST, FIRST)}},
    };
    static const char *const messages[] = {"Y has shape", "too large", "already has a value"};
    for (size_t i = 0; i < SC_COUNT(wrong); i++) {
        ck_assert_fails(sc_append_op(&p, 0, &wrong[i]), SC_INVALID, messages[i]);
        ck_assert_fails(append_relu(&p, IDS(FIRST), IDS(SECOND)), SC_INVALID,
                        "before it is written");
        ck_assert(sc_shape_valid(&p.types.at[FIRST].shape));
    }
    ck_assert_ok(append_relu(&p, IDS(X), IDS(FIRST)));
}
END_TEST

START_TEST(what_is_changed_in_place_fills_one_slot) {
    PROGRAM(program);
    sc_builder b = {&program};
    sc_var_id w = declare(&b, "w", SC_PARAMETER, SC_SHAPE(2));
    sc_var_id grad = declare(&b, "grad", SC_FEED, SC_SHAPE(2));
    sc_var_id step = sc_declare(&b, (sc_var){"step", SC_FEED}, (sc_tensor){.dtype = SC_I64});
    SC_APPLY(&b, sc_op_momentum, {IDS(w), IDS(grad), IDS(step), [SC_UPDATE_STATES] = IDS(grad)});
    ck_assert_fails(b.error, SC_INVALID, "momentum: velocity changes grad, which is also Grad");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, wrong_variables_are_refused, 0, SC_COUNT(wrong_vars));
    tcase_add_test(tests, wrong_wiring_is_refused);
    tcase_add_test(tests, the_first_error_sticks);
    tcase_add_test(tests, a_program_keeps_copies_of_what_it_is_given);
    tcase_add_test(tests, a_refused_operator_writes_nothing);
    tcase_add_test(tests, what_is_changed_in_place_fills_one_slot);
}
