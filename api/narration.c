#include "api/narration.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/base/log.h"

enum { LONGEST_LIST = 200 }; // bytes

sc_phrase sc_counted(uint64_t count, const char *noun) {
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.30s %s%s", sc_thousands(count).text, noun,
             count == 1 ? "" : "s");
    return phrase;
}

static void tell_names(sc_teller tell, const char *verb, const char *noun, char **names,
                       size_t count) {
    sc_phrase list = sc_counted(count, noun);
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s %.80s", i ? "," : ":",
                 used < LONGEST_LIST ? names[i] : "...");
        if (used >= LONGEST_LIST)
            break;
    }
    if (count > 0)
        tell(verb, list.text);
}

static Scull__InheritedIds ids_of(const Scull__WarmStart *warm) {
    return warm->ids ? *warm->ids : (Scull__InheritedIds){0};
}

void sc_tell_warm_start(const Scull__WarmStart *warm, sc_teller tell) {
    Scull__InheritedIds ids = ids_of(warm);
    char line[sizeof(sc_path) + 3 * sizeof(sc_phrase)];
    snprintf(line, sizeof line, "%s and %s from %s", sc_counted(ids.loaded, "id").text,
             sc_counted(warm->kept_features, "feature").text, warm->parent);
    tell("loaded", line);
    tell_names(tell, "added", "feature", warm->added_features, warm->n_added_features);
    tell_names(tell, "dropped", "feature", warm->dropped_features, warm->n_dropped_features);
    if (ids.dropped > 0)
        tell("dropped", sc_counted(ids.dropped, "id").text);
    snprintf(line, sizeof line, "%s, after %s of data time", sc_counted(ids.evicted, "id").text,
             sc_counted(warm->hours, "hour").text);
    if (ids.evicted > 0)
        tell("evicted", line);
    tell_names(tell, "restarted", "optimizer", warm->new_optimizers, warm->n_new_optimizers);
    snprintf(line, sizeof line, "%s, learnt before", sc_counted(warm->skipped_files, "file").text);
    if (warm->skipped_files > 0)
        tell("skipped", line);
}

sc_phrase sc_metrics_text(const Scull__Metrics *metrics) {
    sc_metric_list list = sc_list_metrics(metrics);
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.64s%s", metrics->label,
             *metrics->label ? ": " : "");
    for (size_t i = 0; i < list.count; i++) {
        size_t used = strlen(phrase.text);
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s %.64s", i ? ", " : "",
                 list.at[i].name, sc_metric_text(list.at[i], "undefined").text);
    }
    return phrase;
}

void sc_warn_of_one_class(const char *name, const Scull__Metrics *metrics) {
    if (metrics && metrics->rows == 0)
        sc_log(SC_WARNING, "%s has no %srows", name, metrics->bad_rows > 0 ? "good " : "");
    if (!metrics || metrics->rows == 0 || metrics->label_type != SCULL__LABEL_TYPE__BINARY)
        return;
    for (size_t l = 0; l <= metrics->n_other_labels; l++) {
        const Scull__Metrics *own = sc_label_metrics(metrics, l);
        if (own->positives == 0 || own->positives == own->rows)
            sc_log(SC_WARNING, "every row of %s is %s%s%s, so AUC is undefined; check data.label",
                   name, own->positives ? "positive" : "negative", *own->label ? " in " : "",
                   own->label);
    }
}

static void log_metrics(const sc_report *report, const char *set, const Scull__Metrics *metrics) {
    for (size_t l = 0; metrics && l <= metrics->n_other_labels; l++)
        sc_log(SC_INFO, "epoch %" PRIu64 ", step %" PRIu64 ": %s %s", report->epoch, report->steps,
               set, sc_metrics_text(sc_label_metrics(metrics, l)).text);
}

static void on_report(void *context, const sc_report *report) {
    log_metrics(report, "train", report->train);
    log_metrics(report, "valid", report->valid);
}

static void log_line(const char *verb, const char *what) {
    sc_log(SC_INFO, "%s %s", verb, what);
}

static void on_inherit(void *context, const Scull__WarmStart *warm) {
    sc_tell_warm_start(warm, log_line);
}

static sc_status on_finish(void *context, const sc_result *result) {
    if (!result->fresh)
        sc_log(SC_INFO,
               "the job is already done in %s; to run it again, give another --out or --no-save",
               (const char *)context);
    sc_warn_of_one_class("data.train", result->summary->train);
    sc_warn_of_one_class("data.valid", result->summary->valid);
    return SC_OK;
}

sc_observer sc_narrator(const char *out, const sc_observer *next) {
    return (sc_observer){(void *)out, NULL, on_report, on_finish, on_inherit, next};
}
