// What each level's source files give to cpu.c.
#pragma once

#include "kernels/math.h"
#include "kernels/scan.h"

extern const sc_math sc_math_f64_portable, sc_math_f32_portable, sc_math_f32_avx2;

void sc_gemm_f64_blas(const sc_gemm *product);
void sc_gemm_f32_blas(const sc_gemm *product);
void sc_gemm_f32_avx2(const sc_gemm *product);

size_t sc_scan_portable(const char *line, uint32_t length, char separator, size_t limit,
                        uint32_t *ends, bool *plain);
size_t sc_scan_avx2(const char *line, uint32_t length, char separator, size_t limit, uint32_t *ends,
                    bool *plain);
