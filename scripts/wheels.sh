# shellcheck shell=bash
# The Python package: its wheels, the test of installing it, and a way to import it from a build of the workspace.

: "${tools:?is the folder for downloads}" "${packages:?is the folder for what is built}"
wheel_tools=(maturin==1.17.3 ziglang==0.17.1)

# use_python_package FOLDER: lets Python import `clutch`, with the extension module that cargo has built in FOLDER.
use_python_package() {
  local package=$1/python/clutch
  rm -rf "$package" && mkdir -p "$package"
  ln --symbolic "$PWD"/deploy/python/clutch/*.* "$package"
  ln --symbolic --force ../../libclutch_python.so "$package/_native.abi3.so"
  export PYTHONPATH=$1/python${PYTHONPATH:+:$PYTHONPATH}
}

# build_wheel ARCHITECTURE. zig links against glibc 2.28, whichever this machine has.
build_wheel() (
  need_compiler
  need_python
  pip install --quiet "${wheel_tools[@]}"
  local machine=x86_64
  if [[ $1 == arm64 ]]; then
    machine=aarch64
    need_arm_rust
  fi
  rm -f "$packages"/clutch_robot-*_$machine.whl
  maturin build --release --zig --compatibility manylinux_2_28 --target $machine-unknown-linux-gnu --out "$packages"
)

# detect_after_installing REQUIREMENT: in a fresh environment, away from the checkout.
detect_after_installing() (
  place=$(mktemp -d) && trap 'rm -r "$place"' EXIT
  cp docs/demo.jpg "$place"
  cd "$place" || exit
  unset PYTHONPATH
  python -m venv environment
  environment/bin/pip install --quiet "$1"
  XDG_STATE_HOME=$place environment/bin/python - <<'END'
import importlib.resources

import clutch

result = clutch.Detector()("demo.jpg")
print(result)
assert result.eggs and result.mask.any() and result.plot().any()
assert all((importlib.resources.files(clutch) / name).is_file() for name in ["py.typed", "_native.pyi"])
END
)

# pip clones the repository, so the second half tests the last commit.
test_wheel() {
  build_wheel amd64
  detect_after_installing "$packages"/clutch_robot-*_x86_64.whl
  CARGO_TARGET_DIR=${packages%/*} detect_after_installing "git+file://$PWD"
}
