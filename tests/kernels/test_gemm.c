// Matrix products at every level, against a naive one.
#include <math.h>

#include "tests/support/fixture.h"

// Rows lie `stride` apart, with NaN between them, and the last one ends the memory.
typedef struct {
    size_t rows, columns, stride;
    sc_tensor memory;
} matrix;

static matrix draw_matrix(fixture *f, sc_dtype dtype, size_t rows, size_t columns, bool turned) {
    matrix m = {turned ? columns : rows, turned ? rows : columns};
    m.stride = m.columns + (draw_below(f, 2) ? draw_below(f, 20) : 0);
    size_t size = m.rows ? (m.rows - 1) * m.stride + m.columns : 0;
    m.memory = draw_tensor(f, dtype, SC_SHAPE((int64_t)size), -1, 1);
    for (size_t i = 0; i < size; i++)
        if (i % m.stride >= m.columns)
            set_element(&m.memory, i, NAN);
    return m;
}

// Mostly around the sizes of tiles, and now and then past a panel's depth.
static size_t draw_size(fixture *f, size_t largest) {
    return draw_below(f, (size_t[]){4, 20, 50, largest}[draw_below(f, 4)]);
}

static double naive_element(const sc_gemm *p, const double *a, const double *b, size_t i,
                            size_t j) {
    double total = 0;
    for (size_t k = 0; k < p->k; k++)
        total += a[p->transpose_a ? k * p->a_stride + i : i * p->a_stride + k] *
                 b[p->transpose_b ? j * p->b_stride + k : k * p->b_stride + j];
    return total;
}

static void check_product(uint64_t seed, sc_cpu_level level, sc_dtype dtype) {
    FIXTURE(f, seed);
    sc_gemm p = {.transpose_a = seed & 1, .transpose_b = seed & 2};
    p.m = draw_size(&f, 70);
    p.n = draw_size(&f, 170);
    p.k = draw_size(&f, 800);
    matrix a = draw_matrix(&f, dtype, p.m, p.k, p.transpose_a);
    matrix b = draw_matrix(&f, dtype, p.k, p.n, p.transpose_b);
    p.a = a.memory.data;
    p.a_stride = a.stride;
    p.b = b.memory.data;
    p.b_stride = b.stride;

    // C starts as NaN, which must not be read, in a frame that must not be written.
    const double frame = 1234;
    p.c_stride = p.n + draw_below(&f, 20);
    size_t start = p.c_stride + 16;
    size_t size = 2 * start + p.m * p.c_stride;
    sc_tensor c = draw_tensor(&f, dtype, SC_SHAPE((int64_t)size), frame, frame);
    for (size_t i = 0; i < p.m * p.n; i++)
        set_element(&c, start + i / p.n * p.c_stride + i % p.n, NAN);
    p.c = sc_element_at(&c, start);
    sc_cpu cpu = sc_cpu_open(level);
    (dtype == SC_F32 ? cpu.f32 : cpu.f64)->gemm(&p);

    const double *a_values = dense_values(&f, &a.memory, 0);
    const double *b_values = dense_values(&f, &b.memory, 0);
    double tolerance = (dtype == SC_F32 ? 2e-7 : 1e-15) * (double)p.k;
    for (size_t i = 0; i < p.m * p.n; i++) {
        size_t place = start + i / p.n * p.c_stride + i % p.n;
        double expected = naive_element(&p, a_values, b_values, i / p.n, i % p.n);
        require(fabs(element(&c, place) - expected) <= tolerance,
                "%s %s, seed %d: element %zu is %g; expected %g", cpu.arithmetic,
                sc_dtype_names[dtype], (int)seed, i, element(&c, place), expected);
        set_element(&c, place, frame);
    }
    for (size_t i = 0; i < size; i++)
        require(element(&c, i) == frame, "%s, seed %d: wrote outside C", cpu.arithmetic, (int)seed);
}

START_TEST(products_match_the_naive_one) {
    FOR_EACH_LEVEL (level)
        for (uint64_t seed = 0; seed < 600; seed++)
            check_product(seed, level, _i ? SC_F64 : SC_F32);
}
END_TEST

// The portable level is left out: OpenBLAS makes no such promise.
START_TEST(vector_products_do_not_depend_on_how_they_are_cut) {
    enum { M = 29, N = 53, K = 531 };
    FIXTURE(f, 1);
    const float *a = draw_tensor(&f, SC_F32, SC_SHAPE(M, K), -1, 1).data;
    const float *b = draw_tensor(&f, SC_F32, SC_SHAPE(K, N), -1, 1).data;
    FOR_EACH_LEVEL (level) {
        const sc_math *math = sc_cpu_open(level).f32;
        float *whole = take(&f, M * N, sizeof *whole);
        math->gemm(&(sc_gemm){M, N, K, false, false, a, b, whole, K, N, N});
        for (int cut = 0; cut < 20 && level != SC_CPU_PORTABLE; cut++) {
            size_t i = draw_below(&f, M);
            size_t j = draw_below(&f, N);
            float *corner = memcpy(take(&f, M * N, sizeof *corner), whole, M * N * sizeof *whole);
            math->gemm(&(sc_gemm){M - i, N - j, K, false, false, a + i * K, b + j,
                                  corner + i * N + j, K, N, N});
            ck_assert_mem_eq(corner, whole, M * N * sizeof *whole);
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, products_match_the_naive_one, 0, 2);
    tcase_add_test(tests, vector_products_do_not_depend_on_how_they_are_cut);
}
