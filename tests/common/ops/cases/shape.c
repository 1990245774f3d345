// The operators that rearrange elements.
#include "tests/common/ops/cases/cases.h"

// From [a, b, c] to [c, a, b].
REFERENCE(last_axis_first) {
    return X[i % (t->a * t->b) * t->c + i / (t->a * t->b)];
}

REFERENCE(inner_axes_swapped) {
    size_t within = i % (2 * t->b);
    return X[i - within + within % t->b * 2 + within / t->b];
}

// Of [a, 2, c], [a, 1, c] and [a, 4, c].
REFERENCE(joined) {
    size_t row = i / (7 * t->c);
    size_t at = i % (7 * t->c);
    if (at < 2 * t->c)
        return X[row * 2 * t->c + at];
    return at < 3 * t->c ? Y[(row - 2) * t->c + at] : t->in[2][(row * 4 - 3) * t->c + at];
}

// From [a, 7, c].
REFERENCE(from_2_to_5) {
    return X[(i / (3 * t->c) * 7 + 2) * t->c + i % (3 * t->c)];
}

// clang-format off
static const op_case cases[] = {
    {&sc_op_reshape, {{"a6c"}}, {{"a6c11"}}, identity, {LIST("shape", 0, 6, 0, 1, 1)}},
    {&sc_op_reshape, {{"a26", SEQUENCES}}, {{"aC", SEQUENCES}}, identity, {LIST("shape", 0, 12)},
     .nonzero = "c"},
    {&sc_op_concat, {{"a2c"}, {"a1c"}, {"a4c"}}, {{"a7c"}}, joined},
    {&sc_op_slice, {{"a7c"}}, {{"a3c"}}, from_2_to_5, {SC_INT("start", 2), SC_INT("end", 5)}},
    {&sc_op_transpose, {{"abc"}}, {{"cab"}}, last_axis_first, {LIST("axes", 2, 0, 1)}},
    {&sc_op_transpose, {{"ab2", SEQUENCES}}, {{"a2b", SEQUENCES}}, inner_axes_swapped,
     {LIST("axes", 0, 2, 1)}, .nonzero = "c"},
    {&sc_op_reshape, {{"a26", SEQUENCES}}, {{"a34", SEQUENCES}}, identity,
     {LIST("shape", -1, 3, 4)}, .nonzero = "c"},
    {&sc_op_squeeze, {{"a131"}}, {{"a3"}}, identity},
    {&sc_op_transpose, {{"abc", .as = AS_BOOL}}, {{"cab", .as = AS_BOOL}}, last_axis_first,
     {LIST("axes", -1, 0, 1)}},
    {&sc_op_concat, {{"a2c", .as = AS_F16}, {"a1c", .as = AS_F16}, {"a4c", .as = AS_F16}},
     {{"a7c", .as = AS_F16}}, joined},
    {&sc_op_split, {{"ab7", SEQUENCES}}, {{"ab2", SEQUENCES}, {"ab0", SEQUENCES}, {"ab5", SEQUENCES}},
     .settings = {SC_INT("axis", -1), LIST("sections", 2, 0, 5)}, .nonzero = "c"},
    {&sc_op_stack, {{"ab"}, {"ab"}, {"ab"}}, {{"a3b"}}},
    {&sc_op_tile, {{"a23"}}, {{"a49"}}, .settings = {LIST("repeats", 2, 3)}},
    {&sc_op_slice, {{"a9c"}}, {{"a3c"}}, .settings = {SC_INT("start", -8), SC_INT("step", 3)}},
    {&sc_op_crop, {{"a57", SEQUENCES}}, {{"a24", SEQUENCES}},
     .settings = {LIST("offsets", 0, 1, 3), LIST("shape", -1, 2, -1)}, .nonzero = "c"},
    {&sc_op_pad, {{"a23", SEQUENCES}}, {{"a36", SEQUENCES}},
     .settings = {LIST("pad", 1, 2, 0, 1), SC_NUMBER("value", 7)}, .nonzero = "c"},
    {&sc_op_pad, {{"a34"}}, {{"a69"}},
     .settings = {LIST("pad", 3, 2, 1, 2), SC_CHOICE("mode", "reflect")}},
    {&sc_op_multiplex, {{"ab"}, {"ab"}, {"ab"}, {"a1", .as = AS_I64, .high = 2.99}}, {{"ab"}}},
};

