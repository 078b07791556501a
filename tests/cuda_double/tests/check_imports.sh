#!/bin/sh
# Usage: check_imports.sh MODULE DOUBLE
# Fails if the CUDA module imports a function that would reach a real library by accident.
set -eu

# These need no GPU, and are left to the real libraries on purpose.
passed_on='cudaGetErrorName cudaGetErrorString cublasGetStatusName cublasGetStatusString
cudnnGetErrorString cudnnGetLastErrorString cudnnGetVersion cudnnGetProperty cublasGetProperty
cublasLtMatmulDescInit_internal cublasLtMatmulDescSetAttribute cublasLtMatrixLayoutInit_internal
cublasLtMatmulPreferenceInit_internal cublasLtMatmulPreferenceSetAttribute'

symbols() {
    nm --dynamic "$1" "$2" | sed -e 's/.* //' -e 's/@.*//' |
        grep -E '^_*(cuda|cublas|cudnn|cu|nccl)[A-Z]'
}

imports=$(symbols --undefined-only "$1")
exports=$(symbols --defined-only "$2")
status=0
for name in $imports; do
    if ! printf '%s\n' "$exports" "$passed_on" | grep -qwF "$name"; then
        echo "the module calls $name, which the double neither defines nor passes on" >&2
        status=1
    fi
done
exit $status
