// The generic kernels in float32, for any CPU.
typedef float real;
#define MATH sc_math_f32_portable
#define GEMM sc_gemm_f32_blas
#include "kernels/cpu/generic/math.inc"
