#include "api/matching.h"

#include <inttypes.h>

#include "api/axes.h"
#include "common/base/protobuf.h"
#include "common/job/print.h"
#include "common/job/sections.h"
#include "common/job/tables.h"
#include "common/ops/registry.h"

typedef struct {
    const sc_feature_group *group;
    const char *column;
} feature;

// The parent, or the job.
typedef struct {
    const sc_job *job;
    const sc_program *model;
    feature *features;
    sc_marked_axis marks, namespaces; // of those; a dense one's namespace is 0
    uint64_t tables[SC_MAX_TABLES];
    sc_marked_axes *axes;
} side;

typedef struct {
    side old, new;
    const Scull__Summary *summary; // the parent's
    sc_arena *arena;
    sc_bequest *bequest;
    Scull__WarmStart *warm;
} matcher;

// ---- What may not change

static bool same_names(sc_names a, sc_names b) {
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++)
        same = strcmp(a.at[i], b.at[i]) == 0;
    return same;
}

// Each of mmoe's labels has layers of its own. In other models, they share their matrices.
static sc_status check_labels(const sc_job *old, const sc_job *new) {
    if (old->data.label_type != new->data.label_type)
        return sc_fail(SC_INVALID, "it has a %s label, and this job a %s one",
                       sc_label_type_names[old->data.label_type],
                       sc_label_type_names[new->data.label_type]);
    if (!same_names(old->data.classes, new->data.classes))
        return sc_fail(SC_INVALID, "data.label.classes must stay as they are, in the same order");
    bool several = sc_job_label_count(old) > 1 || sc_job_label_count(new) > 1;
    if (several && new->model.type != SC_MMOE && !same_names(old->data.labels, new->data.labels))
        return sc_fail(SC_INVALID, "the labels must stay as they are, in the same order");
    return SC_OK;
}

static sc_status check_model(const matcher *m) {
    const sc_job_model *models[] = {&m->old.job->model, &m->new.job->model};
    if ((models[0]->program || models[1]->program) &&
        strcmp(models[0]->fingerprint ?: "", models[1]->fingerprint ?: "") != 0)
        return sc_fail(SC_INVALID, "the two must have the same model.program");
    sc_job with_old_model = *m->new.job;
    with_old_model.model = m->old.job->model;
    with_old_model.model.dropout = m->new.job->model.dropout;
    const char *old = NULL, *new = NULL;
    SC_TRY(sc_job_print(&with_old_model, false, m->arena, &old));
    SC_TRY(sc_job_print(m->new.job, false, m->arena, &new));
    sc_phrase was, is;
    if (!sc_first_difference(old, new, &was, &is))
        return SC_OK;
    return sc_fail(SC_INVALID,
                   "it has %s where this job has %s; of the keys under 'model', only 'dropout' may "
                   "change",
                   was.text, is.text);
}

// ---- Features

static sc_status list_features(side *s, sc_arena *arena) {
    uint64_t *namespaces = NULL;
    SC_TRY(sc_mark_features(s->job, arena, &s->marks));
    SC_TRY(SC_ARENA_NEW(arena, s->features, s->marks.size));
    SC_TRY(SC_ARENA_NEW(arena, namespaces, s->marks.size));
    for (size_t g = 0, f = 0; g < s->job->features.count; g++) {
        const sc_feature_group *group = &s->job->features.at[g];
        for (size_t c = 0; c < group->columns.count; c++, f++) {
            const char *column = group->columns.at[c];
            s->features[f] = (feature){group, column};
            namespaces[f] = group->as == SC_AS_DENSE ? 0 : sc_namespace_mark(group, column);
        }
    }
    s->namespaces = (sc_marked_axis){s->marks.size, namespaces};
    return SC_OK;
}

