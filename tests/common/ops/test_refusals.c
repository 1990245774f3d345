// What operators refuse, and that they name themselves and the slot or attribute when they do.
#include <stdio.h>

#include "tests/common/ops/harness.h"

START_TEST(wrong_operands_are_refused) {
    CASE_PROGRAM(built);
    const refusal *r = refusal_at(_i);
    ck_assert_fails(build_forward(&r->wrong, &built), SC_INVALID, r->message);
}
END_TEST

// Appends the operator again, with a feed of this type, or with nothing, in one slot.
static void refuse_replacement(sc_program *program, const sc_op *op, int slot,
                               const sc_tensor *type, const char *complaint) {
    sc_builder builder = {program};
    sc_var_id ids[MAX_OPERANDS];
    size_t count = op->inputs[slot].count;
    memcpy(ids, op->inputs[slot].ids, count * sizeof *ids);
    ids[count - 1] = type ? sc_declare(&builder, (sc_var){.role = SC_FEED}, *type) : 0;
    sc_request request = {op->def, .attrs = op->attrs, .list_length = op->outputs[0].count};
    memcpy(request.inputs, op->inputs, sizeof request.inputs);
    request.inputs[slot].ids = ids;
    sc_apply(&builder, &request);
    sc_phrase message;
    snprintf(message.text, sizeof message.text, "%s: %s %s", op->def->name,
             op->def->inputs[slot].name, complaint);
    ck_assert_fails(builder.error, SC_INVALID, message.text);
}

// The one whose dtype the others must have.
static int leading_slot(const sc_op_def *def) {
    int slot = 0;
    while (slot + 1 < SC_MAX_SLOTS && def->inputs[slot].flags & SC_SLOT_OWN_DTYPE)
        slot++;
    return slot;
}

// Every slot of every case's operator, and of its gradient.
START_TEST(each_slot_is_checked) {
    CASE_PROGRAM(built);
    build_case(op_case_at(_i), &built);
    sc_program *program = &built.program;
    for (size_t i = 0, count = sc_block_at(program, 0).count; i < count; i++) {
        const sc_op *op = program->blocks.at[0].at[i];
        for (sc_arg_walk arg = {op->inputs}; sc_find_op(op->def->name) && sc_next_arg(&arg);) {
            const sc_slot_def *slot = &op->def->inputs[arg.slot];
            sc_tensor other_dtype = program->types.at[arg.id];
            sc_tensor other_shape = other_dtype;
            other_dtype.dtype = SC_F64;
            other_shape.shape.dims[other_shape.shape.rank++] = 5;
            if (!(slot->flags & SC_SLOT_OPTIONAL))
                refuse_replacement(program, op, arg.slot, NULL, "is missing");
            if (arg.slot > leading_slot(op->def) && !(slot->flags & SC_SLOT_OWN_DTYPE))
                refuse_replacement(program, op, arg.slot, &other_dtype, "is float64");
            if (slot->of.side == SC_OF_OUTPUT_GRAD)
                refuse_replacement(program, op, arg.slot, &other_shape, "has shape");
        }
    }
}
END_TEST

static void refuse_setting(const sc_op_def *def, sc_setting wrong, const char *complaint) {
    PROGRAM(program);
    sc_builder builder = {&program};
    SC_APPLY(&builder, *def, .settings = {wrong});
    sc_phrase message;
    snprintf(message.text, sizeof message.text, "%s: %s: %s", def->name, wrong.name, complaint);
    ck_assert_fails(builder.error, SC_INVALID, message.text);
}

START_TEST(each_attribute_is_checked) {
    const sc_op_def *def = sc_ops[_i];
    refuse_setting(def, (sc_setting)SC_INT("colour", 1), "no such attribute");
    for (const sc_attr_def *a = def->attrs; a < def->attrs + sc_attr_count(def->attrs); a++) {
        sc_setting wrong = {a->name, a->type, {.integer = INT64_MIN, .number = NAN}, "nonsense"};
        if (a->type != SC_TYPE_INTS && a->type != SC_TYPE_TEXT) // which have no range
            refuse_setting(def, wrong, "found");
        wrong.value.number = a->below;
        if (a->type == SC_TYPE_NUMBER)
            refuse_setting(def, wrong, "found");
        wrong.type = a->type == SC_TYPE_BOOL ? SC_TYPE_NUMBER : SC_TYPE_BOOL;
        refuse_setting(def, wrong, "expected");
    }
}
END_TEST

static const struct {
    contents holds;
    double id;
    const char *message;
} stray_ids[] = {
    {IDS_I32, 4, "lookup_table: id 4 is not among the 4 rows of W"},
    {IDS_I32, -1, "lookup_table: id -1 is not"},
    {IDS_I64, -3, "lookup_table: id -3 is not"},
    {IDS_I64, 0x1p32, "lookup_table: id 4294967296 is not"},
    {IDS_U64, 0x1p32 + 1, "lookup_table: id 4294967297 is not"},
};

