// Which tables a job's groups of ids have, and the keys that govern their rows.
#include "common/job/tables.h"

#include <inttypes.h>

#include "common/job/sections.h"

enum { MOST_SHOWS = 100000, MOST_DAYS = 680 }; // as counts.h has them

static bool same_optimizer(const sc_job *job, const sc_job_table *a, const sc_job_table *b) {
    return sc_same_optimizer(a->optimizer ? a->optimizer : &job->optimizer.sparse,
                             b->optimizer ? b->optimizer : &job->optimizer.sparse);
}

// A program has named its tables.
static bool fits(const sc_job *job, const sc_job_table *table, const sc_job_table *wanted) {
    return job->model.program ? strcmp(table->name, wanted->name) == 0
                              : table->dim == wanted->dim && same_optimizer(job, table, wanted);
}

static void assign_table(sc_field field, sc_job *job, sc_feature_group *group) {
    bool has_dim = group->dim > 0 && job->model.type != SC_LR;
    sc_job_table wanted = {group->parameter ?: "embedding", has_dim ? group->dim : job->model.dim,
                           group->optimizer};
    size_t number = 0;
    while (number < job->tables.count && !fits(job, &job->tables.at[number], &wanted))
        number++;
    if (number == SC_MAX_TABLES) {
        sc_field_fail(field, "more than %d %s", SC_MAX_TABLES,
                      job->model.program ? "tables" : "combinations of 'dim' and 'optimizer'");
        return;
    }
    if (number == job->tables.count) {
        if (number > 0 && !job->model.program)
            sc_field_check(field,
                           sc_arena_print(&job->arena, &wanted.name, "embedding%zu", number + 1));
        job->tables.at[job->tables.count++] = wanted;
    }
    if (group->parameter && !same_optimizer(job, &job->tables.at[number], &wanted))
        sc_field_fail(field, "all that are looked up in '%s' need one 'optimizer'", wanted.name);
    group->table_number = number;
    job->tables.at[number].fields += group->columns.count;
}

static bool has_namespace(const sc_feature_group *group, const char *name) {
    return sc_column_find(group->table ? (sc_names){1, &group->table} : group->columns, name) >= 0;
}

// One id would have two rows.
static void check_shared(sc_field field, const sc_job *job, const sc_feature_group *group) {
    for (size_t g = 0; group->table && g < job->features.count; g++) {
        const sc_feature_group *other = &job->features.at[g];
        if (other->as != SC_AS_DENSE && other->table_number != group->table_number &&
            has_namespace(other, group->table))
            sc_field_fail(field,
                          "features.%zu has the table '%s' too, so the two need one 'dim' "
                          "and one 'optimizer'",
                          g, group->table);
    }
}

static sc_status list_optimizers(sc_job *job) {
    sc_own_optimizer *own = NULL;
    SC_TRY(SC_ARENA_NEW(&job->arena, own, job->tables.count));
    job->optimizer.own = own;
    job->optimizer.own_count = 0;
    for (const sc_job_table *t = job->tables.at; t < job->tables.at + job->tables.count; t++)
        if (t->optimizer)
            own[job->optimizer.own_count++] = (sc_own_optimizer){t->name, t->optimizer};
    return SC_OK;
}

void sc_assign_tables(sc_field features, sc_job *job) {
    if (!sc_field_check(features, SC_ARENA_NEW(&job->arena, job->tables.at, SC_MAX_TABLES)))
        return;
    for (size_t g = 0; g < job->features.count; g++)
        if (job->features.at[g].as != SC_AS_DENSE)
            assign_table(features, job, &job->features.at[g]);
    for (size_t g = 0; job->tables.count > 1 && !job->model.program && g < job->features.count; g++)
        check_shared(sc_field_item(features, g), job, &job->features.at[g]);
    sc_field_check(features, list_optimizers(job));
}

void sc_read_row_rules(sc_field tables, sc_job *job) {
    sc_field_keys(tables, SC_WORDS("counts", "admit_after", "decay", "show_weight", "evict_below",
                                   "evict_after_days", "dtype"));
    sc_row_rules *rules = &job->rows;
    *rules = (sc_row_rules){.admit_after = 1, .show_weight = 0.1};
    sc_field_integer(sc_field_at(tables, "admit_after"), 1, MOST_SHOWS, &rules->admit_after);
    sc_field_number(sc_field_at(tables, "decay"), 0, 1, &rules->decay);
    sc_field_number(sc_field_at(tables, "show_weight"), 0, INFINITY, &rules->show_weight);
    sc_field_number(sc_field_at(tables, "evict_below"), 0, INFINITY, &rules->evict_below);
    sc_field_number(sc_field_at(tables, "evict_after_days"), 0, MOST_DAYS,
                    &rules->evict_after_days);
    rules->bfloat16 =
        sc_field_choice(sc_field_at(tables, "dtype"), SC_WORDS("float32", "bfloat16"), 0);
    bool needed = rules->admit_after > 1 || rules->decay > 0 || rules->evict_below > 0 ||
                  rules->evict_after_days > 0;
    rules->counts = needed;
    sc_field_bool(sc_field_at(tables, "counts"), &rules->counts);
    if (needed && !rules->counts)
        sc_field_fail(sc_field_at(tables, "counts"), "admission, decay and eviction need them");
    if (job->train.mode == SC_GEO && (rules->counts || rules->bfloat16))
        sc_field_fail(tables, "in 'mode: geo' each trainer updates a copy of the rows, which has "
                              "neither counts nor 16 bits; use 'mode: async'");
}

void sc_print_row_rules(FILE *out, const sc_row_rules *rules) {
    if (!rules->counts && !rules->bfloat16)
        return;
    fprintf(out, "tables:\n  dtype: %s\n", rules->bfloat16 ? "bfloat16" : "float32");
    if (!rules->counts)
        return;
    fprintf(out, "  counts: true\n  admit_after: %" PRId64 "\n", rules->admit_after);
    fprintf(out, "  decay: %s\n", sc_shortest(rules->decay).text);
    fprintf(out, "  show_weight: %s\n", sc_shortest(rules->show_weight).text);
    fprintf(out, "  evict_below: %s\n", sc_shortest(rules->evict_below).text);
    fprintf(out, "  evict_after_days: %s\n", sc_shortest(rules->evict_after_days).text);
}
