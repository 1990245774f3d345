// Programs to and from their stored form, proto/program.proto.
#pragma once

#include "common/graph/program.h"
#include "proto/program.pb-c.h"

// The message lives in the arena and borrows from the program.
SC_MUST_USE sc_status sc_program_to_proto(const sc_program *program, sc_arena *arena,
                                          Scull__Program **message);

// Fills an empty program, checking everything. `find_op` is the registry's look-up.
SC_MUST_USE sc_status sc_program_from_proto(const Scull__Program *message,
                                            const sc_op_def *(*find_op)(const char *name),
                                            sc_program *program);
