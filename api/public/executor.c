// The public functions of executors.
#include "api/builder/session.h"
#include "api/public/boundary.h"

static sc_session *session_of(scull_executor *executor) {
    return (sc_session *)executor;
}

scull_error *scull_executor_create(const scull_arg *args, scull_executor **executor) {
    REQUIRE(executor);
    *executor = NULL;
    IN_C_LOCALE;
    sc_session *session = NULL;
    sc_status error = SC_NEW(session, 1);
    if (!error)
        error = sc_session_open(args, session);
    if (error)
        scull_executor_free((scull_executor *)session);
    else
        *executor = (scull_executor *)session;
    return error_of(error);
}

void scull_executor_free(scull_executor *executor) {
    if (executor)
        sc_session_close(session_of(executor));
    sc_free(&executor);
}

scull_error *scull_executor_run(scull_executor *executor, const scull_program *program,
                                const scull_binding *feeds, size_t feed_count,
                                scull_binding *fetches, size_t fetch_count) {
    REQUIRE(executor);
    REQUIRE(program);
    if (feed_count > 0)
        REQUIRE(feeds);
    if (fetch_count > 0)
        REQUIRE(fetches);
    IN_C_LOCALE;
    return error_of(sc_session_run(session_of(executor), (const sc_editor *)program,
                                   (sc_exchange){feeds, feed_count, fetches, fetch_count}));
}

void scull_executor_stop(scull_executor *executor) {
    if (executor)
        session_of(executor)->stop = true;
}

scull_error *scull_executor_get(scull_executor *executor, const char *name, scull_tensor *value) {
    REQUIRE(executor);
    REQUIRE(name);
    REQUIRE(value);
    return error_of(sc_session_get(session_of(executor), name, value));
}

scull_error *scull_executor_set(scull_executor *executor, const char *name,
                                const scull_tensor *value) {
    REQUIRE(executor);
    REQUIRE(name);
    REQUIRE(value);
    return error_of(sc_session_set(session_of(executor), name, value));
}

scull_error *scull_executor_save(scull_executor *executor, const char *path) {
    REQUIRE(executor);
    REQUIRE(path);
    IN_C_LOCALE;
    sc_session *session = session_of(executor);
    return error_of(sc_values_save(&session->values, session->updates, path));
}

scull_error *scull_executor_load(scull_executor *executor, const char *path) {
    REQUIRE(executor);
    REQUIRE(path);
    IN_C_LOCALE;
    sc_session *session = session_of(executor);
    return error_of(sc_values_load(&session->values, path, &session->updates));
}
