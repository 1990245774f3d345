// The kernels that work element by element, on the terms of kernels/math.h. An output may be one of
// the inputs of its dtype.
#pragma once

#include "kernels/dtype.h"
#include "kernels/math.h"

// Each is a function of the elements a, b and c and the constants p and q, and may call those in
// kernels/formulas/. A gradient's last operand is the gradient of the result.
// clang-format off
#define SC_FORMULAS(X) \
    X(RELU, a < 0 ? 0 : a) /* NaN passes, so that a run that diverges is seen to */ \
    X(RELU_GRAD, if_positive(a, b)) \
    X(SIGMOID, logistic(a)) \
    X(SIGMOID_GRAD, b * a * (1 - a)) \
    X(TANH, hyperbolic_tangent(a)) \
    X(TANH_GRAD, b * (1 - a * a)) \
    X(SCALED_TANH, q * hyperbolic_tangent(p * a)) \
    X(SCALED_TANH_GRAD, b * (p * q) * (1 - square_of(hyperbolic_tangent(p * a)))) \
    X(SOFTRELU, softplus(clipped(a, -p, p))) \
    X(SOFTRELU_GRAD, fabs(a) <= p ? b * logistic(a) : 0) \
    X(EXP, exponential(a)) \
    X(EXP_GRAD, b * a) \
    X(LOG, logarithm(a)) \
    X(LOG_GRAD, b / a) \
    X(SQRT, sqrt(a)) \
    X(SQRT_GRAD, b / (2 * a)) \
    X(SQUARE, a * a) \
    X(SQUARE_GRAD, b * (2 * a)) \
    X(ABS, fabs(a)) \
    X(ABS_GRAD, if_positive(a, b) - if_positive(-a, b)) \
    X(CLIP, clipped(a, p, q)) \
    X(CLIP_GRAD, a == clipped(a, p, q) ? b : 0) \
    X(SCALE, p * a + q) \
    X(ADD, a + b) \
    X(SUBTRACT, a - b) \
    X(MULTIPLY, a * b) \
    X(DIVIDE, a / b) \
    X(DIVIDE_GRAD_A, c / b) \
    X(DIVIDE_GRAD_B, -c * (a / b / b)) \
    X(MAXIMUM, larger_of(a, b)) \
    X(MAXIMUM_GRAD_A, share_of_larger(a, b, c)) \
    X(MAXIMUM_GRAD_B, share_of_larger(b, a, c)) \
    X(MINIMUM, -larger_of(-a, -b)) \
    X(POW, power_of(a, b)) \
    X(POW_GRAD_A, b == 0 ? 0 : c * (b * power_of(a, b - 1))) \
    X(POW_GRAD_B, a == 0 && b >= 0 ? 0 : c * (power_of(a, b) * logarithm(a))) \
    X(PRELU, a > 0 ? a : b * a) \
    X(PRELU_GRAD_A, a > 0 ? c : c * b) \
    X(PRELU_GRAD_B, a > 0 ? 0 : c * a) \
    /* Steps of the operators that work along axes. */ \
    X(ONE_IF_EQUAL, a == b ? 1 : 0) \
    X(SHARE, a / p) \
    X(ROOT_OF_SHARE, sqrt(a / p)) \
    X(PER_DEVIATION, a == 0 ? 0 : b / (p * a)) \
    X(MINUS_LOG, a - logarithm(b)) \
    X(TIMES_DIFFERENCE, a * (b - c)) \
    X(MINUS_EXP_TIMES, a - exponential(b) * c)
// clang-format on

#define SC_NAME_FORMULA(name, expression) SC_MAP_##name,
typedef enum { SC_FORMULAS(SC_NAME_FORMULA) } sc_formula;
#undef SC_NAME_FORMULA

// y[i] is the formula of a[i], b[i] and c[i]. Operands that it does not use may be NULL.
typedef struct {
    sc_formula formula;
    size_t n;
    void *y;
    const void *a, *b, *c;
    double p, q;
} sc_map;

typedef enum { SC_IS_LESS, SC_IS_EQUAL } sc_relation;

// Lane l has n elements, of which the i-th is offset + spread * a number drawn from (streams[l],
// i).
typedef struct {
    bool normal; // else uniform, from 0 to 1
    size_t lanes, n;
    const uint64_t *streams;
    double offset, spread;
} sc_noise;

struct sc_pointwise_math {
    void (*map)(const sc_map *map);
    void (*noise)(const sc_noise *noise, void *y);

    // The rest are the same in the table of each element type.

    // SCALE, ADD, SUBTRACT, MULTIPLY, MAXIMUM or MINIMUM in int32 or int64, which wrap around.
    void (*map_integers)(const sc_map *map, sc_dtype dtype);
    void (*compare)(sc_relation relation, sc_dtype dtype, size_t n, const void *a, const void *b,
                    void *truth);
    // y[i] = truth[i] ? a[i] : b[i], for elements of `size` bytes.
    void (*choose)(size_t size, size_t n, const void *truth, const void *a, const void *b, void *y);
    // As the operator `cast` says.
    void (*cast)(sc_dtype from, sc_dtype to, size_t n, const void *x, void *y);
};
