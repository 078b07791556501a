/* NVRTC's functions that hand out a cubin. */
#include "cubins.h"
#include "state.h"

#include <elf.h>
#include <string.h>

static const char ptx_tag[3] = {'P', 'T', 'X'};

enum {
    TAG_POSITION = EI_PAD,
    OFFSET_POSITION = EI_PAD + sizeof ptx_tag
};

static nvrtcResult real_cubin_size(nvrtcProgram program, size_t *bytes)
{
    nvrtcResult (*real)(nvrtcProgram, size_t *) = NULL;
    dbl_find_real("nvrtcGetCUBINSize", &real);
    return real(program, bytes);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    nvrtcResult result = real_cubin_size(prog, cubinSizeRet);
    if (result != NVRTC_SUCCESS || *cubinSizeRet == 0) {
        return result;
    }
    size_t ptx_bytes = 0;
    result = nvrtcGetPTXSize(prog, &ptx_bytes);
    *cubinSizeRet += ptx_bytes;
    return result;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    nvrtcResult (*real)(nvrtcProgram, char *) = NULL;
    dbl_find_real("nvrtcGetCUBIN", &real);
    size_t bytes = 0;
    nvrtcResult result = real_cubin_size(prog, &bytes);
    if (result == NVRTC_SUCCESS) {
        result = real(prog, cubin);
    }
    if (result != NVRTC_SUCCESS || bytes == 0) {
        return result;
    }
    uint32_t offset = (uint32_t)bytes;
    memcpy(cubin + TAG_POSITION, ptx_tag, sizeof ptx_tag);
    memcpy(cubin + OFFSET_POSITION, &offset, sizeof offset);
    dbl_lock();
    dbl.counters.cubins_compiled++;
    dbl_unlock();
    return nvrtcGetPTX(prog, cubin + offset);
}

const char *dbl_ptx_of_cubin(const char *cubin)
{
    if (memcmp(cubin + TAG_POSITION, ptx_tag, sizeof ptx_tag) != 0) {
        return NULL;
    }
    uint32_t offset = 0;
    memcpy(&offset, cubin + OFFSET_POSITION, sizeof offset);
    return cubin + offset;
}