static sc_status name_unmatched(const side *s, const size_t *places, sc_arena *arena, char ***names,
                                size_t *count) {
    SC_TRY(SC_ARENA_NEW(arena, *names, s->marks.size));
    for (size_t f = 0; f < s->marks.size; f++)
        if (places[f] == SC_NO_PLACE)
            (*names)[(*count)++] = (char *)s->features[f].column;
    return SC_OK;
}

static bool multiplies_pairs(const sc_program *model) {
    sc_block ops = sc_block_at(model, 0);
    for (size_t i = 0; i < ops.count; i++)
        if (ops.at[i]->def == &sc_op_fm_interaction)
            return true;
    return false;
}

// Elsewhere a new feature meets weights of 0, and needs its random start to move them. The pairwise
// term has no weights, so there it is the embedding that starts at 0, and the others that move it.
static sc_status match_features(const matcher *m) {
    Scull__WarmStart *warm = m->warm;
    size_t *places = NULL;
    SC_TRY(sc_match_axes(m->old.marks, m->new.marks, m->arena, &places));
    SC_TRY(name_unmatched(&m->old, places, m->arena, &warm->dropped_features,
                          &warm->n_dropped_features));
    SC_TRY(sc_match_axes(m->new.marks, m->old.marks, m->arena, &places));
    SC_TRY(
        name_unmatched(&m->new, places, m->arena, &warm->added_features, &warm->n_added_features));
    warm->kept_features = m->new.marks.size - warm->n_added_features;
    if (m->new.job->model.program && warm->n_added_features + warm->n_dropped_features > 0)
        return sc_fail(SC_INVALID, "the features of a model.program must stay as they are");
    bool keeps_ids = false;
    for (size_t f = 0; f < m->new.marks.size; f++)
        keeps_ids |= places[f] != SC_NO_PLACE && m->new.features[f].group->as != SC_AS_DENSE;
    bool zeros = keeps_ids && multiplies_pairs(m->new.model);
    for (size_t f = 0; zeros && f < m->new.marks.size; f++)
        if (places[f] == SC_NO_PLACE && m->new.features[f].group->as != SC_AS_DENSE)
            warm->tables[m->new.features[f].group->table_number]->starts_at_zero = true;
    return SC_OK;
}

// ---- Optimizers

// The state is kept if the type is. The count of steps goes on unless the schedule is new as well.
static sc_status match_optimizer(const matcher *m, const char *name, const sc_optimizer *old,
                                 const sc_optimizer *new, uint64_t old_steps, uint64_t *steps) {
    if (old->def == new->def) {
        sc_optimizer rescheduled = *old;
        memcpy(rescheduled.schedule, new->schedule, sizeof rescheduled.schedule);
        *steps = sc_same_optimizer(old, &rescheduled) ? old_steps + m->summary->steps : 0;
        return SC_OK;
    }
    if (new->def == &sc_op_ftrl)
        return sc_fail(SC_INVALID,
                       "it was trained with %s, and ftrl works each weight out from a state of its "
                       "own, so it would forget them; choose another optimizer",
                       old->def->name);
    m->warm->new_optimizers[m->warm->n_new_optimizers++] = (char *)name;
    return SC_OK;
}

// ---- Tables

static size_t row_width(const side *s, size_t table) {
    return sc_width(&s->model->types.at[sc_find_var(s->model, s->job->tables.at[table].name)]);
}

