#!/usr/bin/env bash
# Builds a fresh Debian 12, boots it in QEMU with no network, and runs systemd_guest.sh in it.
# usage, as root: systemd.sh FOLDER. It needs Debian's debootstrap, qemu-system-x86 and e2fsprogs.
# ACCEL=kvm makes it several times faster, where KVM works.
set -euo pipefail
checkout=$(readlink -f "$(dirname "$0")/../..")
mkdir -p "$1"
cd "$1"

if [ ! -e root/ready ]; then
  rm -rf root
  debootstrap --include=linux-image-amd64,dbus,dbus-user-session,libpam-systemd,alsa-utils bookworm root >debootstrap.log
  # Downloaded but not installed: that is the installer's job, and the second half of the test's.
  chroot root apt-get update -qq
  chroot root apt-get install -y -qq --download-only --no-install-recommends \
    python3-venv libportaudio2 pipewire wireplumber pipewire-alsa
  touch root/ready
fi
python3 -m pip download --quiet --dest root/wheels --python-version 3.11 --only-binary=:all: \
  --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 hatchling "$checkout"

rm -rf root/checkout
mkdir root/checkout
git -C "$checkout" ls-files -z --cached --others --exclude-standard | tar -C "$checkout" --null -T - -c | tar -C root/checkout -x
cat >root/etc/systemd/system/guest-test.service <<'END'
[Unit]
After=multi-user.target
[Service]
ExecStart=/checkout/tests/machines/systemd_guest.sh
StandardOutput=tty
TTYPath=/dev/ttyS1
END
mkdir -p root/etc/systemd/system/multi-user.target.wants
ln -sf ../guest-test.service root/etc/systemd/system/multi-user.target.wants/
rm -f disk.img
mke2fs -q -t ext4 -d root disk.img 5G

timeout 90m qemu-system-x86_64 -accel "${ACCEL:-tcg}" -cpu max -smp 2 -m 2G -nic none -display none -monitor none \
  -serial file:console.log -serial stdio -drive file=disk.img,format=raw,if=virtio,cache=unsafe \
  -kernel root/vmlinuz -initrd root/initrd.img -append 'root=/dev/vda rw console=ttyS0' </dev/null | tee test.log
grep -q '^all passed' test.log
