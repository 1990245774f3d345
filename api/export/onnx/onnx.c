// A table may be larger than memory, so no message ever holds the weights. The file's messages are
// written with gaps for them, which are then filled.
#include "api/export/onnx/onnx.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "api/export/onnx/metadata.h"
#include "api/export/onnx/translate.h"
#include "common/base/protobuf.h"
#include "common/base/version.h"
#include "common/passes/prune.h"
#include "trainer/feeds.h"
#include "trainer/models.h"

enum {
    TAPE_BYTES = 1 << 18,
    MOST_FILE_BYTES = INT32_MAX - (1 << 10), // protobuf's parsers stop just short of 2 GiB
    EXTERNAL_ALIGNMENT = 1 << 12,            // so that a runtime can map each tensor
};

enum { MODEL_GRAPH = 7, GRAPH_INITIALIZER = 5, TENSOR_RAW_DATA = 9 }; // as in onnx.proto

// A tensor of weights, and where its elements go.
typedef struct {
    Scull__Onnx__Tensor *tensor;
    uint64_t bytes, offset;
} gap;

// A table's keys fill gap 2t and its rows gap 2t + 1. The dense weights' gaps follow.
typedef struct {
    const sc_weights *weights;
    sc_program program; // of the score alone
    sc_onnx_graph graph;
    Scull__Onnx__Model model; // without its graph
    sc_onnx_table *tables;    // by variable
    int64_t *positives;       // likewise: the keys that are not negative as int64
    SC_ARRAY(gap) gaps;
} writer;

static void writer_free(writer *w) {
    sc_free(&w->gaps);
    sc_onnx_graph_free(&w->graph);
    sc_program_free(&w->program);
}

// ---- The graph

static sc_status add_gap(writer *w, const char *name, Scull__Onnx__Element type, sc_shape shape,
                         uint64_t bytes) {
    gap added = {.bytes = bytes};
    SC_TRY(sc_onnx_tensor(&w->graph.arena, name, type, shape, &added.tensor));
    return SC_APPEND(w->gaps, added);
}

static sc_status add_table(writer *w, const sc_layered_table *source) {
    const sc_row_form *form = &source->form;
    sc_onnx_table *table = &w->tables[source->var];
    SC_DEFER(sc_walk_close) sc_walk walk = {0};
    SC_TRY(sc_walk_open(source, w->weights->room, &walk));
    SC_TRY(sc_walk_next_row(&walk));
    for (; !walk.ended; table->count++) {
        w->positives[source->var] += walk.key <= INT64_MAX;
        SC_TRY(sc_walk_next_row(&walk));
    }
    table->bfloat16 = form->bfloat16;
    SC_TRY(sc_arena_print(&w->graph.arena, &table->keys, "%s.keys", form->name));
    SC_TRY(sc_arena_print(&w->graph.arena, &table->rows, "%s.rows", form->name));
    int64_t height = table->count + 1;
    SC_TRY(add_gap(w, table->keys, SCULL__ONNX__ELEMENT__INT64, SC_SHAPE(height),
                   (uint64_t)height * sizeof(int64_t)));
    return add_gap(w, table->rows,
                   form->bfloat16 ? SCULL__ONNX__ELEMENT__BFLOAT16 : SCULL__ONNX__ELEMENT__FLOAT,
                   SC_SHAPE(height, (int64_t)form->width), (uint64_t)height * sc_row_bytes(form));
}

static sc_status add_weights(writer *w) {
    const sc_program *program = &w->program;
    SC_TRY(SC_ARENA_NEW(&w->graph.arena, w->tables, program->vars.count));
    SC_TRY(SC_ARENA_NEW(&w->graph.arena, w->positives, program->vars.count));
    for (size_t t = 0; t < w->weights->tables.count; t++)
        SC_TRY(add_table(w, &w->weights->tables.at[t]));
    for (sc_var_id id = 1; id < program->vars.count; id++)
        if (w->weights->network.dense[id])
            SC_TRY(add_gap(w, program->vars.at[id].name, SCULL__ONNX__ELEMENT__FLOAT,
                           program->types.at[id].shape, sc_data_bytes(&program->types.at[id])));
    return SC_OK;
}

// A feed with an element for each id of some lists has a height of its own, named for its table.
static sc_status declare_feed(writer *w, const sc_feed_vars *feeds, sc_var_id id) {
    const sc_tensor *type = &w->program.types.at[id];
    const char *height = "rows";
    for (size_t t = 0; type->shape.rank == 1 && t < SC_MAX_TABLES; t++)
        if (id == feeds->tables[t].ids || id == feeds->tables[t].values)
            SC_TRY(sc_arena_print(&w->graph.arena, &height, "%s", sc_table_feed("items", t).text));
    sc_onnx_declare(&w->graph, true, w->program.vars.at[id].name, type, height);
    return SC_OK;
}

