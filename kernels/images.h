// Kernels for batches of images, under the rules of kernels/math.h. Unless noted, the CPU's take
// them with the channels last, and a GPU's with the channels first.
#pragma once

#include "kernels/math.h"

enum { SC_SPACE_AXES = 3 };

// A window's way along one axis. At position o of `out`, its tap t lies on element
// o * stride - padding + t * dilation of `in`.
typedef struct {
    int64_t in, out, taps, stride, padding, dilation;
} sc_sweep;

// Windows on images x, with a pixel of y for each. The axes are depth, height and width, and flat
// images have a depth of 1.
typedef struct {
    size_t images, channels; // of x
    int rank;                // 2 or 3
    sc_sweep axes[SC_SPACE_AXES];
} sc_windows;

// The product of one field of sc_sweep over the axes.
#define SC_VOLUME(windows, field) \
    ((size_t)((windows)->axes[0].field * (windows)->axes[1].field * (windows)->axes[2].field))

// Its weights are [filters, channels / groups, taps].
typedef struct {
    sc_windows windows;
    size_t filters, groups;
} sc_conv;

typedef struct {
    sc_windows windows;
    bool mean;           // else the largest
    bool counts_padding; // among what a mean is divided by
} sc_pooling;

// Some neighbouring pixels of y, counted over all images, and some neighbouring channels of x.
typedef struct {
    size_t first, count;
    size_t first_channel, channels;
} sc_patches;

// From x[outer, in[0], in[1], inner] to y[outer, out[0], out[1], inner].
typedef struct {
    size_t outer, inner;
    int64_t in[2], out[2];
    bool align_corners;
} sc_resize;

// Each x[outer, length, inner] over (k + alpha * mean square)^beta, the mean being of `size`
// neighbours along the middle axis.
typedef struct {
    sc_axis axis;
    size_t size;
    double alpha, beta, k;
} sc_lrn;

typedef struct sc_images_math {
    // Adds bias[length] to y[outer, length, inner]. On the CPU, `inner` is 1.
    void (*add_bias)(sc_axis axis, const void *bias, void *y);

    void (*pool)(const sc_pooling *pooling, const void *x, void *y);
    void (*pool_grad)(const sc_pooling *pooling, const void *x, const void *y, const void *dy,
                      void *dx);

    // y[images, channels, taps, windows], and its gradient. Both have the channels first.
    void (*unfold)(const sc_windows *windows, const void *x, void *y);
    void (*fold)(const sc_windows *windows, const void *dy, void *dx);

    void (*resize)(const sc_resize *resize, const void *x, void *y);
    void (*resize_grad)(const sc_resize *resize, const void *dy, void *dx);

    void (*lrn)(const sc_lrn *lrn, const void *x, void *y);
    void (*lrn_grad)(const sc_lrn *lrn, const void *x, const void *y, const void *dy, void *dx);

    // Only a GPU has these: a convolution, and its gradients.
    void (*convolve)(const sc_conv *conv, const void *x, const void *weights, void *y);
    void (*convolve_back)(const sc_conv *conv, const void *dy, const void *weights, void *dx);
    void (*weights_grad)(const sc_conv *conv, const void *x, const void *dy, void *dweights);

    // Only the CPU has the rest, which are pieces for its threads to share.

    // Copies what the windows see into rows[count, taps, channels], or adds such rows to x.
    void (*gather_patches)(const sc_windows *windows, sc_patches patches, const void *x,
                           void *rows);
    void (*add_patches)(const sc_windows *windows, sc_patches patches, const void *rows, void *x);

    // What sc_math's `normalize` begins with, and what its `normalize_grad` ends with. `dscale`
    // and `dbias` are those of `total` rows, of which these are some.
    void (*moments)(size_t rows, size_t width, const void *x, void *moments);
    void (*normalize_slopes)(const sc_norm *norm, size_t total, const void *dscale,
                             const void *dbias, const void *dy, void *dx);
    // The moments of `rows`, from parts[.., 2, width] of `part` rows each, but for the last.
    void (*merge_moments)(size_t rows, size_t part, size_t width, const void *parts, void *moments);
} sc_images_math;
