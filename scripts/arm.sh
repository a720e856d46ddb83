# shellcheck shell=bash
# Building for aarch64; and the tests of the vector code and of a recording, under qemu.

: "${tools:?is the folder for downloads}" "${programs:?is the folder of the built programs}" "${torch_wheels:?}" "${oldest:?}"
arm=aarch64-unknown-linux-gnu
arm_programs=${programs%/*}/arm/$arm/release

# clang with Debian 11's libraries.
need_arm_compiler() {
  need_compiler
  { command -v clang && command -v ld.lld && command -v llvm-ar; } >/dev/null || install_system clang lld llvm
  debian_root sysroot "$oldest" arm64 extract libc6-dev libstdc++-10-dev libgomp1
  local flags="--target=aarch64-linux-gnu --sysroot=$tools/sysroot"
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=clang CC_${arm//-/_}=clang CXX_${arm//-/_}=clang++ AR_${arm//-/_}=llvm-ar
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="${flags//--/-Clink-arg=--} -Clink-arg=-fuse-ld=lld"
  export "CFLAGS_${arm//-/_}=$flags" "CXXFLAGS_${arm//-/_}=$flags" "BINDGEN_EXTRA_CLANG_ARGS_${arm//-/_}=$flags"
  need_arm_rust
}

# rustup's standard library where it can be had, and else Debian's, with the compiler that goes with it.
need_arm_rust() {
  local rust=$tools/rust-arm
  if [[ ! -d $rust ]]; then
    rustup target add $arm 2>/dev/null && return
    fetch_debian_rust "$rust.part" && mv "$rust.part/root" "$rust" && rm -r "$rust.part"
  fi
  export PATH=$rust/usr/bin:$PATH LD_LIBRARY_PATH=$rust/usr/lib:$rust/usr/lib/x86_64-linux-gnu
}

fetch_debian_rust() (
  rm -rf "$1" && mkdir -p "$1/lists/partial" && cd "$1" && touch status || exit
  local for_arm=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$PWD/lists"
    -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD" -o APT::Sandbox::User=root)
  apt-get -qq "${for_arm[@]}" update && apt-get -qq "${for_arm[@]}" download libstd-rust-web-dev || exit
  apt-get --simulate install --no-install-recommends rustc-web cargo-web | awk '/^Inst/ { print $2 }' |
    xargs apt-get -qq -o APT::Sandbox::User=root download || exit
  for package in *.deb; do dpkg --extract "$package" root || exit; done
)

# Like a Xavier's cores, the Cortex-A57 lacks the dot product. Like an Orin's, the A76 has it.
test_arm() (
  command -v qemu-aarch64 >/dev/null || install_system qemu-user
  need_arm_compiler
  local core
  for core in cortex-a57=NEON 'cortex-a76=NEON sdot'; do
    CLUTCH_BEST_INSTRUCTIONS=${core#*=} \
      CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L $tools/sysroot -cpu ${core%=*}" \
      cargo test --release --locked --target $arm --target-dir "${programs%/*}/arm" --tests \
      --package clutch-inference --package clutch-image -- --skip cuda
  done
)

# Both programs, as the packages hold them.
build_for_arm() (
  need_arm_compiler
  PIP_PLATFORM='manylinux_2_28_aarch64 manylinux_2_25_aarch64 manylinux2014_aarch64' unpack libtorch-arm "${torch_wheels[@]}"
  LIBTORCH=$tools/libtorch-arm/torch cargo_for_all build --bins --target $arm --target-dir "${programs%/*}/arm"
)

# What an Arm board records, this machine must reproduce to the last bit.
test_arm_recording() (
  command -v qemu-aarch64 >/dev/null || install_system qemu-user
  build_for_arm
  build_clutch
  local folder
  folder=$(mktemp -d)
  "$programs/clutch" demo --walk --no-view --record "$folder/walk.mcap"
  # Another lens, so that Arm decodes, detects, places and tracks all anew. It stores the same JPEG files.
  qemu-aarch64 -L "$tools/sysroot" -cpu cortex-a76 "$arm_programs/clutch" \
    replay "$folder/walk.mcap" --to 0.6 --config tests/fixtures/config-v1.toml --no-view --record "$folder/arm.mcap" \
    --listen tcp/127.0.0.1:0
  "$programs/clutch" replay "$folder/arm.mcap" --verify
  rm -r "$folder"
)
