// The public functions of tables that belong to no job.
#include <pthread.h>
#include <unistd.h>

#include "api/public/boundary.h"
#include "api/tables/table_client.h"

struct scull_table {
    pthread_mutex_t mutex;
    pid_t process; // that opened it
    sc_table_client client;
};

// A child has a copy of a local table, but gRPC does not survive a fork.
static bool is_orphaned(const scull_table *table) {
    return table->client.fanout && table->process != getpid();
}

static void leave(scull_table **table) {
    pthread_mutex_unlock(&(*table)->mutex);
}

#define ENTER(table)                                                                    \
    REQUIRE(table);                                                                     \
    if (is_orphaned(table))                                                             \
        return error_of(sc_fail(SC_INVALID,                                             \
                                "the table was opened before this process was forked; " \
                                "start processes by spawning them"));                   \
    IN_C_LOCALE;                                                                        \
    pthread_mutex_lock(&(table)->mutex);                                                \
    SC_DEFER(leave) scull_table *entered_ = (table)

#define REQUIRE_IF(count, pointer) \
    if ((count) > 0)               \
    REQUIRE(pointer)

scull_error *scull_table_open(const char *settings, scull_table **table) {
    REQUIRE(table);
    *table = NULL;
    REQUIRE(settings);
    IN_C_LOCALE;
    scull_table *opened = NULL;
    sc_status error = SC_NEW(opened, 1);
    if (error)
        return error_of(error);
    *opened = (scull_table){PTHREAD_MUTEX_INITIALIZER, getpid()};
    error = sc_table_client_open(settings, &opened->client);
    if (error)
        scull_table_free(opened);
    *table = error ? NULL : opened;
    return error_of(error);
}

void scull_table_free(scull_table *table) {
    if (!table || is_orphaned(table))
        return;
    sc_table_client_close(&table->client);
    sc_free(&table);
}

size_t scull_table_row_width(const scull_table *table) {
    return table->client.row_width;
}

double scull_table_lr(const scull_table *table) {
    return *sc_table_spec_lr((sc_table_spec *)&table->client.spec);
}

scull_error *scull_table_pull(scull_table *table, const uint64_t *keys, size_t count, int training,
                              float *weights) {
    REQUIRE_IF(count, keys);
    REQUIRE_IF(count, weights);
    ENTER(table);
    return error_of(sc_table_client_pull(&table->client, (sc_ids){keys, count}, training, weights));
}

scull_error *scull_table_push(scull_table *table, const uint64_t *keys, size_t count,
                              const float *gradients, double lr) {
    REQUIRE_IF(count, keys);
    REQUIRE_IF(count, gradients);
    ENTER(table);
    return error_of(sc_table_client_push(&table->client, (sc_ids){keys, count}, gradients, lr));
}

scull_error *scull_table_write(scull_table *table, const uint64_t *keys, size_t count,
                               const float *rows, size_t width) {
    REQUIRE_IF(count, keys);
    REQUIRE_IF(count, rows);
    ENTER(table);
    return error_of(sc_table_client_write(&table->client, (sc_ids){keys, count}, rows, width));
}

scull_error *scull_table_read(scull_table *table, uint64_t *cursor, size_t most, uint64_t *keys,
                              float *rows, size_t *count) {
    REQUIRE(cursor);
    REQUIRE(count);
    REQUIRE_IF(most, keys);
    REQUIRE_IF(most, rows);
    ENTER(table);
    return error_of(sc_table_client_read(&table->client, cursor, most, keys, rows, count));
}

scull_error *scull_table_count(scull_table *table, uint64_t *rows, uint64_t *steps) {
    REQUIRE(rows);
    REQUIRE(steps);
    ENTER(table);
    sc_status error = sc_table_client_tell(&table->client, SC_TABLE_REQUEST(COUNT, ));
    *rows = table->client.ids;
    *steps = table->client.steps;
    return error_of(error);
}

scull_error *scull_table_clear(scull_table *table, uint64_t steps) {
    ENTER(table);
    return error_of(sc_table_client_tell(&table->client, SC_TABLE_REQUEST(CLEAR, .steps = steps)));
}

scull_error *scull_table_save(scull_table *table) {
    ENTER(table);
    return error_of(sc_table_client_tell(&table->client, SC_TABLE_REQUEST(SAVE, )));
}
