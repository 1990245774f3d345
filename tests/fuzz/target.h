// What a fuzzer aims at. Each target runs a tiny job, in which the input takes the place of one
// message, record or program. driver.c gives them to libFuzzer, and test_targets.c runs them
// without it.
#pragma once

#include "common/base/protobuf.h"
#include "tests/sim/workload.h"

// Starts each input. Any values will do, as each is taken modulo their number.
typedef struct {
    uint8_t scene;  // which of the target's jobs
    uint8_t form;   // how the rest is read
    uint16_t place; // where in the job it goes
} aim;

typedef struct {
    aim aim;
    ProtobufCBinaryData body;
} input;

enum { MOST_SCENES = SC_MODES };

// A zeroed one is closed.
typedef struct {
    workload scenes[MOST_SCENES];
    size_t places[MOST_SCENES];
    sc_arena arena;
    SC_ARRAY(input) seeds; // the inputs that would change nothing
    size_t refusals;       // inputs that ended in an error of the product's
} stage;

typedef struct {
    const char *name;
    sc_status (*open)(stage *s);
    // The product may refuse the input. An error here means that it broke a promise.
    sc_status (*run)(stage *s, input in);
    // What the body is, or NULL if it is no protobuf message.
    const ProtobufCMessageDescriptor *(*describe)(aim at);
} target;

extern const target message_target, checkpoint_target, program_target;

static inline void stage_close(stage *s) {
    for (size_t i = 0; i < MOST_SCENES; i++)
        workload_remove(&s->scenes[i]);
    sc_arena_free(&s->arena);
    sc_free(&s->seeds);
}

// Keeps a copy.
static inline sc_status stage_sow(stage *s, aim at, ProtobufCBinaryData body) {
    input seed = {at, {body.len}};
    SC_TRY(SC_ARENA_NEW(&s->arena, seed.body.data, body.len));
    memcpy(seed.body.data, body.data, body.len);
    return SC_APPEND(s->seeds, seed);
}

// Changes one field, at any depth, and leaves a message that still decodes: what random bytes
// seldom do. The new body is in the arena. It fails for a body that is no such message.
SC_MUST_USE sc_status mutate(dice *d, const ProtobufCMessageDescriptor *descriptor, sc_arena *arena,
                             ProtobufCBinaryData *body);
