// A program in a file of its own. docs/formats.md gives the layout.
#pragma once

#include "common/graph/program.h"

enum { SC_MAX_PROGRAM_BYTES = 16 << 20 };

// Replaces `bytes` with what the file holds. Equal programs give equal bytes.
SC_MUST_USE sc_status sc_program_encode(const sc_program *program, sc_bytes *bytes);

// Fills an empty program, and trusts nothing in the bytes. `find_op` is the registry's look-up.
SC_MUST_USE sc_status sc_program_decode(const void *bytes, size_t size,
                                        const sc_op_def *(*find_op)(const char *name),
                                        sc_program *program);

// The file appears whole or not at all.
SC_MUST_USE sc_status sc_program_write(const sc_program *program, const char *path);

SC_MUST_USE sc_status sc_program_read(const char *path,
                                      const sc_op_def *(*find_op)(const char *name),
                                      sc_program *program);
