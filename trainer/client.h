// The parameter client: one pull and one push to each pserver for a step, for all tables and lanes
// together. In between, it serves the lanes' `prefetch`, `recv` and `send` operators.
#pragma once

#include "common/rpc/node.h"
#include "trainer/wants.h"

typedef struct sc_client sc_client;

// `program` is the trainer program, and `node` sends the mail. All must outlive the client.
SC_MUST_USE sc_status sc_client_create(const sc_program *program, const sc_team *team,
                                       const sc_engine *engine, sc_node *node, sc_client **client);
void sc_client_destroy(sc_client **client);

// `wants` must stay as it is until the step's push, or the next pull.
SC_MUST_USE sc_status sc_client_pull(sc_client *client, const sc_wants *wants, uint64_t step,
                                     bool read_only);

// Takes one pserver's answer. Once it has them all, it is `complete`, and gives the rows that the
// whole cluster has for the step.
SC_MUST_USE sc_status sc_client_receive(sc_client *client, sc_mail **mail, bool *complete,
                                        uint64_t *step_rows);

// Sets `remote` and `lane`. Different lanes may run at once.
void sc_client_serve(sc_client *client, uint32_t lane, sc_run_context *context);

// Sums what the lanes sent over each subtree, and pushes it.
SC_MUST_USE sc_status sc_client_push(sc_client *client);
