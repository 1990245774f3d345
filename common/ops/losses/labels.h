// The labels of losses and metrics, which are their second input: integers, or of X's dtype.
#pragma once

#include "common/ops/sparse/index.h"

enum { X, LABEL };

SC_MUST_USE sc_status sc_expect_labels(const sc_call *call, sc_shape shape);

// Checks that X is [..., classes], and Label [..., 1] or [...].
SC_MUST_USE sc_status sc_expect_classes(const sc_call *call);

// The labels in X's dtype, on the operator's device.
SC_MUST_USE sc_status sc_real_labels(const sc_call *call, const void **labels);
