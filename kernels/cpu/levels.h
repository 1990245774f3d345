// What each level's source files give to cpu.c.
#pragma once

#include "common/base/random.h"
#include "common/base/status.h"
#include "kernels/input.h"
#include "kernels/math.h"

extern const sc_math sc_math_f64_portable, sc_math_f32_portable, sc_math_f32_avx2,
    sc_math_f32_avx512;

void sc_gemm_f64_blas(const sc_gemm *product);
void sc_gemm_f32_blas(const sc_gemm *product);
void sc_gemm_f32_avx2(const sc_gemm *product);
void sc_gemm_f32_avx512(const sc_gemm *product);

extern const sc_input sc_input_portable, sc_input_avx2, sc_input_avx512;
