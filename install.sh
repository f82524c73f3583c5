#!/usr/bin/env bash
# Installs, upgrades or removes the edgeidx service on Debian 12 or 64-bit Raspberry Pi OS.
set -euo pipefail
umask 022

usage() {
  cat <<'END'
usage: sudo ./install.sh [--share CARD | --user NAME | --system]
       sudo ./install.sh --uninstall [--purge]

  --share CARD  a system service, with this ALSA card as a shared default input
  --user NAME   a service in this user's login, beside PipeWire or PulseAudio
  --system      a system service, even though a sound server is installed
  --uninstall   remove the program; --purge also deletes the config, the voices and the meeting log

Run it again to upgrade. Without an option it keeps the choice that was made before.
END
}

checkout=$(dirname "$(readlink -f "$0")")
home=/opt/edgeidx
system_unit=/etc/systemd/system/edgeidx.service
user_unit=/etc/systemd/user/edgeidx.service
alsa_config=/etc/alsa/conf.d/60-edgeidx.conf
user='' card='' system='' uninstall='' purge=''

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

# As whoever the service runs as, with its folders.
as_service() {
  if [ "$user" ]; then
    runuser -u "$user" -- env -i -C / HOME="$(user_home)" PATH="$PATH" XDG_RUNTIME_DIR="/run/user/$(id -u "$user")" "$@"
  else
    runuser -u edgeidx -- env -i -C / CACHE_DIRECTORY=/var/cache/edgeidx "$@"
  fi
}

user_home() { getent passwd "$user" | cut -d: -f6; }

service() {
  if [ "$user" ]; then as_service systemctl --user "$@"; else systemctl "$@"; fi
}

check_machine() {
  # A Raspberry Pi can run a 32-bit system on a 64-bit kernel, so uname would mislead.
  case $(dpkg --print-architecture) in
    amd64 | arm64) ;;
    *) fail "this system is $(dpkg --print-architecture), and edgeidx needs amd64 or arm64: numba, which compiles its" \
      "kernels, has no 32-bit build. A Raspberry Pi 3 or later can run the 64-bit Raspberry Pi OS." ;;
  esac
  [ "$(id -u)" = 0 ] || fail "run it with sudo"
  [ -d /run/systemd/system ] || fail "systemd is not running here"
}

choose_kind() {
  local before
  before=$(cat $home/user 2>/dev/null || true)
  if [ -e $system_unit ] || [ "$before" ]; then
    if [[ ${user:-$before} != "$before" || ($system && $before) ]]; then
      fail "it is already installed for ${before:-the system}; run --uninstall first"
    fi
    user=$before
  elif [ -z "$user$system$uninstall" ] && { command -v pipewire || command -v pulseaudio; } >/dev/null; then
    # A system service would hold the card, and the sound server could then not open it.
    user=${SUDO_USER:-}
    [[ $user && $user != root ]] || fail "a sound server is installed; say whose login it runs in, with --user NAME"
  fi
  [[ ! $user || ! $system ]] || fail "--user goes with neither --share nor --system"
  [ -z "$user" ] || id "$user" >/dev/null
  [ -z "$card" ] || [[ $card =~ ^[A-Za-z0-9_-]+$ ]] || fail "'$card' is no card's name; see /proc/asound/cards"
}

