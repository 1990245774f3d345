// Images. tests/python/ops/images.py compares their values with PyTorch's.
#include "tests/common/ops/cases/cases.h"

#define NHWC SC_CHOICE("layout", "NHWC")
#define MEAN SC_CHOICE("mode", "mean")

// Two sizes are drawn: a images, of b channels.
static void few_images(trial *t) {
    t->a %= 3;
    t->b = t->b % 36 + 1;
}

static void few_channels(trial *t) {
    t->a %= 4;
    t->b = t->b % 9 + 1;
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_conv2d, {{"ab43"}, {"Hb32"}, {"H"}}, {{"aH42"}}, NULL, {LIST("padding", 1, 0)},
     .product = true, .derive = few_channels},
    {&sc_op_conv2d, {{"2654"}, {"6232"}}, {{"2256"}}, NULL,
     {NHWC, SC_INT("groups", 2), LIST("stride", 2, 1), LIST("dilation", 2), LIST("padding", 1)},
     .fixed = {1}, .product = true},
    {&sc_op_conv2d, {{"2455"}, {"4133"}}, {{"2455"}}, NULL,
     {SC_INT("groups", 4), LIST("padding", 1)}, .fixed = {1}, .product = true},
    // Several tiles, which cut lines and images, and two strands of them.
    {&sc_op_conv2d, {{"5BBW", .low = -0.5, .high = 0.5}, {"3W33"}, {"3"}}, {{"5BB3"}}, NULL,
     {NHWC, LIST("padding", 1)}, .fixed = {1}, .product = true},
    {&sc_op_conv2d, {{"2GFF", .low = -0.5, .high = 0.5}, {"2G77"}}, {{"22BB"}}, NULL,
     {LIST("stride", 2), LIST("padding", 6)}, .fixed = {1}, .product = true},
    {&sc_op_conv3d, {{"ab332"}, {"3b212"}, {"3"}}, {{"a3421"}}, NULL,
     {LIST("padding", 1, 0, 0), LIST("stride", 1, 2, 1)}, .product = true, .derive = few_channels},
    {&sc_op_conv3d, {{"2433G"}, {"48222"}}, {{"22224"}}, NULL,
     {NHWC, SC_INT("groups", 2), LIST("dilation", 2, 1, 1)}, .fixed = {1}, .product = true,
     .on_cpu = true},
    {&sc_op_conv3d, {{"2333G"}, {"48222"}}, {{"22224"}}, NULL, {NHWC, SC_INT("groups", 2)},
     .fixed = {1}, .product = true},
    {&sc_op_conv2d_transpose, {{"a323"}, {"3b32"}, {"b"}}, {{"ab44"}}, NULL,
     {LIST("stride", 2), LIST("padding", 1), LIST("output_padding", 1, 0)}, .product = true,
     .derive = few_channels},
    {&sc_op_conv2d_transpose, {{"2324"}, {"4822"}, {"G"}}, {{"254G"}}, NULL,
     {NHWC, SC_INT("groups", 2), LIST("dilation", 2)}, .fixed = {1}, .product = true},

    {&sc_op_pool2d, {{"ab45"}}, {{"ab22"}}, NULL, {LIST("kernel_size", 2)}, .derive = few_images},
    {&sc_op_pool2d, {{"a43b"}}, {{"a22b"}}, NULL,
     {NHWC, LIST("kernel_size", 3), LIST("stride", 2), LIST("padding", 1)}, .derive = few_images},
    {&sc_op_pool2d, {{"a33b"}}, {{"a32b"}}, NULL,
     {NHWC, MEAN, LIST("kernel_size", 3, 2), LIST("stride", 1, 2), LIST("padding", 1)},
     .derive = few_images},
    {&sc_op_pool2d, {{"2355"}}, {{"2333"}}, NULL,
     {MEAN, LIST("kernel_size", 2), SC_BOOL("ceil_mode", true)}, .fixed = {1}, .on_cpu = true},
    {&sc_op_pool3d, {{"2H434"}}, {{"2H223"}}, NULL,
     {LIST("kernel_size", 2), LIST("stride", 2, 1, 1)}, .fixed = {1}},
    {&sc_op_pool3d, {{"23343"}}, {{"22223"}}, NULL,
     {NHWC, MEAN, LIST("kernel_size", 3), LIST("stride", 2), LIST("padding", 1),
      SC_BOOL("count_include_pad", false)}, .fixed = {1}},

    {&sc_op_im2col, {{"a243"}}, {{"aC8"}}, NULL,
     {LIST("kernel_size", 3, 2), LIST("padding", 1, 0)}, .derive = few_images},
    {&sc_op_im2col, {{"2753"}}, {{"26C"}}, NULL,
     {NHWC, LIST("kernel_size", 2), LIST("stride", 2), LIST("dilation", 2)}, .fixed = {1}},
    {&sc_op_bilinear_interp, {{"ab25"}}, {{"ab53"}}, NULL, {LIST("size", 5, 3)},
     .derive = few_channels},
    {&sc_op_bilinear_interp, {{"a73b"}}, {{"a44b"}}, NULL,
     {NHWC, LIST("size", 4), SC_BOOL("align_corners", true)}, .derive = few_channels},
};

