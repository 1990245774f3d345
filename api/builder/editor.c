#include "api/builder/editor.h"

#include <float.h>

#include "common/base/hash.h"
#include "common/base/protobuf.h"
#include "common/graph/serialize.h"
#include "common/passes/prune.h"

void sc_editor_free(sc_editor *editor) {
    sc_free(&editor->marks);
    while (editor->open.count > 0)
        sc_scope_free(&editor->open.at[--editor->open.count].scope);
    sc_free(&editor->open);
    sc_free(&editor->grads);
    sc_program_free(&editor->program);
}

sc_status sc_editor_begin(sc_editor *editor) {
    if (editor->startup)
        return sc_fail(SC_INVALID, "a start-up program cannot be changed; change its main program");
    const sc_program *program = &editor->program;
    return SC_APPEND(editor->marks,
                     (sc_edit_mark){program->vars.count, sc_block_at(program, 0).count,
                                    program->nested.count, editor->grads.count, program->depth});
}

// Programs only grow, and operators write only variables that came with them.
static void cut_back(sc_editor *editor, sc_edit_mark mark) {
    sc_program *program = &editor->program;
    program->vars.count = program->types.count = mark.vars;
    if (program->blocks.count > 0)
        program->blocks.at[0].count = mark.ops;
    if (program->blocks.count == 1 && mark.ops == 0)
        sc_free(&program->blocks.at[--program->blocks.count]);
    while (program->nested.count > mark.nested)
        sc_program_free(program->nested.at[--program->nested.count]);
    program->depth = mark.depth;
    editor->grads.count = mark.grads;
}

void sc_editor_end(sc_editor *editor, bool keep) {
    if (editor->marks.count == 0)
        return;
    sc_edit_mark mark = editor->marks.at[--editor->marks.count];
    for (size_t i = editor->open.count;
         i-- > 0 && editor->open.at[i].marks > editor->marks.count;) {
        editor->open.at[i].marks--;
        if (!keep)
            sc_scope_free(&editor->open.at[--editor->open.count].scope);
    }
    if (!keep)
        cut_back(editor, mark);
    editor->fingerprint = 0;
}

// ---- Variables

static sc_status check_name(const char *name) {
    bool plain = name[0] && name[0] != '%';
    for (const char *at = name; *at; at++)
        plain &= (unsigned char)*at >= ' ';
    if (plain)
        return SC_OK;
    return sc_fail(SC_INVALID,
                   "found the name %s; expected one that is not empty, has no control character "
                   "and does not start with %%",
                   sc_quote(sc_text_of(name)).text);
}

static sc_status read_init(const scull_arg *args, sc_init *init) {
    static const sc_attr_def kinds[SC_MAX_ATTRS] = {
        [SC_INIT_CONSTANT] = SC_ATTR_NUMBER("constant", 0, -DBL_MAX, INFINITY),
        [SC_INIT_UNIFORM] = SC_ATTR_AMOUNT("uniform", 0),
        [SC_INIT_GAUSSIAN] = SC_ATTR_AMOUNT("normal", 0),
    };
    sc_attr values[SC_MAX_ATTRS];
    SC_EACH_ARG (arg, args) {
        SC_TRY(sc_set_from_arg(kinds, values, arg->name, arg));
        if (arg != args)
            return sc_fail(SC_INVALID, "found %s and %s; expected one", args->name, arg->name);
        init->kind = (sc_init_kind)sc_attr_find(kinds, arg->name);
        init->value = values[init->kind].number;
    }
    return SC_OK;
}

static sc_status check_role(sc_var_role role, const sc_tensor *type, const scull_arg *args) {
    if (role != SC_FEED && role != SC_PARAMETER && role != SC_STATISTIC)
        return sc_fail(SC_INVALID, "expected a feed, a parameter or a statistic");
    if (role == SC_FEED && args && args->name)
        return sc_fail(SC_INVALID, "found %s, but a feed has no first value", args->name);
    if (type->kind == SC_TABLE &&
        (role != SC_PARAMETER || type->dtype != SC_F32 || type->shape.dims[0] != SC_ANY))
        return sc_fail(SC_INVALID, "found %s; a table is a parameter of float32 [?, width]",
                       sc_type_text(type).text);
    if (role != SC_FEED && (type->lod.levels > 0 || type->dtype > SC_F64))
        return sc_fail(SC_INVALID, "cannot store %s; expected float32 or float64",
                       sc_type_text(type).text);
    return SC_OK;
}

