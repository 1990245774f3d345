// The generic kernels in float32, compiled for AVX-512.
typedef float real;
#define MATH sc_math_f32_avx512
#define GEMM sc_gemm_f32_avx512
#include "kernels/cpu/generic/math.inc"
