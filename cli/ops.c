// `scull ops`: lists, describes and times the operators of the registry.
#include "api/operators.h"
#include "cli/command.h"
#include "cli/op_examples.h"
#include "cli/op_reference.h"
#include "cli/op_timing.h"
#include "cli/results.h"
#include "cli/text_table.h"
#include "common/exec/gpus.h"

typedef SC_ARRAY(size_t) positions; // in the registry

typedef struct {
    bool json, markdown, bench;
    sc_words settings;
    int64_t runs, threads;
    const char *device;
    positions chosen;
} request;

static void request_free(request *r) {
    sc_free(&r->settings);
    sc_free(&r->chosen);
}

static sc_status choose(sc_invocation *call, const char *name, request *r) {
    const char **names = NULL;
    SC_TRY(SC_ARENA_NEW(&call->arena, names, sc_op_count));
    for (size_t i = 0; i < sc_op_count; i++)
        names[i] = sc_ops[i]->name;
    int found = sc_names_find((sc_names){sc_op_count, names}, name);
    if (found < 0) {
        sc_phrase hint = sc_hint(name, names, sc_op_count);
        return sc_fail(SC_INVALID, "there is no operator %s; %s", sc_quote(sc_text_of(name)).text,
                       strchr(hint.text, '?') ? hint.text : "'scull ops' lists them");
    }
    if (r->bench && sc_is_gradient_op(sc_ops[found]))
        return sc_fail(SC_INVALID, "%s is timed as a backward pass; leave out '_grad'", name);
    if (r->bench && sc_op_needs(sc_ops[found]))
        return sc_fail(SC_INVALID, "%s cannot be timed alone, since it needs %s", name,
                       sc_op_needs(sc_ops[found]));
    return SC_APPEND(r->chosen, (size_t)found);
}

static sc_status read_request(sc_invocation *call, request *r) {
    const sc_option options[] = {
        {"markdown", NULL, "print the reference of all operators", .flag = &r->markdown},
        {"bench", NULL, "time each operator, forward and backward", .flag = &r->bench},
        {"set", "NAME=VALUE", "for --bench: an input or an attribute", .repeated = &r->settings},
        {"runs", "N", "for --bench: how many to time (default: 0.2 s of them)", .integer = &r->runs,
         1, 10000000},
        {"threads", "N", "for --bench (default: all cores at hand)", .integer = &r->threads, 1,
         SC_MAX_THREADS},
        {"device", "DEVICE", "for --bench: cpu (the default), cuda, or one as in cuda:1",
         .text = &r->device},
        SC_JSON_OPTION(&r->json),
        {0},
    };
    SC_TRY(sc_parse_options(call, options));
    if (r->markdown && (r->json || r->bench || call->operands.count > 0))
        return sc_misuse(call, "--markdown goes with no name, --json or --bench");
    if (!r->bench && (r->settings.count > 0 || r->runs || r->threads || r->device))
        return sc_misuse(call, "--set, --runs, --threads and --device need --bench");
    if (r->settings.count > 0 && call->operands.count == 0)
        return sc_misuse(call, "--set needs the name of an operator");
    for (size_t i = 0; i < call->operands.count; i++)
        SC_TRY(choose(call, call->operands.at[i], r));
    for (size_t i = 0; call->operands.count == 0 && i < sc_op_count; i++)
        if (!r->bench || !(sc_is_gradient_op(sc_ops[i]) || sc_op_needs(sc_ops[i])))
            SC_TRY(SC_APPEND(r->chosen, i));
    return SC_OK;
}

typedef struct {
    sc_engine engine;
    sc_gpus gpus;
    sc_text_table table;
    json_t *list;
} bench;

static void bench_free(bench *b) {
    json_decref(b->list);
    sc_text_table_free(&b->table);
    sc_gpus_close(&b->gpus);
    sc_engine_stop(&b->engine);
}

