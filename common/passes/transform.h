// Gives each operator a kernel, on a device where it can, and puts the copies, casts and transposes
// that this takes into the program. The result is a plan to run, and is never stored.
#pragma once

#include "common/graph/program.h"

// Fills an empty program. Variables keep their ids, dtypes and shapes, but images that are not
// among the `fetches` may never be written. Feeds and stored variables lie on `device`, but for
// those in `on_host`; any other lies where its operator runs.
SC_MUST_USE sc_status sc_transform(const sc_program *program, sc_device_kind device,
                                   sc_args on_host, sc_args fetches, sc_program *plan);

// Refuses an operator of the program for which no cast or transpose would find a CPU's kernel.
SC_MUST_USE sc_status sc_check_kernel(const sc_program *program, const sc_op *op);

// If one of the CPU's operators has no kernel as it stands, fills `plan` for the CPU and points
// `*program` at it.
SC_MUST_USE sc_status sc_transform_if_needed(const sc_program **program, sc_args fetches,
                                             sc_program *plan);
