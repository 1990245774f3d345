// Lines for people, on standard error. Any thread may call.
#pragma once

#include "common/base/status.h"

// Writes "scull: text" in one piece, in place of a progress bar if one is showing.
SC_PRINTF(1) void sc_log(const char *format, ...);
