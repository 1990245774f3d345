#include "cli/results.h"

#include <stdarg.h>

#include "cli/descent.h"

sc_phrase sc_bad_rows_text(uint64_t count) {
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.30s bad row%s", sc_thousands(count).text,
             count == 1 ? "" : "s");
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

static void print_label(const char *name, const Scull__Metrics *metrics) {
    bool any_bad = metrics->bad_rows > 0;
    sc_print_line(name, "%s on %s row%s%s%s", sc_metrics_text(metrics).text,
                  sc_thousands(metrics->rows).text, metrics->rows == 1 ? "" : "s",
                  any_bad ? ", having skipped " : "",
                  any_bad ? sc_bad_rows_text(metrics->bad_rows).text : "");
}

void sc_print_metrics(const char *name, const Scull__Metrics *metrics) {
    for (size_t l = 0; l <= metrics->n_other_labels; l++)
        print_label(l ? "" : name, sc_label_metrics(metrics, l));
}

void sc_print_summary(const Scull__Summary *summary, bool with_digest) {
    if (summary->warm_start)
        sc_print_warm_start(summary->warm_start);
    sc_print_line("rows", "%s in %s step%s and %.2f s, %s rows/s", sc_thousands(summary->rows).text,
                  sc_thousands(summary->steps).text, summary->steps == 1 ? "" : "s",
                  summary->seconds, sc_thousands(sc_rate_of(summary)).text);
    sc_print_line("ids", "%s", sc_thousands(summary->ids).text);
    sc_print_metrics("train", summary->train);
    if (summary->valid)
        sc_print_metrics("valid", summary->valid);
    if (summary->early_stop)
        sc_print_line("best", "step %s of %s", sc_thousands(summary->early_stop->best_steps).text,
                      sc_thousands(summary->early_stop->last_steps).text);
    if (with_digest)
        sc_print_line("digest", "%s", sc_hex(summary->digest).text);
}

sc_status sc_print_json(json_t *value) {
    json_auto_t *owned = value;
    if (!owned)
        return sc_out_of_memory();
    if (json_dumpf(owned, stdout, SC_JSON_DIGITS) != 0 || putchar('\n') == EOF)
        return sc_fail_errno("cannot write to standard output");
    return SC_OK;
}
