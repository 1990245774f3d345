// The pool of threads. Tasks write to plain memory, so ThreadSanitizer checks its ordering too.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/base/cores.h"
#include "common/base/pool.h"
#include "tests/support/fixture.h"

enum { MOST_THREADS = 19 }; // more than a loop has ranges

static const int thread_counts[] = {1, 2, 5, MOST_THREADS};

#define POOL(name, threads)                         \
    SC_DEFER(sc_pool_destroy) sc_pool *name = NULL; \
    ck_assert_ok(sc_pool_create(threads, &name))

static sc_status count_run(void *context, size_t index, const sc_worker *worker) {
    ((int *)context)[index]++;
    return SC_OK;
}

START_TEST(each_task_runs_once) {
    POOL(pool, thread_counts[_i]);
    FIXTURE(f, 1);
    for (size_t count = 0; count < 200; count++) {
        int *runs = take(&f, count + 1, sizeof *runs);
        ck_assert_ok(sc_parallel_for(sc_pool_owner(pool), count, count_run, runs));
        for (size_t i = 0; i <= count; i++)
            require(runs[i] == (i < count), "task %zu of %zu ran %d times", i, count, runs[i]);
    }
}
END_TEST

typedef struct {
    pthread_barrier_t barrier;
    int tasks[MOST_THREADS]; // by worker
} meeting;

static sc_status meet(void *context, size_t index, const sc_worker *worker) {
    meeting *m = context;
    m->tasks[worker->index]++;
    pthread_barrier_wait(&m->barrier);
    return SC_OK;
}

static sc_status call_meeting(void *context, size_t index, const sc_worker *worker) {
    return index == 1 ? sc_parallel_for(worker, (size_t)worker->count, meet, context) : SC_OK;
}

// No task ends until every worker has one, so a worker that stays away hangs the test.
START_TEST(idle_workers_join_outer_and_inner_loops) {
    enum { ROUNDS = 20 };
    int threads = thread_counts[_i];
    POOL(pool, threads);
    meeting m = {0};
    pthread_barrier_init(&m.barrier, NULL, (unsigned)threads);
    for (int round = 0; round < ROUNDS; round++) {
        ck_assert_ok(sc_parallel_for(sc_pool_owner(pool), (size_t)threads, meet, &m));
        ck_assert_ok(sc_parallel_for(sc_pool_owner(pool), 2, call_meeting, &m));
    }
    pthread_barrier_destroy(&m.barrier);
    for (int i = 0; i < threads; i++)
        ck_assert_int_eq(m.tasks[i], 2 * ROUNDS);
}
END_TEST

static sc_status meet_then_fail(void *context, size_t index, const sc_worker *worker) {
    SC_TRY(sc_parallel_for(worker, (size_t)worker->count, meet, context));
    return sc_fail(SC_INVALID, "the errand's own error");
}

START_TEST(an_errand_runs_once_beside_loops_and_its_owner_helps_it_finish) {
    enum { ROUNDS = 20 };
    int threads = thread_counts[_i];
    POOL(pool, threads);
    meeting m = {0};
    pthread_barrier_init(&m.barrier, NULL, (unsigned)threads);
    sc_errand *errand = NULL;
    ck_assert_ok(sc_errand_create(sc_pool_owner(pool), meet_then_fail, &m, &errand));
    for (int round = 1; round < ROUNDS; round++) {
        int runs[7] = {0};
        sc_errand_start(errand);
        ck_assert_ok(sc_parallel_for(sc_pool_owner(pool), SC_COUNT(runs), count_run, runs));
        ck_assert_fails(sc_errand_finish(errand), SC_INVALID, "the errand's own error");
        ck_assert_ok(sc_errand_finish(errand));
        ck_assert(runs[0] == 1 && runs[6] == 1);
    }
    sc_errand_start(errand);
    sc_errand_destroy(&errand);
    pthread_barrier_destroy(&m.barrier);
    for (int i = 0; i < threads; i++)
        ck_assert_int_eq(m.tasks[i], ROUNDS);
}
END_TEST

enum { FAN = 5, DEPTH = 3, LEAVES = FAN * FAN * FAN };

typedef struct branch {
    const struct branch **running; // by worker: its innermost task
    int *leaves;
    size_t number;
    int depth;
} branch;

static sc_status descend(void *context, size_t index, const sc_worker *worker) {
    const branch *parent = context;
    const branch *interrupted = parent->running[worker->index];
    if (interrupted && interrupted != parent)
        return sc_fail(SC_FAILED, "a waiting worker took a task of another loop");
    branch self = {parent->running, parent->leaves, parent->number * FAN + index,
                   parent->depth + 1};
    if (self.depth == DEPTH) {
        sched_yield(); // lets others in, even on one core
        self.leaves[self.number]++;
        return SC_OK;
    }
    self.running[worker->index] = &self;
    sc_status status = sc_parallel_for(worker, FAN, descend, &self);
    self.running[worker->index] = interrupted;
    return status;
}

START_TEST(a_worker_that_waits_for_its_loop_runs_nothing_else) {
    POOL(pool, thread_counts[_i]);
    int leaves[LEAVES] = {0};
    const branch *running[MOST_THREADS] = {0};
    branch root = {.running = running, .leaves = leaves};
    for (int round = 1; round <= 5; round++) {
        ck_assert_ok(sc_parallel_for(sc_pool_owner(pool), FAN, descend, &root));
        for (size_t i = 0; i < LEAVES; i++)
            require(leaves[i] == round, "leaf %zu ran %d times in %d", i, leaves[i], round);
    }
}
END_TEST

typedef struct {
    size_t lowest;
    atomic_bool another_failed;
} failures;

// Where there are threads, the lowest failure is never the first in time.
static sc_status fail_from(void *context, size_t index, const sc_worker *worker) {
    failures *plan = context;
    if (index < plan->lowest)
        return SC_OK;
    while (index == plan->lowest && worker->count > 1 && !atomic_load(&plan->another_failed))
        sched_yield();
    atomic_store(&plan->another_failed, true);
    return sc_fail(index == plan->lowest ? SC_INVALID : SC_FAILED, "task %zu", index);
}

static sc_status fail_inside(void *context, size_t index, const sc_worker *worker) {
    if (index != 2)
        return index < 2 ? SC_OK : sc_fail(SC_FAILED, "a later lane");
    SC_TRY_IN(sc_parallel_for(worker, 40, fail_from, context), "lane 2");
    return SC_OK;
}

START_TEST(the_lowest_error_wins) {
    POOL(pool, thread_counts[_i]);
    const sc_worker *owner = sc_pool_owner(pool);
    for (size_t lowest = 0; lowest < 39; lowest++) {
        ck_assert_fails(sc_parallel_for(owner, 40, fail_from, &(failures){lowest}), SC_INVALID,
                        "task");
        ck_assert_fails(sc_parallel_for(owner, 6, fail_inside, &(failures){lowest}), SC_INVALID,
                        "lane 2: task");
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, an_errand_runs_once_beside_loops_and_its_owner_helps_it_finish, 0,
                        SC_COUNT(thread_counts));
    const int counts = SC_COUNT(thread_counts);
    tcase_add_loop_test(tests, each_task_runs_once, 0, counts);
    tcase_add_loop_test(tests, idle_workers_join_outer_and_inner_loops, 0, counts);
    tcase_add_loop_test(tests, a_worker_that_waits_for_its_loop_runs_nothing_else, 0, counts);
    tcase_add_loop_test(tests, the_lowest_error_wins, 0, counts);
}
