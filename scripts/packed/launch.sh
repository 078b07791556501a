# shellcheck shell=bash
# Starts a pack's programs, with NVIDIA's libraries from wherever this machine has them.
#
#   GX_CUDA_PATH   folders that hold those libraries, or toolkits, separated by colons
#   GX_PACK_LIBC   `packed` to use the pack's C and C++ libraries even if the host's would do

pack=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

toolkits() {
    local nvcc
    tr : '\n' <<<"${GX_CUDA_PATH:-}:${LD_LIBRARY_PATH:-}:${CUDA_HOME:-}:${CUDA_PATH:-}"
    if nvcc=$(command -v nvcc); then
        dirname "$(dirname "$(realpath "$nvcc")")"
    fi
    printf '%s\n' "${CONDA_PREFIX:-}" /usr/local/cuda /usr/local/cuda-* /opt/cuda
}

# PyTorch brings all the libraries, as Python packages.
python_packages() {
    "${PYTHON:-python3}" -c '
import glob, sys
for folder in filter(None, sys.path):
    for package in sorted(glob.glob(glob.escape(folder) + "/nvidia/*")):
        print(package)' 2>/dev/null || true
}

# folder_with LIBRARY: the first that has it, in or under the places that come in.
folder_with() {
    local place folder
    while read -r place; do
        for folder in "$place" "$place"/{lib64,lib} "$place"/targets/*/lib; do
            if [[ -n $place && -e $folder/$1 ]]; then
                echo "$folder"
                return
            fi
        done
    done
    return 1
}

# What is not found is left to the loader, which knows the system's folders.
cuda_folders() {
    local places library folder folders=
    places=$(toolkits)
    for library in $(<"$pack/lib/cuda.txt") libnccl.so.2; do
        folder=$(folder_with "$library" <<<"$places") ||
            folder=$(folder_with "$library" <<<"$(python_packages)") || continue
        [[ :$folders: == *":$folder:"* ]] || folders+=${folders:+:}$folder
    done
    echo "$folders"
}

host_libc_will_do() {
    local found
    [[ ${GX_PACK_LIBC:-} != packed ]] &&
        found=$(LC_ALL=C LD_TRACE_LOADED_OBJECTS=1 "$pack/libexec/gpu-exec" 2>&1) &&
        [[ $found != *'not found'* ]]
}

# Sets `environment` and `loader`, the words that go before a program of libexec/. A tool that
# watches the program goes between the two.
# shellcheck disable=SC2034
prepare_launch() {
    local path
    path=$(cuda_folders)
    path+=${path:+${LD_LIBRARY_PATH:+:}}${LD_LIBRARY_PATH:-}
    # The host's hwloc plug-ins belong to another build of hwloc.
    environment=(env "LD_LIBRARY_PATH=$path" "HWLOC_PLUGINS_PATH=$pack/lib/no-plug-ins")
    loader=()
    host_libc_will_do ||
        loader=("$pack/lib/system/loader" --library-path "$pack/lib/system${path:+:$path}")
}
