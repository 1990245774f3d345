// Times an operator alone, forward and backward.
#pragma once

#include "cli/op_trial.h"
#include "common/exec/engine.h"

typedef struct {
    sc_device_kind device;    // that ran the forward kernel
    size_t runs;              // that were timed
    double forward, backward; // the median seconds; NaN if there is no backward pass
} sc_op_timing;

// `device` is the engine's, or a GPU's. With 0 `runs`, there are as many as a fifth of a second
// takes.
SC_MUST_USE sc_status sc_time_op(const sc_op_trial *trial, sc_engine *engine,
                                 const sc_device *device, size_t runs, sc_op_timing *timing);
