# shellcheck shell=bash
# The tests of the vector code, and a recording, from programs built for aarch64 and run under qemu.

: "${tools:?is the folder for downloads}" "${programs:?is the folder of the built programs}"
arm=aarch64-unknown-linux-gnu

# rustup's standard library for Arm where it can be had, and else Debian's, with the compiler that goes with it.
need_arm_compiler() {
  need_compiler
  command -v aarch64-linux-gnu-gcc >/dev/null || install_system gcc-aarch64-linux-gnu libc6-dev-arm64-cross
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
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
      CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu ${core%=*}" \
      cargo test --release --locked --target $arm --target-dir "${programs%/*}/arm" --tests \
      --package clutch-network --package clutch-picture -- --skip cuda
  done
)

# Of its dependencies, only those that touch pixels are optimised: that halves the build.
build_for_arm() (
  command -v qemu-aarch64 >/dev/null || install_system qemu-user
  need_arm_compiler
  BINDGEN_EXTRA_CLANG_ARGS=-I/usr/aarch64-linux-gnu/include cargo build --release --locked --target $arm \
    --target-dir "${programs%/*}/arm-clutch" --package clutch --config 'profile.release.package."*".opt-level=0'
)

# What an Arm board records, this machine must reproduce to the last bit.
test_arm_recording() (
  build_for_arm
  build_clutch
  local folder
  folder=$(mktemp -d)
  "$programs/clutch" demo --walk --no-view --record "$folder/walk.mcap"
  # Another lens, so that Arm decodes, detects, places and tracks all anew. It stores the same JPEG files.
  qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a76 "${programs%/*}/arm-clutch/$arm/release/clutch" \
    replay "$folder/walk.mcap" --to 0.6 --config tests/fixtures/config-v1.toml --no-view --record "$folder/arm.mcap" \
    --listen tcp/127.0.0.1:0
  "$programs/clutch" replay "$folder/arm.mcap" --verify
  rm -r "$folder"
)
