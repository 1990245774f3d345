// Blocking calls of scull.TableServer, to all of some pservers at once. One thread at a time.
#pragma once

#include "common/rpc/streams.h"

typedef struct sc_fanout sc_fanout;

// It calls nobody yet. The addresses and the credentials' text must outlive it.
SC_MUST_USE sc_status sc_fanout_create(const char *const *addresses, size_t count,
                                       const sc_credentials *credentials, double timeout,
                                       sc_fanout **fanout);
void sc_fanout_destroy(sc_fanout **fanout);

// Sends each pserver its request, and puts its reply in the arena. One that cannot be reached is
// called again for `timeout` seconds, so a request may arrive twice.
SC_MUST_USE sc_status sc_fanout_call(sc_fanout *fanout, const ProtobufCBinaryData *requests,
                                     sc_arena *arena, ProtobufCBinaryData *replies);
