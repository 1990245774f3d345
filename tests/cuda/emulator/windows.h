// What cuDNN's convolution and pooling share: windows that slide over two or three axes.
#pragma once

#include <algorithm>
#include <array>

#include "tests/cuda/emulator/tensor.h"

namespace emulator {

// Depth, height and width. An axis that is not there has a window of one, and no padding.
using Triple = std::array<long, 3>;

inline Triple triple(int count, const int *values, long absent) {
    Triple result = {absent, absent, absent};
    std::copy_n(values, count, result.end() - count);
    return result;
}

inline Triple sides(const Shape &shape) {
    return {long(shape.d), long(shape.h), long(shape.w)};
}

inline size_t volume(const Triple &t) {
    return t[0] * t[1] * t[2];
}

struct Sweep {
    int rank = 0; // until it is set
    Triple padding = {}, stride = {}, dilation = {};
};

inline cudnnStatus_t read_sweep(int rank, const int *padding, const int *stride,
                                const int *dilation, Sweep *sweep) {
    REQUIRE(rank == 2 || rank == 3, CUDNN_STATUS_NOT_SUPPORTED, "there are not 2 or 3 axes");
    for (int i = 0; i < rank; i++)
        REQUIRE(padding[i] >= 0 && stride[i] > 0 && dilation[i] > 0, CUDNN_STATUS_BAD_PARAM,
                "a padding is negative, or a stride or dilation is not positive");
    *sweep = {rank, triple(rank, padding, 0), triple(rank, stride, 1), triple(rank, dilation, 1)};
    return CUDNN_STATUS_SUCCESS;
}

inline cudnnStatus_t check_sweep(const Sweep &s, const Triple &window, const Shape &x,
                                 const Shape &y) {
    REQUIRE(x.rank == s.rank + 2 && y.rank == x.rank && x.n == y.n, CUDNN_STATUS_BAD_PARAM,
            "the ranks or the batch sizes differ");
    for (size_t i = 0; i < window.size(); i++) {
        const long room = sides(x)[i] + 2 * s.padding[i] - ((window[i] - 1) * s.dilation[i] + 1);
        REQUIRE(room >= 0 && sides(y)[i] == 1 + room / s.stride[i], CUDNN_STATUS_BAD_PARAM,
                "the result's sides are not those that the windows give");
    }
    return CUDNN_STATUS_SUCCESS;
}

// Calls visitor(tap, pixel of x) for the taps that the window at a pixel of y has inside the image.
template <class Visitor>
void for_each_tap(const Sweep &s, const Triple &window, const Shape &x, const Shape &y,
                  size_t pixel, Visitor visitor) {
    const Triple at = {long(pixel / y.w / y.h), long(pixel / y.w % y.h), long(pixel % y.w)};
    for (long tap = 0; tap < long(volume(window)); tap++) {
        const Triple offset = {tap / window[2] / window[1], tap / window[2] % window[1],
                               tap % window[2]};
        long source = 0;
        bool is_inside = true;
        for (size_t i = 0; i < at.size(); i++) {
            const long place = at[i] * s.stride[i] + offset[i] * s.dilation[i] - s.padding[i];
            is_inside &= place >= 0 && place < sides(x)[i];
            source = source * sides(x)[i] + place;
        }
        if (is_inside)
            visitor(size_t(tap), size_t(source));
    }
}

} // namespace emulator
