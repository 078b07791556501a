/* Compiled into each program that links the double. A program that reaches CUDA only through a
 * loaded module names none of the double's symbols, and --as-needed would drop the library. */
#include "cuda_double.h"

__attribute__((used)) static gx_double_live (*const anchor)(void) = gx_double_get_live;
