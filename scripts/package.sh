# shellcheck shell=bash
# The Debian packages. deploy/package holds each one's own files, laid out as they are installed.

: "${programs:?is the folder of the built programs}" "${arm_programs:?is the same for arm64}"
packages=${programs%/*}/packages
most_bytes=25000000

# The newest version of a library that a program asks for.
newest() { readelf --version-info "$2" | sed -n "s/.*Name: $1_\([0-9.]*\).*/\1/p" | sort --version-sort | tail -n 1; }

# pack NAME ARCHITECTURE PROGRAM. The man pages come from this machine's own build, whatever the architecture.
pack() (
  umask 022
  stage=$(mktemp -d) && trap 'rm -r "$stage"' EXIT
  version=$("$programs/clutch" --version | cut -d' ' -f2) docs=$stage/usr/share/doc/$1
  cp -R "deploy/package/$1/." "$stage"
  mkdir -p "$stage/usr/bin" "$docs"
  llvm-strip -o "$stage/usr/bin/$1" "$3"
  cat LICENSE-MIT LICENSE-APACHE >"$docs/copyright"
  if [[ $1 == clutch ]]; then
    "$programs/clutch" manual "$stage/usr/share"
    gzip --best --no-name "$stage"/usr/share/man/man1/*
    cp CHANGELOG.md docs/*.md "$docs"
  else
    # It would look for libtorch in the folder that it was built with.
    patchelf --remove-rpath "$stage/usr/bin/$1"
  fi
  # GLIBCXX 3.4.28 is GCC 10's, 3.4.29 is GCC 11's, and so on.
  local cxx
  cxx=$(newest GLIBCXX "$3") cxx=${cxx##*.}
  sed -i "s/@VERSION@/$version/; s/@ARCHITECTURE@/$2/; s/@KILOBYTES@/$(du -sk "$stage" | cut -f1)/
    s/@GLIBC@/$(newest GLIBC "$3")/; s/@LIBSTDCXX@/$((cxx > 28 ? cxx - 18 : 10))/" "$stage/DEBIAN/control"
  (cd "$stage" && find usr lib -type f -exec md5sum {} + 2>/dev/null || true) >"$stage/DEBIAN/md5sums"
  chmod -R u=rwX,go=rX "$stage"
  file=$packages/$1_${version}_$2.deb
  # JetPack 5's dpkg reads xz for certain.
  dpkg-deb --root-owner-group -Zxz -z9 --build "$stage" "$file" >/dev/null
  (($(stat --format %s "$file") <= most_bytes)) || { echo "error: $file is over $most_bytes bytes" >&2; exit 1; }
  echo "$file"
)

# package [ARCHITECTURE...]
package() {
  local architecture folder
  [[ $(uname -sm) == 'Linux x86_64' ]] || { echo "error: packages are built on an x86-64 Debian or Ubuntu" >&2; return 1; }
  { command -v llvm-strip && command -v patchelf; } >/dev/null || install_system llvm patchelf
  (($#)) || set -- arm64 amd64
  (build)
  mkdir -p "$packages"
  for architecture; do
    case $architecture in
      arm64) build_for_arm; folder=$arm_programs; cp deploy/package/add-to-rootfs "$packages" ;;
      amd64) folder=$programs ;;
      *) echo "error: $architecture is neither arm64 nor amd64" >&2; return 2 ;;
    esac
    pack clutch "$architecture" "$folder/clutch"
    pack clutch-train "$architecture" "$folder/clutch-train"
    build_wheel "$architecture"
  done
}
