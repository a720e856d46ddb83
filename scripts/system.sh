# shellcheck shell=bash
# The packages, as their users meet them: flashed onto an emulated Arm machine, and installed on a bare desktop.

: "${tools:?is the folder for downloads}" "${programs:?is the folder of the built programs}" "${packages:?}" "${oldest:?}"

# within ROOT COMMAND...
within() { as_root env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root QEMU_CPU=cortex-a76 unshare --mount-proc --root "$@"; }

# The same as NVIDIA's own scripts need, to run a root file system's programs on a desktop.
need_arm_programs_to_run() {
  [[ ! -e /proc/sys/fs/binfmt_misc/qemu-aarch64 ]] || return 0
  install_system qemu-user-static binfmt-support arch-test
  as_root update-binfmts --enable qemu-aarch64
}

need_arm_system() {
  need_arm_programs_to_run
  debian_root system "$oldest" arm64 apt systemd-sysv tzdata udev kmod dbus busybox-static
  debian_root kernel-arm "$oldest" arm64 extract linux-{image,headers}-arm64 make bash dash coreutils sed grep mawk findutils
  need_virtual_machine
  [[ -x $tools/vm/usr/bin/qemu-system-aarch64 ]] ||
    (cd "$tools" && apt-get -qq -o APT::Sandbox::User=root download qemu-system-arm &&
      dpkg --extract qemu-system-arm_*.deb vm && rm qemu-system-arm_*.deb)
}

# Gives a root file system its kernel's modules with the camera and the chips, and a folder an initrd that mounts it.
add_kernel() {
  local root=$1 folder=$2 kernel=$tools/kernel-arm version file
  version=$(ls "$kernel/lib/modules")
  install -D tests/system/chips.c "$kernel/chips/chips.c" && echo obj-m=chips.o >"$kernel/chips/Kbuild"
  mkdir -p "$kernel"/{dev,proc,tmp} && cp -a --remove-destination /dev/null "$kernel/dev" && ln -sf mawk "$kernel/usr/bin/awk"
  within "$kernel" make --silent --directory "/usr/src/linux-headers-$version" M=/chips modules
  depmod --basedir "$kernel" "$version"
  modules() { modprobe --dirname "$kernel" --set-version "$version" --all --show-depends "$@" | awk '/^insmod/ && !seen[$2]++ { print $2 }'; }
  for file in $(modules vivid i2c-dev); do install -D "$file" "$root/${file#"$kernel"}"; done
  cp "$kernel/chips/chips.ko" "$kernel/lib/modules/$version"/modules.{order,builtin} "$root/lib/modules/$version"
  depmod --basedir "$root" "$version" 2>/dev/null
  printf '%s\n' vivid chips >"$root/etc/modules-load.d/robot.conf"
  echo 'options vivid node_types=0x1 num_inputs=1 input_types=0' >"$root/etc/modprobe.d/robot.conf"

  mkdir -p "$folder/start"/{dev,new} && cp "$root/bin/busybox" "$folder/start"
  {
    echo '#!/busybox sh'
    for file in $(modules virtio_pci virtio_blk crc32c_generic ext4); do cp "$file" "$folder/start" && echo "/busybox insmod ${file##*/}"; done
    echo '/busybox mount -t devtmpfs dev /dev && /busybox mount -t ext4 /dev/vda /new && exec /busybox switch_root /new /sbin/init'
  } | install /dev/stdin "$folder/start/init"
  (cd "$folder/start" && find . | cpio --quiet --create --format newc) >"$folder/initrd"
}

# A calibrated robot, as its owner would hand it to add-to-rootfs.
write_configuration() {
  sed 's|/dev/i2c-7|/dev/i2c-0|' examples/robot.toml
  printf '%s\n' '[capture]' 'resolution = [320, 180]' 'rate_hz = 10' '[record]' 'folder = "/var/lib/clutch/recordings"'
  printf '[servos.%s]\nzero_us = 1500\n' {front,rear}_{left,right}_{hip,thigh,knee} arm_{turn,shoulder,elbow} jaws
}

