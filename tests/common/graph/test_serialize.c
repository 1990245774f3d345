// Programs come back from their stored form as they were, and damaged ones do no harm.
#include "common/base/protobuf.h"
#include "common/graph/serialize.h"
#include "common/passes/distribute.h"
#include "tests/common/ops/harness.h"
#include "tests/support/guard.h"
#include "tests/support/model.h"

static ProtobufCBinaryData pack(fixture *f, const sc_program *program) {
    Scull__Program *message = NULL;
    ProtobufCBinaryData bytes;
    ck_assert_ok(sc_program_to_proto(program, &f->arena, &message));
    ck_assert_ok(sc_proto_pack(&f->arena, &message->base, &bytes));
    return bytes;
}

static sc_status unpack(fixture *f, ProtobufCBinaryData bytes, Scull__Program **message) {
    return sc_proto_unpack(&f->arena, &scull__program__descriptor, bytes.data, bytes.len, message);
}

static bool same_items(const void *a, size_t a_count, const void *b, size_t b_count, size_t size) {
    return a_count == b_count && (a_count == 0 || memcmp(a, b, a_count * size) == 0);
}

static bool same_args(sc_args a, sc_args b) {
    return same_items(a.ids, a.count, b.ids, b.count, sizeof *a.ids);
}

static bool same_op(const sc_op *a, const sc_op *b) {
    bool same = a->def == b->def && a->phase == b->phase;
    for (int s = 0; s < SC_MAX_SLOTS; s++)
        same &= same_args(a->inputs[s], b->inputs[s]) && same_args(a->outputs[s], b->outputs[s]);
    for (const sc_attr *x = a->attrs, *y = b->attrs; x < a->attrs + SC_MAX_ATTRS; x++, y++)
        same &= x->integer == y->integer && x->number == y->number &&
                same_items(x->ints, x->count, y->ints, y->count, sizeof *x->ints);
    return same;
}

static bool same_var(const sc_var *a, const sc_var *b) {
    return strcmp(a->name, b->name) == 0 && a->role == b->role && a->owner == b->owner &&
           a->written == b->written && a->init.kind == b->init.kind &&
           a->init.value == b->init.value && a->init.zero_columns == b->init.zero_columns;
}

static bool same_type(const sc_tensor *a, const sc_tensor *b) {
    return a->kind == b->kind && a->dtype == b->dtype && a->lod.levels == b->lod.levels &&
           same_items(a->shape.dims, a->shape.rank, b->shape.dims, b->shape.rank, sizeof(int64_t));
}

static void check_round_trip(const sc_program *program) {
    PROGRAM(loaded);
    {
        FIXTURE(f, 0); // the loaded program must outlive its message
        Scull__Program *message = NULL;
        ck_assert_ok(unpack(&f, pack(&f, program), &message));
        ck_assert_ok(sc_program_from_proto(message, sc_find_op, &loaded));
    }
    ck_assert_uint_eq(loaded.vars.count, program->vars.count);
    for (sc_var_id id = 1; id < loaded.vars.count; id++)
        require(same_var(&loaded.vars.at[id], &program->vars.at[id]) &&
                    same_type(&loaded.types.at[id], &program->types.at[id]),
                "%s has changed", program->vars.at[id].name);
    ck_assert_uint_eq(loaded.blocks.count, program->blocks.count);
    for (size_t b = 0; b < loaded.blocks.count; b++) {
        sc_block block = sc_block_at(program, b);
        ck_assert_uint_eq(sc_block_at(&loaded, b).count, block.count);
        for (size_t i = 0; i < block.count; i++)
            require(same_op(sc_block_at(&loaded, b).at[i], block.at[i]), "%s has changed",
                    block.at[i]->def->name);
    }
}

static void build_trained(model *m, sc_tensor_kind embedding) {
    model_build(m, embedding);
    model_train(m, (sc_optimizers){default_optimizer(&sc_op_rowwise_adagrad),
                                   default_optimizer(&sc_op_adam), 5});
}

START_TEST(programs_survive_a_round_trip) {
    MODEL(m);
    PROGRAM(trainer);
    PROGRAM(pserver);
    check_round_trip(&m.program);
    build_trained(&m, SC_TABLE);
    ck_assert_ok(sc_make_trainer_program(&m.program, &trainer));
    ck_assert_ok(sc_make_pserver_program(&m.program, &pserver));
    check_round_trip(&m.program);
    check_round_trip(&trainer);
    check_round_trip(&pserver);
    for (size_t i = 0; i < op_case_count(); i++) {
        CASE_PROGRAM(built);
        ck_assert_ok(build_forward(op_case_at(i), &built));
        check_round_trip(&built.program);
    }
}
END_TEST

static void refuse(const Scull__Program *message, const char *complaint) {
    PROGRAM(program);
    ck_assert_fails(sc_program_from_proto(message, sc_find_op, &program), SC_INVALID, complaint);
}

#define REFUSE(field, wrong, complaint)     \
    do {                                    \
        __typeof__(field) sound_ = (field); \
        (field) = (wrong);                  \
        refuse(message, complaint);         \
        (field) = sound_;                   \
    } while (0)

