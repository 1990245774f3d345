// The secret that every call to a job's pservers carries. It is never on a command line, which
// any user of the machine can read.
#pragma once

#include "common/base/arena.h"
#include "common/base/text.h"

#define SC_TOKEN_VARIABLE "SCULL_TOKEN"

// The token in `file` or, if that is NULL, in the environment. NULL if there is none.
SC_MUST_USE sc_status sc_token_given(const char *file, sc_arena *arena, const char **token);

SC_MUST_USE sc_status sc_token_draw(sc_arena *arena, const char **token);

// A number that no other process is likely to draw.
SC_MUST_USE sc_status sc_draw_identity(uint64_t *identity);

// The one that this user's daemons share when they are given none. It is drawn on first use.
SC_MUST_USE sc_status sc_token_of_user(sc_arena *arena, const char **token);

// Takes as long for a near miss as for any other text of that length.
bool sc_token_matches(const char *token, sc_text offered);
