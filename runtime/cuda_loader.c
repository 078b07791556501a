/* Loading the CUDA module. */
#include "runtime/cuda_loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Not a macro, so that its address tells which file this code was loaded from. */
static const char module_file[] = GX_CUDA_MODULE_FILE;

bool gx_cuda_may_be_present(void)
{
    if (dlsym(RTLD_DEFAULT, "cudaGetDeviceCount")) {
        return true;
    }
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (driver) {
        dlclose(driver);
    }
    return driver != NULL;
}

gx_status gx_cuda_load(const gx_cuda_module **module, gx_error **error)
{
    if (!GX_BUILT_WITH_CUDA) {
        return gx_fail(error, GX_FAILED,
                       "this gpu-exec was built without CUDA (install the CUDA toolkit and cuDNN, "
                       "and build it again)");
    }
    Dl_info self;
    const char *own_path = dladdr(module_file, &self) && self.dli_fname ? self.dli_fname : "";
    const char *slash = strrchr(own_path, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own_path) : 0, own_path,
             module_file);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) {
        return gx_fail(error, GX_FAILED, "the CUDA module cannot be loaded: %s", dlerror());
    }
    *module = dlsym(library, GX_CUDA_MODULE_SYMBOL);
    dlclose(library);
    if (!*module || (*module)->abi != GX_CUDA_MODULE_ABI) {
        return gx_fail(error, GX_FAILED, "'%s' belongs to another version of gpu-exec", path);
    }
    return GX_OK;
}
