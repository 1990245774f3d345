// The program that a job names as its model. docs/programs.md says what it may hold.
#pragma once

#include "common/graph/program.h"

#define SC_PROGRAM_COPY "model.program" // in a run's directory
#define SC_FETCH_SCORE "score"          // [rows, sc_job_score_count]
#define SC_FETCH_LOSS "loss"            // [rows, 1]

// A zeroed one is empty. Once opened it is read-only.
typedef struct sc_job_program {
    sc_bytes bytes; // of its file
    sc_program forward;
    sc_var_id score, loss;
    bool *wanted; // by variable: whether the score or the loss depends on it
    bool *needed; // the same, by operator of the outermost block
    bool *scored; // by variable: whether the score does
} sc_job_program;

// Decodes `bytes`, and refuses what no job could run.
SC_MUST_USE sc_status sc_job_program_open(sc_job_program *program);
void sc_job_program_free(sc_job_program *program);

// The table of unbounded keys that the operator at that place looks up for the job, or 0.
sc_var_id sc_table_looked_up(const sc_job_program *program, size_t place, sc_var_id *keys);
