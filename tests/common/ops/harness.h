// Checks an operator from a short description: its results, its gradients and its kernels' levels.
#pragma once

#include "tests/support/runner.h"

enum { MAX_OPERANDS = SC_MAX_SLOTS };

typedef enum {
    REALS,     // from -2 to 2
    EXTREME,   // from -200 to 200
    UNIT,      // from 0 to 1
    POSITIVE,  // from 0.25 to 2
    SEQUENCES, // reals whose rows form c sequences, some of them empty
    NESTED,    // those sequences, in two groups
    SPARSE,    // reals in some of the rows
    TABLE,     // only a type
    CLASSES,   // reals that are whole, from 0 to c - 1
    LENGTHS,   // int32s that add up to b
    IDS_I32,   // from 0 to a - 1
    IDS_I64,
    IDS_U64,
    ID_SEQUENCES,
    COUNT, // an int64 from 1 to 24
} contents;

// A dtype that an operand keeps, in whichever precision the case runs. In the order of sc_dtype.
typedef enum {
    USUAL,
    AS_F32,
    AS_F64,
    AS_I32,
    AS_I64,
    AS_U64,
    AS_BOOL,
    AS_F16,
    AS_BF16
} fixed_dtype;

// A shape has a character for each dimension: a digit in base 36 (A to Z), one of the drawn sizes
// a, b and c, or one of d, e and f, which `derive` sets. With LENGTHS, d is what their second
// column adds up to. In an output that has no gradient, ? stands for any size.
typedef struct {
    const char *shape;
    contents holds;
    fixed_dtype as;   // integers are truncated, and a boolean is whether the number is positive
    double low, high; // if they differ, the range in place of that of the contents
} operand;

typedef struct op_case op_case;

// What a reference is given. Every input is dense and in doubles.
typedef struct {
    const op_case *of;
    size_t a, b, c;
    const double *in[MAX_OPERANDS];
    const int64_t *offsets; // of the sequences, or of the lists
    size_t d, e, f;
    uint64_t random; // the run's stream
    int output;      // the one that is asked for
} trial;

struct op_case {
    const sc_op_def *def;
    operand inputs[MAX_OPERANDS], outputs[MAX_OPERANDS]; // a list takes those to spare
    double (*reference)(const trial *t, size_t i);       // element i of an output, or NULL
    sc_setting settings[SC_MAX_ATTRS];
    const char *nonzero;      // the sizes that cannot be 0
    size_t fixed[3];          // sizes for a single trial, in place of the seeded ones
    bool product;             // whether the levels may round differently
    bool on_cpu;              // whether some of it runs on the CPU even beside a GPU
    void (*derive)(trial *t); // sets sizes from the drawn ones, which it may change too
    // Makes the drawn inputs valid: sorts them, say. Reals are in float64, and float32 must hold
    // them.
    void (*adjust)(const trial *t, sc_tensor *inputs);
};

#define LIST(name, ...) \
    SC_INTS(name, ((const int64_t[]){__VA_ARGS__}), sizeof((int64_t[]){__VA_ARGS__}) / 8)

// Operands that an operator must refuse when the program is built, with this in its message.
typedef struct {
    const char *message;
    op_case wrong;
} refusal;

typedef struct {
    const op_case *cases;
    const refusal *refusals;
    size_t case_count, refusal_count;
} op_family;

// Those of all the families, one after another.
size_t op_case_count(void);
const op_case *op_case_at(size_t index);
size_t refusal_count(void);
const refusal *refusal_at(size_t index);

// The value that the case gives an attribute.
double setting(const trial *t, const char *name);

// A case's program. Variables 1 to `inputs` are its inputs and the next `outputs` its outputs.
typedef struct {
    sc_program program;
    size_t inputs, outputs;
    sc_var_id weights[MAX_OPERANDS]; // by output: the feed that is its gradient, or 0
    sc_param_grads grads;
} case_program;

#define CASE_PROGRAM(name) SC_DEFER(case_program_free) case_program name = {0}
void case_program_free(case_program *built);

// Builds the operator alone, in float32 if it has that, with every size 3.
SC_MUST_USE sc_status build_forward(const op_case *c, case_program *built);

// Builds it with its backward pass, as check_case does.
void build_case(const op_case *c, case_program *built);

// Checks the CPU's kernels or, given a GPU, its kernels against the CPU's float64.
void check_case(const op_case *c, uint64_t seed, const sc_device *gpu);

// Does nothing if $SCULL_TEST_ONLY is set, and names neither the case's family nor its operator.
void check_case_at(size_t index, const sc_device *gpu);
