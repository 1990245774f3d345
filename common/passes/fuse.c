#include "common/passes/fuse.h"

#include "common/graph/nested.h"
#include "common/ops/registry.h"

typedef struct {
    sc_arena arena;
    size_t *readers;      // by variable: how many it has
    const sc_op **reader; // by variable: the last of them, or NULL for a fetch
} fusion;

static void fusion_free(fusion *pass) {
    sc_arena_free(&pass->arena);
}

static const sc_op *sole_reader(const fusion *pass, sc_var_id id) {
    return pass->readers[id] == 1 ? pass->reader[id] : NULL;
}

static bool sums_fields(const sc_op *op) {
    if (op->def != &sc_op_reduce_sum)
        return false;
    const sc_attr *axes = &op->attrs[sc_attr_find(op->def->attrs, "axes")];
    return axes->count == 1 && axes->ints[0] == 1 &&
           !op->attrs[sc_attr_find(op->def->attrs, "keep_dims")].integer;
}

// A section that is only pooled over each row's ids need never be gathered.
static sc_status fuse_lookup(fusion *pass, sc_op *op) {
    size_t count = op->outputs[0].count;
    sc_var_id *outputs = NULL;
    int64_t *summed = NULL;
    int64_t *paired = NULL;
    size_t sums = 0;
    size_t pairs = 0;
    SC_TRY(SC_ARENA_NEW(&pass->arena, outputs, count));
    SC_TRY(SC_ARENA_NEW(&pass->arena, summed, count));
    SC_TRY(SC_ARENA_NEW(&pass->arena, paired, count));
    for (size_t s = 0; s < count; s++) {
        outputs[s] = op->outputs[0].ids[s];
        const sc_op *reader = sole_reader(pass, outputs[s]);
        if (reader && reader->def == &sc_op_fm_interaction)
            paired[pairs++] = (int64_t)s;
        else if (reader && sums_fields(reader))
            summed[sums++] = (int64_t)s;
        else
            continue;
        outputs[s] = sc_arg(reader->outputs[0]);
    }
    if (sums + pairs == 0)
        return SC_OK;
    op->def = &sc_op_pooled_lookup;
    op->outputs[0].ids = outputs;
    SC_TRY(sc_attrs_set(op->def->attrs, op->attrs, &(sc_setting)SC_INTS("summed", summed, sums)));
    return sc_attrs_set(op->def->attrs, op->attrs, &(sc_setting)SC_INTS("paired", paired, pairs));
}

sc_status sc_fuse(const sc_program *program, sc_args fetches, sc_program *fused) {
    SC_DEFER(fusion_free) fusion pass = {0};
    sc_block block = sc_block_at(program, 0);
    SC_TRY(sc_copy_vars(program, fused));
    SC_TRY(SC_ARENA_NEW(&pass.arena, pass.readers, program->vars.count + 1));
    SC_TRY(SC_ARENA_NEW(&pass.arena, pass.reader, program->vars.count));
    for (size_t i = 0; i < fetches.count; i++)
        pass.readers[fetches.ids[i]]++;
    for (size_t i = 0; i < block.count; i++) {
        for (sc_arg_walk arg = {block.at[i]->inputs}; sc_next_arg(&arg);) {
            pass.readers[arg.id]++;
            pass.reader[arg.id] = block.at[i];
        }
    }
    for (size_t i = 0; i < block.count; i++) {
        sc_op op = *block.at[i];
        if (fused->vars.at[sc_arg(op.outputs[0])].written) // by the operator that took it in
            continue;
        if (op.def == &sc_op_lookup_table &&
            program->types.at[sc_arg(op.inputs[1])].shape.rank == 2)
            SC_TRY(fuse_lookup(&pass, &op));
        SC_DEFER(sc_blocks_free) sc_blocks blocks = {0};
        for (int n = 0; n < sc_nested_count(op.def); n++)
            SC_TRY(sc_fuse(op.nested[n], op.nested[n]->results, &blocks.at[n]));
        sc_use_blocks(&op, &blocks);
        SC_TRY(sc_append_op(fused, 0, &op));
    }
    return SC_OK;
}
