#include "cli/op_examples.h"

typedef struct {
    const char *names; // between spaces
    const char *text;
} entry;

#define LOOKUP "W=16384x16 Ids=1024x26:int64:0..16383"
#define LISTS "Lengths=256x1:int32:8..8"
#define CLASSES "Label=1024:int64:0..255"
#define IMAGES "X=16x16x28x28"
#define VOLUMES "X=4x8x16x16x16"
#define GATES(rows) "WeightIh=" #rows "x128:-0.1..0.1 WeightHh=" #rows "x128:-0.1..0.1"

// clang-format off
static const entry examples[] = {
    {"lookup_table", LOOKUP},
    {"pooled_lookup", LOOKUP " summed=0"},
    {"lookup_lists", "W=16384x16 Ids=2048:int64:0..16383 Values=2048 " LISTS " pools=0"},
    {"sum", "X=1024x256,1024x256"},
    {"fm_interaction dot_interaction", "X=256x26x16"},
    {"gather", "Index=1024:int64:0..1023"},
    {"gather_nd", "Index=16384x2:int64:0..255"},
    {"scatter_add", "Index=1024:int64:0..1023"},
    {"one_hot", "Index=1024:int64:0..255 num_classes=256"},
    {"sparse_to_dense", "Index=16384x2:int64:0..255 Values=16384 shape=1024,256"},
    {"sparse_matmul", "Index=8192/256:int64:0..1023 Values=8192"},
    {"segment_reduce", "Index=1024:int64:0..63 num_segments=64"},
    {"grad_scale", "Rows=scalar:int64:1024..1024"},
    {"matmul mul", "Y=256x256"},
    {"circular_conv", "Y=1024x3"},
    {"inverse", "X=16x64x64"},
    {"set_diag", "Diagonal=256"},
    {"softmax_cross_entropy cross_entropy accuracy", CLASSES},
    {"auc", "X=16384 Label=16384:int64"},
    {"where", "Condition=1024x256:bool"},
    {"clip", "min=0.25 max=0.75"},
    {"cast", "to=float64"},
    {"relu abs", "X=1024x256:-1..1"},
    {"prelu", "X=1024x256:-1..1 Weight=256"},
    {"reduce_sum reduce_mean reduce_max reduce_min reduce_stddev", "axes=1"},
    {"top_k", "k=8"},
    {"argsort", "X=256x256"},
    {"transpose", "axes=1,0"},
    {"squeeze", "X=1024x1x256"},
    {"split", "sections=128,128 outputs=2"},
    {"tile", "repeats=2"},
    {"slice", "start=64 end=192"},
    {"crop", "offsets=0,64 shape=-1,128"},
    {"pad", "pad=8,8"},
    {"multiplex", "X=1024x256,1024x256 Index=1024:int64"},
    {"fill_constant uniform_random gaussian_random", "shape=1024,256"},
    {"reshape", "shape=256,1024"},
    {"concat stack", "X=1024x128,1024x128"},
    {"batch_norm", "Scale=256 Bias=256 Mean=256 Variance=256"},
    {"list_select list_pool", "X=2048x64 " LISTS},
    {"list_take", "X=2048x64 " LISTS},
    {"list_expand", "X=256x64 " LISTS},
    {"layer_norm", "Scale=256 Bias=256"},
    {"lrn", IMAGES},
    {"conv2d conv2d_transpose", IMAGES " Weight=16x16x3x3 Bias=16 padding=1"},
    {"conv3d", VOLUMES " Weight=8x8x3x3x3 Bias=8 padding=1"},
    {"pool2d", IMAGES " kernel_size=2"},
    {"pool3d", VOLUMES " kernel_size=2"},
    {"im2col", IMAGES " kernel_size=3"},
    {"bilinear_interp", IMAGES " size=56,56"},
    {"sequence_expand", "X=64x256"},
    {"ctc", "X=2048x32/64 Label=384/64:int64:1..31"},
    {"edit_distance", "X=2048/64:int64:0..31 Label=2048/64:int64:0..31"},
    {"lstm", "X=1024x128/64 " GATES(512)},
    {"lstm_unit", "X=64x128 H0=64x128 C0=64x128 " GATES(512)},
    {"gru", "X=1024x128/64 " GATES(384)},
    {"gru_unit", "X=64x128 H0=64x128 " GATES(384)},
};

static const entry surroundings[] = {
    {"prefetch recv send", "a trainer"},
    {"allreduce broadcast", "several GPUs"},
    {"copy_to_device copy_to_host copy_back", "a plan for a GPU"},
    {"save restore", "a run's directory"},
};
// clang-format on

static const char *find(const entry *entries, size_t count, const sc_op_def *def) {
    for (const entry *e = entries; e < entries + count; e++) {
        for (const char *rest = e->names; *rest; rest += strspn(rest, " ")) {
            sc_text name = {rest, strcspn(rest, " ")};
            if (sc_text_equal(name, sc_text_of(def->name)))
                return e->text;
            rest += name.length;
        }
    }
    return NULL;
}

const char *sc_op_example(const sc_op_def *def) {
    const char *example = find(examples, SC_COUNT(examples), def);
    return example ? example : "";
}

const char *sc_usual_operand(const sc_slot_def *slot) {
    if (slot->flags & SC_SLOT_OPTIONAL)
        return NULL;
    if (strcmp(slot->name, "Step") == 0)
        return "scalar:int64:1..1";
    if (slot->flags & SC_SLOT_PER_ROW)
        return "1024x1";
    return slot->flags & SC_SLOT_SEQUENCE ? "1024x256/64" : "1024x256";
}

const char *sc_op_needs(const sc_op_def *def) {
    return def->nested[0] ? "a nested block" : find(surroundings, SC_COUNT(surroundings), def);
}
