# shellcheck shell=bash
# What ./run's tasks need, each installed only if it is missing. All but system packages go into $tools.

: "${tools:?is the folder for downloads}"
export PATH=$tools/python/bin:$tools/viewer/rerun_sdk/rerun_cli:$PATH:$tools/s3/bin

install_system() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if ! command -v apt-get >/dev/null; then
    echo "error: install what Debian calls $*, then run this again" >&2
    return 1
  fi
  echo "installing system packages: $*" >&2
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates "$@" >&2
}

need_compiler() {
  if ! command -v cargo >/dev/null; then
    echo "error: Clutch needs Rust 1.95 or later; get it from https://rustup.rs" >&2
    return 1
  fi
  command -v cc >/dev/null || install_system build-essential
  # The v4l crate reads the kernel's headers with it.
  [[ $OSTYPE != linux* || -n ${LIBCLANG_PATH:-} ]] || compgen -G '/usr/lib*/libclang*.so*' >/dev/null ||
    compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null || install_system libclang-dev
}

need_decoders() {
  command -v ffmpeg >/dev/null || install_system ffmpeg
  command -v heif-convert >/dev/null || install_system libheif-examples
  { gst-inspect-1.0 --exists videoconvert && gst-inspect-1.0 --exists avdec_h264 &&
    gst-inspect-1.0 --exists y4menc; } 2>/dev/null ||
    install_system gstreamer1.0-{tools,plugins-base,plugins-good,libav}
}

need_mosquitto() { { [[ -x /usr/sbin/mosquitto ]] && command -v openssl; } >/dev/null || install_system mosquitto openssl tzdata; }

need_mpi() { { command -v mpirun && command -v ip; } >/dev/null || install_system openmpi-bin iproute2; }

# Debian has none. Without one, the tests of buckets show as ignored.
need_s3_server() {
  if ! command -v minio >/dev/null && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$tools/s3" --override-channels --channel conda-forge minio-server >&2
  fi
}

need_linters() {
  need_compiler
  { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy
}

need_python() {
  [[ ! -x $tools/python/bin/pip ]] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || install_system python3-venv || return
  python3 -m venv "$tools/python"
  hash -r
}

# unpack FOLDER PACKAGE...: the files of some wheels, without their dependencies. They are programs and
# libraries that need no Python, so any Python's wheels will do. A download that is cut off leaves no folder.
unpack() {
  local folder=$tools/$1
  [[ $(cat "$folder/packages.txt" 2>/dev/null) != "${*:2}" ]] || return 0
  need_python || return
  echo "fetching ${*:2}" >&2
  rm -rf "$folder.part" "$folder"
  pip install --quiet --no-deps --no-compile --only-binary=:all: --python-version 3.11 --target "$folder.part" "${@:2}" &&
    echo "${*:2}" >"$folder.part/packages.txt" && mv "$folder.part" "$folder"
}

need_viewer() { unpack viewer rerun-sdk==0.36.3; }

# Even its CPU half loads these two CUDA libraries, but it needs no driver.
torch_wheels=(torch==2.11.0 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cupti==13.0.85)

# Set LIBTORCH to use a libtorch 2.11 of your own, such as one with CUDA.
need_libtorch() {
  need_compiler
  command -v c++ >/dev/null || install_system build-essential
  [[ -z ${LIBTORCH:-} ]] || return 0
  unpack libtorch "${torch_wheels[@]}"
  export LIBTORCH=$tools/libtorch/torch
}

# The tests have PyTorch for Python anyway, so they need no second copy.
use_python_libtorch() {
  command -v c++ >/dev/null || install_system build-essential
  [[ -n ${LIBTORCH:-} ]] || LIBTORCH=$(python_packages)/torch
  export LIBTORCH
}

use_python_onnxruntime() {
  [[ -n ${ORT_DYLIB_PATH:-} ]] || ORT_DYLIB_PATH=$(echo "$(python_packages)"/onnxruntime/capi/libonnxruntime.*)
  export ORT_DYLIB_PATH
}

python_packages() { python -c 'import sysconfig; print(sysconfig.get_path("platlib"))'; }

need_python_packages() {
  need_python
  cmp -s scripts/requirements.txt "$tools/python/requirements.txt" && return
  pip install --quiet --requirement scripts/requirements.txt
  cp scripts/requirements.txt "$tools/python"
}

# OpenVINO and nncf come without their dependencies, which leaves out their telemetry.
need_peers() {
  need_python_packages
  cmp -s scripts/bench-requirements.txt "$tools/python/bench-requirements.txt" && return
  pip install --quiet --requirement scripts/bench-requirements.txt --requirement scripts/requirements.txt
  pip install --quiet --no-deps openvino==2026.5.1 nncf==3.4.0
  cp scripts/bench-requirements.txt "$tools/python"
}

need_teachers() {
  need_python_packages
  cmp -s scripts/teacher-requirements.txt "$tools/python/teacher-requirements.txt" && return
  pip install --quiet --requirement scripts/teacher-requirements.txt --requirement scripts/requirements.txt
  cp scripts/teacher-requirements.txt "$tools/python"
}

# Runs a command with no network, where the system lets a user arrange that.
offline() {
  if unshare --map-root-user --net true 2>/dev/null; then unshare --map-root-user --net "$@"; else "$@"; fi
}

need_resnet() {
  local file=$tools/resnet18.safetensors
  [[ ! -f $file ]] || return 0
  command -v curl >/dev/null || install_system curl
  curl --fail --location --progress-bar --create-dirs --output "$file.part" \
    https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors
  echo "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612  $file.part" | sha256sum --check --quiet
  mv "$file.part" "$file"
}
