// A submitted job, and the directory that has its record, secrets, logs and state. The nodes of
// every scheduler but Kubernetes share that directory, and agree through it. docs/formats.md lists
// its files.
#pragma once

#include "common/base/file.h"
#include "deploy/words.h"

typedef enum { SC_ON_SSH, SC_ON_SLURM, SC_ON_MPI, SC_ON_K8S, SC_SCHEDULERS } sc_scheduler_kind;

extern const char *const sc_scheduler_names[SC_SCHEDULERS];

// A zeroed one is empty. What it points at lies in its arena, or outlives it.
typedef struct {
    sc_arena arena;
    const char *directory; // absolute
    // The record:
    const char *id, *version;
    int on;                          // an sc_scheduler_kind
    int pservers, trainers, workers; // either the first two or the last are 0
    const char *workplace;           // the daemons' working directory
    const char *out;                 // or NULL
    sc_words arguments;              // for every daemon
    sc_words passed;                 // for the scheduler's command
    const char *interface, *metrics; // each may be NULL
    int port;                        // of pserver 0, or 0 for any
    int restarts, timeout, silence;  // of each daemon; in seconds
    double submitted_at;
} sc_submission;

// The files that it may have, besides those of its daemons.
#define SC_JOB_COPY "job.yaml"
#define SC_TOKEN_FILE "token"
#define SC_KEY_FILE "tls.key"
#define SC_CERTIFICATE_FILE "tls.crt"
#define SC_AUTHORITY_FILE "ca.crt"
#define SC_SCRIPT_FILE "submit.sh"
#define SC_SCHEDULER_LOG "scheduler.log"
#define SC_RESULT_FILE "result" // what pserver 0 has printed
#define SC_STATE_FOLDER "state" // of the current attempt
// These only mark that something is so.
#define SC_CANCELLED "cancelled"
#define SC_CONCLUDED "concluded"        // it is over, and has been cleaned up after
#define SC_STOP SC_STATE_FOLDER "/stop" // no daemon has reason to go on
#define SC_LAUNCHER_DISMISSED SC_STATE_FOLDER "/dismissed" // mpirun is to end
#define SC_LAUNCHER_GONE SC_STATE_FOLDER "/gone"           // mpirun has ended

// Draws an id that starts with the path's stem, and is fit for a name in DNS. The directory will
// lie under `parent` or, if that is NULL, in the user's list of jobs.
SC_MUST_USE sc_status sc_submission_name(const char *path, const char *parent, sc_submission *s);

// A file that travels with the job.
typedef struct {
    const char *name, *text;
    bool secret;
    size_t size; // if it is not 0, `text` is so many bytes of any kind
} sc_enclosure;

typedef SC_ARRAY(sc_enclosure) sc_enclosures;

// Makes the directory, with the record and those files, and lists it. `lock` is held from the
// start.
SC_MUST_USE sc_status sc_submission_create(const sc_submission *s, sc_enclosures enclosures,
                                           int *lock);

// Commands hold this while they submit a job, clean up after it, or fetch its logs. Returns a
// descriptor to close, or -1 to those who may only read.
int sc_submission_lock(const sc_submission *s);

// Undoes that. A node that finds it gone stops.
void sc_submission_remove(const sc_submission *s);

// `name` is an id or a directory.
SC_MUST_USE sc_status sc_submission_open(const char *name, sc_submission *s);
void sc_submission_free(sc_submission *s);

typedef SC_ARRAY(sc_submission) sc_submissions;

// This user's jobs whose directories are still there, oldest first. It warns of damaged ones.
SC_MUST_USE sc_status sc_list_submissions(sc_submissions *all);
void sc_submissions_free(sc_submissions *all);

// Its `out`, from any working directory. "" if it has none.
sc_path sc_submission_out(const sc_submission *s);

// The directory's own path leaves room for any name in it.
sc_path sc_submission_path(const sc_submission *s, const char *name);
bool sc_submission_has(const sc_submission *s, const char *name);
// Makes NFS forget which files it has found missing.
void sc_submission_refresh(const sc_submission *s);
// The time by the file server's clock, which dates the heartbeats. Those who may only read get
// their own.
double sc_submission_now(const sc_submission *s);
// The seconds since that file or folder last changed, or infinity.
double sc_submission_age(const sc_submission *s, const char *name);
SC_MUST_USE sc_status sc_submission_mark(const sc_submission *s, const char *name);
void sc_submission_forget_secrets(const sc_submission *s);
