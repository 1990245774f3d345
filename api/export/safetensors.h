// The container of an export: a safetensors file, with a version and a checksum in its metadata.
// docs/formats.md gives the layout.
#pragma once

#include <jansson.h>

#include "common/base/file.h"
#include "common/base/tape.h"
#include "common/tensor/shape.h"

enum { SC_EXPORT_VERSION = 1 };

typedef enum { SC_STORED_U64, SC_STORED_F32, SC_STORED_BF16, SC_STORED_F64 } sc_stored_type;

// A zeroed one is closed.
typedef struct {
    sc_file file;
    bool open;
    json_t *header;
    uint64_t data_offset, data_bytes;
} sc_safetensors;

void sc_safetensors_close(sc_safetensors *tensors);

// ---- Reading

// Checks the version, and reads the whole file to check its checksum. It borrows the path.
SC_MUST_USE sc_status sc_safetensors_open(const char *path, sc_safetensors *tensors);

bool sc_metadata_has(const sc_safetensors *tensors, const char *key);
SC_MUST_USE sc_status sc_metadata_text(const sc_safetensors *tensors, const char *key,
                                       const char **text);
SC_MUST_USE sc_status sc_metadata_hex(const sc_safetensors *tensors, const char *key,
                                      uint64_t *value);

// Finds where in the file a tensor starts. It must have that shape; SC_ANY is filled in.
SC_MUST_USE sc_status sc_safetensors_find(const sc_safetensors *tensors, const char *name,
                                          sc_stored_type type, sc_shape *shape, uint64_t *offset);

// ---- Writing: begin, declare the metadata and the tensors, write the header, find each tensor and
// write it, and seal.

SC_MUST_USE sc_status sc_safetensors_begin(sc_safetensors *tensors);
SC_MUST_USE sc_status sc_metadata_set(sc_safetensors *tensors, const char *key, const char *text);

// Tensors lie in the order in which they are declared.
SC_MUST_USE sc_status sc_safetensors_declare(sc_safetensors *tensors, const char *name,
                                             sc_stored_type type, sc_shape shape);

// The draft stays the caller's.
SC_MUST_USE sc_status sc_safetensors_write_header(sc_safetensors *tensors, const sc_draft *draft);

// Fills in the checksum.
SC_MUST_USE sc_status sc_safetensors_seal(const sc_safetensors *tensors, const sc_draft *draft);
