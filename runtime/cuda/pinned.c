/* Pinned memory from the GPU's own NUMA node, so that copies do not cross between sockets. The
 * driver takes its pages by the calling thread's memory policy. */
#include "runtime/cuda/pinned.h"

#include "base/units.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_NODES = 1024,
    WORD_BITS = sizeof(unsigned long) * CHAR_BIT
};

/* False where the node is unknown, where a container forbids policies, and where the user has set
 * one, as with numactl. A full node is no error, since this is only a preference. */
static bool prefer_own_node(const gx_backend_device *device)
{
    int node = -1;
    int policy = -1;
    if (GX_CUDA(NULL, cudaDeviceGetAttribute, &node, cudaDevAttrHostNumaId, device->index) !=
            GX_OK ||
        node < 0 || node >= MOST_NODES) {
        return false;
    }
    if (syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) != 0 || policy != MPOL_DEFAULT) {
        return false;
    }
    unsigned long nodes[MOST_NODES / WORD_BITS] = {0};
    nodes[node / WORD_BITS] = 1UL << node % WORD_BITS;
    return syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes, MOST_NODES + 1UL) == 0;
}

gx_status gx_cuda_allocate_pinned(gx_backend_device *device, size_t bytes, void **memory,
                                  gx_error **error)
{
    *memory = NULL;
    GX_TRY(gx_cuda_select(device, error));
    bool has_preference = prefer_own_node(device);
    gx_status status = GX_CUDA(error, cudaHostAlloc, memory, bytes, cudaHostAllocPortable);
    if (has_preference) {
        syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0UL);
    }
    if (status != GX_OK) {
        gx_error_prepend(error,
                         "cannot pin %s of host memory: ", gx_show_bytes((int64_t)bytes).text);
    }
    return status;
}

void gx_cuda_release_pinned(gx_backend_device *device, void *memory)
{
    if (device && memory) {
        gx_cuda_select(device, NULL);
        GX_CUDA(NULL, cudaFreeHost, memory);
    }
}
