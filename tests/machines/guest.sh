#!/usr/bin/env bash
# Runs at each boot of a guest that systemd.sh has made: the function $STAGE of cases/$GROUP.sh, with these helpers.
set -u
export PIP_NO_INDEX=1 PIP_FIND_LINKS=/given/wheels DEBIAN_FRONTEND=noninteractive
config=/etc/edgeidx/config.toml
alsa_config=/etc/alsa/conf.d/99-zz-edgeidx.conf
# The user whose service it is, if it is not the system's.
owner=''
cd /given/checkout || exit

# see WHAT COMMAND...: the command must succeed. What it wrote is in /tmp/output until the next one ends.
see() {
  local status=0
  "${@:2}" >/tmp/writing 2>&1 || status=$?
  mv /tmp/writing /tmp/output
  if [ $status = 0 ]; then
    echo "ok: $1"
  else
    echo "FAILED: $1"
    tail -n 15 /tmp/output
    SYSTEMD_COLORS=0 journalctl --no-pager -o cat -n 8 _SYSTEMD_UNIT=edgeidx.service + UNIT=edgeidx.service + _UID=1000
    touch /failed
  fi
  return $status
}
# As `see`, where the cases that follow would mean nothing without it.
need() { see "$@" || exit; }
said() { cat /tmp/output && grep -qE -- "$1" /tmp/output; }
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return
    sleep 1
  done
}
not() { ! "$@"; }

as_owner() {
  if [ "$owner" ]; then runuser -u "$owner" -- env XDG_RUNTIME_DIR="/run/user/$(id -u "$owner")" "$@"; else "$@"; fi
}
status() { as_owner edgeidx ctl status; }
says() { status | tee -a /dev/stderr | grep -qE "$1"; }
field() { status | python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])"; }
property() { as_owner systemctl ${owner:+--user} show --value -p "$1" edgeidx; }
is_active() { [ "$(property ActiveState)" = active ]; }
state_is() { property StatusText | tee -a /dev/stderr | grep -q "$1"; }
memory() { awk "/^$1:/ { print int(\$2 / 1024) }" "/proc/$(property MainPID)/status"; }
# A container's cap may not be enforced, so the peaks of the service's processes are added up while a command runs.
stays_within_cap() {
  local latest
  local peak=0
  "$@" &
  while kill -0 $! 2>/dev/null; do
    latest=$(sed 's|.*|/proc/&/status|' /sys/fs/cgroup/system.slice/edgeidx.service/cgroup.procs 2>/dev/null |
      xargs -r cat 2>/dev/null | awk '/^VmHWM:/ { sum += $2 } END { print int(sum / 1024) }')
    ((latest < peak)) || peak=$latest
    sleep 0.5
  done
  wait $! && echo "peak memory: $peak MiB" && ((0 < peak && peak < $(property MemoryMax) >> 20))
}
has_voice() { as_owner edgeidx voices | grep -q "^$1"; }
apt_install() { apt-get install -y -qq --no-install-recommends "$@" &>/tmp/apt.log || cat /tmp/apt.log; }

