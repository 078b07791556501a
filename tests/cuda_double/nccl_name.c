/* An empty library that has NCCL's soname and hands every look-up on to the double. The double
 * loads it, so a later dlopen of that name finds it and never the real library. */
typedef int gx_double_empty_unit;
