// Gathers the families, so that a test can loop over all their cases.
#include <stdlib.h>

#include "tests/common/ops/harness.h"

// clang-format off
#define FAMILIES(X) \
    X(sparse) \
    X(indexing) \
    X(optimizers) \
    X(linear) \
    X(elementwise) \
    X(activations) \
    X(reductions) \
    X(shape) \
    X(losses) \
    X(metrics) \
    X(normalization) \
    X(images) \
    X(sequences) \
    X(recurrent) \
    X(control) \
    X(state) \
    X(distribution)
// clang-format on

#define DECLARE(name) extern const op_family name##_family;
FAMILIES(DECLARE)

#define ENTRY(name) {#name, &name##_family},
static const struct {
    const char *name;
    const op_family *of;
} families[] = {FAMILIES(ENTRY)};

size_t op_case_count(void) {
    size_t count = 0;
    for (size_t f = 0; f < SC_COUNT(families); f++)
        count += families[f].of->case_count;
    return count;
}

// Makes the index count within the family.
static size_t family_of_case(size_t *index) {
    size_t f = 0;
    for (; *index >= families[f].of->case_count; f++)
        *index -= families[f].of->case_count;
    return f;
}

const op_case *op_case_at(size_t index) {
    const op_family *family = families[family_of_case(&index)].of;
    return &family->cases[index];
}

// A case's seed does not depend on the other families.
void check_case_at(size_t index, const sc_device *gpu) {
    const char *only = getenv("SCULL_TEST_ONLY");
    size_t f = family_of_case(&index);
    const op_case *c = &families[f].of->cases[index];
    if (!only || strcmp(only, families[f].name) == 0 || strcmp(only, c->def->name) == 0)
        check_case(c, index, gpu);
}

size_t refusal_count(void) {
    size_t count = 0;
    for (size_t f = 0; f < SC_COUNT(families); f++)
        count += families[f].of->refusal_count;
    return count;
}

const refusal *refusal_at(size_t index) {
    size_t f = 0;
    for (; index >= families[f].of->refusal_count; f++)
        index -= families[f].of->refusal_count;
    return &families[f].of->refusals[index];
}
