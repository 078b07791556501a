/* The version that the build states. */
#include <gpu-exec/version.h>

const char *gx_version(void)
{
    return GX_VERSION;
}
