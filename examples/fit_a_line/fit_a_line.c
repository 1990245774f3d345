// Builds a program that fits y = w x + b, and trains it on synthetic points of y = 3 x + 2.
#include <scull.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 8, STEPS = 200 };

static void check(scull_error *error) {
    if (!error)
        return;
    int status = (int)scull_error_code(error);
    fprintf(stderr, "fit_a_line: %s\n", scull_error_message(error));
    scull_error_free(error);
    exit(status);
}

static void build(scull_program *program, scull_var *x, scull_var *y) {
    const scull_tensor column = {SCULL_FLOAT32, 2, {SCULL_ANY, 1}};
    const scull_tensor matrix = {SCULL_FLOAT32, 2, {1, 1}};
    const scull_tensor vector = {SCULL_FLOAT32, 1, {1}};
    scull_var w = 0, b = 0, product = 0, guess = 0, loss = 0;
    check(scull_program_declare(program, SCULL_FEED, "x", &column, NULL, x));
    check(scull_program_declare(program, SCULL_FEED, "y", &column, NULL, y));
    check(scull_program_declare(program, SCULL_PARAMETER, "w", &matrix,
                                SCULL_ARGS(SCULL_NUMBER("uniform", 1)), &w));
    check(scull_program_declare(program, SCULL_PARAMETER, "b", &vector, NULL, &b));
    check(scull_program_append(
        program, "mul",
        SCULL_ARGS(SCULL_INPUT("X", *x), SCULL_INPUT("Y", w), SCULL_OUTPUT("Out", &product))));
    check(scull_program_append(
        program, "add",
        SCULL_ARGS(SCULL_INPUT("X", product), SCULL_INPUT("Y", b), SCULL_OUTPUT("Out", &guess))));
    check(scull_program_append(
        program, "square_error",
        SCULL_ARGS(SCULL_INPUT("X", guess), SCULL_INPUT("Label", *y), SCULL_OUTPUT("Out", &loss))));
    check(scull_program_append_backward(program, loss, NULL));
    check(scull_program_append_optimizer(program, "sgd", SCULL_ARGS(SCULL_NUMBER("lr", 0.1))));
}

static double value_of(scull_executor *executor, const char *name) {
    scull_tensor value;
    check(scull_executor_get(executor, name, &value));
    return *(const float *)value.data;
}

int main(void) {
    float xs[ROWS], ys[ROWS];
    for (int i = 0; i < ROWS; i++) {
        xs[i] = (float)i / 4 - 1;
        ys[i] = 3 * xs[i] + 2;
    }
    scull_binding feeds[] = {{0, {SCULL_FLOAT32, 2, {ROWS, 1}, xs}},
                             {0, {SCULL_FLOAT32, 2, {ROWS, 1}, ys}}};

    scull_program *program = NULL, *startup = NULL;
    scull_executor *executor = NULL;
    check(scull_program_create(&program));
    build(program, &feeds[0].var, &feeds[1].var);
    check(scull_program_clone(program, SCULL_CLONE_STARTUP, &startup));
    check(scull_executor_create(NULL, &executor));
    check(scull_executor_run(executor, startup, NULL, 0, NULL, 0));
    for (int step = 0; step < STEPS; step++)
        check(scull_executor_run(executor, program, feeds, 2, NULL, 0));
    printf("y = %.2f x + %.2f\n", value_of(executor, "w"), value_of(executor, "b"));

    scull_executor_free(executor);
    scull_program_free(startup);
    scull_program_free(program);
    return 0;
}
