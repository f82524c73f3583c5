#!/usr/bin/env bash
# Installs, upgrades or removes the edgeidx service on Debian 12 or 13, or 64-bit Raspberry Pi OS.
set -euo pipefail
umask 022

usage() {
  cat <<'END'
usage: sudo ./install.sh [--share CARD | --user NAME | --system] [--models | --models-from FOLDER | --no-models] [--now]
       sudo ./install.sh --uninstall [--purge]

  --share CARD          a system service, with this ALSA card as a shared default input
  --user NAME           a service in this user's login, beside PipeWire or PulseAudio
  --system              a system service, even though a sound server is installed
  --models              download the large models, if this board is fast enough for them (the default)
  --models-from FOLDER  take them from this folder's segmentation.onnx and embedding.onnx
  --no-models           do not get them
  --now                 upgrade without waiting for the meeting to end, which ends it
  --uninstall           remove the program; --purge also deletes the config, the voices, the models and the meeting log

Run it again to upgrade. Without an option it keeps the choices that were made before, even after --uninstall.
END
}

checkout=$(dirname "$(readlink -f "$0")")
home=/opt/edgeidx
# The choices that were made, and whose data there is. It lasts until a purge.
records=/var/lib/edgeidx-installer
system_unit=/etc/systemd/system/edgeidx.service
user_unit=/etc/systemd/user/edgeidx.service

user=''
card=''
system=''
models=''
models_folder=''
now=''
uninstall=''
purge=''

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

source "$checkout/installer/account.sh"
source "$checkout/installer/packages.sh"
source "$checkout/installer/sharing.sh"
source "$checkout/installer/models.sh"
source "$checkout/installer/release.sh"
source "$checkout/installer/removal.sh"

check_machine() {
  # A Raspberry Pi can run a 32-bit system on a 64-bit kernel, so uname would mislead.
  case $(dpkg --print-architecture) in
    amd64 | arm64) ;;
    *) fail "this system is $(dpkg --print-architecture), and edgeidx needs amd64 or arm64: numba, which compiles its" \
      "kernels, has no 32-bit build. A Raspberry Pi 3 or later can run the 64-bit Raspberry Pi OS." ;;
  esac
  [ "$(id -u)" = 0 ] || fail "run it with sudo"
  [ -d /run/systemd/system ] || fail "systemd is not running here"
  exec 9>/run/edgeidx-installer.lock
  flock --nonblock 9 || fail "another install.sh is running, perhaps waiting for a meeting to end"
}

while [ $# -gt 0 ]; do
  case $1 in
    --share) card=${2:?--share needs a card} system=1 && shift ;;
    --user) user=${2:?--user needs a name} && shift ;;
    --system) system=1 ;;
    --models) models=yes ;;
    --models-from) models_folder=${2:?--models-from needs a folder} models=yes && shift ;;
    --no-models) models=no ;;
    --now) now=1 ;;
    --uninstall) uninstall=1 ;;
    --purge) purge=1 ;;
    --help | -h) usage && exit ;;
    *) usage >&2 && exit 2 ;;
  esac
  shift
done
[[ $uninstall || ! $purge ]] || fail "--purge goes with --uninstall"
[[ ! $user || ! $system ]] || fail "--user goes with neither --share nor --system"
check_machine
choose_account
if [ "$uninstall" ]; then
  remove
  exit
fi

# All that can be refused is refused before anything changes.
check_card
choose_models
install_packages

begin_release
build_release
prepare_account
get_models
check_release
wait_for_meeting
switch_to_release
finish_release