install_packages() {
  local packages=(python3-venv libportaudio2)
  if [ "$user" ]; then
    if command -v pipewire >/dev/null; then packages+=(pipewire-alsa); else packages+=(libasound2-plugins); fi
  fi
  if [ "$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed)" != ${#packages[@]} ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
  fi
}

prepare_account() {
  if [ "$user" ]; then
    loginctl enable-linger "$user"
    systemctl start "user@$(id -u "$user").service"
    config=$(user_home)/.config/edgeidx/config.toml
    [ -e "$config" ] || as_service install -D -m 644 /dev/stdin "$config" <"$checkout/config.toml"
    return
  fi
  if grep -qs '^DynamicUser=yes' $system_unit; then # its made-up user holds the name. systemd moves its voices.
    systemctl stop edgeidx
    rm -rf /var/cache/edgeidx /var/cache/private/edgeidx
  fi
  grep -q '^edgeidx:' /etc/passwd || useradd --system --user-group --home-dir /var/lib/edgeidx --shell /usr/sbin/nologin edgeidx
  install -d -o edgeidx -g edgeidx /var/cache/edgeidx
  # Keys that are made here get the service's group.
  install -d -m 2755 -g edgeidx /etc/edgeidx
  config=/etc/edgeidx/config.toml
  [ -e $config ] || install -m 644 "$checkout/config.toml" $config
}

# Makes a release the one that runs, with its own unit.
switch_to() {
  ln -sfn "$1" $home/next
  mv -T $home/next $home/current
  if [ ! -L $home/bin ]; then
    rm -rf ${home:?}/{bin,include,lib,lib64,pyvenv.cfg} # an environment that was made by hand
    ln -s -t $home current/{lib,pyvenv.cfg,bin}
  fi
  ln -sf $home/bin/edgeidx /usr/local/bin/edgeidx
  install -D -m 644 "$1/edgeidx.service" "$([ "$user" ] && echo $user_unit || echo $system_unit)"
  echo "$user" >$home/user
  service daemon-reload
  service enable --quiet edgeidx
  service restart edgeidx
}

install_release() {
  local previous=''
  [ ! -L $home/current ] || previous=$(readlink $home/current)
  mkdir -p $home/releases
  release=$(mktemp -d "$home/releases/$(date +%Y%m%d)-XXXX")
  chmod 755 "$release"
  trap 'rm -rf "$release"; echo "install.sh: failed, and what was installed before is still in place" >&2' EXIT
  /usr/bin/python3 -m venv "$release"
  "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check "$checkout"
  cp "$checkout/systemd/${user:+user/}edgeidx.service" "$release"
  echo "Checking the new version and compiling its kernels, which takes a few minutes on a small board."
  as_service "$release/bin/edgeidx" check --config "$config" --no-microphone --compile
  trap - EXIT
  if [ "$card" ]; then
    mkdir -p "$(dirname $alsa_config)"
    sed "s/CARD=Microphone/CARD=$card/" "$checkout/alsa/60-edgeidx.conf" >$alsa_config
  fi
  if ! switch_to "$release"; then
    [ -z "$previous" ] || { switch_to "$previous" && rm -rf "$release"; }
    fail "the new version did not start${previous:+, so the old one is back}; see: journalctl ${user:+--user }-u edgeidx"
  fi
  find $home/releases -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
  echo "edgeidx is running, with $config. Next, ${user:+as $user: }$([ "$user" ] || echo 'sudo ')edgeidx check"
}

remove() {
  service disable --quiet --now edgeidx || true
  rm -rf $home $system_unit $user_unit $alsa_config /usr/local/bin/edgeidx /var/cache/edgeidx
  service daemon-reload
  local kept=(/etc/edgeidx /var/lib/edgeidx /var/lib/private/edgeidx)
  if [ "$user" ]; then
    as_service rm -rf "$(user_home)/.cache/edgeidx"
    kept=("$(user_home)/.config/edgeidx" "$(user_home)/.local/share/edgeidx")
  fi
  if [ "$purge" ]; then
    if [ "$user" ]; then as_service rm -rf "${kept[@]}"; else rm -rf "${kept[@]}"; fi
    [ "$user" ] || ! id edgeidx >/dev/null 2>&1 || userdel edgeidx
    echo "Removed edgeidx, with its config, voices and meeting log."
  else
    echo "Removed edgeidx. The config is still in ${kept[0]}, and the voices are in ${kept[1]}."
  fi
}

while [ $# -gt 0 ]; do
  case $1 in
    --share) card=${2:?--share needs a card} system=1 && shift ;;
    --user) user=${2:?--user needs a name} && shift ;;
    --system) system=1 ;;
    --uninstall) uninstall=1 ;;
    --purge) purge=1 ;;
    --help | -h) usage && exit ;;
    *) usage >&2 && exit 2 ;;
  esac
  shift
done
[[ $uninstall || ! $purge ]] || fail "--purge goes with --uninstall"
check_machine
choose_kind
if [ "$uninstall" ]; then
  remove
else
  install_packages
  prepare_account
  install_release
fi
