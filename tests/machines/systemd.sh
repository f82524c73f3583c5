#!/usr/bin/env bash
# Runs groups of cases, each on a fresh Debian with no network: in a container, or in QEMU where a sound card is needed.
# usage, as root: systemd.sh FOLDER [GROUP...], where the groups are the files in cases/, and by default all of them.
# It needs Debian's debootstrap, systemd-container, qemu-system-x86 and e2fsprogs.
# MODELS names a folder with the large models. ACCEL=kvm makes QEMU several times faster, where KVM works.
set -euo pipefail

# What is mounted here is seen nowhere else, and goes when this ends.
[ "${EDGEIDX_OWN_MOUNTS:-}" ] || EDGEIDX_OWN_MOUNTS=1 exec unshare --mount "$0" "$@"

here=$(readlink -f "$(dirname "$0")")
checkout=$(readlink -f "$here/../..")
models=${MODELS:+$(readlink -f "$MODELS")}
release_0_2_0=9498d60
mkdir -p "$1"
cd "$1"
shift
groups=("$@")
[ $# != 0 ] || mapfile -t groups < <(basename -s .sh "$here"/cases/*.sh)

apt_in() { DEBIAN_FRONTEND=noninteractive chroot "$1" apt-get -y -qq --no-install-recommends "${@:2}"; }

make_base() {
  local needed=(python3-venv libportaudio2 libasound2-plugins)
  rm -rf "$1"
  debootstrap --include=dbus,dbus-user-session,libpam-systemd,alsa-utils "$1" "$1"
  echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/unsafe-io"
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$1/usr/sbin/policy-rc.d"
  apt_in "$1" update
  # What they depend on stays, which saves each group a minute. To install them is still the installer's job.
  apt_in "$1" install linux-image-amd64 "${needed[@]}"
  chroot "$1" dpkg --remove "${needed[@]}"
  rm "$1/usr/sbin/policy-rc.d"
  apt_in "$1" install --download-only "${needed[@]}" pipewire wireplumber pipewire-pulse pipewire-alsa
  apt_in "$1" install --download-only pulseaudio pulseaudio-utils
  if [ "$1" = bookworm ]; then
    mkdir -p "$1/trixie/lists/partial"
    sed s/bookworm/trixie/ "$1/etc/apt/sources.list" >"$1/trixie/sources.list"
    printf 'Dir::Etc::SourceList "/trixie/sources.list";\nDir::State::Lists "/trixie/lists";\n' >"$1/trixie/apt.conf"
    chroot "$1" apt-mark hold linux-image-amd64
    apt_in "$1" -c /trixie/apt.conf update
    apt_in "$1" -c /trixie/apt.conf dist-upgrade --download-only "${needed[@]}"
  fi
  # They would only cost time, and the first two would write over the cases' output.
  chroot "$1" systemctl mask console-getty.service serial-getty@ttyS0.service apt-daily.timer apt-daily-upgrade.timer
  touch "$1/ready"
}

# What every guest finds in /given.
gather() {
  rm -rf given/{checkout,0.2.0,models}
  mkdir -p given/{checkout,0.2.0,models} kernels
  git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    tar -C "$checkout" --null --ignore-failed-read -T - -c | tar -C given/checkout -x
  git -C "$checkout" archive $release_0_2_0 | tar -C given/0.2.0 -x
  [ -z "$models" ] || cp "$models"/{segmentation,embedding}.onnx given/models
  # The download is repeated only when what is asked for has changed.
  if ! cmp -s given/checkout/pyproject.toml given/wheels/pyproject.toml; then
    local python
    for python in 3.11 3.13; do
      python3 -m pip download --quiet --dest given/wheels --python-version $python --only-binary=:all: \
        --platform=manylinux{2014,_2_24,_2_26,_2_27,_2_28,_2_34}_x86_64 hatchling soundfile "${checkout}[large]"
    done
    cp given/checkout/pyproject.toml given/wheels
  fi
}

make_guest() {
  rm -rf changes work disk.img
  mkdir -p changes work root
  mount -t overlay overlay -o "lowerdir=$PWD/$1,upperdir=$PWD/changes,workdir=$PWD/work" root
  cp -r given root/
  cat >root/etc/systemd/system/cases.service <<'END'
[Unit]
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff
[Service]
ExecStart=/given/checkout/tests/machines/guest.sh
StandardOutput=tty
END
  ln -s ../cases.service root/etc/systemd/system/multi-user.target.wants/
}

# In a control group of its own, under cgroup v2 alone, so that it needs no systemd on this host and disturbs none.
boot_container() {
  local status=0
  local group
  mountpoint -q cgroups || { mkdir -p cgroups && mount -t cgroup2 cgroup2 cgroups; }
  group=$(mktemp -d "$PWD/cgroups/edgeidx-cases-XXXX")
  # shellcheck disable=SC2016
  timeout --foreground 30m unshare --mount sh -ec 'echo $$ >"$0/cgroup.procs"; mount -t cgroup2 cgroup2 /sys/fs/cgroup; exec "$@"' "$group" \
    systemd-nspawn --quiet --boot --directory root --register=no --keep-unit --private-network --link-journal=no \
    --console=read-only --capability=CAP_IPC_LOCK --bind "$PWD/kernels:/kernels" "$@" || status=$?
  find "$group" -depth -type d -delete
  return $status
}

boot_qemu() {
  [ -e disk.img ] || mke2fs -q -t ext4 -d root disk.img 6G
  timeout --foreground 45m qemu-system-x86_64 -accel "${ACCEL:-tcg}" -cpu max -m 2G -nic none -display none -monitor none \
    -serial stdio -drive file=disk.img,format=raw,if=virtio,cache=unsafe -kernel root/vmlinuz -initrd root/initrd.img \
    -append "root=/dev/vda rw console=ttyS0 quiet loglevel=1 mitigations=off $*"
}

# A group's file names its $debian, and its $boots: each is where to boot, and the function to run there.
run_group() {
  local debian boots boot
  # shellcheck source=/dev/null
  source "$here/cases/$1.sh"
  if [ ! -e "$debian/ready" ]; then
    echo "Making Debian $debian; see $PWD/$debian.log"
    make_base "$debian" &>"$debian.log"
  fi
  make_guest "$debian"
  for boot in "${boots[@]}"; do
    echo "== $1, on $debian: $boot"
    "boot_${boot%:*}" systemd.show_status=0 systemd.log_level=notice systemd.setenv={GROUP="$1",STAGE="${boot#*:}"} \
      </dev/null | tee boot.log || true
    if ! grep -q '^all passed' boot.log; then
      failed+=("$1")
      break
    fi
  done
  umount root
}

for group in "${groups[@]}"; do
  [ -e "$here/cases/$group.sh" ] || { echo "no such group: $group" >&2 && exit 2; }
  if [ -z "$models" ] && grep -q /given/models "$here/cases/$group.sh"; then
    echo "the group $group needs MODELS: a folder with segmentation.onnx and embedding.onnx" >&2
    exit 2
  fi
done
gather
failed=()
for group in "${groups[@]}"; do
  run_group "$group"
done
[ ${#failed[@]} = 0 ] || { echo "FAILED: ${failed[*]}" && exit 1; }
echo "every group passed"
