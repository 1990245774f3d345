// What an operator is: one constant struct with its slots, attributes, inference, gradient and
// kernels.
#pragma once

#include "common/graph/attr.h"
#include "common/tensor/tensor.h"

enum {
    SC_MAX_SLOTS = 12,
    SC_MAX_KERNELS = 8,
    SC_MAX_NESTED = 2, // blocks that one operator runs
};

// Without flags, an input is one dense tensor of the kernel's dtype, and has a gradient.
enum {
    SC_SLOT_OPTIONAL = 1 << 0,  // may be absent; in a list, any entry may
    SC_SLOT_LIST = 1 << 1,      // takes any number of tensors
    SC_SLOT_SEQUENCE = 1 << 2,  // must have a LoD
    SC_SLOT_ANY_KIND = 1 << 3,  // may be sparse rows or a table; inference says which
    SC_SLOT_OWN_DTYPE = 1 << 4, // need not have the kernel's dtype; inference says which
    SC_SLOT_NO_GRAD = 1 << 5,   // no gradient flows through it
    SC_SLOT_TYPE_ONLY = 1 << 6, // its elements are not read
    SC_SLOT_UPDATED = 1 << 7,   // an input that is changed in place
    SC_SLOT_PER_ROW = 1 << 8,   // optimizer state with one value for each row of the parameter
    SC_SLOT_KEPT = 1 << 9,      // is in use after the operator, to the end of the run
    SC_SLOT_BORROWED = 1 << 10, // an output whose memory the kernel supplies
    SC_SLOT_OBSERVES = 1 << 11, // an output that the statistic in input `of` is an average of
    SC_SLOT_ON_HOST = 1 << 12,  // lies in the host's memory, whichever device runs the kernel
    SC_SLOT_IMAGE = 1 << 13,    // has its channels where the attribute `layout` says
    SC_SLOT_INTERNAL = 1 << 14, // an output that is for gradients and passes, and hidden from users
};

// A slot of the forward operator, or its gradient.
typedef struct {
    enum {
        SC_OF_NOTHING,
        SC_OF_INPUT,
        SC_OF_OUTPUT,
        SC_OF_INPUT_GRAD,
        SC_OF_OUTPUT_GRAD,
    } side;
    int slot;
} sc_slot_ref;

typedef struct {
    const char *name;
    unsigned flags;
    sc_slot_ref of; // for a gradient operator: what sc_emit_grad_op puts here
} sc_slot_def;

typedef struct sc_call sc_call;
typedef struct sc_grad sc_grad;

#define SC_ANY_DTYPE SC_DTYPES

// Where images have their channels: after the batch's axis, or last. It goes for any number of axes
// of space.
typedef enum {
    SC_NO_LAYOUT,
    SC_NCHW,
    SC_NHWC,
} sc_layout_kind;

#define SC_ATTR_LAYOUT SC_ATTR_CHOICE("layout", "NCHW", "NHWC")

typedef struct {
    sc_device_kind device;
    sc_dtype dtype;
    sc_status (*run)(const sc_call *call);
    bool (*suits)(const sc_call *call); // by the inputs' types and the attributes; NULL for always
    sc_layout_kind layout;              // that images must have, if it matters
} sc_kernel;

// For a function that leaves all its arithmetic to sc_math.
// clang-format off
#define SC_FLOAT_KERNELS(run) SC_FLOAT_KERNELS_IF(run, NULL)
#define SC_FLOAT_KERNELS_IF(run, suits_cuda) \
    {{SC_CPU, SC_F32, run}, {SC_CPU, SC_F64, run}, {SC_CUDA, SC_F32, run, suits_cuda}}
// clang-format on

typedef struct sc_op_def {
    const char *name;
    const char *doc;
    sc_slot_def inputs[SC_MAX_SLOTS];
    sc_slot_def outputs[SC_MAX_SLOTS];
    sc_attr_def attrs[SC_MAX_ATTRS];
    const char *nested[SC_MAX_NESTED]; // the names of the blocks that it runs

    // Checks the inputs and sets the outputs' kind, dtype, shape and LoD. It is called when the
    // program is built, where sizes may be SC_ANY, and again before each run.
    sc_status (*infer)(const sc_call *call);

    // Appends the operators that compute the inputs' gradients. NULL if there are none.
    void (*make_grad)(sc_grad *grad);
    const struct sc_op_def *grad_op; // for sc_emit_grad_op

    sc_kernel kernels[SC_MAX_KERNELS];
    int variant; // tells apart operators that share their functions
} sc_op_def;

static inline int sc_nested_count(const sc_op_def *def) {
    int count = 0;
    while (count < SC_MAX_NESTED && def->nested[count])
        count++;
    return count;
}

static inline int sc_slot_count(const sc_slot_def *slots) {
    int count = 0;
    while (count < SC_MAX_SLOTS && slots[count].name)
        count++;
    return count;
}
