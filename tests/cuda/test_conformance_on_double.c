/* The conformance suite against the CUDA module, on the double. */
#include "cuda/on_double.h"
#include "cuda/paths.h"

void add_tests(TCase *tests)
{
    cuda_module();
    add_conformance_and_paths(tests, &double_target);
}
