// A program as data: variables, and blocks of operators that read and write them.
//
// Every way of making a program goes through sc_add_var and sc_append_op, so a program that
// exists is well formed. A finished one is read-only, and any thread may read it.
//
// A nested block, such as a loop's body, is a small program of its own, and meets the one around it
// only through its arguments and results. So a pass can move or rename its operator like any other.
#pragma once

#include "common/base/arena.h"
#include "common/base/memory.h"
#include "common/graph/op_def.h"
#include "kernels/math.h"

// A variable's position in its program, and in every program derived from it. 0 is no variable.
typedef uint32_t sc_var_id;

typedef enum {
    SC_TEMPORARY, // written once, by an operator
    SC_FEED,      // supplied for each run
    SC_PARAMETER, // learnt from its gradient
    SC_STATISTIC, // a running average, such as batch norm's
    SC_STATE,     // an optimizer's memory of `owner`
    SC_VAR_ROLES,
} sc_var_role;

// A stored variable's first value, a function of the seed, its name, and the index or key.
typedef struct {
    sc_init_kind kind;
    double value;
    int64_t zero_columns; // how many columns, at the end of a table's row, start at 0 instead
} sc_init;

typedef struct {
    const char *name;
    sc_var_role role;
    sc_init init;
    sc_var_id owner;
    bool written;  // for a temporary: whether its operator has been appended
    bool enclosed; // it has moved into a nested block, and only its name is left here
} sc_var;

// Whether pservers hold it, and trainers read it.
static inline bool sc_is_learnt(const sc_var *var) {
    return var->role == SC_PARAMETER || var->role == SC_STATISTIC;
}

typedef struct {
    size_t count;
    const sc_var_id *ids;
} sc_args;

typedef enum {
    SC_FORWARD,
    SC_BACKWARD,
    SC_OPTIMIZE,
    SC_PHASES,
} sc_phase;

typedef struct sc_program sc_program;

typedef struct {
    const sc_op_def *def;
    sc_phase phase;
    sc_args inputs[SC_MAX_SLOTS], outputs[SC_MAX_SLOTS];
    sc_attr attrs[SC_MAX_ATTRS];
    sc_device_kind device; // that runs it. Only sc_transform picks another than the CPU
    const sc_program *nested[SC_MAX_NESTED];
} sc_op;

// Where the tensors of one of the operator's slots lie.
static inline sc_device_kind sc_slot_device(const sc_op *op, const sc_slot_def *slot) {
    return slot->flags & SC_SLOT_ON_HOST ? SC_CPU : op->device;
}

typedef SC_ARRAY(const sc_op *) sc_block;

enum { SC_MAX_DEPTH = 8 };

// A zeroed program is empty.
struct sc_program {
    sc_arena arena;
    SC_ARRAY(sc_var) vars;
    SC_ARRAY(sc_tensor) types; // of the variables, by id
    SC_ARRAY(sc_block) blocks;
    SC_ARRAY(sc_program *) nested; // its operators' blocks, which it owns
    int depth;                     // how many levels of them there are
    sc_args arguments, results;    // of a nested block; 0 for one that is absent
};

void sc_program_free(sc_program *program);

// A variable without a name gets one. A temporary takes no type: its operator infers it.
SC_MUST_USE sc_status sc_add_var(sc_program *program, sc_var var, const sc_tensor *type,
                                 sc_var_id *id);

// Checks the operator, infers its outputs, and appends a copy to an existing or the next block.
// Its nested blocks are copied with it.
SC_MUST_USE sc_status sc_append_op(sc_program *program, size_t block, const sc_op *op);

// The same for an operator of another program, whose variable `id` is renamed[id] in this one.
SC_MUST_USE sc_status sc_append_renamed(sc_program *program, size_t block, const sc_op *op,
                                        const sc_var_id *renamed);

// Gives an empty program the variables of another, under the same ids, and no operators.
SC_MUST_USE sc_status sc_copy_vars(const sc_program *from, sc_program *to);

// The same with the operators.
SC_MUST_USE sc_status sc_copy_program(const sc_program *from, sc_program *to);

// Makes a program a nested block. Its feeds are its arguments. The lists are copied.
SC_MUST_USE sc_status sc_set_signature(sc_program *block, sc_args arguments, sc_args results);

// The variable of that name, or 0.
sc_var_id sc_find_var(const sc_program *program, const char *name);

static inline sc_block sc_block_at(const sc_program *program, size_t block) {
    return block < program->blocks.count ? program->blocks.at[block] : (sc_block){0};
}

static inline sc_var_id sc_arg(sc_args args) {
    return args.count ? args.ids[0] : 0;
}

// Walks the variables in an operator's inputs or outputs, leaving out absent ones:
//     for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
typedef struct {
    const sc_args *slots;
    int slot;
    size_t next; // one past the position of `id` in its slot
    sc_var_id id;
} sc_arg_walk;

bool sc_next_arg(sc_arg_walk *walk);
