#include "common/base/pool.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/clock.h"
#include "common/base/listener.h"
#include "common/base/memory.h"
#include "common/base/signals.h"

enum {
    MAX_RANGES = 16,
    SPINS_BEFORE_YIELD = 64,
};

// The loops of a step follow each other within microseconds, and waking a thread takes tens of
// them, so an idle worker watches this long for the next loop before it sleeps.
static const double watch_seconds = 200e-6;
static const double sharing_watch_seconds = 30e-6;

// A worker starts on its own range of a loop, so that from step to step the same data meets the
// same cache, and then takes what is left of the others.
typedef struct {
    _Alignas(SC_CACHE_LINE) atomic_size_t next;
    size_t end;
} range;

typedef struct loop {
    range ranges[MAX_RANGES];
    struct loop *outer; // in the pool's list of open loops
    sc_task task;
    void *context;
    size_t range_count;
    size_t account;
    atomic_int helpers;
    sc_status error; // guarded by the pool's mutex
    size_t error_index;
} loop;

typedef struct {
    _Alignas(SC_CACHE_LINE) sc_worker worker;
    pthread_t thread;
    int depth; // of loops that this thread is running tasks of
    size_t account;
    double since;                  // when that account was last charged
    atomic_uint_least64_t *ledger; // nanoseconds by account, or NULL
} member;

struct sc_pool {
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    loop *open; // newest first
    int sleepers;
    int started;
    const sc_listener *listener; // the creator's, as is the next
    locale_t locale;
    atomic_bool stopping, sharing;
    _Alignas(SC_CACHE_LINE) atomic_uint announcements; // bumped when there is something to see
    member *members;
    size_t accounts;
    double opened_at;
    double *settled; // of each account
};

static void relax(unsigned spins) {
    if (spins % SPINS_BEFORE_YIELD == SPINS_BEFORE_YIELD - 1)
        sched_yield(); // whoever we wait for may need this core
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

// The mutex is held for a few instructions; sleeping on it would cost far more than waiting.
static void lock(sc_pool *pool) {
    for (unsigned spins = 0; pthread_mutex_trylock(&pool->mutex) != 0; spins++)
        relax(spins);
}

static void keep_error(sc_pool *pool, loop *current, size_t index, sc_status error) {
    lock(pool);
    if (!current->error || index < current->error_index) {
        sc_status displaced = current->error;
        current->error = error;
        current->error_index = index;
        error = displaced;
    }
    pthread_mutex_unlock(&pool->mutex);
    sc_status_free(&error);
}

static void work_on(loop *current, const sc_worker *worker) {
    member *self = &worker->pool->members[worker->index];
    SC_CHARGE(worker, current->account);
    self->depth++;
    for (size_t r = 0; r < current->range_count; r++) {
        range *tasks = &current->ranges[(worker->index + r) % current->range_count];
        for (size_t i; (i = atomic_fetch_add(&tasks->next, 1)) < tasks->end;) {
            sc_status error = current->task(current->context, i, worker);
            if (error)
                keep_error(worker->pool, current, i, error);
        }
    }
    self->depth--;
}

static bool has_tasks(loop *current) {
    for (size_t r = 0; r < current->range_count; r++)
        if (atomic_load(&current->ranges[r].next) < current->ranges[r].end)
            return true;
    return false;
}

// Works on open loops until none has a task left, the outermost first: its tasks are the largest.
static void help(const sc_worker *worker) {
    sc_pool *pool = worker->pool;
    for (;;) {
        loop *chosen = NULL;
        lock(pool);
        for (loop *candidate = pool->open; candidate; candidate = candidate->outer)
            if (has_tasks(candidate))
                chosen = candidate;
        if (chosen)
            atomic_fetch_add(&chosen->helpers, 1);
        pthread_mutex_unlock(&pool->mutex);
        if (!chosen)
            return;
        work_on(chosen, worker);
        atomic_fetch_sub(&chosen->helpers, 1);
    }
}

static void await_announcement(sc_pool *pool, unsigned seen) {
    double deadline =
        sc_seconds() + (atomic_load(&pool->sharing) ? sharing_watch_seconds : watch_seconds);
    for (unsigned spins = 1; spins % SPINS_BEFORE_YIELD || sc_seconds() < deadline; spins++) {
        if (atomic_load(&pool->announcements) != seen)
            return;
        relax(spins);
    }
    lock(pool);
    pool->sleepers++;
    while (atomic_load(&pool->announcements) == seen)
        pthread_cond_wait(&pool->wake, &pool->mutex);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->mutex);
}

