#!/bin/sh
# Usage: check_exports.sh MODULE
# Fails unless the CUDA module exports its entry and nothing else.
set -eu

exports=$(nm --dynamic --defined-only "$1" | sed 's/.* //')
if [ "$exports" != gx_cuda_module_entry ]; then
    printf 'the module exports:\n%s\n' "$exports" >&2
    exit 1
fi
