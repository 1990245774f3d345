// libFuzzer's view of the targets. scripts/fuzz names one in SCULL_FUZZ_TARGET.
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/target.h"
#include "tests/sim/quiet.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const target *chosen;
static stage opened;

static void insist(sc_status error) {
    if (!error)
        return;
    fprintf(stderr, "%s\n", error->message);
    abort();
}

static input input_of(const uint8_t *data, size_t size) {
    input in = {.body = {size - sizeof in.aim, (uint8_t *)data + sizeof in.aim}};
    memcpy(&in.aim, data, sizeof in.aim);
    return in;
}

static void close_stage(void) {
    stage_close(&opened);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    const target *const targets[] = {&message_target, &checkpoint_target, &program_target};
    for (size_t i = 0; i < SC_COUNT(targets); i++)
        if (strcmp(targets[i]->name, getenv("SCULL_FUZZ_TARGET") ?: "") == 0)
            chosen = targets[i];
    if (!chosen)
        insist(sc_fail(SC_INVALID, "set SCULL_FUZZ_TARGET to messages, checkpoints or programs"));
    show_log(false);
    atexit(close_stage);
    insist(chosen->open(&opened));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size >= sizeof(aim))
        insist(chosen->run(&opened, input_of(data, size)));
    return 0;
}

static size_t store(input in, uint8_t *data, size_t room) {
    size_t size = SC_MIN(in.body.len, room - sizeof in.aim);
    memcpy(data, &in.aim, sizeof in.aim);
    memmove(data + sizeof in.aim, in.body.data, size);
    return sizeof in.aim + size;
}

// Every seed runs the same job to its end, so libFuzzer would keep next to none of them in its
// corpus. Half of the mutations start from one instead.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    dice d = {seed};
    if (room < sizeof(aim))
        return size;
    input in = size < sizeof(aim) || one_in(&d, 2) ? opened.seeds.at[roll(&d, opened.seeds.count)]
                                                   : input_of(data, size);
    if (one_in(&d, 6)) {
        in.aim.place += roll(&d, 2) ? roll(&d, 9) - 4 : roll(&d, UINT16_MAX);
        return store(in, data, room);
    }
    const ProtobufCMessageDescriptor *descriptor = one_in(&d, 6) ? NULL : chosen->describe(in.aim);
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    SC_DEFER(sc_status_free)
    sc_status unfit = descriptor ? mutate(&d, descriptor, &arena, &in.body) : SC_OK;
    size = store(in, data, room);
    return descriptor && !unfit ? size : LLVMFuzzerMutate(data, size, room);
}
