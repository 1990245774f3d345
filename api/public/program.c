// The public functions of programs.
#include "api/builder/editor.h"
#include "api/builder/print.h"
#include "api/operators.h"
#include "api/public/boundary.h"
#include "api/results.h"
#include "common/base/page.h"
#include "common/graph/program_file.h"
#include "common/ops/registry.h"

static sc_editor *editor_of(const scull_program *program) {
    return (sc_editor *)program;
}

static sc_status end_change(scull_program *program, sc_status outcome) {
    sc_editor_end(editor_of(program), outcome == SC_OK);
    return outcome;
}

// Makes the change whole, or not at all.
#define CHANGE(program, change)                                      \
    __extension__({                                                  \
        IN_C_LOCALE;                                                 \
        sc_status refusal_ = sc_editor_begin(editor_of(program));    \
        error_of(refusal_ ? refusal_ : end_change(program, change)); \
    })

// Frees a program that could not be filled.
static scull_error *hand_over(scull_program **program, sc_status error) {
    if (error) {
        scull_program_free(*program);
        *program = NULL;
    }
    return error_of(error);
}

scull_error *scull_operators(char **json) {
    REQUIRE(json);
    IN_C_LOCALE;
    return error_of(sc_json_dump(sc_operators_json(), json));
}

scull_error *scull_program_create(scull_program **program) {
    REQUIRE(program);
    *program = NULL;
    return error_of(sc_new(program, 1, sizeof(sc_editor)));
}

void scull_program_free(scull_program *program) {
    if (program)
        sc_editor_free(editor_of(program));
    sc_free(&program);
}

// ---- Changing

scull_error *scull_program_declare(scull_program *program, scull_role role, const char *name,
                                   const scull_tensor *type, const scull_arg *args,
                                   scull_var *var) {
    REQUIRE(var);
    *var = 0;
    REQUIRE(program);
    REQUIRE(name);
    REQUIRE(type);
    return CHANGE(program,
                  sc_editor_declare(editor_of(program), (sc_var_role)role, name, type, args, var));
}

scull_error *scull_program_append(scull_program *program, const char *type, const scull_arg *args) {
    REQUIRE(program);
    REQUIRE(type);
    return CHANGE(program, sc_editor_append(editor_of(program), type, args));
}

scull_error *scull_program_begin_block(scull_program *program, const char *type,
                                       const scull_arg *args) {
    REQUIRE(program);
    REQUIRE(type);
    return CHANGE(program, sc_editor_begin_block(editor_of(program), type, args));
}

scull_error *scull_program_end_block(scull_program *program, const scull_arg *args) {
    REQUIRE(program);
    IN_C_LOCALE;
    return error_of(sc_editor_end_block(editor_of(program), args));
}

scull_error *scull_program_append_backward(scull_program *program, scull_var loss,
                                           const scull_arg *args) {
    REQUIRE(program);
    return CHANGE(program, sc_editor_append_backward(editor_of(program), loss, args));
}

scull_error *scull_program_append_optimizer(scull_program *program, const char *type,
                                            const scull_arg *args) {
    REQUIRE(program);
    REQUIRE(type);
    return CHANGE(program, sc_editor_append_optimizer(editor_of(program), type, args));
}

scull_error *scull_program_rename(scull_program *program, scull_var var, const char *name) {
    REQUIRE(program);
    REQUIRE(name);
    return CHANGE(program, sc_editor_rename(editor_of(program), var, name));
}

scull_error *scull_program_begin_transaction(scull_program *program) {
    REQUIRE(program);
    return error_of(sc_editor_begin(editor_of(program)));
}

void scull_program_end_transaction(scull_program *program, int keep) {
    sc_editor_end(editor_of(program), keep != 0);
}

// ---- Reading

scull_var scull_program_var_count(const scull_program *program) {
    return (scull_var)SC_MAX(editor_of(program)->program.vars.count, 1) - 1;
}

scull_var scull_program_find(const scull_program *program, const char *name) {
    return sc_find_var(&editor_of(program)->program, name);
}

scull_error *scull_program_describe(const scull_program *program, scull_var var,
                                    scull_var_info *info) {
    REQUIRE(program);
    REQUIRE(info);
    const sc_editor *editor = editor_of(program);
    if (var == 0 || var >= editor->program.vars.count)
        return error_of(sc_check_var(&editor->program, var));
    const sc_var *found = &editor->program.vars.at[var];
    *info = (scull_var_info){found->name, (scull_role)found->role, sc_editor_gradient(editor, var),
                             sc_export_tensor(&editor->program.types.at[var])};
    return NULL;
}

scull_error *scull_program_clone(const scull_program *program, scull_clone_kind kind,
                                 scull_program **clone) {
    REQUIRE(clone);
    *clone = NULL;
    REQUIRE(program);
    sc_status error = sc_new(clone, 1, sizeof(sc_editor));
    return hand_over(clone,
                     error ? error : sc_editor_clone(editor_of(program), kind, editor_of(*clone)));
}

static sc_status print(const sc_editor *editor, scull_print_kind kind, char **text) {
    if ((unsigned)kind > SCULL_PRINT_DOT)
        return sc_fail(SC_INVALID, "there is no kind of print %d", (int)kind);
    SC_DEFER(sc_page_free) sc_page page = {0};
    SC_TRY(sc_page_open(&page));
    if (kind == SCULL_PRINT_DOT)
        sc_draw_program(page.out, &editor->program);
    else if (editor->startup)
        sc_print_startup(page.out, &editor->program);
    else
        sc_print_program(page.out, &editor->program);
    SC_TRY(sc_page_end(&page));
    *text = strdup(page.text);
    return *text ? SC_OK : sc_out_of_memory();
}

scull_error *scull_program_print(const scull_program *program, scull_print_kind kind, char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(program);
    IN_C_LOCALE;
    return error_of(print(editor_of(program), kind, text));
}

// ---- Files

scull_error *scull_program_save(const scull_program *program, const char *path) {
    REQUIRE(program);
    REQUIRE(path);
    if (editor_of(program)->startup)
        return error_of(sc_fail(SC_INVALID, "a start-up program is saved as part of its main "
                                            "program; save that"));
    sc_status open = sc_editor_expect_closed(editor_of(program));
    return error_of(open ? open : sc_program_write(&editor_of(program)->program, path));
}

static sc_status load(const char *path, sc_program *program) {
    SC_TRY(sc_program_read(path, sc_find_op, program));
    if (program->blocks.count > 1)
        return sc_fail(SC_INVALID, "%s has %zu outermost blocks; expected one", path,
                       program->blocks.count);
    return SC_OK;
}

scull_error *scull_program_load(const char *path, scull_program **program) {
    REQUIRE(program);
    *program = NULL;
    REQUIRE(path);
    IN_C_LOCALE;
    sc_status error = sc_new(program, 1, sizeof(sc_editor));
    return hand_over(program, error ? error : load(path, &editor_of(*program)->program));
}
