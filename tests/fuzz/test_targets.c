// The fuzzers' targets without libFuzzer: on seeded mutations, and on what the fuzzers have found.
#include "tests/fuzz/target.h"
#include "tests/sim/quiet.h"
#include "tests/support/test.h"

static const struct {
    const target *of;
    size_t mutations;
} targets[] = {{&message_target, 100}, {&checkpoint_target, 100}, {&program_target, 2000}};

#define STAGE(name, of_target)              \
    SC_DEFER(stage_close) stage name = {0}; \
    ck_assert_ok((of_target)->open(&name))

START_TEST(mutations_do_no_harm) {
    const target *t = targets[_i].of;
    size_t mutations = targets[_i].mutations;
    STAGE(s, t);
    dice d = dice_for(1, t->name);
    for (size_t made = 0; made < mutations;) {
        input in = s.seeds.at[roll(&d, s.seeds.count)];
        if (!t->describe(in.aim))
            continue;
        ck_assert_ok(mutate(&d, t->describe(in.aim), &s.arena, &in.body));
        ck_assert_ok(t->run(&s, in));
        made++;
    }
    ck_assert_uint_gt(s.refusals, mutations / 10);
    ck_assert_uint_lt(s.refusals, mutations);
}

void add_tests(TCase *tests) {
    show_log(false);
    tcase_add_loop_test(tests, mutations_do_no_harm, 0, SC_COUNT(targets));
}
