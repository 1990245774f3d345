// A program that a user is writing. Unlike the zoo's builder, it checks all that it is given, and
// goes on after an error: a change between sc_editor_begin and sc_editor_end is whole or absent.
//
// Any thread may read it while none changes it.
#pragma once

#include <stdatomic.h>

#include "api/builder/args.h"
#include "common/ops/control/scope.h"
#include "common/passes/backward.h"

// How large the program was when a change began.
typedef struct {
    size_t vars, ops, nested, grads;
    int depth;
} sc_edit_mark;

// An operator whose blocks are being written.
typedef struct {
    sc_scope scope;
    size_t vars;  // that the program had before
    size_t marks; // how many changes it lies within
} sc_open_op;

// A zeroed one is empty.
typedef struct {
    sc_program program;
    sc_param_grads grads; // of the backward pass
    bool startup;         // it has no operators, and running it gives first values
    SC_ARRAY(sc_edit_mark) marks;
    SC_ARRAY(sc_open_op) open;
    _Atomic uint64_t fingerprint; // 0 until someone asks
} sc_editor;

void sc_editor_free(sc_editor *editor);

// These pairs nest.
SC_MUST_USE sc_status sc_editor_begin(sc_editor *editor);
void sc_editor_end(sc_editor *editor, bool keep);

// These do as their namesakes in scull.h, within such a pair.
SC_MUST_USE sc_status sc_editor_declare(sc_editor *editor, sc_var_role role, const char *name,
                                        const scull_tensor *type, const scull_arg *args,
                                        sc_var_id *id);
SC_MUST_USE sc_status sc_editor_append(sc_editor *editor, const char *type, const scull_arg *args);
SC_MUST_USE sc_status sc_editor_begin_block(sc_editor *editor, const char *type,
                                            const scull_arg *args);
SC_MUST_USE sc_status sc_editor_append_backward(sc_editor *editor, sc_var_id loss,
                                                const scull_arg *args);
SC_MUST_USE sc_status sc_editor_append_optimizer(sc_editor *editor, const char *type,
                                                 const scull_arg *args);
SC_MUST_USE sc_status sc_editor_rename(sc_editor *editor, sc_var_id id, const char *name);

// This one shortens the program, and so must not have such a pair of its own.
SC_MUST_USE sc_status sc_editor_end_block(sc_editor *editor, const scull_arg *args);

// Fails while a block is being written.
SC_MUST_USE sc_status sc_editor_expect_closed(const sc_editor *editor);

// Fills an empty editor.
SC_MUST_USE sc_status sc_editor_clone(const sc_editor *editor, scull_clone_kind kind,
                                      sc_editor *clone);

// The gradient that the backward pass has given a variable, or 0.
sc_var_id sc_editor_gradient(const sc_editor *editor, sc_var_id id);

// A hash of the program as it is now.
SC_MUST_USE sc_status sc_editor_fingerprint(const sc_editor *editor, uint64_t *fingerprint);

// The operator of that name among those that `admits` accepts, or among all if it is NULL.
SC_MUST_USE sc_status sc_choose_op(const char *name, bool (*admits)(const sc_op_def *def),
                                   const sc_op_def **def);