static const refusal refusals[] = {
    {"conv2d: X has shape [2, 3, 4]; expected 4", {&sc_op_conv2d, {{"234"}, {"5333"}}}},
    {"conv2d: Weight has shape [5, 2, 3, 3]; expected [5, 3, 3, 3]",
     {&sc_op_conv2d, {{"2344"}, {"5233"}}}},
    {"conv2d: Weight has shape [5, 3, 0, 3]", {&sc_op_conv2d, {{"2344"}, {"5303"}}}},
    {"conv2d: Bias has shape [3]; expected [5]", {&sc_op_conv2d, {{"2344"}, {"5333"}, {"3"}}}},
    {"expected a side of at least 5", {&sc_op_conv2d, {{"2344"}, {"5335"}}}},
    {"expected sides from 1", {&sc_op_conv2d, {{"2304"}, {"5311"}}}},
    {"expected a known number of channels", {&sc_op_conv2d, {{"2044"}, {"5311"}}}},
    {"groups is 0", {&sc_op_conv2d, {{"2444"}, {"4433"}}, .settings = {SC_INT("groups", 0)}}},
    {"groups is 2", {&sc_op_conv2d, {{"2444"}, {"5233"}}, .settings = {SC_INT("groups", 2)}}},
    {"stride has 0", {&sc_op_conv2d, {{"2344"}, {"5333"}}, .settings = {LIST("stride", 1, 0)}}},
    {"padding has 3 values; expected 1 or 2",
     {&sc_op_conv2d, {{"2344"}, {"5333"}}, .settings = {LIST("padding", 1, 1, 1)}}},
    {"conv3d: Out is too large",
     {&sc_op_conv3d, {{"23444"}, {"53333"}}, .settings = {LIST("padding", 1 << 20)}}},
    {"Weight has shape [5, 3, 2, 2]; expected [3, 3, 2, 2]",
     {&sc_op_conv2d_transpose, {{"2344"}, {"5322"}}}},
    {"output_padding has 1",
     {&sc_op_conv2d_transpose, {{"2344"}, {"3522"}}, .settings = {LIST("output_padding", 1)}}},
    {"leaves nothing",
     {&sc_op_conv2d_transpose, {{"2344"}, {"3522"}}, .settings = {LIST("padding", 3)}}},
    {"pool2d: kernel_size is missing", {&sc_op_pool2d, {{"2344"}}}},
    {"expected at most half of kernel_size",
     {&sc_op_pool2d, {{"2344"}}, .settings = {LIST("kernel_size", 3), LIST("padding", 2)}}},
    {"im2col: kernel_size is missing", {&sc_op_im2col, {{"2344"}}}},
    {"bilinear_interp: size has 0",
     {&sc_op_bilinear_interp, {{"2344"}}, .settings = {LIST("size", 0)}}},
};
// clang-format on

const op_family images_family = {CASES(cases), REFUSALS(refusals)};
