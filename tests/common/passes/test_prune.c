// The clone that scores.
#include "common/passes/prune.h"
#include "tests/support/model.h"

static void build_trained(model *m) {
    model_build(m, SC_DENSE);
    sc_optimizer adam = default_optimizer(&sc_op_adam);
    model_train(m, (sc_optimizers){adam, adam});
}

START_TEST(a_clone_has_only_what_its_targets_need) {
    MODEL(m);
    MODEL(forward);
    build_trained(&m);
    model_build(&forward, SC_DENSE);
    for (int with_loss = 0; with_loss < 2; with_loss++) {
        PROGRAM(clone);
        ck_assert_ok(
            sc_clone_for_scoring(&m.program, IDS(m.score, with_loss ? m.loss : m.score), &clone));
        ck_assert_uint_eq(sc_find_var(&clone, "score"), m.score);
        for (const sc_op_def *const *def = sc_ops; def < sc_ops + sc_op_count; def++) {
            bool left_out = *def == &sc_op_sigmoid_cross_entropy && !with_loss;
            ck_assert_uint_eq(count_ops(&clone, 0, *def),
                              left_out ? 0 : count_ops(&forward.program, 0, *def));
        }
    }
}
END_TEST

static double first_score(const model *m, const sc_program *program, const sc_tensor *values,
                          uint64_t random) {
    RUNNER(r);
    runner_open(&r, program, 0, IDS(m->score));
    feed_all(&r, values, program->vars.count);
    r.context.random = random;
    ck_assert_ok(runner_run(&r));
    return element(sc_executor_fetch(r.executor, m->score), 0);
}

// Whether another stream for dropout and other rows for batch norm change a row's score.
static bool score_wavers(const model *m, const sc_program *program) {
    FIXTURE(f, 1);
    sc_tensor *values = draw_stored(&f, program);
    draw_feeds(&f, m, 8, values);
    double score = first_score(m, program, values, 0);
    bool wavers = false;
    for (uint64_t round = 1; round < 10; round++) {
        set_element(&values[m->ids], sc_elements(&values[m->ids]) - round, (double)round);
        wavers |= first_score(m, program, values, round) != score;
    }
    return wavers;
}

START_TEST(a_clone_is_out_of_training_and_its_source_is_not) {
    MODEL(m);
    PROGRAM(clone);
    model_build(&m, SC_DENSE);
    ck_assert_ok(sc_clone_for_scoring(&m.program, IDS(m.score), &clone));
    ck_assert(!score_wavers(&m, &clone));
    ck_assert(score_wavers(&m, &m.program));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_clone_has_only_what_its_targets_need);
    tcase_add_test(tests, a_clone_is_out_of_training_and_its_source_is_not);
}
