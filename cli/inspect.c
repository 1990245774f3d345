// `scull inspect`: what a run's checkpoint holds.
#include "api/model.h"
#include "cli/command.h"
#include "cli/descent.h"
#include "cli/results.h"

static const char *device_of(const Scull__Manifest *manifest) {
    return manifest->device[0] ? manifest->device : "cpu";
}

// A table's number of rows is null.
static json_t *parameters_json(const sc_program *program) {
    json_t *list = json_array();
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        if (!sc_is_learnt(&program->vars.at[id]))
            continue;
        const sc_shape *shape = &program->types.at[id].shape;
        json_t *dims = json_array();
        for (int i = 0; i < shape->rank; i++)
            dims =
                sc_json_and(dims, shape->dims[i] < 0 ? json_null() : json_integer(shape->dims[i]));
        list = sc_json_and(
            list, json_pack("{s:s, s:o}", "name", program->vars.at[id].name, "shape", dims));
    }
    return list;
}

static sc_status print_as_json(const sc_model *model, sc_lineage lineage) {
    const Scull__Manifest *manifest = model->checkpoint.manifest;
    json_t *result = sc_summary_json(manifest->summary, true);
    result = sc_json_with(result, "model", json_string(sc_model_name(&model->job.model)));
    result = sc_json_with(result, "done", json_boolean(!manifest->position));
    result = sc_json_with(result, "bytes", json_integer((json_int_t)sc_checkpoint_bytes(manifest)));
    result = sc_json_with(result, "arithmetic", json_string(manifest->arithmetic));
    result = sc_json_with(result, "device", json_string(device_of(manifest)));
    result = sc_json_with(result, "scull_version", json_string(manifest->scull_version));
    result = sc_json_with(result, "lineage", sc_lineage_json(lineage));
    return sc_print_json(sc_json_with(result, "parameters", parameters_json(&model->program)));
}

static void print_as_text(const sc_model *model) {
    const Scull__Manifest *manifest = model->checkpoint.manifest;
    const sc_program *program = &model->program;
    sc_print_line("model", "%s, trained by Scull %s with %s arithmetic",
                  sc_model_name(&model->job.model), manifest->scull_version, manifest->arithmetic);
    sc_print_line("device", "%s", device_of(manifest));
    sc_print_summary(manifest->summary, true);
    sc_print_line("checkpoint", "%s, %s bytes", model->checkpoint.directory.text,
                  sc_thousands(sc_checkpoint_bytes(manifest)).text);
    putchar('\n');
    size_t longest = 0;
    for (sc_var_id id = 1; id < program->vars.count; id++)
        if (sc_is_learnt(&program->vars.at[id]))
            longest = SC_MAX(longest, strlen(program->vars.at[id].name));
    for (sc_var_id id = 1; id < program->vars.count; id++)
        if (sc_is_learnt(&program->vars.at[id]))
            printf("%-*s  %s\n", (int)longest, program->vars.at[id].name,
                   sc_shape_text(&program->types.at[id].shape).text);
}

static sc_status inspect(sc_invocation *call) {
    bool json = false;
    SC_TRY(sc_parse_options(call, (sc_option[]){SC_JSON_OPTION(&json), {0}}));
    SC_DEFER(sc_model_close) sc_model model = {0};
    SC_TRY(sc_model_open(call->operands.at[0], &model));
    SC_TRY(sc_checkpoint_read(&model.checkpoint, NULL, NULL));
    sc_lineage lineage;
    SC_TRY(sc_lineage_of(model.checkpoint.manifest, call->operands.at[0], &call->arena, &lineage));
    if (json)
        return print_as_json(&model, lineage);
    print_as_text(&model);
    sc_print_lineage(lineage);
    return SC_OK;
}

const sc_command sc_inspect_command = {
    .name = "inspect",
    .operands = "MODEL",
    .fewest = 1,
    .most = 1,
    .summary = "Check a model's checksums, and describe it",
    .details = "MODEL is the --out of 'scull train'. Two models with one digest are the same.\n",
    .examples = "  scull inspect runs/job\n"
                "  scull inspect runs/job --json | jq -r .digest\n",
    .run = inspect,
};
