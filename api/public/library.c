// The public functions that belong to no handle, and those of errors.
#include <stdlib.h>

#include "api/public/boundary.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/version.h"

_Static_assert((int)SCULL_FAILED == SC_FAILED && (int)SCULL_INVALID == SC_INVALID, "one code");
_Static_assert(SCULL_STOPPED == SC_STOPPED + SIGINT, "one code");

// The log is this library's own, as all but the public symbols are hidden.
__attribute__((constructor)) static void silence_log(void) {
    sc_log_style_in_use()->least = SC_LOG_LEVELS;
}

const char *scull_version(void) {
    return SC_VERSION;
}

void scull_text_free(char *text) {
    free(text);
}

scull_code scull_error_code(const scull_error *error) {
    return (scull_code)((sc_status)error)->code;
}

const char *scull_error_message(const scull_error *error) {
    return ((sc_status)error)->message;
}

void scull_error_free(scull_error *error) {
    sc_status_free(&(sc_status){(sc_status)error});
}
