// What a job wants from each row, and where a file has it.
#pragma once

#include "common/job/job.h"
#include "trainer/data/lines.h"

typedef struct {
    const char *column;
    uint64_t seed; // of its keys
    bool bucket, log1p;
} sc_feature;

typedef SC_ARRAY(sc_text) sc_texts;

// Read-only once made. It borrows from the job and from `keep`.
typedef struct {
    const sc_job *job;
    sc_feature *features; // the ids and buckets, then the dense values, each in the job's order
    size_t ids, dense;
    bool labelled;
    sc_names keep;              // columns that are wanted as text
    sc_texts missing, positive; // the job's, made canonical as cells are
} sc_schema;

SC_MUST_USE sc_status sc_schema_init(const sc_job *job, bool labelled, sc_names keep,
                                     sc_schema *schema);
void sc_schema_free(sc_schema *schema);

// One file's separator and order of columns.
typedef struct {
    const char *path;
    char separator;
    bool has_header;
    uint32_t cell_count;
    uint32_t label;
    uint32_t *cells; // of each feature, then of each column to keep
} sc_layout;

// Reads a file's header, if it has one, and leaves `lines` at its first row. An empty file has a
// layout without cells.
SC_MUST_USE sc_status sc_layout_read(const sc_schema *schema, sc_lines *lines, sc_layout *layout);
void sc_layout_free(sc_layout *layout);
