// Shows a job's progress on standard error, and its summary on standard output.
#pragma once

#include "pserver/observer.h"

typedef struct {
    bool json, profile;
    bool quiet; // someone else prints the summary
    const char *out;
    double last_line; // in seconds into the job
    sc_observer observer;
} sc_watch;

// On a terminal it draws a bar, and elsewhere writes a line now and then.
sc_observer sc_watch_observer(sc_watch *watch);
