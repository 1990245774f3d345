// Appends the operators that compute a loss's gradients.
#pragma once

#include "common/graph/program.h"

typedef struct {
    sc_var_id param, grad;
} sc_param_grad;

typedef SC_ARRAY(sc_param_grad) sc_param_grads;

// Differentiates the sum of the elements of `loss`, in block 0, and lists the gradient of every
// parameter that it depends on. No gradient is computed for, or flows through, `no_grad`.
SC_MUST_USE sc_status sc_append_backward(sc_program *program, sc_var_id loss, sc_args no_grad,
                                         sc_param_grads *grads);