// A key does not tell its feature. So a table that is split leaves a copy of every row in each of
// the new ones, and were two joined, nothing would tell which copy of a row is alive.
static sc_status find_source(const matcher *m, size_t table, const size_t *places, size_t *source) {
    const feature *first = NULL;
    *source = SC_NO_PLACE;
    for (size_t f = 0; f < m->new.marks.size; f++) {
        const feature *own = &m->new.features[f];
        if (own->group->as == SC_AS_DENSE || own->group->table_number != table ||
            places[f] == SC_NO_PLACE)
            continue;
        size_t old = m->old.features[places[f]].group->table_number;
        if (row_width(&m->old, old) != row_width(&m->new, table))
            return sc_fail(SC_INVALID,
                           "the ids of '%s' have 'dim: %" PRId64 "' there and 'dim: %" PRId64
                           "' here; keep the width, or give the group a new 'table' to start anew",
                           own->column, m->old.job->tables.at[old].dim,
                           m->new.job->tables.at[table].dim);
        if (first && old != *source)
            return sc_fail(SC_INVALID,
                           "'%s' and '%s' have different optimizers there, and their rows cannot "
                           "be joined under one; keep some setting of the two apart",
                           first->column, own->column);
        first = own;
        *source = old;
    }
    return SC_OK;
}

static uint64_t earlier_steps(const Scull__WarmStart *warm, size_t table) {
    return warm && table < warm->n_tables ? warm->tables[table]->earlier_steps : 0;
}

static sc_status match_tables(matcher *m) {
    size_t *places = NULL;
    SC_TRY(sc_match_axes(m->new.namespaces, m->old.namespaces, m->arena, &places));
    for (size_t t = 0; t < m->old.job->tables.count; t++)
        m->old.tables[t] = t;
    for (size_t t = 0; t < m->new.job->tables.count; t++) {
        Scull__WarmStart__Table *table = m->warm->tables[t];
        size_t source = SC_NO_PLACE;
        table->name = (char *)m->new.job->tables.at[t].name;
        if (m->new.job->model.program && t < m->old.job->tables.count)
            source = t;
        else
            SC_TRY(find_source(m, t, places, &source));
        m->new.tables[t] = source;
        if (source == SC_NO_PLACE)
            continue;
        const sc_optimizer *old = sc_table_optimizer(m->old.job, source);
        const sc_optimizer *new = sc_table_optimizer(m->new.job, t);
        SC_TRY(match_optimizer(m, table->name, old, new,
                               earlier_steps(m->summary->warm_start, source),
                               &table->earlier_steps));
        sc_heirloom rows = {m->old.job->tables.at[source].name, table->name, old->def == new->def};
        SC_TRY(SC_APPEND(m->bequest->heirlooms, rows));
    }
    return SC_OK;
}

// ---- Dense parameters

static bool is_dense(const side *s, sc_var_id id) {
    return sc_is_learnt(&s->model->vars.at[id]) && s->model->types.at[id].kind == SC_DENSE;
}

static bool is_matrix(const side *s, sc_var_id id) {
    return s->model->types.at[id].shape.rank == 2;
}

// The hidden1 of hidden1.weight.
static sc_text layer_of(const char *name) {
    const char *dot = strrchr(name, '.');
    return (sc_text){name, dot ? (size_t)(dot - name) : strlen(name)};
}

static bool can_match(sc_marked_axis a, sc_marked_axis b) {
    return a.marks ? b.marks != NULL : !b.marks && a.size == b.size;
}

static sc_status bequeath(const matcher *m, sc_var_id from, sc_var_id to) {
    const sc_marked_axes *old = &m->old.axes[from], *new = &m->new.axes[to];
    const char *name = m->new.model->vars.at[to].name;
    if (!can_match(new->rows, old->rows) || !can_match(new->columns, old->columns))
        return sc_fail(SC_INVALID, "%s is %s there and %s here; keep the features that it is for",
                       name, sc_shape_text(&m->old.model->types.at[from].shape).text,
                       sc_shape_text(&m->new.model->types.at[to].shape).text);
    size_t *rows = NULL, *columns = NULL;
    SC_TRY(sc_match_axes(new->rows, old->rows, m->arena, &rows));
    SC_TRY(sc_match_axes(new->columns, old->columns, m->arena, &columns));
    bool with_state = m->old.job->optimizer.dense.def == m->new.job->optimizer.dense.def;
    sc_heirloom values = {
        m->old.model->vars.at[from].name, name, with_state, rows, columns, old->columns.size};
    return SC_APPEND(m->bequest->heirlooms, values);
}

