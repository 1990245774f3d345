// Binds the feeds of a job's program to its columns. Afterwards the job has one group of features
// for each feed, and for each table that it is looked up in, so a stored job is read without the
// program.
#include <inttypes.h>

#include "common/base/hash.h"
#include "common/job/program.h"
#include "common/job/sections.h"

typedef struct {
    sc_job *job;
    const sc_job_program *program;
    sc_field features;
    SC_ARRAY(sc_feature_group) groups;
} binding;

static void binding_free(binding *b) {
    sc_free(&b->groups);
}

static bool alike(const char *a, const char *b) {
    return sc_text_alike(sc_text_of(a), sc_text_of(b));
}

bool sc_job_label_feed(const sc_job *job, const char *feed, size_t *first, size_t *count) {
    int place = job->data.labels.count > 0 ? sc_column_find(job->data.labels, feed)
                : job->data.label && alike(job->data.label, feed) ? 0
                                                                  : -1;
    *first = (size_t)SC_MAX(place, 0);
    *count = place < 0 ? sc_job_label_count(job) : 1;
    return place >= 0 || strcmp(feed, "label") == 0;
}

// ---- One feed

// The group as the job has it or, if it has none, as the feed's type suggests.
static sc_status find_group(const binding *b, sc_var_id feed, const char *table,
                            sc_feature_group *group) {
    const char *const *name = &b->program->forward.vars.at[feed].name;
    const sc_tensor *type = &b->program->forward.types.at[feed];
    sc_feature_kind as = !table ? SC_AS_DENSE : type->lod.levels > 0 ? SC_AS_IDS : SC_AS_ID;
    *group = (sc_feature_group){{1, name}, as, .width = table ? 1 : (int64_t)sc_width(type)};
    size_t found = 0;
    for (size_t g = 0; g < b->job->features.count; g++) {
        const sc_feature_group *written = &b->job->features.at[g];
        int column = sc_column_find(written->columns, *name);
        if ((written->feed ? strcmp(written->feed, *name) != 0 : column < 0) ||
            (table && written->parameter && strcmp(written->parameter, table) != 0))
            continue;
        *group = *written;
        if (!written->feed)
            group->columns = (sc_names){1, written->columns.at + column};
        found++;
    }
    group->feed = *name;
    group->parameter = table;
    if (found > 1)
        return sc_fail(SC_INVALID, "several groups fill it; tell them apart with 'feed: NAME'");
    return SC_OK;
}

static sc_status check_group(const sc_job *job, const sc_feature_group *group,
                             const sc_tensor *type) {
    const char *as = sc_feature_kind_names[group->as];
    size_t values = group->columns.count * (size_t)group->width;
    if ((group->as == SC_AS_DENSE) == (type->dtype == SC_U64))
        return sc_fail(SC_INVALID, "it is %s, but 'as: %s' gives %s", sc_dtype_names[type->dtype],
                       as, group->as == SC_AS_DENSE ? "numbers" : "keys, which are uint64");
    if ((group->as == SC_AS_IDS) != (type->lod.levels > 0))
        return sc_fail(SC_INVALID, "it takes %s, but 'as: %s' gives %s",
                       type->lod.levels > 0 ? "sequences" : "no sequences", as,
                       type->lod.levels > 0 ? "none; only 'as: ids' does" : "one for each row");
    if (group->as == SC_AS_IDS && (values > 1 || sc_width(type) > 1 || type->lod.levels > 1))
        return sc_fail(SC_INVALID,
                       "one column of lists gives one level of sequences of single keys");
    if (values != sc_width(type))
        return sc_fail(SC_INVALID, "its shape is %s, but the job gives it %zu value%s a row",
                       sc_shape_text(&type->shape).text, values, values == 1 ? "" : "s");
    if (group->as == SC_AS_DENSE && sc_has_values(job->data.format))
        return sc_fail(SC_INVALID, "in the format %s, a number is the value of an id; feed keys",
                       sc_format_names[job->data.format]);
    return SC_OK;
}

// Feeds that share a table share its ids too, unless the job gives them namespaces.
static bool is_shared(const sc_job_program *program, sc_var_id table, sc_var_id feed) {
    sc_var_id keys = 0;
    for (size_t i = 0; i < sc_block_at(&program->forward, 0).count; i++)
        if (sc_table_looked_up(program, i, &keys) == table && keys != feed)
            return true;
    return false;
}

static sc_status add_group(binding *b, sc_var_id feed, sc_var_id table) {
    const sc_program *forward = &b->program->forward;
    sc_feature_group group;
    SC_TRY(find_group(b, feed, table ? forward->vars.at[table].name : NULL, &group));
    for (size_t g = 0; table && g < b->groups.count; g++)
        if (b->groups.at[g].feed == group.feed && b->groups.at[g].parameter == group.parameter)
            return SC_OK;
    SC_TRY(check_group(b->job, &group, &forward->types.at[feed]));
    if (table && !group.table && is_shared(b->program, table, feed))
        group.table = group.parameter;
    return SC_APPEND(b->groups, group);
}

static sc_status check_label(const binding *b, sc_var_id feed, size_t labels) {
    const sc_tensor *type = &b->program->forward.types.at[feed];
    if (b->program->scored[feed])
        return sc_fail(SC_INVALID, "it is the label, so the score may not depend on it");
    if (type->dtype == SC_U64 || type->lod.levels > 0 || sc_width(type) != labels)
        return sc_fail(SC_INVALID, "it is %s %s%s; as the label, it gets %zu number%s a row",
                       sc_dtype_names[type->dtype], sc_shape_text(&type->shape).text,
                       type->lod.levels > 0 ? " in sequences" : "", labels, labels == 1 ? "" : "s");
    return SC_OK;
}

