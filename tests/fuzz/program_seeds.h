// Programs that have every operator between them: a job's model first, and the harness's cases.
#pragma once

#include "tests/fuzz/target.h"

// Each is a Program message, of the form 0.
SC_MUST_USE sc_status sow_programs(stage *s);
