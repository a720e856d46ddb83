# shellcheck shell=bash
# The GPU kernels: as the PTX that the program embeds, and as a stand-in for the driver that runs them on the CPU.

: "${tools:?is the folder for downloads}" "${quick_programs:?is the folder of the programs for the tests}"
kernels=perception/inference/cuda

# For each compute capability that has kernels of its own: the version of its PTX, and the cards to assemble it for.
# A Xavier's driver loads PTX up to 7.4, which NVIDIA's current compilers no longer write.
ptx_targets=("61 63 61" "72 63 72 75" "80 70 87 90")

# The PTX starts with this line. Git keeps no file times, so "older than its source" goes by content.
ptx_stamp() {
  echo "// Made by ./run ptx from sources with the SHA-256 $(cat $kernels/{kernels.cu,gpu.h,{conv,frame,light,quads,warp}.cuh} | sha256sum | cut -d' ' -f1)"
}

write_ptx() {
  command -v clang-14 >/dev/null || install_system clang-14
  local target capability version ptx
  for target in "${ptx_targets[@]}"; do
    read -r capability version _ <<<"$target"
    ptx=$(clang-14 -x cuda --cuda-device-only -nocudainc -nocudalib "--cuda-gpu-arch=sm_$capability" -Xclang -target-feature \
      -Xclang "+ptx$version" -std=c++17 -O3 -ffp-contract=off -Wall -Wextra -Werror -Wno-unknown-cuda-version -S -o - $kernels/kernels.cu)
    printf '%s\n%s\n' "$(ptx_stamp)" "$ptx" >"$kernels/ptx/sm_$capability.ptx"
  done
}

check_ptx() {
  unpack ptxas nvidia-cuda-nvcc-cu11==11.8.89
  local target capability cards card file
  for target in "${ptx_targets[@]}"; do
    read -r capability _ cards <<<"$target"
    file=$kernels/ptx/sm_$capability.ptx
    if [[ $(head -n1 "$file") != "$(ptx_stamp)" ]]; then
      echo "error: $file is older than its source; use ./run ptx" >&2
      return 1
    fi
    # Without .rn, the driver may fuse a multiplication with an addition, and round differently.
    if grep -E '\b(fma|mad)\.[a-z.]*f32|\b(mul|add)\.f32' "$file"; then
      echo "error: these lines of $file round in another way than the plan" >&2
      return 1
    fi
    for card in $cards; do
      "$tools/ptxas/nvidia/cuda_nvcc/bin/ptxas" --gpu-name "sm_$card" --warn-on-local-memory-usage --warning-as-error \
        --output-file /dev/null "$file"
    done
  done
}

# Into a folder beside the programs, where the tests look for it.
build_stand_in() {
  command -v c++ >/dev/null || install_system build-essential
  mkdir -p "$quick_programs/stand-in"
  c++ -std=c++17 -O2 -ffp-contract=off -U_FORTIFY_SOURCE -Wall -Wextra -Werror -Wno-unknown-pragmas -shared -fPIC \
    -Wl,-soname,libcuda.so -o "$quick_programs/stand-in/libcuda.so" $kernels/host/driver.cpp
}
