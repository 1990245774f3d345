// A run's checkpoints: RUN/checkpoints/step-N/, with a part from each pserver and a manifest.
#pragma once

#include "common/checkpoint/records.h"
#include "proto/checkpoint.pb-c.h"

#define SC_RUN_RECORD "run.json"

// A hash of the run's record, by which pservers tell that they see one directory. It is 0 for a
// directory without one, or for NULL.
SC_MUST_USE sc_status sc_run_token(const char *run, uint64_t *token);

// Starts the part of one pserver, making the checkpoint's directory if need be.
SC_MUST_USE sc_status sc_part_create(const char *run, uint64_t steps, uint32_t rank,
                                     sc_record_writer *writer);

// Commits the checkpoint, once it has seen that every part is in this run's directory.
SC_MUST_USE sc_status sc_manifest_write(const char *run, const Scull__Manifest *manifest);

// Removes the parts that no manifest lists, as far as it can, and the folders that this empties.
void sc_checkpoints_discard_unfinished(const char *run);

// A zeroed checkpoint has no manifest.
typedef struct {
    sc_arena arena;
    sc_path directory;
    Scull__Manifest *manifest;
} sc_checkpoint;

// Opens the latest committed checkpoint of a run, if it has one.
SC_MUST_USE sc_status sc_checkpoint_open(const char *run, sc_checkpoint *checkpoint);
void sc_checkpoint_free(sc_checkpoint *checkpoint);

// Hands over every section of every part, each after checking it. `visit` may be NULL.
SC_MUST_USE sc_status sc_checkpoint_read(const sc_checkpoint *checkpoint,
                                         sc_status (*visit)(void *context,
                                                            const Scull__Section *section),
                                         void *context);
