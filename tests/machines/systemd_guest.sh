#!/usr/bin/env bash
# Runs at each boot of the machine that systemd.sh builds, and switches it off at the end.
set -u
export PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels
config=/etc/edgeidx/config.toml
cd /checkout || exit

# see WHAT COMMAND...: the command must succeed.
see() {
  if "${@:2}" >/tmp/output 2>&1; then
    echo "ok: $1"
  else
    echo "FAILED: $1"
    tail -n 15 /tmp/output
    journalctl --no-pager -o cat -n 15 _SYSTEMD_UNIT=edgeidx.service + UNIT=edgeidx.service + _UID=1000
    touch /failed
    return 1
  fi
}
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return
    sleep 0.3
  done
}
not() { ! "$@"; }
as_owner() { "$@"; }
status() { as_owner edgeidx ctl status; }
says() { status | tee /dev/stderr | grep -qE "$1"; }
field() { status | python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])"; }
property() { systemctl show --value -p "$1" edgeidx; }
state_is() { property StatusText | tee /dev/stderr | grep -q "$1"; }
plug_in() { modprobe snd-aloop pcm_substreams=1 "$@"; }
play() { aplay -q -D plughw:Loopback,1 "$@" /demo.wav; }
is_loud() { /opt/edgeidx/bin/python -c "import soundfile; assert (peak := abs(soundfile.read('$1')[0]).max()) > 0.005, peak"; }
record_beside() { play -d 4 & arecord -q -d 3 -f S16_LE /tmp/beside.wav && wait $! && is_loud /tmp/beside.wav; }
has_voice() { as_owner edgeidx voices | grep -q "^$1"; }
hears_three() {
  as_owner edgeidx ctl new-meeting "$1"
  as_owner timeout 45 edgeidx watch >/tmp/events &
  within 20 grep -q 'under way' /tmp/events
  play -d 18
  wait $!
  cat /tmp/events
  [ "$(grep -o 'S[0-9].* has the floor (' /tmp/events | sort -u | wc -l)" -ge 3 ]
}

