#include "cli/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "common/base/log.h"

static sc_phrase rounded(double value, int digits) {
    sc_phrase phrase = {"undefined"};
    if (isfinite(value))
        snprintf(phrase.text, sizeof phrase.text, "%.*f", digits, value);
    return phrase;
}

static sc_phrase digest_text(const Scull__Summary *summary) {
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%016" PRIx64, summary->digest);
    return phrase;
}

static uint64_t rate_of(const Scull__Summary *summary) {
    return summary->seconds > 0 ? (uint64_t)((double)summary->rows / summary->seconds) : 0;
}

sc_phrase sc_metrics_text(const Scull__Metrics *metrics) {
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "log loss %.64s, AUC %.64s, calibration %.64s",
             rounded(metrics->logloss, 4).text, rounded(metrics->auc, 4).text,
             rounded(metrics->calibration, 3).text);
    return phrase;
}

void sc_print_line(const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%-11s", name);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

void sc_print_metrics(const char *name, const Scull__Metrics *metrics) {
    sc_print_line(name, "%s on %s row%s", sc_metrics_text(metrics).text,
                  sc_thousands(metrics->rows).text, metrics->rows == 1 ? "" : "s");
}

void sc_print_summary(const Scull__Summary *summary, bool with_digest) {
    sc_print_line("rows", "%s in %s step%s and %.2f s, %s rows/s", sc_thousands(summary->rows).text,
                  sc_thousands(summary->steps).text, summary->steps == 1 ? "" : "s",
                  summary->seconds, sc_thousands(rate_of(summary)).text);
    sc_print_line("ids", "%s", sc_thousands(summary->ids).text);
    sc_print_metrics("train", summary->train);
    if (summary->valid)
        sc_print_metrics("valid", summary->valid);
    if (with_digest)
        sc_print_line("digest", "%s", digest_text(summary).text);
}

static json_t *number_json(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *sc_metrics_json(const Scull__Metrics *metrics) {
    if (!metrics)
        return json_null();
    return json_pack("{s:I, s:I, s:o, s:o, s:o}", "rows", (json_int_t)metrics->rows, "positives",
                     (json_int_t)metrics->positives, "logloss", number_json(metrics->logloss),
                     "auc", number_json(metrics->auc), "calibration",
                     number_json(metrics->calibration));
}

json_t *sc_summary_json(const Scull__Summary *summary, bool with_digest) {
    return json_pack("{s:I, s:I, s:o, s:I, s:I, s:s*, s:o, s:o}", "rows", (json_int_t)summary->rows,
                     "steps", (json_int_t)summary->steps, "seconds", number_json(summary->seconds),
                     "rows_per_second", (json_int_t)rate_of(summary), "ids",
                     (json_int_t)summary->ids, "digest",
                     with_digest ? digest_text(summary).text : NULL, "train",
                     sc_metrics_json(summary->train), "valid", sc_metrics_json(summary->valid));
}

json_t *sc_json_with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *sc_json_and(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

sc_status sc_print_json(json_t *value) {
    json_auto_t *owned = value;
    if (!owned)
        return sc_out_of_memory();
    if (json_dumpf(owned, stdout, JSON_REAL_PRECISION(12)) != 0 || putchar('\n') == EOF)
        return sc_fail_errno("cannot write to standard output");
    return SC_OK;
}

void sc_warn_of_one_class(const char *name, const Scull__Metrics *metrics) {
    if (!metrics)
        return;
    if (metrics->rows == 0)
        sc_log("warning: %s has no rows", name);
    else if (metrics->positives == 0 || metrics->positives == metrics->rows)
        sc_log("warning: every row of %s is %s, so AUC is undefined; check data.label", name,
               metrics->positives ? "positive" : "negative");
}
