// The keys of a job that say where its rows are.
#include <stdlib.h>

#include "common/base/date.h"
#include "common/base/file.h"
#include "common/job/files.h"
#include "common/job/filter.h"
#include "common/job/sections.h"

static sc_status make_absolute(sc_arena *arena, const char *base, const char **path) {
    sc_path absolute;
    if ((*path)[0] == '/')
        return SC_OK;
    if (!realpath(base, absolute.text))
        return sc_fail_errno("%s", base);
    if (strcmp(*path, ".") == 0)
        return sc_arena_print(arena, path, "%s", absolute.text);
    return sc_arena_print(arena, path, "%s/%s", absolute.text, *path);
}

// A scalar stays text, since a column may be called null. Here it means what YAML says.
static sc_field unless_null(sc_field field) {
    if (field.value && field.value->kind == SC_YAML_SCALAR &&
        strcmp(field.value->text, "null") == 0)
        field.value = NULL;
    return field;
}

// What a value's paths are relative to.
static const char *base_of(sc_field field, const sc_job *job) {
    return field.value->overridden ? "." : job->directory;
}

void sc_read_path(sc_field field, const sc_job *job, const char **path) {
    sc_field_text(field, path);
    if (!field.value || field.fields->error)
        return;
    if (!(*path)[0] || strcmp(*path, SC_STANDARD_INPUT) == 0 || sc_is_url(*path))
        sc_field_fail(field, "found '%s'; expected a local path", *path);
    sc_field_check(field, make_absolute(field.fields->arena, base_of(field, job), path));
}

// A command may know names that this machine does not, and gets those as they are written.
static void read_pattern(sc_field field, const sc_job *job, const char **pattern) {
    const char *written = *pattern;
    if (strcmp(written, SC_STANDARD_INPUT) == 0 || sc_is_url(written))
        return;
    sc_read_path(field, job, pattern);
    if (job->data.train.command.words.count > 0 && !sc_is_local(*pattern))
        *pattern = written;
}

// To YAML, the {} in `[cat, {}]` is an empty map.
static void read_word(sc_field field, const char **word) {
    if (field.value && field.value->kind == SC_YAML_MAP && field.value->count == 0)
        *word = "{}";
    else
        sc_field_text(field, word);
}

static void read_command(sc_field field, const sc_job *job, sc_filter *command) {
    sc_arena *arena = field.fields->arena;
    size_t count = sc_field_length(field);
    const char **words = NULL;
    if (!field.value || !sc_field_check(field, SC_ARENA_NEW(arena, words, count + 1)))
        return;
    for (size_t i = 0; i < count; i++)
        read_word(sc_field_item(field, i), &words[i]);
    if (!words[0] || !words[0][0] || strcmp(words[0], "{}") == 0)
        sc_field_fail(field, "expected a program, as in 'hdfs dfs -cat' or [xz, -dc]");
    *command = (sc_filter){{count, words}, field.value->kind == SC_YAML_SCALAR, .directory = "."};
    if (sc_field_check(field, make_absolute(arena, base_of(field, job), &command->directory)) &&
        command->for_shell)
        sc_field_check(field, sc_filter_script(words[0], arena, &command->script));
}

static void read_files(sc_field patterns, sc_field list, const sc_job *job, sc_sources *sources) {
    sc_field_texts(patterns, &sources->patterns);
    for (size_t i = 0; i < sources->patterns.count; i++)
        read_pattern(sc_field_item(patterns, i), job, (const char **)&sources->patterns.at[i]);
    sc_read_path(list, job, &sources->list);
    if (patterns.value && list.value)
        sc_field_fail(list, "it takes the place of %s; give one of them", patterns.path);
    sc_field given = list.value ? list : patterns;
    sc_field_check(given, sc_arena_print(given.fields->arena, &sources->where, "%s: %s",
                                         given.where, given.path));
}

static void read_time(sc_field field, int64_t *time) {
    const char *text = NULL;
    sc_field_text(field, &text);
    if (text && !sc_parse_time(sc_text_of(text), time))
        sc_field_fail(field,
                      "found %s; expected a date, or a time in UTC, as in 2026-03-01 or "
                      "2026-03-01T14:00",
                      sc_quote(sc_text_of(text)).text);
}

void sc_read_sources(sc_field data, sc_job *job) {
    sc_field train = unless_null(sc_field_at(data, "train"));
    sc_field list = unless_null(sc_field_at(data, "list"));
    read_command(unless_null(sc_field_at(data, "command")), job, &job->data.train.command);
    job->data.valid.command = job->data.train.command;
    sc_field_require(list.value ? list : train, "give it there, or with --set data.train=FILE");
    read_files(train, list, job, &job->data.train);
    if (!sc_sources_given(&job->data.train))
        sc_field_fail(train, "the list is empty");
    read_files(unless_null(sc_field_at(data, "valid")),
               unless_null(sc_field_at(data, "valid_list")), job, &job->data.valid);
    sc_read_path(unless_null(sc_field_at(data, "cache")), job, &job->data.cache);
    read_time(unless_null(sc_field_at(data, "time")), &job->data.time);
}