START_TEST(damage_is_named) {
    FIXTURE(f, 0);
    MODEL(m);
    build_trained(&m, SC_TABLE);
    Scull__Program *message = NULL;
    ProtobufCBinaryData bytes = pack(&f, &m.program);
    ck_assert_fails(unpack(&f, (ProtobufCBinaryData){bytes.len - 1, bytes.data}, &message),
                    SC_INVALID, "not a valid scull.Program");
    ck_assert_ok(unpack(&f, bytes, &message));
    Scull__Variable *table = message->variables[m.embedding - 1];
    Scull__Operator **ops = message->blocks[0]->operators;
    REFUSE(message->format_version, 2, "format version 2; this Scull reads 1");
    REFUSE(table->kind, "tree", "'embedding' has an unknown type or role");
    REFUSE(table->dtype, "int3", "'embedding' has an unknown type or role");
    REFUSE(table->role, 9, "'embedding' has an unknown type or role");
    REFUSE(table->init, -1, "'embedding' has an unknown type or role");
    REFUSE(table->n_shape, SC_MAX_RANK + 1, "'embedding' has an unknown type or role");
    REFUSE(table->lod_levels, UINT32_MAX, "embedding: the shape is not valid");
    REFUSE(table->name, "ids", "ids: the name is taken");
    REFUSE(table->shape[1], 6, "lookup_table: sections must divide");
    REFUSE(ops[0]->type, "teleport", "unknown operator 'teleport'");
    REFUSE(ops[0]->inputs[0]->name, "V", "lookup_table: no slot is called 'V'");
    REFUSE(ops[0]->inputs[0]->variables[0], "nobody", "no variable is called 'nobody'");
    REFUSE(ops[0]->n_inputs, 1, "lookup_table: Ids is missing");
    REFUSE(ops[0]->attributes[1]->name, "spares", "did you mean 'sparse'?");
    REFUSE(ops[0]->attributes[1]->value_case, 0, "sparse: expected true or false");
    REFUSE(ops[0], ops[1], "before it is written");
    REFUSE(ops[1], ops[0], "already has a value");
}
END_TEST

#define ANY_OF(f, array, count) (array)[draw_below(f, count)]

// Changes that leave a message readable, and so reach further than flipped bits do.
static void rewire(fixture *f, Scull__Program *message) {
    Scull__Variable *var = ANY_OF(f, message->variables, message->n_variables);
    Scull__Block *block = message->blocks[0];
    Scull__Operator *op = ANY_OF(f, block->operators, block->n_operators);
    Scull__Slot *slot = ANY_OF(f, op->inputs, op->n_inputs);
    size_t change = draw_below(f, 10);
    if (change == 0)
        var->kind = (char *)ANY_OF(f, sc_tensor_kind_names, SC_TENSOR_KINDS);
    else if (change == 1)
        var->dtype = (char *)ANY_OF(f, sc_dtype_names, SC_DTYPES);
    else if (change == 2)
        var->lod_levels = draw_below(f, SC_MAX_LOD_LEVELS + 1);
    else if (change == 3)
        var->n_shape = draw_below(f, var->n_shape + 1);
    else if (change == 4 && var->n_shape > 0)
        ANY_OF(f, var->shape, var->n_shape) = (int64_t)draw_below(f, 7) - 1;
    else if (change == 5)
        op->type = (char *)ANY_OF(f, sc_ops, sc_op_count)->name;
    else if (change == 6)
        op->n_attributes = 0;
    else if (slot->n_variables > 0)
        ANY_OF(f, slot->variables, slot->n_variables) = var->name;
}

// Runs on whatever fits the program's dense variables.
static sc_status try_running(fixture *f, sc_program *program, runner *r) {
    enum { ROWS = 3 };
    static const int64_t offsets[ROWS + 1] = {0, 1, 2, 3};
    guard_kernels(program);
    sc_executor_destroy(&r->executor);
    SC_TRY(sc_executor_create(program, 0, (sc_args){0}, &r->engine.device, &r->executor));
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        sc_tensor type = program->types.at[id];
        for (int i = 0; i < type.shape.rank; i++)
            type.shape.dims[i] = type.shape.dims[i] == SC_ANY ? ROWS : type.shape.dims[i];
        if (program->vars.at[id].role == SC_TEMPORARY || type.kind != SC_DENSE)
            continue;
        sc_tensor value = draw_tensor(f, type.dtype, type.shape, 1, 2);
        value.lod = (sc_lod){type.lod.levels, {ROWS, ROWS}, {offsets, offsets}};
        SC_TRY(sc_executor_feed(r->executor, id, value));
    }
    return runner_run(r);
}

static sc_status try_damaged(fixture *f, ProtobufCBinaryData sound, bool flip, runner *r) {
    ProtobufCBinaryData bytes = {sound.len, memcpy(take(f, sound.len, 1), sound.data, sound.len)};
    ANY_OF(f, bytes.data, bytes.len) ^= (uint8_t)(flip << draw_below(f, 8));
    Scull__Program *message = NULL;
    SC_TRY(unpack(f, bytes, &message));
    if (!flip)
        rewire(f, message);
    PROGRAM(program);
    SC_TRY(sc_program_from_proto(message, sc_find_op, &program));
    return try_running(f, &program, r);
}

START_TEST(a_damaged_program_is_refused_or_runs_safely) {
    enum { TRIALS = 1000 };
    FIXTURE(kept, 0);
    MODEL(m);
    RUNNER(r);
    build_trained(&m, SC_DENSE);
    runner_open(&r, &m.program, 0, (sc_args){0});
    ProtobufCBinaryData sound = pack(&kept, &m.program);
    int refused = 0;
    for (int seed = 0; seed < TRIALS; seed++) {
        FIXTURE(f, seed);
        sc_status status = try_damaged(&f, sound, _i, &r);
        require(!status || status->code == SC_INVALID, "seed %d: %s", seed, status->message);
        refused += status != SC_OK;
        sc_status_free(&status);
    }
    ck_assert_msg(refused > TRIALS / 4 && refused < TRIALS, "%d are refused", refused);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, programs_survive_a_round_trip);
    tcase_add_test(tests, damage_is_named);
    tcase_add_loop_test(tests, a_damaged_program_is_refused_or_runs_safely, 0, 2);
}
