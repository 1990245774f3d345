// `scull ops`: the operator registry.
#include "api/operators.h"
#include "cli/command.h"
#include "cli/results.h"
#include "common/ops/registry.h"

static sc_status list_ops(sc_invocation *call) {
    bool json = false;
    SC_TRY(sc_parse_options(call, (sc_option[]){SC_JSON_OPTION(&json), {0}}));
    if (!json) {
        for (size_t i = 0; i < sc_op_count; i++)
            printf("%-27s %s\n", sc_ops[i]->name, sc_ops[i]->doc);
        return SC_OK;
    }
    return sc_print_json(sc_operators_json());
}

const sc_command sc_ops_command = {
    .name = "ops",
    .operands = "",
    .summary = "List the operators that programs are made of",
    .details =
        "With --json, each comes with its slots, its attributes' defaults and its kernels.\n",
    .examples = "  scull ops\n"
                "  scull ops --json | jq '.[] | select(.name == \"adam\") | .attrs'\n",
    .run = list_ops,
};
