#include "tests/support/fixture.h"

#include <math.h>

void fixture_free(fixture *f) {
    sc_arena_free(&f->arena);
}

void *take(fixture *f, size_t count, size_t size) {
    void *block = NULL;
    ck_assert_ok(sc_arena_new(&f->arena, &block, count, size));
    return block;
}

uint32_t *draw_order(fixture *f, size_t count) {
    uint32_t *order = take(f, count, sizeof *order);
    sc_random_order(draw_bits(f), (uint32_t)count, order);
    return order;
}

sc_tensor draw_tensor(fixture *f, sc_dtype dtype, sc_shape shape, double low, double high) {
    sc_tensor tensor = sc_dense(dtype, shape, NULL);
    tensor.data = take(f, sc_elements(&tensor), sc_dtype_size(dtype));
    for (size_t i = 0; i < sc_elements(&tensor); i++)
        set_element(&tensor, i, draw_between(f, low, high));
    return tensor;
}

// The two 16-bit formats, by plain arithmetic, so that they can check the kernels' tricks.
static int fraction_bits(sc_dtype dtype) {
    return dtype == SC_F16 ? 10 : 7;
}

static double from_16_bits(uint16_t bits, int width) {
    int top = 0x7fff >> width;
    int exponent = (bits & 0x7fff) >> width;
    int fraction = bits & ((1 << width) - 1);
    double size =
        ldexp(fraction + ((exponent > 0) << width), SC_MAX(exponent, 1) - top / 2 - width);
    return copysign(exponent < top ? size : fraction ? NAN : INFINITY, bits >> 15 ? -1 : 1);
}

static uint16_t to_16_bits(double value, int width) {
    int top = 0x7fff >> width;
    if (isnan(value))
        return 0x7fff;
    double exponent = fmin(fmax(logb(value), 1 - (top >> 1)), top);
    double units = rint(ldexp(fabs(value), width - (int)exponent));
    double bits = fmin(ldexp(exponent + (top >> 1) - 1, width) + units, top << width);
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | (int)bits);
}

double element(const sc_tensor *tensor, size_t index) {
    switch (tensor->dtype) {
    case SC_F32:
        return ((const float *)tensor->data)[index];
    case SC_F64:
        return ((const double *)tensor->data)[index];
    case SC_I32:
        return ((const int32_t *)tensor->data)[index];
    case SC_BOOLEAN:
        return ((const uint8_t *)tensor->data)[index];
    case SC_F16:
    case SC_BF16:
        return from_16_bits(((const uint16_t *)tensor->data)[index], fraction_bits(tensor->dtype));
    default:
        return (double)((const int64_t *)tensor->data)[index];
    }
}

void set_element(const sc_tensor *tensor, size_t index, double value) {
    if (tensor->dtype == SC_F32)
        ((float *)tensor->data)[index] = (float)value;
    else if (tensor->dtype == SC_F64)
        ((double *)tensor->data)[index] = value;
    else if (tensor->dtype == SC_I32)
        ((int32_t *)tensor->data)[index] = (int32_t)value;
    else if (tensor->dtype == SC_BOOLEAN)
        ((uint8_t *)tensor->data)[index] = value > 0;
    else if (tensor->dtype == SC_F16 || tensor->dtype == SC_BF16)
        ((uint16_t *)tensor->data)[index] = to_16_bits(value, fraction_bits(tensor->dtype));
    else
        ((int64_t *)tensor->data)[index] = (int64_t)value;
}

sc_tensor converted(fixture *f, const sc_tensor *tensor, sc_dtype dtype) {
    sc_tensor copy = *tensor;
    size_t count = sc_elements(tensor);
    copy.dtype = dtype;
    copy.data = take(f, count, sc_dtype_size(dtype));
    for (size_t i = 0; i < count; i++)
        set_element(&copy, i, element(tensor, i));
    return copy;
}

double *dense_values(fixture *f, const sc_tensor *tensor, size_t height) {
    if (tensor->kind == SC_DENSE)
        return converted(f, tensor, SC_F64).data;
    size_t width = sc_width(tensor);
    double *values = take(f, height * width, sizeof *values);
    bool *seen = take(f, height, sizeof *seen);
    for (size_t i = 0; i < sc_height(tensor); i++) {
        size_t row = tensor->rows[i];
        require(row < height && !seen[row], "sparse row %zu is repeated or out of range", row);
        seen[row] = true;
        for (size_t j = 0; j < width; j++)
            values[row * width + j] = element(tensor, i * width + j);
    }
    return values;
}

bool all_close(const double *found, const double *expected, size_t count, double tolerance,
               size_t *where) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(expected[i]));
    for (*where = 0; *where < count; ++*where) {
        double error = fabs(found[*where] - expected[*where]);
        if (!isfinite(error) || error > tolerance * (1 + largest))
            return false;
    }
    return true;
}

void assert_close(const char *what, const double *found, const double *expected, size_t count,
                  double tolerance) {
    size_t i = 0;
    require(all_close(found, expected, count, tolerance, &i),
            "%s: element %zu is %.17g; expected %.17g", what, i, found[i], expected[i]);
}
