// The files that a job's paths, folders, globs and lists stand for.
#pragma once

#include "common/job/job.h"
#include "common/job/pipes.h"

typedef struct {
    const char *path;            // or the name that its command is given
    uint64_t size;               // 1 where it is not known, so that progress counts files
    uint64_t fingerprint;        // of its size and samples of its bytes, or its name; 0 until taken
    const char *local;           // its path on this machine, if it is a file here
    const sc_filter *command;    // that writes its rows, or NULL
    sc_pipe *pipe;               // that it is, or NULL
    const sc_stop_request *stop; // that ends a wait for either; may be NULL
} sc_data_file;

// What a job's keys start with where a host program's streams have stood for files.
#define SC_STREAMED "arrow://"

// A zeroed list is empty.
typedef struct {
    sc_arena arena;
    SC_ARRAY(sc_data_file) files;
    sc_pipe *pipes;                 // among the files
    SC_ARRAY(const char *) folders; // that were named, and so walked
} sc_file_list;

// Whether the name starts as s3://... does.
bool sc_is_url(const char *name);

// Whether the path or glob stands for anything on this machine.
bool sc_is_local(const char *pattern);

// Patterns keep their order. Within one, files are in the order of their names' bytes, and folders
// are walked whole, leaving out what starts with '.' or '_'. A pattern without a file is an error,
// unless there is a command to hand it to. The list must not outlive the sources' job.
SC_MUST_USE sc_status sc_file_list_expand(const sc_sources *sources, sc_file_list *list);

// Lets a job stop while it waits for a pipe or a command.
void sc_file_list_heed(sc_file_list *list, const sc_stop_request *stop);

// Fails if a file is a pipe. `why` follows "... can be read only once, and ".
SC_MUST_USE sc_status sc_file_list_refuse_pipes(const sc_file_list *list, const char *why);

// Fails if what is written at `out`, which need not exist, would later be listed as data.
SC_MUST_USE sc_status sc_file_list_refuse_inside(const sc_file_list *list, const char *out);

// Takes each file's fingerprint, and folds them all, in order, into `hash`.
SC_MUST_USE sc_status sc_file_list_fingerprint(sc_file_list *list, uint64_t *hash);

// One that does not depend on the list that the file is in, and so tells it again on another day.
SC_MUST_USE sc_status sc_lasting_fingerprint(const sc_data_file *file, uint64_t *fingerprint);

void sc_file_list_free(sc_file_list *list);