static sc_status bind_feed(binding *b, sc_var_id feed) {
    const sc_program *forward = &b->program->forward;
    const sc_tensor *type = &forward->types.at[feed];
    int64_t width = sc_shape_span(&type->shape, 1, type->shape.rank);
    if (type->kind != SC_DENSE || type->shape.rank == 0 || type->shape.dims[0] != SC_ANY ||
        width < 1 || width > SC_MAX_COLUMNS)
        return sc_fail(SC_INVALID,
                       "its shape is %s; expected any number of rows, of 1 to %d values each",
                       sc_shape_text(&type->shape).text, SC_MAX_COLUMNS);
    size_t first = 0, labels = 0;
    if (sc_job_label_feed(b->job, forward->vars.at[feed].name, &first, &labels))
        return check_label(b, feed, labels);
    if (type->dtype != SC_U64)
        return add_group(b, feed, 0);
    size_t before = b->groups.count;
    for (size_t i = 0; i < sc_block_at(forward, 0).count; i++) {
        sc_var_id keys = 0;
        sc_var_id table = sc_table_looked_up(b->program, i, &keys);
        if (table && keys == feed)
            SC_TRY(add_group(b, feed, table));
    }
    if (b->groups.count == before)
        return sc_fail(SC_INVALID, "it is keys, which no table looks up; for the rows of a plain "
                                   "matrix, feed their numbers as int64");
    return SC_OK;
}

// ---- The whole job

static void check_used(const binding *b, sc_field field, const sc_feature_group *written,
                       const char *feed) {
    SC_DEFER(sc_free) SC_ARRAY(const char *) feeds = {0};
    bool fed = false;
    for (const sc_feature_group *g = b->groups.at; g < b->groups.at + b->groups.count; g++) {
        bool same = written->feed ? strcmp(g->feed, feed) == 0 : alike(g->feed, feed);
        if (same && (!written->parameter ||
                     (g->parameter && strcmp(g->parameter, written->parameter) == 0)))
            return;
        fed |= same;
        sc_field_check(field, SC_APPEND(feeds, g->feed));
    }
    if (fed)
        sc_field_fail(field, "the program does not look '%s' up in '%s'", feed, written->parameter);
    sc_field_fail(field, "the program reads no feed '%s'; %s", feed,
                  sc_hint(feed, feeds.at, feeds.count).text);
}

static void check_all_used(const binding *b) {
    for (size_t g = 0; g < b->job->features.count && !b->features.fields->error; g++) {
        const sc_feature_group *written = &b->job->features.at[g];
        for (size_t c = 0; c < (written->feed ? 1 : written->columns.count); c++)
            check_used(b, sc_field_item(b->features, g), written,
                       written->feed ?: written->columns.at[c]);
    }
}

static sc_status check_results(const sc_job *job, const sc_job_program *program) {
    const sc_var_id results[] = {program->score, program->loss};
    const size_t widths[] = {sc_job_score_count(job), 1};
    for (size_t i = 0; i < SC_COUNT(results); i++) {
        const sc_shape *shape = &program->forward.types.at[results[i]].shape;
        if (sc_shape_span(shape, 1, shape->rank) != (int64_t)widths[i])
            return sc_fail(SC_INVALID, "its '%s' is %s; for this job's label, expected [?, %zu]",
                           program->forward.vars.at[results[i]].name, sc_shape_text(shape).text,
                           widths[i]);
    }
    return SC_OK;
}

static sc_status bind_feeds(binding *b) {
    const sc_program *forward = &b->program->forward;
    SC_TRY(check_results(b->job, b->program));
    for (sc_var_id id = 1; id < forward->vars.count; id++)
        if (forward->vars.at[id].role == SC_FEED && b->program->wanted[id])
            SC_TRY_IN(bind_feed(b, id), "the feed %s",
                      sc_quote(sc_text_of(forward->vars.at[id].name)).text);
    size_t columns = 0;
    for (size_t g = 0; g < b->groups.count; g++)
        columns += b->groups.at[g].columns.count * (size_t)b->groups.at[g].width;
    if (columns == 0 || columns > SC_MAX_COLUMNS)
        return sc_fail(SC_INVALID, "its feeds take %zu values a row; expected 1 to %d", columns,
                       SC_MAX_COLUMNS);
    return SC_OK;
}

void sc_bind_program(sc_field model, sc_field features, sc_job *job) {
    if (!job->program || model.fields->error)
        return;
    const sc_bytes *bytes = &job->program->bytes;
    const char *fingerprint = NULL;
    sc_field file = sc_field_at(model, "program");
    if (!sc_field_check(file,
                        sc_arena_print(&job->arena, &fingerprint, "%s",
                                       sc_hex(sc_hash_bytes(bytes->at, bytes->count, 0)).text)))
        return;
    if (job->model.fingerprint && strcmp(job->model.fingerprint, fingerprint) != 0)
        sc_field_fail(sc_field_at(model, "fingerprint"),
                      "that of %s is %s; to train another program, remove this key",
                      job->model.program, fingerprint);
    job->model.fingerprint = fingerprint;

    SC_DEFER(binding_free) binding b = {job, job->program, features};
    if (!sc_field_check(file, bind_feeds(&b)))
        return;
    check_all_used(&b);
    job->features.count = 0;
    if (!sc_field_check(features, SC_ARENA_NEW(&job->arena, job->features.at, b.groups.count)))
        return;
    for (; job->features.count < b.groups.count; job->features.count++)
        job->features.at[job->features.count] = b.groups.at[job->features.count];
}