static sc_status declare_feeds(writer *w) {
    const sc_program *program = &w->program;
    sc_block block = sc_block_at(program, 0);
    SC_DEFER(sc_free) bool *read = NULL;
    SC_TRY(SC_NEW(read, program->vars.count));
    for (size_t i = 0; i < block.count; i++)
        for (sc_arg_walk arg = {block.at[i]->inputs}; sc_next_arg(&arg);)
            read[arg.id] = true;
    sc_feed_vars feeds;
    sc_find_feeds(&w->weights->network.job, program, &feeds);
    for (sc_var_id id = 1; id < program->vars.count; id++)
        if (read[id] && program->vars.at[id].role == SC_FEED)
            SC_TRY(declare_feed(w, &feeds, id));
    return SC_OK;
}

static sc_status build(writer *w) {
    const sc_program *stored = &w->weights->network.program;
    sc_onnx_graph *graph = &w->graph;
    sc_var_id score = sc_find_var(stored, SC_FETCH_SCORE);
    if (!score || !stored->vars.at[score].written)
        return sc_fail(SC_INVALID, "the model gives no score");
    SC_TRY(sc_clone_for_scoring(stored, (sc_args){1, &score}, &w->program));
    SC_TRY(add_weights(w));
    SC_TRY(declare_feeds(w));
    sc_translation translation = {graph, &w->program, w->tables};
    SC_TRY(SC_ARENA_NEW(&graph->arena, translation.values, stored->vars.count));
    sc_onnx_translate(&translation);
    SC_NODE(graph, "Identity", {translation.values[score]}, .name = SC_FETCH_SCORE);
    sc_onnx_declare(graph, false, SC_FETCH_SCORE, &stored->types.at[score], "rows");

    scull__onnx__model__init(&w->model);
    w->model.ir_version = SC_ONNX_IR;
    w->model.producer_name = "scull";
    w->model.producer_version = SC_VERSION;
    SC_TRY(sc_proto_new_list(&graph->arena, &scull__onnx__model__operator_set__descriptor,
                             w->model.n_opset_import = 1, &w->model.opset_import));
    w->model.opset_import[0]->version = SC_ONNX_OPSET;
    sc_onnx_check(graph, sc_onnx_describe(w->weights, &graph->arena, &w->model));
    sc_status error = graph->error;
    graph->error = SC_OK;
    return error;
}

// ---- The messages

// The end of what has been written. Without a file, it only measures.
typedef struct {
    const sc_file *file;
    uint64_t at;
} pen;

// The tag and the length that start a field of bytes, or a message within another.
static sc_status put_head(pen *p, unsigned field, uint64_t length) {
    uint8_t head[11] = {(uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)};
    size_t size = 1;
    for (; length >= 128; length >>= 7)
        head[size++] = (uint8_t)(length | 128);
    head[size++] = (uint8_t)length;
    p->at += size;
    return p->file ? sc_write_at(*p->file, p->at - size, head, size) : SC_OK;
}

static sc_status put_fields(pen *p, const ProtobufCMessage *message) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    ProtobufCBinaryData packed;
    SC_TRY(sc_proto_pack(&arena, message, &packed));
    p->at += packed.len;
    return p->file ? sc_write_at(*p->file, p->at - packed.len, packed.data, packed.len) : SC_OK;
}

static sc_status put_tensor(pen *p, gap *g) {
    SC_TRY(put_fields(p, &g->tensor->base));
    if (g->tensor->is_external)
        return SC_OK;
    SC_TRY(put_head(p, TENSOR_RAW_DATA, g->bytes));
    g->offset = p->at;
    p->at += g->bytes;
    return SC_OK;
}

static sc_status put_graph(pen *p, const writer *w) {
    Scull__Onnx__Graph view = sc_onnx_graph_view(&w->graph);
    SC_TRY(put_fields(p, &view.base));
    for (gap *g = w->gaps.at; g < w->gaps.at + w->gaps.count; g++) {
        pen ruler = {0};
        SC_TRY(put_tensor(&ruler, g));
        SC_TRY(put_head(p, GRAPH_INITIALIZER, ruler.at));
        SC_TRY(put_tensor(p, g));
    }
    return SC_OK;
}

static sc_status put_model(pen *p, const writer *w) {
    pen ruler = {0};
    SC_TRY(put_graph(&ruler, w));
    SC_TRY(put_fields(p, &w->model.base));
    SC_TRY(put_head(p, MODEL_GRAPH, ruler.at));
    return put_graph(p, w);
}

// Moves the gaps to a file of their own, which is then of that many bytes.
static sc_status move_out(writer *w, const char *path, uint64_t *bytes) {
    static char *const keys[] = {"location", "offset", "length"};
    sc_arena *arena = &w->graph.arena;
    for (gap *g = w->gaps.at; g < w->gaps.at + w->gaps.count; g++) {
        g->offset = sc_round_up(*bytes, EXTERNAL_ALIGNMENT);
        *bytes = g->offset + g->bytes;
        const char *values[SC_COUNT(keys)] = {basename(path)};
        SC_TRY(sc_arena_print(arena, &values[1], "%" PRIu64, g->offset));
        SC_TRY(sc_arena_print(arena, &values[2], "%" PRIu64, g->bytes));
        Scull__Onnx__Tensor *tensor = g->tensor;
        SC_TRY(sc_proto_new_list(arena, &scull__onnx__entry__descriptor,
                                 tensor->n_external_data = SC_COUNT(keys), &tensor->external_data));
        for (size_t i = 0; i < SC_COUNT(keys); i++) {
            tensor->external_data[i]->key = keys[i];
            tensor->external_data[i]->value = (char *)values[i];
        }
        tensor->is_external = true;
    }
    return SC_OK;
}

