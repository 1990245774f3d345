// The generic kernels in float64, for any CPU.
typedef double real;
#define MATH sc_math_f64_portable
#define GEMM sc_gemm_f64_blas
#include "kernels/cpu/generic/math.inc"
