// Turns the public header's arguments and tensors into ours, checking them, and back.
#pragma once

#include "api/scull.h"
#include "common/graph/program.h"

#define SC_EACH_ARG(arg, args) for (const scull_arg *arg = (args); arg && arg->name; arg++)

// Sets the attribute called `name`. Lists and text are borrowed.
SC_MUST_USE sc_status sc_set_from_arg(const sc_attr_def *schema, sc_attr *attrs, const char *name,
                                      const scull_arg *arg);

// The error for an argument that is none of `names`.
SC_ERROR_RESULT sc_status sc_unknown_arg(const scull_arg *arg, const char *const *names,
                                         size_t count);

// Refuses a number that is not a variable of the program, or is one that nothing computes.
SC_MUST_USE sc_status sc_check_var(const sc_program *program, int64_t var);

SC_MUST_USE sc_status sc_import_type(const scull_tensor *given, sc_tensor *type);

// Also checks that its sizes are known, and that its offsets and rows are in order.
SC_MUST_USE sc_status sc_import_value(const scull_tensor *given, sc_tensor *value);

scull_tensor sc_export_tensor(const sc_tensor *tensor);

// As in "float32 [?, 8]" or "sequences of int64 [?]".
sc_phrase sc_type_text(const sc_tensor *type);

// Whether a value may stand for a variable of that type.
bool sc_is_of_type(const sc_tensor *value, const sc_tensor *type);
