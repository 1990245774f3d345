// The labels of losses and metrics, which are their second input: integers, or of X's dtype.
#pragma once

#include "common/ops/sparse/index.h"

enum { X, LABEL };

SC_MUST_USE sc_status sc_expect_labels(const sc_call *call, sc_shape shape);

// Checks that X is [..., classes], and Label [..., 1] or [...].
SC_MUST_USE sc_status sc_expect_classes(const sc_call *call);

// The labels in X's dtype, on the operator's device.
SC_MUST_USE sc_status sc_real_labels(const sc_call *call, const void **labels);

// Defines a loss and its gradient from the file's `infer`, `run` and `run_grad`. The attributes
// come last.
#define SC_LOSS(type, kind, infer_grad, text, ...)                          \
    const sc_op_def sc_op_##type = {                                        \
        .name = #type,                                                      \
        .doc = (text),                                                      \
        .inputs = {{"X"}, {"Label", SC_INDEX}},                             \
        .outputs = {{"Out"}},                                               \
        .attrs = {__VA_ARGS__},                                             \
        .infer = infer,                                                     \
        .make_grad = sc_emit_grad_op,                                       \
        .grad_op = &sc_op_##type##_grad,                                    \
        .kernels = SC_FLOAT_KERNELS(run),                                   \
        .variant = (kind),                                                  \
    };                                                                      \
    const sc_op_def sc_op_##type##_grad = {                                 \
        .name = #type "_grad",                                              \
        .doc = "The gradient of " #type ".",                                \
        .inputs = {SC_INPUT("X", X, 0), SC_INPUT("Label", LABEL, SC_INDEX), \
                   SC_OUTPUT_GRAD("OutGrad", 0)},                           \
        .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},                          \
        .attrs = {__VA_ARGS__},                                             \
        .infer = infer_grad,                                                \
        .kernels = SC_FLOAT_KERNELS(run_grad),                              \
        .variant = (kind),                                                  \
    }
