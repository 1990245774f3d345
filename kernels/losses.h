// The kernels of losses, but for those that the model zoo uses. kernels/math.h has the rules.
#pragma once

#include "kernels/math.h"

// Losses with a label for each element, and the setting that each has.
typedef enum {
    SC_LOG_LOSS,       // eps
    SC_SMOOTH_L1,      // beta
    SC_MODIFIED_HUBER, // none
    SC_ELEMENT_LOSSES,
} sc_element_loss;

typedef struct {
    sc_element_loss loss;
    double setting;
    size_t count;
    const void *x, *labels;
} sc_labelled;

// Rows with a value for each class, and their targets: a class, or else a weight for each one.
typedef struct {
    size_t rows, classes;
    const void *x;
    const uint32_t *hard;
    const void *soft;
    double self_norm; // for probabilities: if not 0, the weight of the squared log of a row's sum
    void *notes;      // room for SC_CLASS_NOTES elements for each row
} sc_classified;

enum { SC_CLASS_NOTES = 3 };

typedef struct sc_losses_math {
    void (*element_loss)(const sc_labelled *input, void *loss);
    void (*element_loss_grad)(const sc_labelled *input, const void *dloss, void *dx);

    // The cross entropy of each row of logits, or of probabilities.
    void (*logit_entropy)(const sc_classified *input, void *loss);
    void (*logit_entropy_grad)(const sc_classified *input, const void *dloss, void *dx);
    void (*probability_entropy)(const sc_classified *input, void *loss);
    void (*probability_entropy_grad)(const sc_classified *input, const void *dloss, void *dx);
} sc_losses_math;
