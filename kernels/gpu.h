// What the CUDA module gives Scull: one table of functions, found when the module is loaded.
//
// As in CUDA itself, a thread first names the GPU and the stream that it works on, with `use`. Its
// calls, and those of the module's sc_math, then queue work there and return. One thread at a time
// may use a GPU. The first call that fails sets the GPU's `fault`; from then on, calls do nothing
// but release things, and those that make something return NULL.
#pragma once

#include "kernels/math.h"

#define SC_GPU_DRIVER_SYMBOL "sc_cuda_driver"

typedef enum {
    SC_COMPUTE_STREAM,
    SC_INPUT_STREAM,      // for the next step's rows
    SC_COLLECTIVE_STREAM, // for NCCL
    SC_STREAMS,
} sc_gpu_stream;

typedef enum {
    SC_GPU_WELL,
    SC_GPU_UNFIT,  // this machine cannot give what was asked for
    SC_GPU_FULL,   // its memory ran out
    SC_HOST_FULL,  // no more of the host's could be pinned
    SC_GPU_BROKEN, // any other failure
} sc_fault_kind;

typedef struct {
    sc_fault_kind kind;
    char text[320];
} sc_gpu_fault;

// The first member of the module's own record.
typedef struct {
    const struct sc_gpu_driver *driver;
    int number; // as CUDA counts
    char name[256];
    size_t memory; // in all
    sc_gpu_fault fault;
} sc_gpu;

typedef struct sc_event sc_event;

// A copy of pinned memory is only queued. Any other memory of the host's has been read, or written,
// when the call returns.
typedef enum { SC_FROM_HOST, SC_TO_HOST, SC_FROM_PINNED, SC_TO_PINNED } sc_direction;

// One GPU's part in a sum or a broadcast of an array of floats.
typedef struct {
    size_t count;
    const void *own;
    void *result;
} sc_exchanged;

// A table in a GPU's memory. A row is a key and then `width` floats, as in a checkpoint.
typedef struct {
    size_t width;
    uint32_t slab_bits; // a slab holds 2^slab_bits rows
    void *const *slabs;
    uint32_t *rows; // how many there are
    // Open addressing. A slot is 0, or part of a key's hash above its row's number plus one.
    uint64_t *slots;
    uint32_t slot_count;
} sc_gpu_table;

// How a new row starts: `drawn` values from the table's stream and the key, and then zeros.
typedef struct {
    sc_init_kind kind;
    double value;
    size_t drawn;
    uint64_t stream;
} sc_first_row;

// Arrays with an element for each id, but for `count`; `starts` has one more.
typedef struct {
    uint64_t *keys;
    uint32_t *count, *index;
    uint32_t *starts, *places, *rows; // as in sc_segments
} sc_distinct;

// The kernels that only a GPU needs. They work in float32.
typedef struct {
    // Lists the distinct ids in the order of sc_scramble, which is shard by shard, and gives each
    // id its place among them. That index's segments come of the same sort.
    void (*distinct)(size_t n, const uint64_t *ids, const sc_distinct *found);
    // The result lies in the stream's scratch space.
    sc_segments (*sort_index)(size_t n, const uint32_t *index, size_t height);

    // Gives each of the distinct keys its row's address, and copies the row's first `width` floats.
    // An unknown key gets a new row, for which the table has room, or with `first` NULL reads as 0.
    void (*pull)(const sc_gpu_table *table, const sc_first_row *first, size_t count,
                 const uint64_t *keys, void **addresses, size_t width, void *weights);
    // Enters the rows of an outgrown index in the table's, which is zeroed.
    void (*reindex)(const sc_gpu_table *table, const uint64_t *old_slots, uint32_t old_count);

    // Sets the flag to 1 unless all are finite.
    void (*flag_non_finite)(size_t n, const void *x, uint32_t *flag);
    // sc_math's sum_squares of each `term` elements; the last term may be shorter.
    void (*squares)(size_t n, size_t term, const void *x, double *sums);
} sc_gpu_kernels;

// The module must be of the same build as the command. These tell when its tables are not.
#define SC_GPU_DRIVER_SIZES \
    { sizeof(sc_gpu_driver), sizeof(sc_gpu_kernels), sizeof(sc_math), sizeof(sc_gpu) }

typedef struct sc_gpu_driver {
    size_t sizes[4];
    const char *version; // Scull's

    // NULL, with the reason in `fault`, if it cannot be opened. With `tf32`, products may round
    // their operands to 10 bits.
    sc_gpu *(*open)(int number, bool tf32, sc_gpu_fault *fault);
    void (*close)(sc_gpu *gpu);
    // Joins two or more GPUs for `allreduce` and `broadcast`.
    void (*connect)(sc_gpu *const *gpus, size_t count);
    // Ends any sum that is under way. Call it before releasing anything after a failure, since a
    // sum that one GPU will never join holds up the others for ever.
    void (*disconnect)(sc_gpu *gpu);

    // Also empties the stream's scratch space.
    void (*use)(sc_gpu *gpu, sc_gpu_stream stream);

    // Pinned memory is the host's. Any GPU can copy to and from it.
    void *(*allocate)(size_t bytes, bool pinned);
    // Waits for all that the GPU has queued, which may still use the block.
    void (*release)(void *block, bool pinned);
    // Memory for the stream's work until the next `use` of it.
    void *(*scratch)(size_t bytes);
    size_t (*free_memory)(void);

    void (*copy)(sc_direction direction, size_t bytes, const void *from, void *to);
    void (*zero)(size_t bytes, void *block);

    // An event marks the end of what a stream held when it was last recorded. `*event` starts as
    // NULL, which has always happened.
    void (*record)(sc_event **event);
    void (*follow)(sc_event *event); // makes the stream's later work wait for it
    void (*await)(sc_event *event);  // makes the caller wait for it
    void (*forget)(sc_event **event);
    void (*finish)(void); // makes the caller wait for the stream

    // Sums `count` arrays over connected GPUs, as one operation on their collective streams.
    // `arrays` is by GPU, then array.
    void (*allreduce)(sc_gpu *const *gpus, size_t gpu_count, const sc_exchanged *arrays,
                      size_t count);
    // In the same way, gives them all the arrays of gpus[root].
    void (*broadcast)(sc_gpu *const *gpus, size_t gpu_count, size_t root,
                      const sc_exchanged *arrays, size_t count);

    const sc_math *f32;
    const sc_gpu_kernels *kernels;
} sc_gpu_driver;
