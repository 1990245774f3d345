// A temporary directory for a test's files.
#pragma once

#include "common/base/file.h"
#include "common/job/job.h"
#include "tests/support/test.h"

#define SCRATCH(name) SC_DEFER(scratch_remove) sc_path name = scratch_make()
sc_path scratch_make(void);
void scratch_remove(sc_path *directory);

sc_path scratch_path(const sc_path *directory, const char *name);
sc_path scratch_write(const sc_path *directory, const char *name, const char *text);