// ---- The weights

// Copies so many keys and rows from the walk, to the table's places from `first` on.
static sc_status fill_stretch(sc_walk *walk, const gap *gaps, size_t row_bytes, sc_file file,
                              uint64_t first, uint64_t count) {
    SC_DEFER(sc_tape_close) sc_tape keys = {0};
    SC_DEFER(sc_tape_close) sc_tape rows = {0};
    SC_TRY(sc_tape_open(file, gaps[0].offset + first * sizeof walk->key, count, sizeof walk->key,
                        TAPE_BYTES, &keys));
    SC_TRY(sc_tape_open(file, gaps[1].offset + first * row_bytes, count, row_bytes, TAPE_BYTES,
                        &rows));
    for (uint64_t i = 0; i < count; i++) {
        SC_TRY(sc_walk_next_row(walk));
        if (walk->ended)
            return sc_fail(SC_FAILED, "the model has changed while it was read");
        SC_TRY(sc_tape_write(&keys, &walk->key));
        SC_TRY(sc_tape_write(&rows, walk->row));
    }
    SC_TRY(sc_tape_flush(&keys));
    return sc_tape_flush(&rows);
}

// Keys come rising as uint64, so those that int64 takes for negative come last, and go first.
static sc_status fill_table(const writer *w, size_t number, sc_file file) {
    const sc_layered_table *source = &w->weights->tables.at[number];
    const gap *gaps = &w->gaps.at[2 * number];
    size_t row_bytes = sc_row_bytes(&source->form);
    uint64_t positives = (uint64_t)w->positives[source->var];
    uint64_t negatives = (uint64_t)w->tables[source->var].count - positives;
    SC_DEFER(sc_walk_close) sc_walk walk = {0};
    SC_TRY(sc_walk_open(source, w->weights->room, &walk));
    SC_TRY(fill_stretch(&walk, gaps, row_bytes, file, negatives, positives));
    return fill_stretch(&walk, gaps, row_bytes, file, 0, negatives);
}

// What is not written, such as each table's last row, reads as zeros.
static sc_status fill_gaps(const writer *w, sc_file file, uint64_t file_bytes) {
    if (ftruncate(file.descriptor, (off_t)file_bytes) != 0)
        return sc_fail_errno("cannot write to %s", file.name);
    for (size_t t = 0; t < w->weights->tables.count; t++)
        SC_TRY(fill_table(w, t, file));
    const gap *g = w->gaps.at + 2 * w->weights->tables.count;
    for (sc_var_id id = 1; id < w->program.vars.count; id++) {
        if (!w->weights->network.dense[id])
            continue;
        SC_TRY(sc_write_at(file, g->offset, w->weights->network.dense[id], g->bytes));
        g++;
    }
    return SC_OK;
}

static sc_file file_of(const sc_draft *draft) {
    return (sc_file){draft->descriptor, draft->path.text};
}

// An earlier graph goes before its weights are replaced, so that none is left with another's.
static sc_status write_apart(writer *w, const sc_draft *draft, sc_export_summary *summary) {
    sc_path path;
    SC_DEFER(sc_draft_discard) sc_draft data = {0};
    SC_TRY(sc_path_print(&path, "%s" SC_ONNX_DATA_SUFFIX, draft->path.text));
    SC_TRY(move_out(w, path.text, &summary->data_bytes));
    SC_TRY(sc_draft_open(path.text, &data));
    SC_TRY(fill_gaps(w, file_of(&data), summary->data_bytes));
    sc_file file = file_of(draft);
    pen p = {&file};
    SC_TRY(put_model(&p, w));
    summary->bytes = p.at;
    if (unlink(draft->path.text) != 0 && errno != ENOENT)
        return sc_fail_errno("cannot replace %s", draft->path.text);
    return sc_draft_commit(&data);
}

sc_status sc_write_onnx(const sc_weights *weights, const sc_draft *draft, bool external,
                        sc_export_summary *summary) {
    SC_DEFER(writer_free) writer w = {weights};
    *summary = (sc_export_summary){0};
    if (weights->network.job.model.program)
        return sc_fail(SC_INVALID,
                       "%s was trained from a model.program, and only the zoo's models "
                       "are written as ONNX; use --format safetensors",
                       weights->path);
    SC_TRY(build(&w));
    for (size_t t = 0; t < weights->tables.count; t++)
        summary->rows = summary->ids += (uint64_t)w.tables[weights->tables.at[t].var].count;
    pen ruler = {0};
    SC_TRY(put_model(&ruler, &w));
    if (external || ruler.at > MOST_FILE_BYTES)
        return write_apart(&w, draft, summary);
    sc_file file = file_of(draft);
    summary->bytes = ruler.at;
    SC_TRY(put_model(&(pen){&file}, &w));
    return fill_gaps(&w, file, summary->bytes);
}
