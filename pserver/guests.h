// Answers the calls of scull.Tables, which programs other than Scull's daemons make.
#pragma once

#include "pserver/desk.h"

// `reply->steps` is already set. A push uses the desk's step, so none may be under way.
SC_MUST_USE sc_status sc_serve_guest(sc_desk *desk, const Scull__RowsRequest *request, bool push,
                                     sc_arena *arena, Scull__RowsReply *reply);

// Its two halves. `step` is the optimizer's, from 1. Unless a pull is `read_only`, an unknown key
// reads as its first value.
SC_MUST_USE sc_status sc_guest_push(sc_desk *desk, const Scull__RowsRequest *request, uint64_t step,
                                    sc_arena *arena);
SC_MUST_USE sc_status sc_guest_pull(sc_desk *desk, const Scull__RowsRequest *request,
                                    bool read_only, sc_arena *arena, Scull__RowsReply *reply);

// Refuses those that could spoil an optimizer's state.
SC_MUST_USE sc_status sc_check_guest_gradients(size_t count, const float *gradients);
