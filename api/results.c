#include "api/results.h"

#include <math.h>

#include "common/base/memory.h"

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

json_t *sc_name_json(const char *name) {
    json_t *text = json_string(name);
    return text ? text : json_null();
}

static json_t *names_json(char **names, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = sc_json_and(list, sc_name_json(names[i]));
    return list;
}

static json_t *warm_start_json(const Scull__WarmStart *warm) {
    Scull__InheritedIds ids = warm->ids ? *warm->ids : (Scull__InheritedIds){0};
    json_t *counts = json_pack("{s:I, s:I, s:I}", "loaded", (json_int_t)ids.loaded, "evicted",
                               (json_int_t)ids.evicted, "dropped", (json_int_t)ids.dropped);
    json_t *features =
        json_pack("{s:I, s:o, s:o}", "loaded", (json_int_t)warm->kept_features, "added",
                  names_json(warm->added_features, warm->n_added_features), "dropped",
                  names_json(warm->dropped_features, warm->n_dropped_features));
    return json_pack("{s:o, s:s, s:I, s:o, s:o, s:o, s:I}", "parent", sc_name_json(warm->parent),
                     "parent_digest", sc_hex(warm->parent_digest).text, "hours",
                     (json_int_t)warm->hours, "ids", counts, "features", features,
                     "restarted_optimizers",
                     names_json(warm->new_optimizers, warm->n_new_optimizers), "skipped_files",
                     (json_int_t)warm->skipped_files);
}

json_t *sc_number_json(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *with_label(json_t *object, const Scull__Metrics *metrics) {
    if (metrics->label_type == SCULL__LABEL_TYPE__BINARY)
        object = sc_json_with(object, "positives", json_integer((json_int_t)metrics->positives));
    sc_metric_list list = sc_list_metrics(metrics);
    for (size_t i = 0; i < list.count; i++)
        object = sc_json_with(object, list.at[i].key, sc_number_json(list.at[i].value));
    return object;
}

static json_t *labels_json(const Scull__Metrics *metrics) {
    json_t *labels = json_object();
    for (size_t l = 0; l <= metrics->n_other_labels; l++) {
        const Scull__Metrics *own = sc_label_metrics(metrics, l);
        labels = sc_json_with(labels, own->label, with_label(json_object(), own));
    }
    return labels;
}

json_t *sc_metrics_json(const Scull__Metrics *metrics) {
    if (!metrics)
        return json_null();
    json_t *object = json_pack("{s:I, s:I}", "rows", (json_int_t)metrics->rows, "bad_rows",
                               (json_int_t)metrics->bad_rows);
    object = with_label(object, metrics);
    return metrics->n_other_labels ? sc_json_with(object, "labels", labels_json(metrics)) : object;
}

static json_t *early_stop_json(const Scull__EarlyStop *stop) {
    return json_pack("{s:I, s:o, s:I}", "best_step", (json_int_t)stop->best_steps, "best_value",
                     sc_number_json(stop->best_value), "last_step", (json_int_t)stop->last_steps);
}

json_t *sc_summary_json(const Scull__Summary *summary, bool with_digest) {
    json_t *object = json_pack(
        "{s:I, s:I, s:I, s:o, s:I, s:I, s:s*, s:o, s:o}", "rows", (json_int_t)summary->rows,
        "bad_rows", (json_int_t)summary->bad_rows, "steps", (json_int_t)summary->steps, "seconds",
        sc_number_json(summary->seconds), "rows_per_second", (json_int_t)sc_rate_of(summary), "ids",
        (json_int_t)summary->ids, "digest", with_digest ? sc_hex(summary->digest).text : NULL,
        "train", sc_metrics_json(summary->train), "valid", sc_metrics_json(summary->valid));
    if (summary->warm_start)
        object = sc_json_with(object, "warm_start", warm_start_json(summary->warm_start));
    if (summary->early_stop)
        object = sc_json_with(object, "early_stop", early_stop_json(summary->early_stop));
    return object;
}

// Where json_dumps runs out of memory, it may leave out a quote and say nothing.
sc_status sc_json_dump(json_t *value, char **text) {
    json_auto_t *owned = value;
    size_t size = json_dumpb(owned, NULL, 0, SC_JSON_DIGITS);
    SC_TRY(SC_NEW(*text, size + 1));
    if (size > 0 && json_dumpb(owned, *text, size, SC_JSON_DIGITS) == size)
        return SC_OK;
    sc_free(text);
    return sc_out_of_memory();
}
