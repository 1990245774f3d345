// All that follows from a job file before a row is learnt. Every process of a job works it out
// alike.
#pragma once

#include "api/ancestry.h"
#include "common/graph/serialize.h"
#include "common/job/files.h"

// What a host program gives in place of files. A zeroed one has nothing.
typedef struct {
    sc_text job;                       // which the job file's path then only names
    const sc_file_list *train, *valid; // for what the job's keys name; either may be NULL
} sc_given;

// A zeroed plan is empty; what is given, its job's directory and its ancestry's descent may be set.
// Once made it is read-only, and must not move.
typedef struct {
    const char *path;
    sc_given given;
    sc_job job;
    sc_job_program program; // the job's own, if it has one
    sc_arena arena;
    const char *resolved; // the job as YAML
    const char *settings; // the same without its paths, which may differ from host to host
    uint64_t id;          // the hash of the settings before the data was seen, and of the parent
    sc_ancestry ancestry;
    sc_job dealing; // the job as trainers have it, whose seed differs from day to day

    sc_program model;       // the forward operators
    Scull__Program *stored; // the same, as a checkpoint holds it
    sc_program training, scoring, serving;
    const uint64_t *earlier_steps; // of the optimizer of each of serving's variables, or NULL

    sc_file_list train_files, valid_files;
    uint64_t data; // the hash of their fingerprints
} sc_plan;

// Loads the job, its program and its parent's manifest, and gives the plan its id. It looks at no
// data.
SC_MUST_USE sc_status sc_plan_job(const char *path, sc_names overrides, sc_plan *plan);

typedef struct {
    bool files;        // without them, it looks at the data only to learn the features
    bool fingerprints; // for a run that is stored, or shared among processes
    bool log;          // of what the data has told; one process of a job gives it
    bool shared;       // other processes read the same files
} sc_plan_needs;

// Lists the files, completes the job from them, builds its model and derives the programs.
SC_MUST_USE sc_status sc_plan_complete(sc_plan *plan, sc_plan_needs needs);

// Refuses a number of trainers, or of GPUs, that the job cannot keep busy.
SC_MUST_USE sc_status sc_plan_check_lanes(const sc_plan *plan, size_t count, const char *what);

void sc_plan_free(sc_plan *plan);

// Fills an empty program with what a trainer runs to score rows with a model.
SC_MUST_USE sc_status sc_make_scoring_program(const sc_program *model, sc_program *scoring);
