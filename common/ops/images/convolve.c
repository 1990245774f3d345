// On the CPU a convolution is a product: of the patches that its windows see, a row each, and the
// weights. Patches are gathered for one tile of pixels at a time, which stays in the core's cache.
// Tiles, and the order of every sum, depend on shapes alone.
#include "common/ops/images/convolve.h"

#include "common/ops/arrays.h"

enum {
    TILE_ELEMENTS = 40 << 10, // of patches
    LEAST_ROWS = 96,          // fewer would not repay gemm for packing the weights
    MOST_ROWS = 768,
    ROW_STEP = 12, // gemm takes 6 rows at a time
    // The weights' gradient is summed in strands, each of them a run of tiles for one thread.
    MOST_STRANDS = 32,
    STRAND_TILES = 4,
    STRANDS_ELEMENTS = 4 << 20,
};

typedef struct {
    const sc_math *math;
    size_t element_size;
    sc_conv conv;
    size_t channels, filters, depth; // of a group, whose weights are [depth, filters]
    size_t pixels, rows;             // of y in all, and in a tile
    size_t strands;
    char *x, *y, *weights; // or their gradients
    char *sums;            // by strand
    char *rooms;           // by worker
    size_t room_bytes;
} tiling;

static size_t parts_of(size_t count, size_t part) {
    return (count + part - 1) / part;
}

static sc_status take(const sc_call *call, size_t count, size_t bytes, char **block) {
    size_t total = 0;
    return __builtin_mul_overflow(count, bytes, &total) || total > PTRDIFF_MAX
               ? sc_out_of_memory()
               : sc_call_scratch(call, total, block);
}

static size_t weight_count(const tiling *t) {
    return t->depth * t->conv.filters;
}

// Each worker gets room for a tile's patches, and with `products` for one group's weights as well.
static sc_status plan_tiles(const sc_call *call, const sc_conv *conv, const void *x, const void *y,
                            bool products, tiling *t) {
    *t = (tiling){call->math, sc_dtype_size(sc_call_dtype(call)), *conv, .x = (char *)x,
                  .y = (char *)y};
    t->channels = conv->windows.channels / conv->groups;
    t->filters = conv->filters / conv->groups;
    t->depth = SC_VOLUME(&conv->windows, taps) * t->channels;
    t->pixels = conv->windows.images * SC_VOLUME(&conv->windows, out);
    t->rows = SC_MIN(SC_MAX(TILE_ELEMENTS / t->depth / ROW_STEP * ROW_STEP, LEAST_ROWS), MOST_ROWS);
    size_t rows = SC_MIN(t->rows, t->pixels) + (products ? t->filters : 0);
    t->room_bytes = sc_round_up(rows * t->depth * t->element_size, SC_CACHE_LINE);
    SC_TRY(take(call, (size_t)call->context->worker->count, t->room_bytes, &t->rooms));
    return take(call, weight_count(t), t->element_size, &t->weights);
}

typedef struct {
    int64_t groups, filters, channels, taps; // the order in which a program has the weights
} sizes;

static sizes sizes_of(const sc_conv *conv) {
    return (sizes){(int64_t)conv->groups, (int64_t)(conv->filters / conv->groups),
                   (int64_t)(conv->windows.channels / conv->groups),
                   (int64_t)SC_VOLUME(&conv->windows, taps)};
}

static void arrange(const sc_call *call, const tiling *t, const void *weights) {
    sizes s = sizes_of(&t->conv);
    sc_view order = {.shape = SC_SHAPE(s.groups, s.taps, s.channels, s.filters),
                     .strides = {s.filters * s.channels * s.taps, 1, s.taps, s.channels * s.taps}};
    sc_rearrange(call, order, weights, t->weights);
}

static char *room_of(const tiling *t, const sc_worker *worker) {
    return t->rooms + (size_t)worker->index * t->room_bytes;
}

static sc_patches patches_of(const tiling *t, size_t first, size_t end, size_t group) {
    return (sc_patches){first, SC_MIN(t->rows, end - first), group * t->channels, t->channels};
}

static char *y_of(const tiling *t, size_t pixel, size_t group) {
    return t->y + (pixel * t->conv.filters + group * t->filters) * t->element_size;
}

static char *group_of(const tiling *t, char *weights, size_t group) {
    return weights + group * t->depth * t->filters * t->element_size;
}

static sc_status convolve_tile(void *context, size_t index, const sc_worker *worker) {
    const tiling *t = context;
    for (size_t g = 0; g < t->conv.groups; g++) {
        sc_patches patches = patches_of(t, index * t->rows, t->pixels, g);
        t->math->images->gather_patches(&t->conv.windows, patches, t->x, room_of(t, worker));
        t->math->gemm(&(sc_gemm){patches.count, t->filters, t->depth, .a = room_of(t, worker),
                                 .b = group_of(t, t->weights, g), .c = y_of(t, patches.first, g),
                                 .a_stride = t->depth, .b_stride = t->filters,
                                 .c_stride = t->conv.filters});
    }
    return SC_OK;
}

sc_status sc_convolve(const sc_call *call, const sc_conv *conv, const void *x, const void *weights,
                      void *y) {
    if (sc_call_gpu(call)) {
        call->math->images->convolve(conv, x, weights, y);
        return SC_OK;
    }
    tiling t;
    SC_TRY(plan_tiles(call, conv, x, y, false, &t));
    arrange(call, &t, weights);
    return sc_parallel_for(call->context->worker, parts_of(t.pixels, t.rows), convolve_tile, &t);
}

