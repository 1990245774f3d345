// No buffer holds two values that are alive at once.
#include "common/exec/memory_plan.h"
#include "tests/support/runner.h"

// With operators that read twice, write several outputs, need only a type, keep, and borrow.
static void draw_program(fixture *f, sc_program *program) {
    sc_builder b = {program};
    sc_var_id row = declare(&b, "row", SC_PARAMETER, SC_SHAPE(2));
    sc_var_id matrices[64] = {declare(&b, "x", SC_PARAMETER, SC_SHAPE(2, 2))};
    for (size_t count = 1, end = 2 + draw_below(f, 60); count < end; count++) {
        sc_args x = {1, &matrices[draw_below(f, count)]};
        sc_args y = {1, &matrices[count - 1 - draw_below(f, SC_MIN(count, 3))]};
        sc_args r = {1, &row};
        sc_request requests[] = {
            {&sc_op_relu, {y}}, {&sc_op_add, {x, y}},        {&sc_op_mul, {y, y}},
            {&sc_op_recv, {x}}, {&sc_op_fill_constant, {x}}, {&sc_op_batch_norm, {y, r, r, r, r}},
        };
        matrices[count] = sc_apply(&b, &requests[draw_below(f, SC_COUNT(requests))]);
        if (draw_below(f, 8) == 0)
            SC_APPLY(&b, sc_op_send, {y, x});
    }
    ck_assert_ok(b.error);
}

// Plays the block, noting whose value each shared buffer holds.
static void check_plan(fixture *f, const sc_program *program, sc_args fetches) {
    sc_block block = sc_block_at(program, 0);
    sc_memory_plan plan;
    ck_assert_ok(sc_plan_memory(program, block, fetches, &f->arena, &plan));
    sc_var_id *shared = take(f, plan.shared_buffers, sizeof *shared);
    bool *owned = take(f, plan.own_buffers, sizeof *owned);
    for (size_t i = 0; i < block.count; i++) {
        const sc_op *op = block.at[i];
        // Outputs come first: a kernel may write before it has read everything.
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);) {
            sc_home home = plan.homes[arg.id];
            bool borrowed = op->def->outputs[arg.slot].flags & SC_SLOT_BORROWED;
            require((home.kind == SC_HOME_NONE) == borrowed, "%u has the wrong home", arg.id);
            if (home.kind == SC_HOME_SHARED) {
                require(home.buffer < plan.shared_buffers, "%u has no buffer", arg.id);
                shared[home.buffer] = arg.id;
            } else if (home.kind == SC_HOME_OWN) {
                require(home.buffer < plan.own_buffers && !owned[home.buffer],
                        "%u has no buffer of its own", arg.id);
                owned[home.buffer] = true;
            }
        }
        for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);) {
            sc_home home = plan.homes[arg.id];
            require(home.kind != SC_HOME_SHARED || shared[home.buffer] == arg.id,
                    "two outputs of operator %zu share a buffer", i);
        }
        for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
            sc_home home = plan.homes[arg.id];
            unsigned flags = op->def->inputs[arg.slot].flags;
            require(home.kind != SC_HOME_SHARED || flags & SC_SLOT_TYPE_ONLY ||
                        (shared[home.buffer] == arg.id && !(flags & SC_SLOT_KEPT)),
                    "seed %d: %u is lost before operator %zu is done", (int)f->seed, arg.id, i);
        }
    }
    for (size_t i = 0; i < fetches.count; i++)
        require(plan.homes[fetches.ids[i]].kind != SC_HOME_SHARED, "a fetch is in the workspace");
}

START_TEST(live_values_never_share_a_buffer) {
    for (int seed = 0; seed < 500; seed++) {
        FIXTURE(f, seed);
        PROGRAM(program);
        draw_program(&f, &program);
        sc_var_id fetches[3];
        for (size_t i = 0; i < SC_COUNT(fetches); i++)
            fetches[i] = 1 + (sc_var_id)draw_below(&f, program.vars.count - 1);
        check_plan(&f, &program, (sc_args){draw_below(&f, 4), fetches});
    }
}
END_TEST

START_TEST(a_chain_takes_two_buffers) {
    FIXTURE(f, 0);
    PROGRAM(program);
    sc_builder b = {&program};
    sc_var_id first = SC_APPLY(&b, sc_op_relu, {IDS(declare(&b, "x", SC_FEED, SC_SHAPE(2)))});
    for (sc_var_id x = first, i = 0; i < 10; i++)
        x = SC_APPLY(&b, sc_op_relu, {IDS(x)});
    // Needing only its type does not keep the first value alive.
    sc_var_id last = SC_APPLY(&b, sc_op_fill_constant, {IDS(first)});
    ck_assert_ok(b.error);
    sc_memory_plan plan;
    ck_assert_ok(sc_plan_memory(&program, sc_block_at(&program, 0), IDS(last), &f.arena, &plan));
    ck_assert_uint_eq(plan.shared_buffers, 2);
    ck_assert_uint_eq(plan.own_buffers, 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, live_values_never_share_a_buffer);
    tcase_add_test(tests, a_chain_takes_two_buffers);
}
