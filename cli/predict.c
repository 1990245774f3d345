// `scull predict`: a score for each row, as CSV.
#include "api/model.h"
#include "cli/command.h"

typedef struct {
    sc_names keep;
    bool has_header;
} output;

static void print_cell(sc_text cell) {
    bool plain = true;
    for (size_t i = 0; i < cell.length; i++)
        plain &= !strchr(",\"\r\n", cell.at[i]);
    if (!plain)
        putchar('"');
    for (size_t i = 0; i < cell.length; i++) {
        if (cell.at[i] == '"')
            putchar('"');
        putchar(cell.at[i]);
    }
    fputs(plain ? "," : "\",", stdout);
}

// It waits for the first row, so that a wrong model or file leaves no output.
static void print_header(output *out) {
    for (size_t k = 0; k < out->keep.count; k++)
        print_cell(sc_text_of(out->keep.at[k]));
    puts("score");
    out->has_header = true;
}

static sc_status print_row(void *context, float score, const sc_text *kept) {
    output *out = context;
    if (!out->has_header)
        print_header(out);
    for (size_t k = 0; k < out->keep.count; k++)
        print_cell(kept[k]);
    printf("%.9g\n", score);
    return ferror(stdout) ? sc_fail_errno("cannot write to standard output") : SC_OK;
}

static sc_status predict(sc_invocation *call) {
    int64_t threads = sc_available_cores();
    SC_DEFER(sc_free) sc_words keep = {0};
    const sc_option options[] = {
        {"keep", "COLUMN,...", "copy these columns to the output, before the score", .list = &keep},
        SC_THREADS_OPTION(&threads),
        {0},
    };
    SC_TRY(sc_parse_options(call, options));
    SC_DEFER(sc_model_close) sc_model model = {0};
    SC_TRY(sc_model_open(call->operands.at[0], &model));
    output out = {sc_names_of(keep)};
    sc_names files = {call->operands.count - 1, call->operands.at + 1};
    sc_score_options scoring = {files, (int)threads, NULL, print_row, &out, out.keep};
    SC_TRY(sc_model_score(&model, &scoring));
    if (!out.has_header)
        print_header(&out);
    return SC_OK;
}

const sc_command sc_predict_command = {
    .name = "predict",
    .operands = "MODEL FILE...",
    .fewest = 2,
    .most = SIZE_MAX,
    .summary = "Score files with a model",
    .details = "It writes CSV: a header, then a line for each row, in order, with the score last.\n"
               "MODEL is the --out of 'scull train'. The files need no label.\n",
    .examples = "  scull predict runs/job new.csv > scores.csv\n"
                "  scull predict runs/job new.csv --keep user,ad\n",
    .run = predict,
};
