// A job's course in words, for the log of the command and the library alike.
#pragma once

#include "common/metrics/named.h"
#include "pserver/observer.h"

// Logs each report, what a warm start has taken over, and what is odd about the result. It borrows
// its arguments.
sc_observer sc_narrator(const char *out, const sc_observer *next);

// As in "3 files".
sc_phrase sc_counted(uint64_t count, const char *noun);

// As in "log loss 0.2912, AUC 0.7764, calibration 1.003", after its name if it is one of several
// labels.
sc_phrase sc_metrics_text(const Scull__Metrics *metrics);

typedef void (*sc_teller)(const char *verb, const char *what);
void sc_tell_warm_start(const Scull__WarmStart *warm, sc_teller tell);

// Warns of rows that all have the same label, which usually means a wrong data.label.
void sc_warn_of_one_class(const char *name, const Scull__Metrics *metrics);