static void *run_worker(void *argument) {
    const sc_worker *worker = argument;
    sc_listen(worker->pool->listener);
    uselocale(worker->pool->locale);
    for (;;) {
        unsigned seen = atomic_load(&worker->pool->announcements);
        if (atomic_load(&worker->pool->stopping))
            return NULL;
        help(worker);
        await_announcement(worker->pool, seen);
    }
}

// Opens `opened`, if there is one, and has every worker look.
static void announce(sc_pool *pool, loop *opened) {
    lock(pool);
    if (opened) {
        opened->outer = pool->open;
        pool->open = opened;
    }
    atomic_fetch_add(&pool->announcements, 1);
    bool someone_sleeps = pool->sleepers > 0;
    pthread_mutex_unlock(&pool->mutex);
    if (someone_sleeps)
        pthread_cond_broadcast(&pool->wake);
}

static sc_status finish_loop(loop *closed, const sc_worker *worker) {
    sc_pool *pool = worker->pool;
    work_on(closed, worker);
    lock(pool);
    loop **link = &pool->open;
    while (*link != closed)
        link = &(*link)->outer;
    *link = closed->outer;
    pthread_mutex_unlock(&pool->mutex);

    SC_CHARGE(worker, 0);
    // Only the outermost caller may help the stragglers: a task's scratch space is in use.
    bool outermost = pool->members[worker->index].depth == 0;
    unsigned seen = atomic_load(&pool->announcements) - 1;
    for (unsigned spins = 0; atomic_load(&closed->helpers) > 0; spins++) {
        if (outermost && atomic_load(&pool->announcements) != seen) {
            seen = atomic_load(&pool->announcements);
            help(worker);
        }
        relax(spins);
    }
    return closed->error;
}

static void open_loop(loop *opened, const sc_worker *worker, size_t count) {
    opened->range_count = SC_MIN(SC_MIN(count, (size_t)worker->count), MAX_RANGES);
    for (size_t r = 0; r < opened->range_count; r++) {
        atomic_init(&opened->ranges[r].next, count * r / opened->range_count);
        opened->ranges[r].end = count * (r + 1) / opened->range_count;
    }
    atomic_init(&opened->helpers, 0);
    opened->error = SC_OK;
    opened->account = sc_account_of(worker);
    announce(worker->pool, opened);
}

sc_status sc_parallel_for(const sc_worker *worker, size_t count, sc_task task, void *context) {
    if (count <= 1 || worker->count == 1) {
        sc_status status = SC_OK;
        worker->pool->members[worker->index].depth++;
        for (size_t i = 0; i < count && !status; i++)
            status = task(context, i, worker);
        worker->pool->members[worker->index].depth--;
        return status;
    }
    loop current = {.task = task, .context = context};
    open_loop(&current, worker, count);
    return finish_loop(&current, worker);
}

struct sc_errand {
    loop loop;
    const sc_worker *owner;
    bool started;
};

sc_status sc_errand_create(const sc_worker *owner, sc_task task, void *context,
                           sc_errand **errand) {
    SC_TRY(SC_NEW(*errand, 1));
    **errand = (sc_errand){{.task = task, .context = context}, owner};
    return SC_OK;
}

void sc_errand_destroy(sc_errand **errand) {
    sc_status outcome = *errand ? sc_errand_finish(*errand) : SC_OK;
    sc_status_free(&outcome);
    sc_free(errand);
}