// With strides of 1, the gradient is a convolution itself: of dy, with the taps running backwards.
static sc_status convolve_backwards(const sc_call *call, const sc_conv *conv, const void *dy,
                                    const void *weights, void *dx) {
    sc_conv back = *conv;
    back.filters = conv->windows.channels;
    back.windows.channels = conv->filters;
    for (sc_sweep *a = back.windows.axes; a < back.windows.axes + SC_SPACE_AXES; a++)
        *a = (sc_sweep){a->out, a->in, a->taps, 1, -a->padding, -a->dilation};
    tiling t;
    SC_TRY(plan_tiles(call, &back, dy, dx, false, &t));
    sizes s = sizes_of(conv);
    sc_view order = {.shape = SC_SHAPE(s.groups, s.taps, s.filters * s.channels),
                     .strides = {s.filters * s.channels * s.taps, 1, s.taps}};
    sc_rearrange(call, order, weights, t.weights);
    return sc_parallel_for(call->context->worker, parts_of(t.pixels, t.rows), convolve_tile, &t);
}

// Patches overlap, so a task has whole images.
static size_t images_per_task(const tiling *t) {
    return SC_MAX(t->rows / SC_VOLUME(&t->conv.windows, out), 1);
}

static sc_status spread_images(void *context, size_t index, const sc_worker *worker) {
    const tiling *t = context;
    const sc_windows *w = &t->conv.windows;
    size_t first = index * images_per_task(t);
    size_t count = SC_MIN(images_per_task(t), w->images - first);
    size_t size = SC_VOLUME(w, in) * w->channels;
    size_t end = (first + count) * SC_VOLUME(w, out);
    t->math->fill(count * size, 0, t->x + first * size * t->element_size);
    for (size_t pixel = first * SC_VOLUME(w, out); pixel < end; pixel += t->rows) {
        for (size_t g = 0; g < t->conv.groups; g++) {
            sc_patches patches = patches_of(t, pixel, end, g);
            t->math->gemm(&(sc_gemm){patches.count, t->depth, t->filters, .transpose_b = true,
                                     .a = y_of(t, pixel, g), .b = group_of(t, t->weights, g),
                                     .c = room_of(t, worker), .a_stride = t->conv.filters,
                                     .b_stride = t->filters, .c_stride = t->depth});
            t->math->images->add_patches(w, patches, room_of(t, worker), t->x);
        }
    }
    return SC_OK;
}

sc_status sc_convolve_back(const sc_call *call, const sc_conv *conv, const void *dy,
                           const void *weights, void *dx) {
    if (sc_call_gpu(call)) {
        call->math->images->convolve_back(conv, dy, weights, dx);
        return SC_OK;
    }
    // That pays if the channels fill vectors.
    if (SC_VOLUME(&conv->windows, stride) == 1 && conv->windows.channels / conv->groups >= 8)
        return convolve_backwards(call, conv, dy, weights, dx);
    tiling t;
    SC_TRY(plan_tiles(call, conv, dx, dy, false, &t));
    arrange(call, &t, weights);
    return sc_parallel_for(call->context->worker,
                           parts_of(conv->windows.images, images_per_task(&t)), spread_images, &t);
}

static sc_status sum_strand(void *context, size_t index, const sc_worker *worker) {
    const tiling *t = context;
    size_t tiles = parts_of(t->pixels, t->rows);
    size_t first = tiles * index / t->strands;
    char *sums = t->sums + index * weight_count(t) * t->element_size;
    char *product = room_of(t, worker);
    char *rows = group_of(t, product, 1);
    for (size_t tile = first; tile < tiles * (index + 1) / t->strands; tile++) {
        for (size_t g = 0; g < t->conv.groups; g++) {
            sc_patches patches = patches_of(t, tile * t->rows, t->pixels, g);
            char *sum = group_of(t, sums, g);
            t->math->images->gather_patches(&t->conv.windows, patches, t->x, rows);
            t->math->gemm(&(sc_gemm){t->depth, t->filters, patches.count, .transpose_a = true,
                                     .a = rows, .b = y_of(t, patches.first, g),
                                     .c = tile == first ? sum : product, .a_stride = t->depth,
                                     .b_stride = t->conv.filters, .c_stride = t->filters});
            if (tile > first)
                t->math->add(t->depth * t->filters, sum, product, sum);
        }
    }
    return SC_OK;
}

sc_status sc_convolve_weights_grad(const sc_call *call, const sc_conv *conv, const void *x,
                                   const void *dy, void *dweights) {
    if (sc_call_gpu(call)) {
        call->math->images->weights_grad(conv, x, dy, dweights);
        return SC_OK;
    }
    tiling t;
    SC_TRY(plan_tiles(call, conv, x, dy, true, &t));
    size_t count = weight_count(&t);
    t.strands = SC_MIN(parts_of(t.pixels, t.rows * STRAND_TILES),
                       SC_MIN(MOST_STRANDS, SC_MAX(STRANDS_ELEMENTS / count, 2)));
    SC_TRY(take(call, t.strands, count * t.element_size, &t.sums));
    SC_TRY(sc_parallel_for(call->context->worker, t.strands, sum_strand, &t));
    t.math->sum_axis((sc_axis){1, t.strands, count}, t.sums, t.weights);
    sizes s = sizes_of(conv);
    int64_t tap = s.channels * s.filters;
    sc_view order = {.shape = SC_SHAPE(s.groups, s.filters, s.channels, s.taps),
                     .strides = {s.taps * tap, 1, s.filters, tap}};
    sc_rearrange(call, order, t.weights, dweights);
    return SC_OK;
}
