#include "api/builder/print.h"

#include <inttypes.h>

#include "api/builder/args.h"

static const char *const role_names[SC_VAR_ROLES] = {"", "feed", "parameter", "statistic", "state"};
static const char *const phase_names[SC_PHASES] = {"forward", "backward", "optimize"};

static bool is_default(const sc_attr_def *def, const sc_attr *attr) {
    if (def->type == SC_TYPE_TEXT)
        return strcmp(attr->text, def->initial.text) == 0;
    return attr->integer == def->initial.integer && attr->number == def->initial.number &&
           attr->count == def->initial.count &&
           (attr->count == 0 ||
            memcmp(attr->ints, def->initial.ints, attr->count * sizeof *attr->ints) == 0);
}

// So that it can stand between double quotes.
static void print_escaped(FILE *out, const char *text) {
    for (; *text; text++)
        fprintf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
}

static void print_attr(FILE *out, const sc_attr_def *def, const sc_attr *attr) {
    fprintf(out, "%s=", def->name);
    if (def->type == SC_TYPE_INTS) {
        fputc('[', out);
        for (size_t i = 0; i < attr->count; i++)
            fprintf(out, "%s%" PRId64, i ? ", " : "", attr->ints[i]);
        fputc(']', out);
    } else if (def->type == SC_TYPE_NUMBER) {
        fputs(sc_shortest(attr->number).text, out);
    } else if (def->type == SC_TYPE_CHOICE) {
        fputs(def->choices[attr->integer], out);
    } else if (def->type == SC_TYPE_TEXT) {
        print_escaped(out, attr->text);
    } else if (def->type == SC_TYPE_BOOL) {
        fputs(attr->integer ? "true" : "false", out);
    } else {
        fprintf(out, "%" PRId64, attr->integer);
    }
}

// Those that are not at their defaults. `first` goes before the first, and `then` before the rest.
static void print_attrs(FILE *out, const sc_op *op, const char *first, const char *then) {
    for (size_t a = 0; a < sc_attr_count(op->def->attrs); a++) {
        if (is_default(&op->def->attrs[a], &op->attrs[a]))
            continue;
        fputs(first, out);
        print_attr(out, &op->def->attrs[a], &op->attrs[a]);
        first = then;
    }
}

// ---- Text

static void print_op(FILE *out, const sc_program *program, const sc_op *op, int indent);

static void print_names(FILE *out, const sc_program *program, sc_args args) {
    for (size_t i = 0; i < args.count; i++)
        fprintf(out, "%s%s", i ? ", " : "", args.ids[i] ? program->vars.at[args.ids[i]].name : "_");
}

static void print_nested(FILE *out, const char *name, const sc_program *nested, int indent) {
    fprintf(out, "%*s%s(", indent, "", name);
    print_names(out, nested, nested->arguments);
    fputs(") -> (", out);
    print_names(out, nested, nested->results);
    fputs("):\n", out);
    for (size_t i = 0; i < sc_block_at(nested, 0).count; i++)
        print_op(out, nested, nested->blocks.at[0].at[i], indent + 2);
}

static void print_op(FILE *out, const sc_program *program, const sc_op *op, int indent) {
    const char *comma = "";
    fprintf(out, "%*s", indent, "");
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg); comma = ", ")
        fprintf(out, "%s%s: %s", comma, program->vars.at[arg.id].name,
                sc_type_text(&program->types.at[arg.id]).text);
    fprintf(out, "%s%s(", comma[0] ? " = " : "", op->def->name);
    comma = "";
    int slot = -1;
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg); slot = arg.slot, comma = ", ") {
        if (arg.slot != slot)
            fprintf(out, "%s%s=", comma, op->def->inputs[arg.slot].name);
        fprintf(out, "%s%s", arg.slot == slot ? " " : "", program->vars.at[arg.id].name);
    }
    print_attrs(out, op, comma, ", ");
    fputs(")\n", out);
    for (int n = 0; n < sc_nested_count(op->def); n++)
        print_nested(out, op->def->nested[n], op->nested[n], indent + 2);
}

