#!/bin/sh
# Usage: check_benchmark.sh SOURCE_FOLDER PROGRAM DOUBLE
# Fails unless the GPU benchmark refuses to time the double.
set -eu

XDG_CACHE_HOME=$(mktemp -d)
export XDG_CACHE_HOME
trap 'rm -rf "$XDG_CACHE_HOME"' EXIT
wrapper=$XDG_CACHE_HOME/gpu-exec-on-double
printf '#!/bin/sh\nLD_PRELOAD="%s" exec "%s" "$@"\n' "$3" "$2" >"$wrapper"
chmod +x "$wrapper"

cd "$1"
if output=$(python3 -B -m tools.gpu_bench --program "$wrapper" 2>&1); then
    echo "the benchmark ran on the double" >&2
    exit 1
fi
echo "$output"
echo "$output" | grep -q 'the CUDA double is not a GPU'
