// A job's features as a model's feeds, and the look-ups of their ids.
#include "trainer/models.h"
#include "trainer/zoo/zoo.h"

sc_var_id sc_zoo_feed(sc_zoo *m, const char *name, sc_dtype dtype, size_t width) {
    sc_tensor type = sc_dense(dtype, SC_SHAPE(SC_ANY, (int64_t)width), NULL);
    return width > 0 ? sc_declare(&m->builder, (sc_var){name, SC_FEED}, type) : 0;
}

static sc_var_id feed_by_id(sc_zoo *m, const char *feed, size_t table, sc_dtype dtype) {
    sc_tensor type = sc_dense(dtype, SC_SHAPE(SC_ANY), NULL);
    return sc_declare(&m->builder, (sc_var){sc_table_feed(feed, table).text, SC_FEED}, type);
}

static sc_var_id feed_by_field(sc_zoo *m, const char *feed, size_t table, sc_dtype dtype) {
    return sc_zoo_feed(m, sc_table_feed(feed, table).text, dtype, m->job->tables.at[table].fields);
}

void sc_zoo_declare_lists(sc_zoo *m, size_t table) {
    m->tables[table].values = feed_by_id(m, SC_FEED_VALUES, table, SC_F32);
    m->tables[table].lengths = feed_by_field(m, SC_FEED_LENGTHS, table, SC_I32);
}

// Completes a request for lookup_table as one for lookup_lists. A field of one id is a list of one.
static sc_status look_up_lists(sc_zoo *m, size_t number, bool wants_pairs, sc_request request,
                               sc_var_id *first) {
    const sc_job *job = m->job;
    sc_zoo_table *table = &m->tables[number];
    size_t fields = job->tables.at[number].fields;
    SC_DEFER(sc_free) int64_t *pools = NULL;
    SC_DEFER(sc_free) int64_t *pairs = NULL;
    SC_TRY(SC_NEW(pools, fields));
    SC_TRY(SC_NEW(pairs, fields));
    bool paired = false;
    for (size_t g = 0, f = 0; g < job->features.count; g++) {
        const sc_feature_group *group = &job->features.at[g];
        if (group->as == SC_AS_DENSE || group->table_number != number)
            continue;
        for (size_t c = 0; c < group->columns.count; c++, f++) {
            pools[f] = group->pool;
            pairs[f] = group->pairs;
        }
        paired |= group->pairs && wants_pairs;
    }
    sc_zoo_declare_lists(m, number);
    request.def = &sc_op_lookup_lists;
    request.inputs[2] = (sc_args){1, &table->values};
    request.inputs[3] = (sc_args){1, &table->lengths};
    request.settings[1] = (sc_setting)SC_INTS("pools", pools, fields);
    request.settings[2] = (sc_setting)SC_INTS("pairs", pairs, paired ? fields : 0);
    request.list_length += paired;
    *first = sc_apply(&m->builder, &request);
    table->pairs = paired && *first ? *first + (sc_var_id)request.list_length - 1 : 0;
    return SC_OK;
}

// An id's embedding and its first-order weights share a row, so that one look-up fetches both.
static void look_up(sc_zoo *m, size_t number, sc_zoo_needs needs) {
    sc_zoo_table *table = &m->tables[number];
    int64_t dim = needs.embeddings ? m->job->tables.at[number].dim : 0;
    int64_t weights = needs.weights ? m->logits : 0;
    const int64_t sections[] = {dim, weights};
    size_t count = (size_t)needs.embeddings + needs.weights;
    sc_var var = {m->job->tables.at[number].name, SC_PARAMETER, {SC_INIT_GAUSSIAN, 0.01, weights}};
    table->rows = sc_declare(
        &m->builder, var, (sc_tensor){SC_TABLE, SC_F32, .shape = SC_SHAPE(SC_ANY, dim + weights)});
    sc_request request = {&sc_op_lookup_table,
                          {SC_ARG(table->rows), SC_ARG(table->ids)},
                          .settings = {SC_INTS("sections", sections + !needs.embeddings, count)},
                          .list_length = count};
    sc_var_id first = 0;
    if (sc_job_is_ragged(m->job))
        sc_builder_check(&m->builder, look_up_lists(m, number, needs.pairs, request, &first));
    else
        first = sc_apply(&m->builder, &request);
    table->embeddings = needs.embeddings ? first : 0;
    table->weights = needs.weights && first ? first + needs.embeddings : 0;
}

void sc_zoo_declare_features(sc_zoo *m) {
    const sc_job *job = m->job;
    for (size_t t = 0; t < job->tables.count; t++)
        m->tables[t].ids = sc_job_is_ragged(job) ? feed_by_id(m, SC_FEED_IDS, t, SC_U64)
                                                 : feed_by_field(m, SC_FEED_IDS, t, SC_U64);
    m->dense = sc_zoo_feed(m, SC_FEED_DENSE, SC_F32, sc_job_feature_count(job, false));
}

void sc_zoo_read_features(sc_zoo *m, sc_zoo_needs needs) {
    sc_zoo_declare_features(m);
    for (size_t t = 0; t < m->job->tables.count; t++)
        look_up(m, t, needs);
}

sc_layer_input sc_zoo_features(const sc_zoo *m) {
    if (m->job->tables.count == 0)
        return SC_ONE_INPUT(m->dense);
    sc_layer_input input = {.dense = m->dense};
    for (size_t t = 0; t < m->job->tables.count; t++)
        input.parts[t] = m->tables[t].embeddings;
    return input;
}

sc_several sc_zoo_vectors(sc_zoo *m) {
    sc_several vectors = {0};
    for (size_t t = 0; t < m->job->tables.count; t++) {
        sc_var_id x = m->tables[t].embeddings;
        int64_t dim = m->job->tables.at[t].dim;
        if (dim != m->job->model.dim) {
            sc_var_id map = sc_zoo_parameter(m, "projection", sc_table_feed("weight", t).text,
                                             sc_zoo_init(dim), SC_SHAPE(dim, m->job->model.dim));
            x = SC_APPLY(&m->builder, sc_op_mul, {SC_ARG(x), SC_ARG(map)},
                         .settings = {SC_INT("leading_dims", 2)});
        }
        sc_include(&vectors, x);
    }
    return vectors;
}
