// What the operators on images share: their shapes in either layout, and their windows.
#pragma once

#include "common/ops/arrays.h"
#include "kernels/images.h"

// The CPU's products and vectors run along the channels, and cuDNN has the most for NCHW.
// clang-format off
#define SC_IMAGE_KERNELS(run, suits_cuda) \
    {{SC_CPU, SC_F32, run, NULL, SC_NHWC}, {SC_CPU, SC_F64, run, NULL, SC_NHWC}, \
     {SC_CUDA, SC_F32, run, suits_cuda, SC_NCHW}}

// Slots of a gradient operator.
#define SC_IMAGE_OUT {"Out", SC_SLOT_IMAGE, {SC_OF_OUTPUT, 0}}
#define SC_IMAGE_OUT_GRAD {"OutGrad", SC_SLOT_IMAGE, {SC_OF_OUTPUT_GRAD, 0}}
// clang-format on

// The first attributes of every operator with windows.
enum { SC_LAYOUT, SC_STRIDE, SC_PADDING, SC_WINDOW_ATTR_COUNT };
#define SC_WINDOW_ATTRS SC_ATTR_LAYOUT, SC_ATTR_INTS("stride"), SC_ATTR_INTS("padding")

// The axis of the channels in the operator's first input.
static inline int sc_channel_axis(const sc_call *call) {
    return sc_call_layout(call) == SC_NHWC ? sc_in(call, 0)->shape.rank - 1 : 1;
}

// Images in the operator's layout, seen along their channels.
static inline sc_axis sc_along_channels(const sc_call *call, const sc_tensor *images) {
    return sc_along(&images->shape, sc_channel_axis(call));
}

// Checks that the first input is images with `rank` axes of space, and starts windows of one tap on
// them. While the program is built, `images` and each `in` may be SC_ANY.
SC_MUST_USE sc_status sc_start_windows(const sc_call *call, int rank, sc_windows *windows);

// Reads an attribute with a value for each axis of space, or one for all, into that field of each
// sweep. An empty one changes nothing.
#define SC_READ_AXES(call, attr, least, windows, field) \
    sc_read_axes((call), (attr), (least), (windows), offsetof(sc_sweep, field))
SC_MUST_USE sc_status sc_read_axes(const sc_call *call, int attr, int64_t least,
                                   sc_windows *windows, size_t field);

// Sets each `out`. With `overhang`, a last window may reach beyond the padding.
SC_MUST_USE sc_status sc_count_windows(const sc_call *call, bool overhang, sc_windows *windows);

// Makes the first output like the first input, but with these channels and each sweep's `out`.
void sc_type_images(const sc_call *call, const sc_windows *windows, int64_t channels);

// Calls `task` for runs of images that together make up the first input's, on the pool's threads.
// A GPU takes them all at once.
typedef void (*sc_images_task)(const sc_call *call, const void *context, size_t first,
                               size_t count);
SC_MUST_USE sc_status sc_share_images(const sc_call *call, sc_images_task task,
                                      const void *context);

static inline void *sc_image_at(const sc_tensor *images, size_t index) {
    return sc_element_at(images, index * sc_width(images));
}
