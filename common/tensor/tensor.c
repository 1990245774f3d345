#include "common/tensor/tensor.h"

const char *const sc_dtype_names[SC_DTYPES] = {"float32", "float64", "int32",   "int64",
                                               "uint64",  "bool",    "float16", "bfloat16"};
const char *const sc_device_names[SC_DEVICE_KINDS] = {"cpu", "cuda"};
const char *const sc_tensor_kind_names[SC_TENSOR_KINDS] = {"dense", "sparse_rows", "table"};

bool sc_lod_valid(const sc_tensor *tensor) {
    const sc_lod *lod = &tensor->lod;
    for (int level = 0; level < lod->levels; level++) {
        const int64_t *offsets = lod->offsets[level];
        int64_t count = lod->counts[level];
        int64_t end = level + 1 < lod->levels ? lod->counts[level + 1] : (int64_t)sc_height(tensor);
        if (!offsets || count < 0 || offsets[0] != 0 || offsets[count] != end)
            return false;
        for (int64_t i = 0; i < count; i++)
            if (offsets[i] > offsets[i + 1])
                return false;
    }
    return true;
}
