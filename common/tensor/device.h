// A place to compute: its kind, and its kernels for each element type.
#pragma once

#include "common/tensor/tensor.h"
#include "kernels/cpu/cpu.h"

typedef struct {
    sc_device_kind kind;
    const sc_math *math[SC_DTYPES]; // NULL for a type that it does no arithmetic in
} sc_device;

static inline sc_device sc_cpu_device(const sc_cpu *cpu) {
    return (sc_device){SC_CPU, {[SC_F32] = cpu->f32, [SC_F64] = cpu->f64}};
}
