// The generic kernels in float32, compiled for AVX2.
typedef float real;
#define MATH sc_math_f32_avx2
#define GEMM sc_gemm_f32_avx2
#include "kernels/cpu/generic/math.inc"