# Compiling takes longer than all else, so the groups share their kernels, which are named by a hash of their source.
installs() {
  local cache=/var/cache/edgeidx
  [ -z "$owner" ] || cache=/home/$owner/.cache/edgeidx
  as_owner mkdir -p "$cache"
  as_owner cp -ru /kernels/. "$cache"
  "${installer:-./install.sh}" "$@" || return
  cp -ru "$cache"/*.kernel /kernels
  is_active
}
# fails_saying TEXT OPTION...
fails_saying() {
  ! PIP_COMPILE=0 "${installer:-./install.sh}" "${@:2}" &>/tmp/refusal && grep -E -- "$1" /tmp/refusal && return
  cat /tmp/refusal
  return 1
}

# spoil FILE SCRIPT: makes $installer that of a checkout in which sed has changed a file.
spoil() {
  rm -rf /spoilt
  cp -r /given/checkout /spoilt
  sed -i "$2" "/spoilt/$1"
  installer=/spoilt/install.sh
}

# A container has no /proc/asound. This runs a command that sees one with two cards that record, and one that only plays.
with_cards() {
  # shellcheck disable=SC2016
  unshare --mount bash -ec '
    mkdir -p /run/proc
    mount --rbind /proc /run/proc
    mount -t tmpfs tmpfs /proc
    ln -s /run/proc/* /proc
    mkdir -p /proc/asound/{card0/pcm0p,card1/pcm0c,card2/pcm2c}
    number=0
    for id in HDMI Loopback Array; do
      echo $id >/proc/asound/card$number/id
      ln -s card$((number++)) /proc/asound/$id
    done
    exec "$@"' with_cards "$@"
}
installer_with_cards() { with_cards ./install.sh "$@"; }

write_recordings() {
  /opt/edgeidx/bin/python -P - <<'END'
import wave
import numpy as np, soxr
from edgeidx.audio.recording import Recording
from edgeidx.config.places import DEMO_RECORDING

def write(path, samples, rate):
    with wave.open(path, "wb") as file:
        file.setparams((2, 2, rate, 0, "NONE", ""))
        file.writeframes((32767 * samples.clip(-1, 1)).astype("<i2").repeat(2).tobytes())

demo = Recording(DEMO_RECORDING).whole(120)
write("/demo.wav", soxr.resample(demo, 16000, 48000), 48000)
write("/first.wav", demo[:96000], 16000)
write("/tone.wav", 0.5 * np.sin(2 * np.pi * 7000 / 16000 * np.arange(30 * 16000)), 16000)
END
}
# The peak of a WAV file's second half, in whole decibels.
peak_db() {
  python3 - "$1" <<'END'
import array, math, sys, wave
with wave.open(sys.argv[1]) as file:
    samples = array.array("h", file.readframes(file.getnframes()))
print(round(20 * math.log10(max(1, *samples[len(samples) // 2 :]) / 32768)))
END
}

# snd-aloop is the sound card: what `play` sends to one end comes from the other as a microphone's sound.
plug_in() { modprobe snd-aloop pcm_substreams=1 "$@"; }
play() { aplay -q -D plughw:Loopback,1 -B 2000000 "$@" /demo.wav; }

# In a container, a sound server's source is the microphone.
make_pulse_microphone() {
  as_owner pactl load-module module-null-sink sink_name=room rate=48000 &&
    as_owner pactl load-module module-remap-source master=room.monitor source_name=microphone &&
    as_owner pactl set-default-source microphone
  play() { as_owner timeout "$2" paplay -d room /demo.wav; }
}
start_system_pulseaudio() {
  apt_install pulseaudio pulseaudio-utils
  echo 'default-server = unix:/run/room/native' >/etc/pulse/client.conf.d/room.conf
  systemd-run --quiet -p User=pulse -p RuntimeDirectory=room -E HOME=/run/room pulseaudio -n --exit-idle-time=-1 \
    -L 'module-native-protocol-unix socket=/run/room/native auth-anonymous=1'
  within 20 pactl info && make_pulse_microphone
}

has_heard() { [ "$(grep -o 'S[0-9].* has the floor (' /tmp/events | sort -u | wc -l)" -ge "$1" ]; }
# hears COUNT: a subscriber is told of at least so many of the demo's three speakers.
hears() {
  as_owner edgeidx ctl new-meeting Demo
  systemd-run --quiet --collect --unit watcher -p StandardOutput=truncate:/tmp/events edgeidx watch
  within 60 grep -q 'under way' /tmp/events
  play -d 25
  within 30 has_heard "$1"
  systemctl stop watcher
  cat /tmp/events
  has_heard "$1"
}

# QEMU's processor is not the container's. Kernels for a plain one are compiled at native speed, and run on both.
compile_for_qemu() {
  local scope=${owner:+user}
  mkdir -p "/etc/systemd/${scope:-system}/edgeidx.service.d"
  printf '[Service]\nEnvironment=NUMBA_CPU_NAME=generic\n' >"/etc/systemd/${scope:-system}/edgeidx.service.d/qemu.conf"
  as_owner systemctl ${owner:+--user} daemon-reload
  as_owner systemctl ${owner:+--user} restart edgeidx
}

# shellcheck source=/dev/null
source "tests/machines/cases/$GROUP.sh"
echo
"$STAGE"
[ -e /failed ] || echo "all passed"
