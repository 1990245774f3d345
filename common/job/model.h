// The `model` of a job: which of the zoo's it is and its sizes, or else its program.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SC_MAX_WIDTH = 1 << 16, SC_MAX_EXPERTS = 256 };

typedef enum {
    SC_LR,
    SC_FM,
    SC_DNN,
    SC_WIDE_DEEP,
    SC_DEEPFM,
    SC_DCN,
    SC_DLRM,
    SC_DIN,
    SC_MMOE,
    SC_MODEL_TYPES,
} sc_model_type;

extern const char *const sc_model_type_names[SC_MODEL_TYPES];

// Of a stack of layers, first to last.
typedef struct {
    size_t count;
    const int64_t *at;
} sc_widths;

typedef struct {
    sc_model_type type;
    int64_t dim;
    sc_widths hidden;
    double dropout;
    bool batch_norm;
    int64_t cross_layers, cross_rank; // of dcn; a rank of 0 is full
    sc_widths bottom;                 // of dlrm, before the layer of `dim`
    sc_widths attention;              // of din
    int64_t experts;                  // of mmoe, as is the next
    sc_widths tower;
    const char *program;     // its file, in place of all the above; or NULL
    const char *fingerprint; // of that file, once it is known
} sc_job_model;

static inline const char *sc_model_name(const sc_job_model *model) {
    return model->program ? "program" : sc_model_type_names[model->type];
}
