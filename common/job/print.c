// Writes a job as YAML, one setting to a line.
#include "common/job/print.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/base/date.h"
#include "common/job/sections.h"

// A plain word stands bare, unless some reader of YAML would take it for a flag or for null.
static bool needs_quotes(const char *text) {
    static const char *const special[] = {"null", "true", "false", "yes", "no", "on", "off"};
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("_-./", *c))
            return true;
    return !(isalpha((unsigned char)text[0]) || text[0] == '/') ||
           sc_column_find((sc_names){SC_COUNT(special), special}, text) >= 0;
}

size_t sc_unprintable_length(const char *text) {
    const unsigned char *c = (const unsigned char *)text;
    if (c[0] < ' ' || c[0] == 0x7f)
        return 1;
    if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
        return 2;
    static const char others[][4] = {"\u2028", "\u2029", "\ufeff", "\xef\xbf\xbe", "\xef\xbf\xbf"};
    for (size_t i = 0; i < SC_COUNT(others); i++)
        if (strncmp(text, others[i], 3) == 0)
            return 3;
    return 0;
}

void sc_print_yaml_text(FILE *out, const char *text) {
    if (!needs_quotes(text)) {
        fputs(text, out);
        return;
    }
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        size_t odd = sc_unprintable_length((const char *)c);
        if (!odd) {
            fprintf(out, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
            c++;
            continue;
        }
        unsigned code = *c++ & (odd == 1 ? 0x7f : 0x0f);
        for (; odd > 1 && *c; odd--)
            code = code << 6 | (*c++ & 0x3f);
        fprintf(out, code > 0xff ? "\\u%04x" : "\\x%02x", code);
    }
    fputc('"', out);
}

static void print_line(FILE *out, const char *start, const char *text) {
    fputs(start, out);
    sc_print_yaml_text(out, text);
    fputc('\n', out);
}

static void print_list(FILE *out, const char *start, sc_names names) {
    fprintf(out, "%s[", start);
    for (size_t i = 0; i < names.count; i++) {
        fputs(i ? ", " : "", out);
        sc_print_yaml_text(out, names.at[i]);
    }
    fputs("]\n", out);
}

static const char *flag(bool value) {
    return value ? "true" : "false";
}

static void print_files(FILE *out, const char *key, const char *list_key,
                        const sc_sources *sources) {
    if (sources->patterns.count > 0)
        print_list(out, key, sources->patterns);
    if (sources->list)
        print_line(out, list_key, sources->list);
}

static void print_sources(FILE *out, const sc_job *job, bool with_paths) {
    const sc_filter *command = &job->data.train.command;
    if (command->for_shell)
        print_line(out, "  command: ", command->words.at[0]);
    else if (command->words.count > 0)
        print_list(out, "  command: ", command->words);
    if (!with_paths)
        return;
    print_files(out, "  train: ", "  list: ", &job->data.train);
    print_files(out, "  valid: ", "  valid_list: ", &job->data.valid);
    if (job->data.cache)
        print_line(out, "  cache: ", job->data.cache);
    if (job->data.max_bad_rows > 0)
        fprintf(out, "  max_bad_rows: %" PRId64 "\n", job->data.max_bad_rows);
}

static void print_data(FILE *out, const sc_job *job, bool with_paths) {
    fputs("data:\n", out);
    print_sources(out, job, with_paths);
    if (job->data.format != SC_UNDETECTED)
        print_line(out, "  format: ", sc_format_names[job->data.format]);
    if (job->data.format == SC_SLOTS)
        print_line(out, "  slot_order: ", sc_slot_order_names[job->data.slot_order]);
    if (job->data.columns.count > 0)
        print_list(out, "  columns: ", job->data.columns);
    print_list(out, "  missing: ", job->data.missing);
    if (job->data.decimal != SC_DECIMAL_AUTO)
        print_line(out, "  decimal: ", sc_decimal_names[job->data.decimal]);
    if (job->data.weight)
        print_line(out, "  weight: ", job->data.weight);
    if (job->data.negative_rate < 1)
        fprintf(out, "  negative_rate: %s\n", sc_shortest(job->data.negative_rate).text);
    if (job->data.time)
        print_line(out, "  time: ", sc_time_text(job->data.time).text);
    fputs("  label:\n", out);
    if (job->data.labels.count > 1)
        print_list(out, "    column: ", job->data.labels);
    else if (job->data.label)
        print_line(out, "    column: ", job->data.label);
    print_line(out, "    type: ", sc_label_type_names[job->data.label_type]);
    if (job->data.positive.count > 0)
        print_list(out, "    positive: ", job->data.positive);
    if (job->data.classes.count > 0)
        print_list(out, "    classes: ", job->data.classes);
}

