#!/usr/bin/env bash
# Runs the kernel tests and the demo on an emulated Cortex-A72, with Debian's arm64 Python and PyPI's aarch64 wheels.
# usage, as root: arm.sh FOLDER PYTHON, where PYTHON has edgeidx installed. It needs debootstrap and qemu-user-static.
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p "$1"
folder=$(readlink -f "$1") native=$2

if [ ! -e "$folder/ready" ]; then
  # Only unpacked, never set up, so that nothing has to be registered with this host's kernel.
  debootstrap --arch=arm64 --download-only --variant=minbase --include=python3,libstdc++6 bookworm "$folder/root" >"$folder/log"
  for package in "$folder"/root/var/cache/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$folder/root"
  done
  touch "$folder/ready"
fi
rm -rf "$folder/wheels"
"$native" -m pip install --quiet --target "$folder/wheels" --python-version 3.11 --only-binary=:all: \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 '.[test]'
rm -r "$folder/wheels/edgeidx"

# Python takes this script for its own executable, so the daemon that the demo starts is emulated too.
cat >"$folder/python" <<END
#!/bin/sh
export PYTHONHOME="$folder/root/usr" PYTHONPATH="$folder/wheels" XDG_CACHE_HOME="$folder/cache"
unset OPENBLAS_CORETYPE
exec qemu-aarch64-static -cpu cortex-a72 -L "$folder/root" -0 "$folder/python" "$folder/root/usr/bin/python3.11" "\$@"
END
chmod +x "$folder/python"

test "$("$folder/python" -c 'import platform; print(platform.machine())')" = aarch64
"$folder/python" -m pytest -q -p no:cacheprovider tests/kernels
floor_changes() { "$1" -m edgeidx demo --speed 0 | grep 'has the floor\|meeting ended' | sed 's/ (confidence.*//'; }
floor_changes "$native" >"$folder/native.txt"
floor_changes "$folder/python" | tee "$folder/arm.txt"
diff "$folder/native.txt" "$folder/arm.txt"
echo "aarch64 finds the same speakers at the same times"