START_TEST(an_id_out_of_range_is_an_error) {
    FIXTURE(f, 1);
    CASE_PROGRAM(built);
    RUNNER(r);
    ck_assert_ok(build_forward(
        &(op_case){&sc_op_lookup_table, {{"42"}, {"a", stray_ids[_i].holds}}}, &built));
    sc_tensor ids = draw_tensor(&f, built.program.types.at[2].dtype, SC_SHAPE(19), 0, 3.9);
    runner_open(&r, &built.program, 0, (sc_args){0});
    runner_feed(&r, 1, draw_tensor(&f, SC_F32, SC_SHAPE(4, 2), 0, 1));
    runner_feed(&r, 2, ids);
    ck_assert_ok(runner_run(&r));
    set_element(&ids, 17, stray_ids[_i].id);
    ck_assert_fails(runner_run(&r), SC_INVALID, stray_ids[_i].message);
}
END_TEST

START_TEST(lengths_that_do_not_add_up_are_an_error) {
    // The last two add up to 5 if they are signed, or if the sum has 32 bits.
    static const int32_t wrong[][4] = {
        {1, 0, 2, 1}, {1, 3, 0, 2}, {7, -2, 0, 0}, {INT32_MAX, INT32_MAX, 2, 5}};
    FIXTURE(f, 1);
    CASE_PROGRAM(built);
    RUNNER(r);
    op_case lists = {&sc_op_lookup_lists,
                     {{"42"}, {"a", IDS_I32}, {"a"}, {"a2", LENGTHS}},
                     .settings = {LIST("pools", 0, 0)}};
    ck_assert_ok(build_forward(&lists, &built));
    int32_t lengths[] = {1, 0, 4, 0};
    runner_open(&r, &built.program, 0, (sc_args){0});
    runner_feed(&r, 1, draw_tensor(&f, SC_F32, SC_SHAPE(4, 2), 0, 1));
    runner_feed(&r, 2, draw_tensor(&f, SC_I32, SC_SHAPE(5), 0, 3.9));
    runner_feed(&r, 3, draw_tensor(&f, SC_F32, SC_SHAPE(5), 0, 1));
    runner_feed(&r, 4, sc_dense(SC_I32, SC_SHAPE(2, 2), lengths));
    ck_assert_ok(runner_run(&r));
    memcpy(lengths, wrong[_i], sizeof lengths);
    ck_assert_fails(runner_run(&r), SC_INVALID, "Lengths must be at least 0, and add up to the 5");
}
END_TEST

START_TEST(a_label_that_is_no_class_has_no_loss) {
    float labels[] = {2, 3, -1, 0.5f, 1e30f, NAN};
    FIXTURE(f, 1);
    CASE_PROGRAM(built);
    RUNNER(r);
    ck_assert_ok(build_forward(&(op_case){&sc_op_softmax_cross_entropy, {{"63"}, {"61"}}}, &built));
    runner_open(&r, &built.program, 0, IDS(3));
    runner_feed(&r, 1, draw_tensor(&f, SC_F32, SC_SHAPE(6, 3), 0, 1));
    runner_feed(&r, 2, sc_dense(SC_F32, SC_SHAPE(6, 1), labels));
    ck_assert_ok(runner_run(&r));
    const float *losses = sc_executor_fetch(r.executor, 3)->data;
    for (size_t i = 0; i < SC_COUNT(labels); i++)
        ck_assert((bool)isnan(losses[i]) == (i > 0));
}
END_TEST

START_TEST(a_sparse_row_out_of_range_is_an_error) {
    static const op_case users[] = {{&sc_op_sum, {{"42"}, {"a2", SPARSE}}},
                                    {&sc_op_sgd, {{"42"}, {"a2", SPARSE}, {"", COUNT}}}};
    static const char *const messages[] = {"sum: a sparse row lies outside the 4",
                                           "sgd: Grad has a row beyond"};
    FIXTURE(f, 1);
    CASE_PROGRAM(built);
    RUNNER(r);
    ck_assert_ok(build_forward(&users[_i], &built));
    runner_open(&r, &built.program, 0, (sc_args){0});
    runner_feed(&r, 1, draw_tensor(&f, SC_F32, SC_SHAPE(4, 2), 0, 1));
    runner_feed(&r, 2,
                (sc_tensor){SC_SPARSE_ROWS, .shape = SC_SHAPE(2, 2), .data = (float[4]){0},
                            .rows = (uint64_t[]){3, 4}});
    if (built.inputs == 3)
        runner_feed(&r, 3, draw_tensor(&f, SC_I64, (sc_shape){0}, 1, 1));
    ck_assert_fails(runner_run(&r), SC_INVALID, messages[_i]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, wrong_operands_are_refused, 0, (int)refusal_count());
    tcase_add_loop_test(tests, each_slot_is_checked, 0, (int)op_case_count());
    tcase_add_loop_test(tests, each_attribute_is_checked, 0, (int)sc_op_count);
    tcase_add_loop_test(tests, an_id_out_of_range_is_an_error, 0, SC_COUNT(stray_ids));
    tcase_add_loop_test(tests, lengths_that_do_not_add_up_are_an_error, 0, 4);
    tcase_add_test(tests, a_label_that_is_no_class_has_no_loss);
    tcase_add_loop_test(tests, a_sparse_row_out_of_range_is_an_error, 0, 2);
}
