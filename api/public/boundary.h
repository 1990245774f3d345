// What the public functions share. They check their arguments, and keep the host program's ways
// apart from ours. Only libscull.so has the files of this folder.
#pragma once

#include <locale.h>

#include "api/scull.h"
#include "common/base/status.h"

static inline scull_error *error_of(sc_status status) {
    return (scull_error *)status;
}

#define REQUIRE(pointer) \
    if (!(pointer))      \
    return error_of(sc_fail(SC_INVALID, "%s: " #pointer " is NULL", __func__))

// The host may have chosen a locale with decimal commas, and strtod and printf would heed it.
static inline locale_t use_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0)); // which allocates nothing
}

static inline void restore_locale(const locale_t *before) {
    freelocale(uselocale(*before));
}

#define IN_C_LOCALE SC_DEFER(restore_locale) locale_t locale_before_ = use_c_locale()