static sc_status time_one(const request *r, const sc_op_def *def, bench *b) {
    SC_DEFER(sc_op_trial_free) sc_op_trial trial = {0};
    const sc_device *device = b->gpus.count > 0 ? b->gpus.devices : &b->engine.device;
    sc_op_timing t = {0};
    SC_TRY(sc_op_trial_build(def, r->settings, &trial));
    SC_TRY_IN(sc_time_op(&trial, &b->engine, device, (size_t)r->runs, &t), "with %s",
              trial.operands);
    b->list = sc_json_and(b->list,
                          json_pack("{s:s, s:s, s:s, s:i, s:I, s:o, s:o}", "name", def->name,
                                    "operands", trial.operands, "device", sc_device_names[t.device],
                                    "threads", b->engine.owner->count, "runs", (json_int_t)t.runs,
                                    "forward_seconds", sc_number_json(t.forward),
                                    "backward_seconds", sc_number_json(t.backward)));
    sc_add_cell(&b->table, "%s", def->name);
    sc_add_cell(&b->table, "%s", trial.operands);
    sc_add_cell(&b->table, "%s", sc_device_names[t.device]);
    sc_add_cell(&b->table, "%.1f", t.forward * 1e6);
    sc_add_cell(&b->table, isnan(t.backward) ? "-" : "%.1f", t.backward * 1e6);
    return SC_OK;
}

static sc_status time_all(const sc_invocation *call, const request *r) {
    static const char *const header[] = {"operator", "operands", "device", "forward, us",
                                         "backward, us"};
    SC_DEFER(bench_free) bench b = {.table = {.names = 3}, .list = json_array()};
    sc_gpu_choice choice = {0};
    SC_TRY_IN(sc_parse_device(r->device ? r->device : "cpu", &choice), "--device");
    if (choice.count > 1)
        return sc_misuse(call, "--device: an operator is timed on one GPU");
    SC_TRY(sc_engine_start(r->threads ? (int)r->threads : sc_available_cores(), sc_cpu_best_level(),
                           &b.engine));
    if (choice.count > 0)
        SC_TRY(sc_gpus_open(&choice, &b.engine.device, &b.gpus));
    for (size_t i = 0; i < SC_COUNT(header); i++)
        sc_add_cell(&b.table, "%s", header[i]);
    sc_end_header(&b.table);
    for (size_t i = 0; i < r->chosen.count; i++)
        SC_TRY(time_one(r, sc_ops[r->chosen.at[i]], &b));
    return r->json ? sc_print_json(json_incref(b.list)) : sc_print_text_table(&b.table);
}

static sc_status print_json(positions chosen) {
    json_t *all = sc_operators_json();
    json_t *list = json_array();
    for (size_t i = 0; i < chosen.count; i++)
        list = sc_json_and(list, json_incref(json_array_get(all, chosen.at[i])));
    json_decref(all);
    return sc_print_json(list);
}

static sc_status run_ops(sc_invocation *call) {
    SC_DEFER(request_free) request r = {0};
    SC_TRY(read_request(call, &r));
    if (r.bench)
        return time_all(call, &r);
    if (r.json)
        return print_json(r.chosen);
    if (r.markdown)
        sc_print_op_reference();
    for (size_t i = 0; !r.markdown && i < r.chosen.count; i++) {
        const sc_op_def *def = sc_ops[r.chosen.at[i]];
        if (call->operands.count == 0) {
            printf("%-27s %s\n", def->name, def->doc);
        } else {
            fputs(i > 0 ? "\n" : "", stdout);
            sc_describe_op(def);
        }
    }
    return SC_OK;
}

const sc_command sc_ops_command = {
    .name = "ops",
    .operands = "[NAME]...",
    .most = SIZE_MAX,
    .summary = "List, describe or time the operators that programs are made of",
    .details =
        "With names, or --json, each comes with its slots, attributes and kernels.\n"
        "For --bench, an input is a shape such as 1024x256 or scalar, then perhaps /64 for that\n"
        "many sequences, a dtype as in :int64, a range as in :0..9, and :sparse for sparse rows.\n"
        "Commas make a list, 'none' leaves an input out, and outputs=N is a list of outputs.\n",
    .examples =
        "  scull ops matmul\n"
        "  scull ops adam --json | jq '.[0].attrs'\n"
        "  scull ops --bench matmul --set X=8x512x64 --set Y=8x512x64 --set transpose_y=true\n",
    .run = run_ops,
};
