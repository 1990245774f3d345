// The input is a program file. What loads is stored again, run in an executor on small feeds, and
// trained as a job's model.
#include "api/builder/session.h"
#include "api/train.h"
#include "common/graph/program_file.h"
#include "common/graph/serialize.h"
#include "common/ops/registry.h"
#include "tests/fuzz/program_seeds.h"

// The budget of a program that is run. A file may describe a model of any size.
enum { ROWS = 3, MOST_ELEMENTS = 1 << 16, MOST_TURNS = 8 };

typedef enum { MESSAGE, WHOLE_FILE, FORMS } form;

static const char job_text[] = "data: {train: rows.csv, valid: rows.csv, label: y}\n"
                               "model: {program: input}\n"
                               "train: {batch: 4, lanes: 2}\n";
static const char job_rows[] =
    "y,key,keys,x\n1,a,a b,1 2\n0,b,,0 1\n0,a,c,2 0\n1,c,a a b,1 1\n1,b,b,0 0\n";

static sc_status path_in(const stage *s, const char *name, sc_path *path) {
    return sc_path_print(path, "%s/%s", s->scenes[0].home.text, name);
}

static bool is_small(const sc_program *program) {
    double elements = 0;
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        const sc_shape *shape = &program->types.at[id].shape;
        double size = 1;
        for (int i = 0; i < shape->rank; i++)
            size *= (double)SC_MAX(shape->dims[i], shape->dims[i] == SC_ANY ? ROWS : 1);
        elements += size;
    }
    bool small = elements <= MOST_ELEMENTS && program->depth <= 3;
    sc_block block = sc_block_at(program, 0);
    for (const sc_op *const *op = block.at; op < block.at + block.count; op++) {
        if ((*op)->def == &sc_op_while) // whose limit of 0 is none
            small &= (*op)->attrs[0].integer > 0 && (*op)->attrs[0].integer <= MOST_TURNS;
        for (int n = 0; n < sc_nested_count((*op)->def); n++)
            small &= is_small((*op)->nested[n]);
    }
    return small;
}

// Mostly 0 or 1, which are valid as indexes, lengths, classes and probabilities alike.
static void draw_elements(dice *d, const sc_tensor *x) {
    bool wild = one_in(d, 8);
    for (size_t i = 0; i < sc_elements(x); i++) {
        int64_t whole = wild ? (int64_t)roll(d, 12) - 3 : !one_in(d, 3);
        double real = wild && whole == 8 ? NAN : (double)whole;
        if (x->dtype == SC_F32)
            ((float *)x->data)[i] = (float)real;
        else if (x->dtype == SC_F64)
            ((double *)x->data)[i] = real;
        else
            memcpy(sc_element_at(x, i), x->dtype == SC_BOOLEAN ? &(int64_t){whole > 0} : &whole,
                   sc_dtype_size(x->dtype));
    }
}

static sc_status draw_feed(dice *d, sc_tensor x, sc_arena *arena, scull_tensor *feed) {
    for (int i = 0; i < x.shape.rank; i++)
        x.shape.dims[i] = x.shape.dims[i] == SC_ANY ? ROWS : x.shape.dims[i];
    SC_TRY(sc_arena_new(arena, &x.data, sc_elements(&x) + 1, sc_dtype_size(x.dtype)));
    SC_TRY(SC_ARENA_NEW(arena, x.rows, sc_height(&x) + 1));
    draw_elements(d, &x);
    for (size_t i = 0; i < sc_height(&x); i++)
        x.rows[i] = i;
    for (int level = 0; level < x.lod.levels; level++) {
        int64_t *offsets = NULL;
        int64_t end = level + 1 < x.lod.levels ? ROWS : (int64_t)sc_height(&x);
        SC_TRY(SC_ARENA_NEW(arena, offsets, ROWS + 1));
        for (int i = 1; i <= ROWS; i++)
            offsets[i] = i == ROWS ? end : SC_MIN(offsets[i - 1] + (int64_t)roll(d, 3), end);
        x.lod.counts[level] = ROWS;
        x.lod.offsets[level] = offsets;
    }
    *feed = sc_export_tensor(&x);
    return SC_OK;
}

static bool is_fed(const sc_var *var) {
    return var->role == SC_FEED &&
           sc_names_find(SC_WORDS(SC_FEED_STEP, SC_FEED_ROWS, SC_FEED_SQUARED_NORM), var->name) < 0;
}