add_proof() {
  local root=$1 package=$2 folder=$3
  install -D --target-directory "$root/proof" tests/system/proof.sh "$package"
  cp tests/fixtures/model-clear-floor.onnx "$root/proof/tiny.onnx"
  cp tests/fixtures/model-v2-imported.onnx "$root/proof/imported.onnx"
  # The same network in other bytes: protobuf's field 6, the model's description.
  { cat "$root/proof/tiny.onnx" && printf '\x32\x05other'; } >"$root/proof/other.onnx"
  within "$root" setpriv --reuid 1000 --regid 1000 --init-groups clutch model use /proof/tiny.onnx
  dpkg-deb --raw-extract "$package" "$folder/newer" && sed -i 's/^Version: .*/&+1/' "$folder/newer/DEBIAN/control"
  dpkg-deb -Znone --build "$folder/newer" "$root/proof/newer.deb" >/dev/null
  printf '%s\n' '[Unit]' 'After=clutch.target' '[Service]' 'ExecStart=/proof/proof.sh' 'StandardOutput=tty' >"$root/etc/systemd/system/proof.service"
  ln -s ../proof.service "$root/etc/systemd/system/multi-user.target.wants"
  ln -s /dev/null "$root/etc/systemd/system/serial-getty@ttyAMA0.service"
}

test_flashed_robot() {
  local folder root package vm=$tools/vm
  need_arm_system
  folder=$(mktemp -d) root=$folder/root package=$(echo "$packages"/clutch_*_arm64.deb)
  cp -a "$tools/system" "$root" && within "$root" useradd --uid 1000 --create-home owner
  echo '[mision]' >"$folder/wrong.toml" && write_configuration >"$folder/robot.toml"
  if "$packages/add-to-rootfs" "$root" "$package" --config "$folder/wrong.toml" 2>"$folder/log" ||
    [[ -e $root/etc/clutch/robot.toml ]] || ! grep 'did you mean .mission' "$folder/log"; then
    cat "$folder/log" && echo "FAILED: a wrong configuration was not refused" && return 1
  fi
  "$packages/add-to-rootfs" "$root" "$package" --config "$folder/robot.toml"
  add_kernel "$root" "$folder"
  add_proof "$root" "$package" "$folder"
  mkfs.ext4 -q -d "$root" "$folder/disk" 4G
  timeout --foreground 2400 "$vm/usr/bin/qemu-system-aarch64" -M virt -cpu cortex-a72 -accel tcg -smp 2 -m 2048 -nic none \
    -display none -serial stdio -drive "file=$folder/disk,format=raw,if=virtio" -kernel "$tools"/kernel-arm/boot/vmlinuz-* \
    -initrd "$folder/initrd" -append 'console=ttyAMA0 quiet systemd.show_status=false' </dev/null | tee "$folder/log"
  # qemu succeeds whatever happened inside.
  grep --quiet '^all checks passed' "$folder/log" && rm -r "$folder"
}

# installed FOLDER SYSTEM ARCHITECTURE: both packages and libtorch, in a copy of a system, with no network.
# The Arm core is older than a Xavier's, so that libtorch cannot lean on an instruction that a Xavier lacks.
installed() {
  cp -a "$tools/$2" "$1" && cp "$packages"/*_"$3".deb docs/demo.jpg "$1/root"
  "$programs/clutch" libtorch fetch "$tools/wheels-$3" --arch "$3" && cp -R "$tools/wheels-$3" "$1/root/wheels"
  "$programs/clutch" synth "$1/root/set" --count 6
  # shellcheck disable=SC2016
  unshare --mount --net sh -c 'ip link set lo up && mount -t proc proc "$1/proc" && mount --bind /sys "$1/sys" &&
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root QEMU_CPU=cortex-a57 chroot "$1" bash -euo pipefail' _ "$1" < <(cat tests/system/installed.sh -)
  rm -r "$1"
}

test_arm_training() {
  need_arm_system
  installed "$(mktemp -d)/root" system arm64 <<END
[[ \$(clutch detect demo.jpg --json) == '$(cd docs && "$programs/clutch" detect demo.jpg --json)' ]]
printf '%s\n' 'version = 1' 'crop = 64' 'batch = 2' 'chunk = 1' >small.toml
clutch train set --recipe small.toml --steps 3 --out run
clutch model inspect --model run/model.onnx
echo "passed: on arm64 it detects as on this machine, and trains"
END
}

test_desktop() {
  debian_root desktop stable amd64 apt systemd tzdata man-db
  installed "$(mktemp -d)/root" desktop amd64 <<'END'
man clutch-doctor | grep remedy && man clutch-finetune | grep max-memory
source /usr/share/bash-completion/completions/clutch && complete -p clutch
clutch detect demo.jpg --json | grep -o '"eggs":\[{'
clutch demo | tail -n 1 && [[ -s demo.rrd ]]
clutch finetune set --steps 2 --out tuned.onnx
systemd-analyze security --offline=true --threshold=30 clutch-{perception,control,guard}.service | grep Overall
echo "passed: on a bare desktop it detects, runs the demo and fine-tunes"
END
}

test_system() {
  need_root
  command -v ip >/dev/null || install_system iproute2
  package
  test_desktop
  test_flashed_robot
  test_arm_training
}