static const refusal refusals[] = {
    {"concat: X has shape [3, 4]; expected [2, ?]", {&sc_op_concat, {{"23"}, {"34"}}}},
    {"concat: X [?, 3] needs a fixed size",
     {&sc_op_concat, {{"a3"}, {"23"}}, .settings = {SC_INT("axis", 0)}}},
    {"slice: start and end must", {&sc_op_slice, {{"23"}}, .settings = {SC_INT("end", 4)}}},
    {"slice: start and end must",
     {&sc_op_slice, {{"23"}}, .settings = {SC_INT("start", 2), SC_INT("end", 1)}}},
    {"slice: start and end must", {&sc_op_slice, {{"23"}}, .settings = {SC_INT("start", -4)}}},
    {"reshape: X [?, 3] cannot take the shape",
     {&sc_op_reshape, {{"a3"}}, .settings = {LIST("shape", 0, 4)}}},
    {"reshape: shape must", {&sc_op_reshape, {{"23"}}, .settings = {LIST("shape", -1, -1)}}},
    {"reshape: X [2, 3] cannot take the shape [?, 4]",
     {&sc_op_reshape, {{"23"}}, .settings = {LIST("shape", -1, 4)}}},
    {"squeeze: X has shape [2, 3]; expected a size of 1 along axis 1",
     {&sc_op_squeeze, {{"23"}}, .settings = {LIST("axes", -1)}}},
    {"transpose: axes must list each", {&sc_op_transpose, {{"23"}}, .settings = {LIST("axes", 1)}}},
    {"stack: X has shape [3]; expected [2]", {&sc_op_stack, {{"2"}, {"3"}}}},
    {"stack: X has shape [1, 1, 1, 1, 1, 1]; expected at most 5", {&sc_op_stack, {{"111111"}}}},
    {"split: sections must",
     {&sc_op_split, {{"23"}}, {{""}, {""}}, .settings = {LIST("sections", 1, 1)}}},
    {"split: sections must",
     {&sc_op_split, {{"23"}}, {{""}, {""}}, .settings = {LIST("sections", 4, -1)}}},
    {"tile: repeats must be 0 or more", {&sc_op_tile, {{"2"}}, .settings = {LIST("repeats", -1)}}},
    {"tile: Out is too large", {&sc_op_tile, {{"2"}}, .settings = {LIST("repeats", INT64_MAX)}}},
    {"crop: shape and offsets must have", {&sc_op_crop, {{"23"}}, .settings = {LIST("shape", 1)}}},
    {"crop: shape and offsets must lie within X [2, 3] along axis 1",
     {&sc_op_crop, {{"23"}}, .settings = {LIST("shape", 2, 2), LIST("offsets", 0, 2)}}},
    {"pad: pad must have a pair", {&sc_op_pad, {{"2"}}, .settings = {LIST("pad", 1, 1, 1, 1)}}},
    {"pad: pad must have widths", {&sc_op_pad, {{"2"}}, .settings = {LIST("pad", 1, -1)}}},
    {"pad: pad is wider than what X [2] has",
     {&sc_op_pad, {{"2"}}, .settings = {LIST("pad", 0, 2), SC_CHOICE("mode", "reflect")}}},
    {"pad: value is only for",
     {&sc_op_pad, {{"2"}}, .settings = {SC_NUMBER("value", 1), SC_CHOICE("mode", "reflect")}}},
    {"multiplex: Index has shape [3]; expected [2]", {&sc_op_multiplex, {{"23"}, {"3", IDS_I32}}}},
    {"multiplex: Index is float32; expected int32", {&sc_op_multiplex, {{"23"}, {"2"}}}},
};
// clang-format on

const op_family shape_family = {CASES(cases), REFUSALS(refusals)};
