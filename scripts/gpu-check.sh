# shellcheck shell=bash
# Everything that needs a GPU. The programs are built and packed anywhere, so that the machine with the GPU needs
# no compiler and no network: only its driver, compute-sanitizer, and a Python with onnx and torch 2.11 for CUDA.

: "${programs:?is the folder of the built programs}"
kit=gpu-kit/programs.tar.xz

pack_gpu_kit() {
  build
  local folder tests
  folder=$(mktemp -d)
  tests=$(cargo_for_tests test --no-run 2>&1 | sed -n 's/.*(\(.*clutch_inference-[0-9a-f]*\))$/\1/p')
  strip -o "$folder/inference-tests" "$tests"
  strip -o "$folder/clutch" "$programs/clutch"
  strip -o "$folder/clutch-train" "$programs/clutch-train"
  mkdir -p "${kit%/*}"
  # The window is wide enough to see that all three hold the same model.
  XZ_OPT=--lzma2=preset=2,dict=128MiB tar --create --xz --file $kit --directory "$folder" .
  rm -r "$folder"
  echo "packed $kit ($(du -h $kit | cut -f1))" >&2
}

# check NAME COMMAND...: a failure is counted, and the other checks still run. All end by the deadline.
check() {
  echo "== $1"
  local left=$((deadline - SECONDS))
  if ((left > 0)) && timeout --kill-after 5 $((left < 150 ? left : 150)) "${@:2}"; then passed+=("$1"); else failed+=("$1"); fi
}

gpu_check() {
  if command -v cargo >/dev/null; then (pack_gpu_kit); fi
  if [[ ! -f $kit ]]; then
    echo "error: there is no $kit; make it with ./run gpu-kit on a machine with Rust, and copy it here (git ignores it)" >&2
    return 1
  fi
  local folder tool passed=() failed=() deadline=$((SECONDS + 540))
  folder=$(mktemp -d)
  tar --extract --file $kit --directory "$folder"
  export CLUTCH_REAL_GPU=1
  check "start-up" "$folder/clutch" bench --engine cuda --yuyv
  if ((${#failed[@]} == 0)); then
    check "equality" "$folder/inference-tests" engine::cuda --include-ignored
    "$folder/clutch" model export "$folder/model.onnx"
    check "speed" python3 scripts/gpu_bench.py "$folder/clutch" "$folder/model.onnx"
    check "layers" "$folder/clutch" bench --engine cuda --layers
    "$folder/clutch" synth "$folder/set" --count 32
    LIBTORCH=$(python3 -c 'import torch; print(torch.__path__[0])') || true
    export LIBTORCH
    check "training" python3 scripts/gpu_training_bench.py "$folder/clutch" "$folder/model.onnx" "$folder/set"
    check "fine-tuning" "$folder/clutch" finetune "$folder/set" --out "$folder/tuned.onnx" --device cuda --max-memory 3G
    for tool in memcheck racecheck initcheck synccheck; do
      check "$tool" compute-sanitizer --tool $tool --error-exitcode 1 "$folder/inference-tests" a_few_of_every_kernel
    done
  fi
  rm -r "$folder"
  echo "passed: ${passed[*]:-nothing}; failed: ${failed[*]:-nothing}"
  ((${#failed[@]} == 0))
}