sc_status sc_editor_declare(sc_editor *editor, sc_var_role role, const char *name,
                            const scull_tensor *type, const scull_arg *args, sc_var_id *id) {
    sc_var var = {name, role};
    sc_tensor imported;
    SC_TRY(check_name(name));
    SC_TRY_IN(sc_import_type(type, &imported), "variable %s", name);
    SC_TRY_IN(check_role(role, &imported, args), "variable %s", name);
    SC_TRY_IN(read_init(args, &var.init), "variable %s", name);
    return sc_add_var(&editor->program, var, &imported, id);
}

sc_status sc_editor_rename(sc_editor *editor, sc_var_id id, const char *name) {
    sc_program *program = &editor->program;
    SC_TRY(sc_check_var(program, id));
    SC_TRY(check_name(name));
    sc_var *var = &program->vars.at[id];
    if (var->role != SC_TEMPORARY)
        return sc_fail(SC_INVALID, "%s is not the output of an operator, so it keeps its name",
                       var->name);
    sc_var_id namesake = sc_find_var(program, name);
    if (namesake && namesake != id)
        return sc_fail(SC_INVALID, "variable %s: the name is taken", name);
    const char *copy = NULL;
    SC_TRY(sc_arena_print(&program->arena, &copy, "%s", name));
    var->name = copy;
    return SC_OK;
}

sc_var_id sc_editor_gradient(const sc_editor *editor, sc_var_id id) {
    for (size_t i = 0; i < editor->grads.count; i++)
        if (editor->grads.at[i].param == id)
            return editor->grads.at[i].grad;
    return 0;
}

// ---- The whole

// A user's operator that reads a gradient counts as forward, and has no place in a test.
static bool belongs_in_test(const sc_op *op, const sc_program *clone) {
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);)
        if (clone->vars.at[arg.id].role == SC_TEMPORARY && !clone->vars.at[arg.id].written)
            return false;
    return op->phase == SC_FORWARD;
}

sc_status sc_editor_clone(const sc_editor *editor, scull_clone_kind kind, sc_editor *clone) {
    if ((unsigned)kind > SCULL_CLONE_STARTUP)
        return sc_fail(SC_INVALID, "there is no kind of clone %d", (int)kind);
    SC_TRY(sc_editor_expect_closed(editor));
    SC_TRY(sc_copy_vars(&editor->program, &clone->program));
    clone->startup = editor->startup || kind == SCULL_CLONE_STARTUP;
    sc_block block = sc_block_at(&editor->program, 0);
    for (size_t i = 0; i < block.count && !clone->startup; i++) {
        if (kind == SCULL_CLONE_WHOLE)
            SC_TRY(sc_append_op(&clone->program, 0, block.at[i]));
        else if (belongs_in_test(block.at[i], &clone->program))
            SC_TRY(sc_append_for_scoring(block.at[i], &clone->program));
    }
    for (size_t i = 0; i < editor->grads.count && kind == SCULL_CLONE_WHOLE; i++)
        SC_TRY(SC_APPEND(clone->grads, editor->grads.at[i]));
    return SC_OK;
}

sc_status sc_editor_fingerprint(const sc_editor *editor, uint64_t *fingerprint) {
    *fingerprint = editor->fingerprint;
    if (*fingerprint)
        return SC_OK;
    SC_TRY(sc_editor_expect_closed(editor));
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    Scull__Program *message = NULL;
    ProtobufCBinaryData packed;
    SC_TRY(sc_program_to_proto(&editor->program, &arena, &message));
    SC_TRY(sc_proto_pack(&arena, &message->base, &packed));
    *fingerprint = sc_hash_bytes(packed.data, packed.len, 0);
    ((sc_editor *)editor)->fingerprint = *fingerprint; // readers that race store the same
    return SC_OK;
}
