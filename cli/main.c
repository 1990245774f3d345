// The `scull` command: finds the subcommand, and turns its outcome into an exit status.
#include "cli/command.h"
#include "cli/signals.h"
#include "common/base/log.h"
#include "common/base/version.h"

static const sc_command *const commands[] = {
    &sc_init_command,    &sc_train_command,   &sc_eval_command,  &sc_predict_command,
    &sc_inspect_command, &sc_export_command,  &sc_synth_command, &sc_ops_command,
    &sc_submit_command,  &sc_status_command,  &sc_logs_command,  &sc_cancel_command,
    &sc_pserver_command, &sc_trainer_command, &sc_node_command,
};

static void print_help(FILE *out) {
    fputs("usage: scull COMMAND [ARGUMENT]...\n\n"
          "Trains sparse CTR models, in one process or on parameter servers.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < SC_COUNT(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExample:\n"
          "  scull synth --rows 200000 --out clicks.tsv\n"
          "  scull init clicks.tsv > clicks.yaml\n"
          "  scull train clicks.yaml\n"
          "  scull predict runs/clicks clicks.tsv > scores.csv\n\n"
          "'scull COMMAND --help' tells more, and 'scull --version' gives the version.\n",
          out);
}

static sc_status dispatch(sc_names words, sc_invocation *call) {
    static const char *const just_help[] = {"--help"};
    const char *name = words.at[0];
    call->arguments = (sc_names){words.count - 1, words.at + 1};
    if (strcmp(name, "--version") == 0) {
        puts("scull " SC_VERSION);
        return SC_OK;
    }
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        if (words.count == 1) {
            print_help(stdout);
            return SC_OK;
        }
        name = words.at[1];
        call->arguments = (sc_names){1, just_help};
    }
    const char *names[SC_COUNT(commands)];
    for (size_t i = 0; i < SC_COUNT(commands); i++) {
        call->command = commands[i];
        names[i] = commands[i]->name;
        if (strcmp(name, names[i]) == 0)
            return commands[i]->run(call);
    }
    if (strcmp(name, "convert") == 0)
        return sc_fail(SC_INVALID, "Parquet is read by pyarrow, so 'convert' comes with the Python "
                                   "package; install it, and run 'python -m scull convert'");
    return sc_fail(SC_INVALID, "unknown command '%s'; %s", name,
                   sc_hint(name, names, SC_COUNT(names)).text);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return SC_INVALID;
    }
    sc_handle_signals();

    sc_invocation call = {0};
    SC_DEFER(sc_status_free)
    sc_status error = dispatch((sc_names){(size_t)argc - 1, (const char *const *)argv + 1}, &call);
    sc_arena_free(&call.arena);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = sc_fail_errno("cannot write to standard output");
    if (error)
        sc_log(SC_ERROR, "%s", error->message);
    return error ? (int)error->code : call.exit_status;
}
