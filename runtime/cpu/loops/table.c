/* One instruction set's loops. */
#include "runtime/cpu/loops/loops.h"
#include "runtime/cpu/loops/vector.h"

const gx_cpu_loops LOOPS_NAMED(loops) = {
    &LOOPS_NAMED(terms),
    &LOOPS_NAMED(rows),
    &LOOPS_NAMED(images),
    &LOOPS_NAMED(training),
};
