"""Images, and the normalisation of their channels."""

from functools import partial

import torch
from torch.nn import functional

from ops.oracle import Case, batch, with_internal_outputs


def draw_images(d, channels, sides):
    layout = d.choice("NCHW", "NHWC")
    shape = (channels, *sides) if layout == "NCHW" else (*sides, channels)
    return dict(x=d.batch((d.rows(3), *shape)), layout=layout)


def in_either_layout(reference):
    def wrapped(x, layout, **rest):
        # PyTorch's functions differ over an empty batch, so they all get one more image.
        x = torch.cat([x, x.new_ones((1, *x.shape[1:]))])
        out = reference(x if layout == "NCHW" else x.movedim(-1, 1).contiguous(), **rest)[:-1]
        return out if layout == "NCHW" else out.movedim(1, -1)

    return wrapped


def each_axis(d, rank, most, least=1):
    return [d.size(most, least) for _ in range(rank)]


def draw_windows(d, rank):
    """Returns the sides of images, and of a window that fits them with these attributes."""
    taps, dilation = each_axis(d, rank, 3), each_axis(d, rank, 2)
    padding = each_axis(d, rank, 3, least=0)
    stride = d.choice([1] * rank, each_axis(d, rank, 3))
    least = [(t - 1) * step + 1 - 2 * p for t, step, p in zip(taps, dilation, padding, strict=True)]
    sides = [max(side, 1) + d.size(5, least=0) for side in least]
    return sides, taps, dict(stride=stride, padding=padding, dilation=dilation)


def draw_conv(rank, d):
    sides, taps, attrs = draw_windows(d, rank)
    groups, channels, filters = d.size(3), d.choice(d.size(19), 1, 16), d.size(19)
    weight = d.floats((groups * filters, channels, *taps))
    bias = dict(bias=d.floats(groups * filters)) if d.flag() else {}
    images = draw_images(d, groups * channels, sides)
    return dict(weight=weight, groups=groups, **images, **bias, **attrs)


def draw_large_conv(d):
    """Many tiles, which end within lines."""
    weight = d.floats((d.size(40), 32, 3, 3))
    return dict(weight=weight, padding=1, stride=d.size(2), **draw_images(d, 32, (23, 29)))


def draw_transposed(d):
    _, taps, attrs = draw_windows(d, 2)
    groups, channels, filters = d.size(3), d.size(5), d.size(19)
    return dict(
        weight=d.floats((groups * channels, filters, *taps)),
        bias=d.floats(groups * filters),
        groups=groups,
        output_padding=[d.integer(0, stride - 1) for stride in attrs["stride"]],
        **draw_images(d, groups * channels, [2 * p + d.size(3) for p in attrs["padding"]]),
        **attrs,
    )


def draw_pool(rank, mode, d):
    window = each_axis(d, rank, 4)
    drawn = draw_images(d, d.size(35), [side + d.size(4, least=0) for side in window])
    drawn["x"] = batch(drawn["x"].round())  # for ties
    return dict(
        kernel_size=window,
        stride=d.choice(None, each_axis(d, rank, 3)),
        padding=[d.integer(0, side // 2) for side in window],
        mode=mode,
        ceil_mode=d.flag(),
        count_include_pad=d.flag(),
        **drawn,
    )


@in_either_layout
def pool(x, mode, count_include_pad, **attrs):
    if mode == "max":
        return getattr(functional, f"max_pool{x.ndim - 2}d")(x, **attrs)
    attrs["stride"] = attrs["stride"] or attrs["kernel_size"]
    average = getattr(functional, f"avg_pool{x.ndim - 2}d")
    return average(x, count_include_pad=count_include_pad, **attrs)


def draw_im2col(d):
    sides, taps, attrs = draw_windows(d, 2)
    return dict(kernel_size=taps, **draw_images(d, d.size(3), sides), **attrs)


def draw_resize(d):
    images = draw_images(d, d.size(3), each_axis(d, 2, 12))
    return dict(size=[d.integer(1, 20), d.integer(1, 20)], align_corners=d.flag(), **images)


def draw_lrn(d):
    images = draw_images(d, d.size(9), each_axis(d, d.integer(1, 3), 3))
    return dict(size=d.size(7), alpha=d.choice(0.1, 2.0), beta=0.6, k=d.choice(1.0, 2.0), **images)


def draw_batch_norm(d):
    channels, sides = d.size(35), each_axis(d, d.round % 4, 9)
    drawn = draw_images(d, channels, sides)
    if drawn["x"].size == channels:  # PyTorch refuses the variance of one value
        drawn["x"] = d.batch((2, *drawn["x"].shape[1:]))
    vectors = {name: d.floats(channels, 0.5, 2) for name in ("scale", "bias", "mean", "variance")}
    return dict(eps=0.01, training=d.flag(), **drawn, **vectors)


def batch_norm(x, layout, scale, bias, mean, variance, eps, training):
    first = x if layout == "NCHW" else x.movedim(-1, 1).contiguous()
    if len(x) == 0:
        return x + 0 * (scale + bias).sum()
    # With a momentum of 1, the running statistics become the batch's.
    out = functional.batch_norm(first, mean, variance, scale, bias, training, 1.0, eps)
    return out if layout == "NCHW" else out.movedim(1, -1), None, mean * len(x), variance * len(x)


CASES = [
    Case("conv2d", partial(draw_conv, 2), in_either_layout(functional.conv2d), rounds=16),
    Case("conv2d", draw_large_conv, in_either_layout(functional.conv2d), label="large"),
    Case("conv3d", partial(draw_conv, 3), in_either_layout(functional.conv3d), rounds=8),
    Case("conv2d_transpose", draw_transposed, in_either_layout(functional.conv_transpose2d)),
    *(
        Case(f"pool{rank}d", partial(draw_pool, rank, mode), pool, label=mode, rounds=10)
        for rank in (2, 3)
        for mode in ("max", "mean")
    ),
    Case("im2col", draw_im2col, in_either_layout(functional.unfold)),
    Case(
        "bilinear_interp",
        draw_resize,
        in_either_layout(partial(functional.interpolate, mode="bilinear")),
        rounds=16,
    ),
    Case("lrn", draw_lrn, in_either_layout(functional.local_response_norm), rounds=10),
    Case(
        with_internal_outputs("batch_norm"),
        draw_batch_norm,
        batch_norm,
        constants=("mean", "variance"),
        rounds=16,
    ),
]