void sc_errand_start(sc_errand *errand) {
    errand->started = true;
    open_loop(&errand->loop, errand->owner, 1);
}

sc_status sc_errand_finish(sc_errand *errand) {
    if (!errand->started)
        return SC_OK;
    errand->started = false;
    return finish_loop(&errand->loop, errand->owner);
}

static sc_status start_threads(sc_pool *pool, int threads) {
    SC_DEFER(sc_signals_restore) sigset_t before = sc_signals_block();
    int failure = 0;
    while (pool->started + 1 < threads && !failure) {
        member *next = &pool->members[pool->started + 1];
        failure = pthread_create(&next->thread, NULL, run_worker, &next->worker);
        pool->started += !failure;
    }
    errno = failure;
    return failure ? sc_fail_errno("cannot start %d threads", threads) : SC_OK;
}

sc_status sc_pool_create(int threads, sc_pool **created) {
    SC_TRY(SC_NEW(*created, 1));
    sc_pool *pool = *created;
    pool->listener = sc_listener_in_use();
    pool->locale = uselocale((locale_t)0);
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->wake, NULL);
    SC_TRY(SC_NEW(pool->members, threads));
    for (int i = 0; i < threads; i++)
        pool->members[i].worker = (sc_worker){pool, i, threads};
    return start_threads(pool, threads);
}

void sc_pool_destroy(sc_pool **destroyed) {
    sc_pool *pool = *destroyed;
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    announce(pool, NULL);
    for (int i = 1; i <= pool->started; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->mutex);
    for (int i = 0; pool->accounts > 0 && i <= pool->started; i++)
        sc_free(&pool->members[i].ledger);
    sc_free(&pool->settled);
    sc_free(&pool->members);
    sc_free(destroyed);
}

void sc_pool_share_cores(sc_pool *pool) {
    atomic_store(&pool->sharing, true);
}

const sc_worker *sc_pool_owner(const sc_pool *pool) {
    return &pool->members[0].worker;
}

sc_status sc_pool_open_accounts(sc_pool *pool, size_t count) {
    pool->accounts = count;
    pool->opened_at = sc_seconds();
    for (int i = 0; i <= pool->started; i++)
        SC_TRY(SC_NEW(pool->members[i].ledger, count));
    return SC_NEW(pool->settled, count);
}

bool sc_pool_read_accounts(const sc_pool *pool, double *seconds) {
    if (pool->accounts == 0)
        return false;
    seconds[0] = (sc_seconds() - pool->opened_at) * (1 + pool->started);
    for (size_t account = 1; account < pool->accounts; account++) {
        seconds[account] = 0;
        for (int i = 0; i <= pool->started; i++)
            seconds[account] += 1e-9 * (double)atomic_load(&pool->members[i].ledger[account]);
        seconds[0] -= seconds[account];
    }
    return true;
}

bool sc_pool_settle_accounts(sc_pool *pool, double *seconds) {
    if (!sc_pool_read_accounts(pool, seconds))
        return false;
    for (size_t account = 0; account < pool->accounts; account++) {
        seconds[account] = SC_MAX(seconds[account] - pool->settled[account], 0);
        pool->settled[account] += seconds[account];
    }
    return true;
}

size_t sc_account_of(const sc_worker *worker) {
    return worker->pool->members[worker->index].account;
}

sc_charge sc_charge_to(const sc_worker *worker, size_t account) {
    member *self = &worker->pool->members[worker->index];
    sc_charge ended = {worker, self->account};
    self->account = account;
    if (!self->ledger || account == ended.account)
        return ended;
    double now = sc_seconds();
    if (ended.account > 0)
        atomic_fetch_add(&self->ledger[ended.account], (uint64_t)(1e9 * (now - self->since)));
    self->since = now;
    return ended;
}

void sc_charge_resume(const sc_charge *charge) {
    sc_charge_to(charge->worker, charge->account);
}