static void print_declared(FILE *out, const sc_program *program, sc_var_id id) {
    const sc_var *var = &program->vars.at[id];
    fprintf(out, "%s %s: %s", role_names[var->role], var->name,
            sc_type_text(&program->types.at[id]).text);
}

void sc_print_program(FILE *out, const sc_program *program) {
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        if (program->vars.at[id].role != SC_TEMPORARY) {
            print_declared(out, program, id);
            fputc('\n', out);
        }
    }
    sc_block block = sc_block_at(program, 0);
    for (size_t i = 0; i < block.count; i++) {
        if (i == 0 || block.at[i]->phase != block.at[i - 1]->phase)
            fprintf(out, "%s:\n", phase_names[block.at[i]->phase]);
        print_op(out, program, block.at[i], 2);
    }
}

void sc_print_startup(FILE *out, const sc_program *program) {
    static const char *const kinds[SC_INIT_KINDS] = {"constant", "uniform", "normal"};
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        const sc_var *var = &program->vars.at[id];
        if (var->role != SC_TEMPORARY && var->role != SC_FEED) {
            print_declared(out, program, id);
            fprintf(out, " = %s(%g)\n", kinds[var->init.kind], var->init.value);
        }
    }
}

// ---- Graphviz

// A node's name has the number of its block, and that of its variable or operator.
typedef struct {
    FILE *out;
    const sc_program *program;
    size_t block;
    size_t *blocks; // drawn so far
} canvas;

static void draw_var(const canvas *c, sc_var_id id) {
    static const char *const colours[SC_VAR_ROLES] = {"white", "palegreen", "lightblue", "azure",
                                                      "azure"};
    const sc_var *var = &c->program->vars.at[id];
    fprintf(c->out, "  v%zu_%u [fillcolor=%s, label=\"", c->block, id, colours[var->role]);
    print_escaped(c->out, var->name);
    fprintf(c->out, "\\n%s\"]\n", sc_type_text(&c->program->types.at[id]).text);
}

static void draw_block(const canvas *c);

static void draw_op(const canvas *c, const sc_op *op, size_t number) {
    static const char *const colours[SC_PHASES] = {"khaki", "lightsalmon", "plum"};
    fprintf(c->out, "  o%zu_%zu [shape=box, fillcolor=%s, label=\"%s", c->block, number,
            colours[op->phase], op->def->name);
    print_attrs(c->out, op, "\\n", "\\n");
    fputs("\"]\n", c->out);
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
        const sc_slot_def *slot = &op->def->inputs[arg.slot];
        fprintf(c->out, "  v%zu_%u -> o%zu_%zu [label=\"%s\"%s]\n", c->block, arg.id, c->block,
                number, slot->name, slot->flags & SC_SLOT_UPDATED ? ", dir=both" : "");
    }
    for (sc_arg_walk arg = {op->outputs}; sc_next_arg(&arg);)
        fprintf(c->out, "  o%zu_%zu -> v%zu_%u\n", c->block, number, c->block, arg.id);
    for (int n = 0; n < sc_nested_count(op->def); n++) {
        canvas inner = {c->out, op->nested[n], ++*c->blocks, c->blocks};
        fprintf(c->out, "subgraph cluster_%zu {\n  b%zu [shape=plain, style=\"\", label=\"%s\"]\n",
                inner.block, inner.block, op->def->nested[n]);
        draw_block(&inner);
        fprintf(c->out, "}\n  o%zu_%zu -> b%zu [style=dashed]\n", c->block, number, inner.block);
    }
}

static void draw_block(const canvas *c) {
    for (sc_var_id id = 1; id < c->program->vars.count; id++)
        if (c->program->vars.at[id].role != SC_TEMPORARY || c->program->vars.at[id].written)
            draw_var(c, id);
    for (size_t i = 0; i < sc_block_at(c->program, 0).count; i++)
        draw_op(c, c->program->blocks.at[0].at[i], i);
}

void sc_draw_program(FILE *out, const sc_program *program) {
    size_t blocks = 0;
    fputs("digraph program {\n  node [style=filled]\n", out);
    draw_block(&(canvas){out, program, 0, &blocks});
    fputs("}\n", out);
}
