// `scull eval`: a model's metrics on labelled files.
#include "api/model.h"
#include "cli/command.h"
#include "cli/results.h"

static sc_status evaluate(sc_invocation *call) {
    int64_t threads = sc_available_cores();
    bool json = false;
    SC_TRY(sc_parse_options(
        call, (sc_option[]){SC_THREADS_OPTION(&threads), SC_JSON_OPTION(&json), {0}}));
    SC_DEFER(sc_model_close) sc_model model = {0};
    SC_DEFER(sc_tally_free) sc_tally tally = {0};
    sc_names files = {call->operands.count - 1, call->operands.at + 1};
    SC_TRY(sc_model_open(call->operands.at[0], &model));
    SC_TRY(sc_model_score(&model, &(sc_score_options){files, (int)threads, &tally}));

    Scull__Metrics metrics;
    SC_TRY(sc_tally_metrics(&tally, &metrics));
    sc_warn_of_one_class(files.count == 1 ? files.at[0] : "the data", &metrics);
    if (json)
        return sc_print_json(sc_metrics_json(&metrics));
    sc_print_metrics("valid", &metrics);
    return SC_OK;
}

const sc_command sc_eval_command = {
    .name = "eval",
    .operands = "MODEL FILE...",
    .fewest = 2,
    .most = SIZE_MAX,
    .summary = "Measure a model's log loss, AUC and calibration on labelled files",
    .details = "MODEL is the --out of 'scull train'. A FILE may be a folder or a glob.\n",
    .examples = "  scull eval runs/job test.csv\n"
                "  scull eval runs/job 'logs/day-2*.tsv' --json\n",
    .run = evaluate,
};
