#include "tests/fuzz/program_seeds.h"

#include "common/graph/serialize.h"
#include "common/ops/control/scope.h"
#include "tests/common/ops/harness.h"

static sc_status sow(stage *s, const sc_program *program) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    Scull__Program *message = NULL;
    ProtobufCBinaryData packed;
    SC_TRY(sc_program_to_proto(program, &arena, &message));
    SC_TRY(sc_proto_pack(&arena, &message->base, &packed));
    return stage_sow(s, (aim){0}, packed);
}

static sc_var_id squash(sc_builder *b, sc_var_id x) {
    return SC_APPLY(b, sc_op_sigmoid, {IDS(x)});
}

// Passes [rows, 2] through recurrent, while and cond in turn. Each has it in its second output.
static sc_status add_control(sc_builder *b, sc_var_id steps, sc_var_id *x) {
    SC_DEFER(sc_scope_free) sc_scope net = {0}, loop = {0}, branch = {0};
    sc_var_id weights = declare(b, "step.weights", SC_PARAMETER, SC_SHAPE(2, 2));
    sc_var_id one = declare(b, "one", SC_PARAMETER, (sc_shape){0});
    sc_var_id always = SC_APPLY(b, sc_op_equal, {IDS(one), IDS(one)});
    SC_TRY(b->error);
    SC_TRY(sc_scope_begin(b->program,
                          &(sc_op){&sc_op_recurrent, .inputs = {{0}, IDS(*x), IDS(steps)}}, &net));
    sc_var_id sum = SC_APPLY(b, sc_op_sum, {net.arguments});
    sc_var_id next = squash(b, SC_APPLY(b, sc_op_mul, {IDS(sum), IDS(weights)}));
    SC_TRY(sc_scope_end_block(&net, IDS(next)));

    sc_op twice = {&sc_op_while, .inputs = {{0}, net.op.outputs[1]}, .attrs = {{2}}};
    SC_TRY(sc_scope_begin(b->program, &twice, &loop));
    SC_TRY(sc_scope_end_block(&loop, IDS(always)));
    SC_TRY(sc_scope_end_block(&loop, IDS(squash(b, loop.arguments.ids[0]))));

    sc_var_id first = SC_APPLY(b, sc_op_slice, {IDS(*x)}, .settings = {SC_INT("end", 1)});
    sc_var_id mask = SC_APPLY(b, sc_op_cast, {IDS(SC_APPLY(b, sc_op_relu, {IDS(first)}))},
                              .settings = {SC_CHOICE("to", "bool")});
    sc_op by_row = {&sc_op_cond, .inputs = {{0}, loop.op.outputs[1], IDS(mask)}, .attrs = {{true}}};
    SC_TRY(sc_scope_begin(b->program, &by_row, &branch));
    SC_TRY(sc_scope_end_block(&branch, IDS(squash(b, branch.arguments.ids[0]))));
    SC_TRY(sc_scope_end_block(&branch, branch.arguments));
    *x = sc_arg(branch.op.outputs[1]);
    return SC_OK;
}

// A model for the job, with each kind of feed.
static sc_status build_model(sc_program *program) {
    sc_builder b = {program};
    sc_var_id table = sc_declare(&b, (sc_var){"table", SC_PARAMETER, {SC_INIT_GAUSSIAN, 1}},
                                 (sc_tensor){SC_TABLE, .shape = SC_SHAPE(SC_ANY, 2)});
    sc_var_id weights = declare(&b, "weights", SC_PARAMETER, SC_SHAPE(2, 1));
    sc_var_id key =
        sc_declare(&b, (sc_var){"key", SC_FEED}, sc_dense(SC_U64, SC_SHAPE(SC_ANY), NULL));
    sc_var_id keys =
        sc_declare(&b, (sc_var){"keys", SC_FEED},
                   (sc_tensor){.dtype = SC_U64, .shape = SC_SHAPE(SC_ANY), .lod = {1}});
    sc_var_id x = SC_APPLY(&b, sc_op_lookup_table, {IDS(table), IDS(key)});
    sc_var_id many = SC_APPLY(&b, sc_op_lookup_table, {IDS(table), IDS(keys)});
    SC_TRY(add_control(&b, many, &x));
    sc_var_id terms[] = {SC_APPLY(&b, sc_op_mul, {IDS(x), IDS(weights)}), 0};
    terms[1] = SC_APPLY(&b, sc_op_mul,
                        {IDS(declare(&b, "x", SC_FEED, SC_SHAPE(SC_ANY, 2))), IDS(weights)});
    sc_var_id logit = SC_APPLY(&b, sc_op_sum, {{2, terms}});
    SC_APPLY(&b, sc_op_sigmoid, {IDS(logit)}, .name = SC_FETCH_SCORE);
    SC_APPLY(&b, sc_op_sigmoid_cross_entropy,
             {IDS(logit), IDS(declare(&b, "y", SC_FEED, SC_SHAPE(SC_ANY, 1)))},
             .name = SC_FETCH_LOSS);
    return b.error;
}

