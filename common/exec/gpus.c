#include "common/exec/gpus.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/version.h"

static sc_status parse_number(sc_text text, sc_gpu_choice *choice) {
    int64_t number = 0;
    if (!sc_parse_integer(text, &number) || number < 0 || number > INT16_MAX)
        return sc_fail(SC_INVALID, "%s is not a GPU's number", sc_quote(text).text);
    for (size_t i = 0; i < choice->count; i++)
        if (choice->numbers[i] == number)
            return sc_fail(SC_INVALID, "GPU %d is listed twice", (int)number);
    if (choice->count == SC_MAX_GPUS)
        return sc_fail(SC_INVALID, "a process takes at most %d GPUs", SC_MAX_GPUS);
    choice->numbers[choice->count++] = (int)number;
    return SC_OK;
}

sc_status sc_parse_device(const char *text, sc_gpu_choice *choice) {
    choice->count = 0;
    if (strcmp(text, "cpu") == 0)
        return SC_OK;
    if (strcmp(text, "cuda") == 0)
        text = "cuda:0";
    if (strncmp(text, "cuda:", strlen("cuda:")) != 0)
        return sc_fail(SC_INVALID, "found %s", sc_quote(sc_text_of(text)).text);
    for (const char *at = text + strlen("cuda"); *at;) {
        sc_text number = {at + 1, strcspn(at + 1, ",")};
        SC_TRY(parse_number(number, choice));
        at = number.at + number.length;
    }
    return SC_OK;
}

sc_phrase sc_device_text(const sc_gpu_choice *choice) {
    sc_phrase phrase = {"cpu"};
    for (size_t i = 0, used = 0; i < choice->count && used < sizeof phrase.text; i++)
        used += snprintf(phrase.text + used, sizeof phrase.text - used, "%s%d",
                         i ? "," : "cuda:", choice->numbers[i]);
    return phrase;
}

// Whether this code is in libscull.so, and not in the command. If so, it gives the library's path.
static bool is_in_library(sc_path *path) {
    static const char anchor = 0;
    Dl_info info;
    const struct link_map *object = NULL;
    return dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0] &&
           realpath(object->l_name, path->text);
}

static sc_status find_module(sc_path *path) {
    const char *named = getenv("SCULL_CUDA_MODULE");
    if (named && named[0])
        return sc_path_print(path, "%s%s", strchr(named, '/') ? "" : "./", named);
    sc_path own;
    bool in_library = is_in_library(&own);
    if (!in_library)
        SC_TRY_IN(sc_own_program(&own), "cannot find the CUDA module; set SCULL_CUDA_MODULE");
    for (int up = 0; up < 2 && strrchr(own.text, '/'); up++)
        *strrchr(own.text, '/') = 0;
    SC_TRY(sc_path_print(path, "%s/libscull-cuda.so", own.text));
    if (in_library && sc_exists(path->text)) // the library is in a folder like lib/x86_64-linux-gnu
        return SC_OK;
    return sc_path_print(path, "%s/lib/libscull-cuda.so", own.text);
}

// The module stays loaded, since CUDA's libraries keep threads of their own.
static sc_status load_driver(const sc_gpu_driver **driver) {
    sc_path path;
    SC_TRY(find_module(&path));
    if (!sc_exists(path.text))
        return sc_fail(SC_INVALID,
                       "there is no CUDA module at %s; build Scull where the CUDA toolkit, cuDNN "
                       "and NCCL are installed, or use --device cpu",
                       path.text);
    void *module = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (!module)
        return sc_fail(SC_INVALID,
                       "the CUDA module does not load: %s; it needs cuBLAS, cuDNN and NCCL, so "
                       "install them or add their folders to LD_LIBRARY_PATH",
                       dlerror());
    *driver = dlsym(module, SC_GPU_DRIVER_SYMBOL);
    const size_t sizes[] = SC_GPU_DRIVER_SIZES;
    if (!*driver || memcmp((*driver)->sizes, sizes, sizeof sizes) != 0 ||
        strcmp((*driver)->version, SC_VERSION) != 0)
        return sc_fail(SC_INVALID, "%s is not the CUDA module of this build of Scull", path.text);
    return SC_OK;
}

sc_status sc_gpus_open(const sc_gpu_choice *choice, const sc_device *cpu, sc_gpus *gpus) {
    if (choice->count == 0)
        return SC_OK;
    const sc_gpu_driver *driver = NULL;
    SC_TRY(load_driver(&driver));
    for (size_t i = 0; i < choice->count; i++) {
        sc_gpu_fault fault = {0};
        gpus->at[i] = driver->open(choice->numbers[i], choice->tf32, &fault);
        if (!gpus->at[i])
            return sc_gpu_error(choice->numbers[i], &fault);
        sc_device *device = &gpus->devices[gpus->count++];
        *device = *cpu;
        device->gpu = gpus->at[i];
        device->math[SC_CUDA][SC_F32] = driver->f32;
    }
    if (gpus->count > 1)
        driver->connect(gpus->at, gpus->count);
    return sc_gpus_check(gpus);
}

void sc_gpus_disconnect(const sc_gpus *gpus) {
    if (gpus->count > 0)
        gpus->at[0]->driver->disconnect(gpus->at[0]);
}

void sc_gpus_close(sc_gpus *gpus) {
    for (size_t i = 0; i < gpus->count; i++)
        gpus->at[i]->driver->close(gpus->at[i]);
    gpus->count = 0;
}

sc_status sc_gpus_check(const sc_gpus *gpus) {
    for (size_t i = 0; i < gpus->count; i++)
        SC_TRY(sc_gpu_check(gpus->at[i]));
    return SC_OK;
}

sc_phrase sc_gpus_text(const sc_gpus *gpus, bool tf32) {
    sc_phrase phrase = {"cpu"};
    if (gpus->count > 0)
        snprintf(phrase.text, sizeof phrase.text, "%zu x %s%s", gpus->count, gpus->at[0]->name,
                 tf32 ? ", TF32" : "");
    return phrase;
}
