#!/bin/sh
# Usage: check_stray_import.sh STRAY_MODULE DOUBLE
# Shows that check_imports.sh fails, and names just the function that the double lacks.
set -eu

if output=$("$(dirname "$0")/check_imports.sh" "$1" "$2" 2>&1); then
    echo "the stray import was not noticed" >&2
    exit 1
fi
echo "$output"
[ "$output" = "the module calls cudaMallocManaged, which the double neither defines nor passes on" ]