static void print_group(FILE *out, const sc_job *job, const sc_feature_group *group) {
    print_list(out, "  - columns: ", group->columns);
    print_line(out, "    as: ", sc_feature_kind_names[group->as]);
    if (group->log1p)
        fputs("    transform: log1p\n", out);
    if (group->width > 1)
        fprintf(out, "    width: %" PRId64 "\n", group->width);
    if (group->table)
        print_line(out, "    table: ", group->table);
    if (group->feed)
        print_line(out, "    feed: ", group->feed);
    if (group->parameter)
        print_line(out, "    parameter: ", group->parameter);
    if (group->as == SC_AS_IDS && !job->model.program)
        fprintf(out, "    pool: %s\n    pairs: %s\n", sc_pooling_names[group->pool],
                flag(group->pairs));
    if (group->separator)
        print_line(out, "    separator: ", (char[]){group->separator, '\0'});
    if (group->attend_to)
        print_line(out, "    attend_to: ", group->attend_to);
    if (group->dim > 0)
        fprintf(out, "    dim: %" PRId64 "\n", group->dim);
    if (group->optimizer)
        sc_print_optimizer(out, 4, "optimizer", group->optimizer);
}

static void print_train(FILE *out, const sc_job *job) {
    sc_mode mode = job->train.mode;
    fprintf(out, "train:\n  mode: %s\n", sc_mode_names[mode]);
    if (mode == SC_BOUNDED)
        fprintf(out, "  staleness: %" PRId64 "\n", job->train.staleness);
    if (mode == SC_GEO)
        fprintf(out, "  merge_every_steps: %" PRId64 "\n", job->train.merge_every_steps);
    if (mode == SC_ASYNC || mode == SC_BOUNDED)
        fprintf(out, "  ramp_steps: %" PRId64 "\n  gradient_dtype: %s\n", job->train.ramp_steps,
                job->train.bfloat16 ? "bfloat16" : "float32");
    fprintf(out, "  epochs: %" PRId64 "\n", job->train.epochs);
    fprintf(out, "  batch: %" PRId64 "\n", job->train.batch);
    fprintf(out, "  lanes: %" PRId64 "\n", job->train.lanes);
    fprintf(out, "  seed: %" PRId64 "\n", job->train.seed);
    fprintf(out, "  shuffle: %s\n", flag(job->train.shuffle));
    fprintf(out, "  shuffle_window: %" PRId64 "\n", job->train.shuffle_window);
    fprintf(out, "  eval_every_steps: %" PRId64 "\n", job->train.eval_every_steps);
    fprintf(out, "  kernels: %s\n",
            job->train.kernels == SC_BEST_KERNELS ? "best"
                                                  : sc_cpu_level_names[job->train.kernels]);
    if (job->train.keep_negatives < 1)
        fprintf(out, "  keep_negatives: %s\n", sc_shortest(job->train.keep_negatives).text);
    if (job->train.early_stop.patience > 0)
        fprintf(out, "  early_stop:\n    patience: %" PRId64 "\n    metric: %s\n",
                job->train.early_stop.patience, job->train.early_stop.by_auc ? "auc" : "loss");
}

sc_status sc_job_print(const sc_job *job, bool with_paths, sc_arena *arena, const char **text) {
    SC_DEFER(sc_free) char *printed = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&printed, &size);
    if (!out)
        return sc_out_of_memory();
    print_data(out, job, with_paths);
    fputs("features:\n", out);
    for (size_t g = 0; g < job->features.count; g++)
        print_group(out, job, &job->features.at[g]);
    sc_print_model(out, job);
    fputs("optimizer:\n", out);
    sc_print_optimizer(out, 2, "sparse", &job->optimizer.sparse);
    sc_print_optimizer(out, 2, "dense", &job->optimizer.dense);
    fprintf(out, "  clip_norm: %s\n", sc_shortest(job->optimizer.clip_norm).text);
    print_train(out, job);
    sc_print_row_rules(out, &job->rows);
    if (with_paths)
        fprintf(out,
                "checkpoint:\n  every_steps: %" PRId64 "\n  every_seconds: %s\n  keep: %" PRId64
                "\n",
                job->checkpoint.every_steps, sc_shortest(job->checkpoint.every_seconds).text,
                job->checkpoint.keep);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed || !printed)
        return sc_out_of_memory();
    return sc_arena_print(arena, text, "%s", printed);
}

// A line of a printed job, after the keys that it stands under, as in "optimizer.dense.lr: 0.1".
static sc_phrase setting_at(const char *text, size_t start) {
    const char *line = text + start;
    size_t indent = strspn(line, " -");
    sc_phrase setting;
    snprintf(setting.text, sizeof setting.text, "%.*s", (int)strcspn(line + indent, "\n"),
             line + indent);
    while (line > text && indent > 0) {
        const char *newline = memrchr(text, '\n', (size_t)(line - 1 - text));
        line = newline ? newline + 1 : text;
        if (strspn(line, " -") >= indent)
            continue;
        indent = strspn(line, " -");
        sc_phrase inner = setting;
        snprintf(setting.text, sizeof setting.text, "%.*s.%.200s", (int)strcspn(line + indent, ":"),
                 line + indent, inner.text);
    }
    return sc_quote(sc_text_of(setting.text));
}

bool sc_first_difference(const char *a, const char *b, sc_phrase *in_a, sc_phrase *in_b) {
    size_t line = 0;
    size_t same = 0;
    for (; a[same] && a[same] == b[same]; same++)
        line = a[same] == '\n' ? same + 1 : line;
    *in_a = setting_at(a, line);
    *in_b = setting_at(b, line);
    return a[same] != b[same];
}