static sc_status execute(const stage *s, const sc_editor *editor, dice d) {
    const sc_program *program = &editor->program;
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    scull_binding *feeds = NULL, *fetches = NULL;
    SC_TRY(SC_ARENA_NEW(&arena, feeds, program->vars.count));
    SC_TRY(SC_ARENA_NEW(&arena, fetches, program->vars.count));
    sc_exchange exchange = {feeds, 0, fetches};
    for (sc_var_id id = 1; id < program->vars.count; id++) {
        if (program->vars.at[id].written)
            fetches[exchange.fetch_count++].var = id;
        if (!is_fed(&program->vars.at[id]))
            continue;
        feeds[exchange.feed_count].var = id;
        SC_TRY(draw_feed(&d, program->types.at[id], &arena, &feeds[exchange.feed_count++].value));
    }
    sc_path directory;
    SC_DEFER(sc_session_close) sc_session session = {0};
    SC_DEFER(sc_editor_free) sc_editor startup = {0};
    SC_TRY(path_in(s, "files", &directory));
    SC_TRY(sc_session_open(
        SCULL_ARGS(SCULL_INT("threads", 1), SCULL_TEXT("directory", directory.text)), &session));
    SC_TRY(sc_editor_clone(editor, SCULL_CLONE_STARTUP, &startup));
    SC_TRY(sc_session_run(&session, &startup, (sc_exchange){0}));
    return sc_session_run(&session, editor, exchange);
}

static sc_status train(const stage *s, const sc_bytes *file) {
    SC_DEFER(sc_job_program_free) sc_job_program program = {0};
    SC_TRY(SC_NEW(program.bytes.at, file->count));
    memcpy(program.bytes.at, file->at, program.bytes.count = file->count);
    SC_TRY(sc_job_program_open(&program)); // most end here, and need no file
    sc_path path;
    SC_TRY(path_in(s, "input", &path));
    SC_TRY(sc_write_file(path.text, file->at, file->count));
    SC_TRY(path_in(s, "job.yaml", &path));
    return sc_train_embedded(&(sc_train_options){path.text, .threads = 1}, 1, 1);
}

static sc_status load(input in, sc_program *program) {
    if (in.aim.form % FORMS == WHOLE_FILE)
        return sc_program_decode(in.body.data, in.body.len, sc_find_op, program);
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    Scull__Program *message = NULL;
    SC_TRY(
        sc_proto_unpack(&arena, &scull__program__descriptor, in.body.data, in.body.len, &message));
    return sc_program_from_proto(message, sc_find_op, program);
}

static sc_status store_again(const sc_program *program, sc_bytes *file) {
    SC_DEFER(sc_program_free) sc_program again = {0};
    SC_DEFER(sc_free) sc_bytes second = {0};
    SC_TRY(sc_program_encode(program, file));
    SC_TRY_IN(sc_program_decode(file->at, file->count, sc_find_op, &again), "once it was stored");
    SC_TRY(sc_program_encode(&again, &second));
    if (second.count != file->count || memcmp(second.at, file->at, file->count) != 0)
        return sc_fail(SC_FAILED, "the program changes each time that it is stored");
    return SC_OK;
}

static sc_status run_program(stage *s, input in) {
    SC_DEFER(sc_editor_free) sc_editor editor = {0};
    SC_DEFER(sc_free) sc_bytes file = {0};
    SC_DEFER(sc_status_free) sc_status unloaded = load(in, &editor.program);
    s->refusals += unloaded != SC_OK;
    if (unloaded)
        return SC_OK;
    SC_TRY(store_again(&editor.program, &file));
    if (editor.program.blocks.count > 1 || !is_small(&editor.program))
        return SC_OK;
    SC_DEFER(sc_status_free) sc_status unrun = execute(s, &editor, (dice){in.aim.place});
    SC_DEFER(sc_status_free) sc_status untrained = train(s, &file);
    return SC_OK;
}

static sc_status open_programs(stage *s) {
    sc_path path;
    s->scenes[0] = (workload){.tiny = true};
    SC_TRY(workload_create(&(dice){0}, &s->scenes[0]));
    SC_TRY(path_in(s, "job.yaml", &path));
    SC_TRY(sc_write_file(path.text, job_text, strlen(job_text)));
    SC_TRY(path_in(s, "rows.csv", &path));
    SC_TRY(sc_write_file(path.text, job_rows, strlen(job_rows)));
    SC_TRY(sow_programs(s));
    // The first seed is a job's model, and the job must be one that it fits.
    SC_DEFER(sc_program_free) sc_program model = {0};
    SC_DEFER(sc_free) sc_bytes file = {0};
    SC_TRY(load(s->seeds.at[0], &model));
    SC_TRY(sc_program_encode(&model, &file));
    SC_TRY(train(s, &file));
    return stage_sow(s, (aim){.form = WHOLE_FILE},
                     (ProtobufCBinaryData){file.count, (uint8_t *)file.at});
}

static const ProtobufCMessageDescriptor *describe_program(aim at) {
    return at.form % FORMS == MESSAGE ? &scull__program__descriptor : NULL;
}

const target program_target = {"programs", open_programs, run_program, describe_program};