// A layer has a matrix for each table and one for the dense values, and a feature's rows may have
// been in any of them. A layer that was there before gives what is new no weight.
static sc_status match_parameter(const matcher *m, sc_var_id id) {
    const char *name = m->new.model->vars.at[id].name;
    bool by_feature = is_matrix(&m->new, id) && m->new.axes[id].rows.marks;
    bool old_layer = false;
    for (sc_var_id old = 1; old < m->old.model->vars.count; old++) {
        const char *old_name = m->old.model->vars.at[old].name;
        if (!is_dense(&m->old, old) || !sc_text_equal(layer_of(old_name), layer_of(name)))
            continue;
        old_layer = true;
        if (by_feature ? is_matrix(&m->old, old) && m->old.axes[old].rows.marks
                       : strcmp(old_name, name) == 0)
            SC_TRY(bequeath(m, old, id));
    }
    bool blank = old_layer && is_matrix(&m->new, id) && !m->new.axes[id].projects;
    return blank ? SC_APPEND(m->bequest->blanks, name) : SC_OK;
}

// The two have one program, so each parameter stays as it is.
static sc_status keep_dense(matcher *m) {
    SC_TRY(SC_ARENA_NEW(m->arena, m->old.axes, m->old.model->vars.count));
    SC_TRY(SC_ARENA_NEW(m->arena, m->new.axes, m->new.model->vars.count));
    for (sc_var_id id = 1; id < m->new.model->vars.count; id++) {
        sc_var_id old = sc_find_var(m->old.model, m->new.model->vars.at[id].name);
        if (!is_dense(&m->new, id) || !is_dense(&m->old, old))
            continue;
        const sc_tensor *was = &m->old.model->types.at[old], *is = &m->new.model->types.at[id];
        m->old.axes[old] = (sc_marked_axes){{sc_height(was)}, {sc_width(was)}};
        m->new.axes[id] = (sc_marked_axes){{sc_height(is)}, {sc_width(is)}};
        SC_TRY(bequeath(m, old, id));
    }
    return SC_OK;
}

static sc_status match_dense(matcher *m) {
    const Scull__WarmStart *earlier = m->summary->warm_start;
    SC_TRY(match_optimizer(m, "dense", &m->old.job->optimizer.dense, &m->new.job->optimizer.dense,
                           earlier ? earlier->earlier_dense_steps : 0,
                           &m->warm->earlier_dense_steps));
    if (m->new.job->model.program)
        return keep_dense(m);
    SC_TRY(sc_trace_axes(m->old.job, m->old.model, m->old.tables, m->arena, &m->old.axes));
    SC_TRY(sc_trace_axes(m->new.job, m->new.model, m->new.tables, m->arena, &m->new.axes));
    for (sc_var_id id = 1; id < m->new.model->vars.count; id++)
        if (is_dense(&m->new, id))
            SC_TRY(match_parameter(m, id));
    return SC_OK;
}

sc_status sc_match_parent(const sc_model *parent, const sc_job *job, const sc_program *model,
                          sc_arena *arena, sc_bequest *bequest, Scull__WarmStart *warm) {
    matcher m = {{&parent->job, &parent->program},
                 {job, model},
                 parent->checkpoint.manifest->summary,
                 arena,
                 bequest,
                 warm};
    SC_TRY(check_model(&m));
    SC_TRY(check_labels(&parent->job, job));
    SC_TRY(SC_PROTO_LIST(arena, warm, tables, warm_start__table, job->tables.count));
    SC_TRY(SC_ARENA_NEW(arena, warm->new_optimizers, job->tables.count + 1));
    SC_TRY(list_features(&m.old, arena));
    SC_TRY(list_features(&m.new, arena));
    SC_TRY(match_features(&m));
    SC_TRY(match_tables(&m));
    return match_dense(&m);
}