first_boot() {
  see "a fresh box gets a running service" ./install.sh --share Loopback || { systemctl poweroff && exit; }
  see "it is ready, and not root" test "$(property ActiveState) $(ps -o user= -p "$(property MainPID)")" = "active edgeidx"
  see "its exposure is 2.0 or lower" systemd-analyze security --threshold=20 edgeidx
  tail -n 1 /tmp/output
  see "with no microphone at boot, it says so" within 20 says '"no device"'
  /opt/edgeidx/bin/python -P - <<'END'
import soundfile, soxr
from edgeidx.config.places import DEMO_RECORDING
demo = soundfile.read(DEMO_RECORDING)[0]
soundfile.write("/demo.wav", soxr.resample(demo, 16000, 48000)[:, None].repeat(2, axis=1), 48000)
soundfile.write("/first.wav", demo[:96000], 16000)
END
  plug_in
  see "a card that comes later is taken within 5 s" within 5 state_is 'no signal'
  see "a subscriber hears three speakers" hears_three "first"
  meeting=$(field meeting)
  same_meeting() { says "$meeting.*\"totals\":.*\"speaker\":\"S3\""; }
  see "a second recorder can join" record_beside
  see "an administrator enrols into the service's folder" edgeidx enroll First /first.wav
  see "the service names that voice" eval 'play -d 6 && play -d 6 && within 30 says "\"name\":\"First\""'
  see "another user cannot give commands" not runuser -u nobody -- edgeidx ctl pause
  see "a member of its group can" runuser -u nobody -g edgeidx -- edgeidx ctl status

  edgeidx ctl pause >/dev/null
  arecord -q -d 25 -f S16_LE /dev/null &
  sleep 1
  edgeidx ctl resume >/dev/null
  see "it joins a recorder that came first" eval 'play -d 9 & within 8 state_is listening && wait $!'
  wait
  edgeidx ctl pause >/dev/null
  arecord -q -D plughw:Loopback,0 -d 25 -f dat /dev/null &
  sleep 1
  edgeidx ctl resume >/dev/null
  see "a busy card is reported" within 20 says '"no device"'
  see "paused, it had let go of the card" wait $!
  see "a card that is free again is taken within 5 s" within 5 state_is 'no signal'

  echo snd_aloop.0 >/sys/bus/platform/drivers/snd_aloop/unbind &
  see "an unplugged card is reported" within 20 says '"no device"'
  see "and let go of" within 20 rmmod snd-aloop
  plug_in index=3
  see "back as another number, it is taken within 5 s" within 5 state_is 'no signal'
  see "the meeting and its ids have lasted" same_meeting

  hung=$(property MainPID)
  kill -STOP "$hung"
  see "the watchdog restarts a hung daemon" within 90 eval "[ \$(property NRestarts) = 1 ] && same_meeting"
  see "with no core dump" eval "journalctl -u edgeidx | grep 'Watchdog timeout' && ! journalctl -u edgeidx | grep -i core"
  echo "memory: $(grep VmHWM "/proc/$(property MainPID)/status")"

  cp $config /good.toml
  sed -i 's/^device = ""/device = "hw:3,0"/' $config
  see "a reload works" systemctl reload edgeidx
  see "a device that cannot be shared is refused" within 20 says 'lock other programs out'
  sed -i 's/^exclusive = false/exclusive = true/' $config
  systemctl reload edgeidx
  see "unless the config asks for it" within 20 says '"no signal"'
  printf 'pcm.alone { type plug; slave.pcm "hw:Loopback,0" }\n' >/etc/asound.conf
  echo 'audio.device = "alone"' >/alone.toml
  systemctl stop edgeidx
  see "it is found out under any name" eval 'edgeidx check --config /alone.toml --seconds 1 2>&1 | grep "lock other"'
  systemctl start edgeidx
  echo 'nonsense' >>$config
  see "a bad config fails a reload" not systemctl reload edgeidx
  see "and the daemon runs on" test "$(property ActiveState)" = active
  see "an upgrade that fails its check changes nothing" eval "! ./install.sh && [ \$(ls /opt/edgeidx/releases | wc -l) = 1 ]"
  systemctl restart edgeidx 2>/dev/null
  sleep 10
  see "it causes no restart loop" test "$(property ActiveState) $(property ExecMainStatus)" = "failed 78"

  sed 's/^room = ""/room = "kept"/' /good.toml >$config
  sed -i 's/^PAUSE_TICKS = 8/PAUSE_TICKS = 9/' edgeidx/kernels/floor.py
  see "an upgrade works" ./install.sh
  see "it keeps the config and the voices" eval 'says "\"room\":\"kept\"" && has_voice First'
  see "the journal holds no name" not eval 'journalctl -u edgeidx | grep First'
  rm -r /var/cache/edgeidx/*
  see "with an empty cache, it compiles within its sandbox and memory cap" systemctl restart edgeidx
  see "and is ready only after that" says kept
  echo "memory: $(grep VmHWM "/proc/$(property MainPID)/status")"
  edgeidx ctl pause >/dev/null
  journalctl --no-pager -o cat -u edgeidx
  touch /rebooted
  systemctl reboot
}

second_boot() {
  plug_in
  see "a pause outlasts a reboot" within 120 says '"paused"'
  see "with the card closed" grep -x closed /proc/asound/Loopback/pcm0c/sub0/status
  edgeidx ctl resume >/dev/null
  see "an uninstall keeps the voices" eval './install.sh --uninstall && ls /var/lib/edgeidx/voices/*.voice'
  see "and leaves no program" not eval 'ls -d /opt/edgeidx || ls /usr/local/bin/edgeidx || systemctl cat edgeidx'
  cp -r /var/lib/edgeidx/voices /voices
  chmod -R a+rX /voices
  see "a purge leaves nothing" eval './install.sh --uninstall --purge && ! ls -d /var/lib/edgeidx && ! id edgeidx'

  printf '[Service]\nDynamicUser=yes\nStateDirectory=edgeidx\nCacheDirectory=edgeidx\nExecStart=%s\n' \
    'sh -c "cp -r /voices /var/lib/edgeidx; sleep 1d"' >/etc/systemd/system/edgeidx.service
  systemctl daemon-reload
  systemctl start edgeidx
  see "the voices of 0.1.0's unit come through an upgrade" eval 'sleep 2 && ./install.sh && has_voice First'
  ./install.sh --uninstall --purge >/dev/null

  apt-get install -y -qq --no-install-recommends pipewire wireplumber >/dev/null 2>&1
  useradd --create-home --groups audio desk
  as_owner() { runuser -u desk -- env XDG_RUNTIME_DIR=/run/user/1000 "$@"; }
  see "on a desktop, it becomes a user's service" env SUDO_USER=desk ./install.sh
  see "which listens through PipeWire" within 30 says '"no signal"'
  see "and hears three speakers" hears_three "second"
  see "beside another recorder" eval 'play -d 20 & as_owner arecord -q -d 8 -f dat /tmp/desk.wav; is_loud /tmp/desk.wav && says listening'
  see "that is uninstalled too" eval './install.sh --uninstall --purge && ! pgrep -f "edgeidx run"'
  [ -e /failed ] || echo "all passed"
  systemctl poweroff
}

if [ -e /rebooted ]; then second_boot; else first_boot; fi
