#!/bin/sh
# Prints a C file that holds the given files as gx_cuda_sources. They are written as arrays, because
# C promises strings of only 4095 characters.
set -eu

echo '#include "runtime/cuda/compiler.h"'
echo 'const gx_cuda_source gx_cuda_sources[] = {'
for file in "$@"; do
    bytes=$(od -An -v -tu1 "$file")
    printf '{"%s", (const char *)(const unsigned char[]){\n' "${file##*/}"
    echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
    echo '0}},'
done
echo '};'
echo "const size_t gx_cuda_source_count = $#;"
