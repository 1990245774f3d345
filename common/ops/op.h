// What a file that defines operators includes.
#pragma once

#include "common/graph/builder.h"
#include "common/graph/call.h"
#include "common/ops/registry.h"

// The slots of a gradient operator, each named after what it takes from the forward one.
// clang-format off
#define SC_INPUT(name, slot, flags) {name, flags, {SC_OF_INPUT, slot}}
#define SC_OUTPUT(name, slot) {name, 0, {SC_OF_OUTPUT, slot}}
#define SC_OUTPUT_GRAD(name, slot) {name, 0, {SC_OF_OUTPUT_GRAD, slot}}
#define SC_INPUT_GRAD(name, slot, flags) {name, flags, {SC_OF_INPUT_GRAD, slot}}
// clang-format on
