// The public functions that read a trained model's tables and parameters.
#include "api/public/boundary.h"
#include "api/results.h"
#include "api/serving/served.h"

#define VISIT(model) \
    SC_DEFER(sc_model_visit_end) sc_model_visit visit = sc_model_visit_begin((sc_served *)(model))

// Those that are looked up in one of the job's tables or, for NULL, all.
static json_t *columns_json(const sc_job *job, const sc_served_table *table) {
    json_t *columns = json_array();
    for (size_t g = 0; g < job->features.count; g++) {
        const sc_feature_group *group = &job->features.at[g];
        if (table && (group->as == SC_AS_DENSE || group->table_number != table->source))
            continue;
        for (size_t c = 0; c < group->columns.count; c++)
            columns = sc_json_and(columns, sc_name_json(group->columns.at[c]));
    }
    return columns;
}

static json_t *tables_json(const sc_edition *edition) {
    json_t *tables = json_object();
    for (size_t t = 0; t < edition->tables.count; t++) {
        const sc_served_table *table = &edition->tables.at[t];
        json_int_t width = (json_int_t)table->rows.form.width;
        int64_t weights = edition->network.program.vars.at[table->var].init.zero_columns;
        tables = sc_json_with(tables, table->rows.form.name,
                              json_pack("{s:I, s:I, s:o}", "width", width, "dim", width - weights,
                                        "columns", columns_json(&edition->network.job, table)));
    }
    return tables;
}

static json_t *parameters_json(const sc_network_weights *network) {
    json_t *parameters = json_object();
    for (sc_var_id id = 1; id < network->program.vars.count; id++) {
        if (!network->dense[id])
            continue;
        const sc_shape *shape = &network->program.types.at[id].shape;
        json_t *dims = json_array();
        for (int axis = 0; axis < shape->rank; axis++)
            dims = sc_json_and(dims, json_integer(shape->dims[axis]));
        parameters = sc_json_with(parameters, network->program.vars.at[id].name, dims);
    }
    return parameters;
}

scull_error *scull_model_describe(const scull_model *model, char **json) {
    REQUIRE(json);
    *json = NULL;
    REQUIRE(model);
    VISIT(model);
    const sc_network_weights *network = &visit.edition->network;
    return error_of(sc_json_dump(
        json_pack("{s:o, s:o, s:o}", "columns", columns_json(&network->job, NULL), "parameters",
                  parameters_json(network), "tables", tables_json(visit.edition)),
        json));
}

static sc_status fail_to_find(const char *what, const char *name, const char *const *names,
                              size_t count) {
    return sc_fail(SC_INVALID, "the model has no %s called %s; %s", what,
                   sc_quote(sc_text_of(name)).text, sc_hint(name, names, count).text);
}

static sc_status copy_parameter(const sc_network_weights *network, const char *name, size_t count,
                                float *values) {
    const sc_program *program = &network->program;
    sc_var_id found = sc_find_var(program, name);
    if (!network->dense[found]) {
        SC_DEFER(sc_free) SC_ARRAY(const char *) names = {0};
        for (sc_var_id id = 1; id < program->vars.count; id++)
            if (network->dense[id])
                SC_TRY(SC_APPEND(names, program->vars.at[id].name));
        return fail_to_find("dense parameter", name, names.at, names.count);
    }
    size_t bytes = sc_data_bytes(&program->types.at[found]);
    if (count != bytes / sizeof *values)
        return sc_fail(SC_INVALID, "%s has %zu values, and there is room for %zu", name,
                       bytes / sizeof *values, count);
    memcpy(values, network->dense[found], bytes);
    return SC_OK;
}

scull_error *scull_model_parameter(const scull_model *model, const char *name, size_t count,
                                   float *values) {
    REQUIRE(model);
    REQUIRE(name);
    REQUIRE(values);
    VISIT(model);
    return error_of(copy_parameter(&visit.edition->network, name, count, values));
}

static sc_status find_table(const sc_edition *edition, const char *name,
                            const sc_racked_table **table) {
    SC_DEFER(sc_free) SC_ARRAY(const char *) names = {0};
    for (size_t t = 0; t < edition->tables.count; t++) {
        *table = &edition->tables.at[t].rows;
        if (strcmp((*table)->form.name, name) == 0)
            return SC_OK;
        SC_TRY(SC_APPEND(names, (*table)->form.name));
    }
    return fail_to_find("table", name, names.at, names.count);
}

scull_error *scull_model_table_keys(const scull_model *model, const char *table, size_t most,
                                    uint64_t *keys, size_t *count) {
    REQUIRE(count);
    *count = 0;
    REQUIRE(model);
    REQUIRE(table);
    if (most > 0)
        REQUIRE(keys);
    VISIT(model);
    const sc_racked_table *found = NULL;
    sc_status error = find_table(visit.edition, table, &found);
    if (!error)
        *count = sc_racked_keys(found, most, keys);
    return error_of(error);
}

static sc_status copy_rows(const sc_edition *edition, const char *name, const uint64_t *keys,
                           size_t count, size_t width, float *rows) {
    const sc_racked_table *table = NULL;
    SC_TRY(find_table(edition, name, &table));
    if (width != table->form.width)
        return sc_fail(SC_INVALID, "a row of %s has %zu values, and there is room for %zu", name,
                       table->form.width, width);
    sc_racked_look_up(table, keys, count, rows);
    return SC_OK;
}

scull_error *scull_model_table_rows(const scull_model *model, const char *table,
                                    const uint64_t *keys, size_t count, size_t width, float *rows) {
    REQUIRE(model);
    REQUIRE(table);
    if (count > 0) {
        REQUIRE(keys);
        REQUIRE(rows);
    }
    VISIT(model);
    return error_of(copy_rows(visit.edition, table, keys, count, width, rows));
}