static sc_status sow_learner(stage *s, const sc_program *model, const sc_op_def *optimizer) {
    SC_DEFER(sc_program_free) sc_program whole = {0};
    SC_DEFER(sc_free) sc_param_grads grads = {0};
    sc_optimizers both = {default_optimizer(optimizer), default_optimizer(optimizer), 1};
    SC_TRY(sc_copy_program(model, &whole));
    SC_TRY(sc_append_backward(&whole, sc_find_var(model, SC_FETCH_LOSS), (sc_args){0}, &grads));
    SC_TRY(sc_append_optimize(&whole, &grads, &both));
    return sow(s, &whole);
}

static sc_status sow_models(stage *s) {
    SC_DEFER(sc_program_free) sc_program model = {0};
    SC_TRY(build_model(&model));
    for (size_t i = 0; i < sc_op_count; i++) {
        if (i % 8 == 0) // so that it is not lost among the operators' seeds
            SC_TRY(sow(s, &model));
        if (sc_is_optimizer(sc_ops[i]))
            SC_TRY(sow_learner(s, &model, sc_ops[i]));
    }
    return SC_OK;
}

static bool is_sown(const stage *s, const sc_op_def *def) {
    char type[128]; // as the first field of an Operator
    int length = snprintf(type, sizeof type, "\n%c%s", (int)strlen(def->name), def->name);
    for (size_t i = 0; i < s->seeds.count; i++)
        if (memmem(s->seeds.at[i].body.data, s->seeds.at[i].body.len, type, (size_t)length))
            return true;
    return false;
}

// For an operator that has no case. It goes in unchecked, with a matrix in each slot.
static sc_status sow_bare(stage *s, const sc_op_def *def) {
    SC_DEFER(sc_program_free) sc_program program = {0};
    sc_builder b = {&program};
    sc_var_id ids[2][SC_MAX_SLOTS];
    sc_op op = {def};
    sc_attrs_reset(def->attrs, op.attrs);
    op.attrs[0].text = "file";
    for (int i = 0; i < sc_slot_count(def->inputs); i++) {
        ids[0][i] = declare(&b, NULL, SC_PARAMETER, SC_SHAPE(2, 3));
        op.inputs[i] = (sc_args){1, &ids[0][i]};
    }
    for (int i = 0; i < sc_slot_count(def->outputs); i++) {
        ids[1][i] = sc_declare(&b, (sc_var){0}, (sc_tensor){0});
        op.outputs[i] = (sc_args){1, &ids[1][i]};
    }
    SC_TRY(b.error);
    if (sc_nested_count(def) > 0)
        return sc_fail(SC_FAILED, "%s has blocks, and so needs a seed of its own", def->name);
    SC_TRY(SC_APPEND(program.blocks, (sc_block){0}));
    SC_TRY(SC_APPEND(program.blocks.at[0], &op));
    return sow(s, &program);
}

sc_status sow_programs(stage *s) {
    SC_TRY(sow_models(s));
    for (size_t i = 0; i < op_case_count(); i++) {
        CASE_PROGRAM(built);
        build_case(op_case_at(i), &built);
        SC_TRY(sow(s, &built.program));
    }
    for (size_t i = 0; i < sc_op_count; i++)
        if (!is_sown(s, sc_ops[i]))
            SC_TRY(sow_bare(s, sc_ops[i]));
    return SC_OK;
}
