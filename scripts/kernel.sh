# shellcheck shell=bash
# The drivers against the kernel's own test camera and I2C bus, in a small virtual machine.

: "${tools:?is the folder for downloads}" "${programs:?is the folder of the built programs}"

# Unpacked and not installed, so that the machine's own kernel and qemu stay as they are.
need_virtual_machine() {
  local folder=$tools/vm kernel
  [[ ! -d $folder ]] || return 0
  install_system cpio kmod v4l-utils libfdt1 libslirp0 libcapstone4 libpmem1 libvdeplug2 libbpf1 librdmacm1 libibverbs1 \
    libaio1 liburing2 libfuse3-3 libnuma1 libpixman-1-0
  kernel=$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: //p')
  rm -rf "$folder.part" && mkdir -p "$folder.part/packages"
  (cd "$folder.part/packages" &&
    apt-get -qq -o APT::Sandbox::User=root download "$kernel" busybox-static qemu-system-{x86,common,data} seabios)
  for package in "$folder.part"/packages/*.deb; do dpkg --extract "$package" "$folder.part"; done
  depmod --basedir "$folder.part" "${kernel#linux-image-}"
  rm -r "$folder.part/packages" && mv "$folder.part" "$folder"
}

# Makes the machine's whole file system in a folder, for a kernel's version and a script.
lay_out_guest() {
  local root=$1 version=$2 program file
  mkdir -p "$root"/{bin,dev,proc,sys,tmp}
  for file in $(modprobe --dirname "$tools/vm" --set-version "$version" --all --show-depends vivid i2c-dev i2c-stub | cut -d' ' -f2); do
    install -D "$file" "$root/lib/${file#*/vm/lib/}"
  done
  depmod --basedir "$root" "$version" 2>/dev/null
  for program in "$programs/clutch" "$(command -v v4l2-ctl)"; do
    strip -o "$root/bin/${program##*/}" "$program"
    for file in $(ldd "$program" | grep -o '/[^ ]*'); do install -D "$file" "$root$file"; done
  done
  cp "$tools/vm/bin/busybox" "$root/bin"
  cp tests/fixtures/model-v1.onnx "$root/tiny.onnx"
  cp examples/robot.toml "$root"
  install "$3" "$root/init"
}

# Boots the machine into a script.
in_virtual_machine() {
  need_virtual_machine
  build_clutch
  local vm=$tools/vm folder version
  folder=$(mktemp -d) version=$(ls "$vm/lib/modules")
  lay_out_guest "$folder/root" "$version" "$1"
  (cd "$folder/root" && find . | cpio --quiet --create --format newc) >"$folder/initrd"
  timeout --foreground 400 "$vm/usr/bin/qemu-system-x86_64" -L "$vm/usr/share/qemu" -L "$vm/usr/share/seabios" -accel tcg -smp 2 -m 768 \
    -nic none -vga none -display none -serial stdio -no-reboot -kernel "$vm/boot/vmlinuz-$version" -initrd "$folder/initrd" \
    -append 'console=ttyS0 quiet panic=-1' </dev/null | tee "$folder/log"
  # qemu succeeds whatever happened inside.
  grep --quiet '^all checks passed' "$folder/log" && rm -r "$folder"
}
