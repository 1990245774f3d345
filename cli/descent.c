#include "cli/descent.h"

#include "cli/results.h"
#include "common/base/date.h"

static void print_line(const char *verb, const char *what) {
    sc_print_line(verb, "%s", what);
}

void sc_print_warm_start(const Scull__WarmStart *warm) {
    sc_tell_warm_start(warm, print_line);
}

void sc_print_lineage(sc_lineage lineage) {
    putchar('\n');
    for (size_t a = 0; a < lineage.count; a++) {
        const Scull__Ancestor *run = lineage.at[a];
        sc_print_line(a ? "" : "lineage", "%s  %s: %s%s%s", sc_hex(run->digest).text, run->run,
                      sc_counted(run->rows, "row").text, run->time ? " of " : "",
                      run->time ? sc_time_text(run->time).text : "");
        size_t named = SC_MIN(run->n_paths, run->n_files);
        for (size_t i = 0; i < named; i++)
            sc_print_line("", "  %s  %s", sc_hex(run->files[i]).text, run->paths[i]);
        if (run->n_files > named)
            sc_print_line("", "  and %s", sc_counted(run->n_files - named, "more file").text);
    }
}

static json_t *files_json(const Scull__Ancestor *run) {
    json_t *list = json_array();
    for (size_t i = 0; i < run->n_files; i++)
        list = sc_json_and(
            list, json_pack("{s:s, s:o}", "fingerprint", sc_hex(run->files[i]).text, "path",
                            i < run->n_paths ? sc_name_json(run->paths[i]) : json_null()));
    return list;
}

json_t *sc_lineage_json(sc_lineage lineage) {
    json_t *list = json_array();
    for (size_t a = 0; a < lineage.count; a++) {
        const Scull__Ancestor *run = lineage.at[a];
        json_t *time = run->time ? json_string(sc_time_text(run->time).text) : json_null();
        list =
            sc_json_and(list, json_pack("{s:o, s:s, s:o, s:I, s:I, s:o}", "run",
                                        sc_name_json(run->run), "digest", sc_hex(run->digest).text,
                                        "time", time, "rows", (json_int_t)run->rows, "steps",
                                        (json_int_t)run->steps, "files", files_json(run)));
    }
    return list;
}
