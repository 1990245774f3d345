// Takes a thread's log in place of standard error, so that each job in a host program has its own.
#pragma once

#include "common/base/log.h"

// It hears what is SC_INFO or graver, on the thread that logs it.
typedef struct {
    void *context;
    void (*hear)(void *context, sc_log_level level, const char *text);
} sc_listener;

// The calling thread's, or NULL. The workers of a pool have the one that its creator had.
const sc_listener *sc_listener_in_use(void);

// Returns the one that it replaces.
const sc_listener *sc_listen(const sc_listener *listener);

static inline void sc_listen_again(const sc_listener *const *before) {
    sc_listen(*before);
}
