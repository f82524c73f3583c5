# Upgrades from 0.2.0: those that fail, and those that meet a meeting.
debian=bookworm
boots=(container:upgrade)

# Its control socket is the system service's in every version.
meet() { edgeidx ctl new-meeting "$1" >/dev/null; }

snapshot() { ls -A /opt/edgeidx/{,releases} && readlink /opt/edgeidx/current && md5sum /etc/systemd/system/edgeidx.service /etc/alsa/conf.d/*edgeidx*; }
is_as_before() { is_active && snapshot | diff /before - && has_voice First; }

failed_upgrades() {
  local installer pid
  pid=$(property MainPID)
  spoil pyproject.toml 's/"numpy>=/"numpy>=99,>=/'
  see "an upgrade that pip cannot build says so" fails_saying 'old version is in place, and running$' --no-models
  see "and changes nothing" eval "is_as_before && [ \$(property MainPID) = $pid ]"

  spoil systemd/edgeidx.service 's/edgeidx run /&--no-such-option /'
  see "one that does not start is rolled back" fails_saying 'running again' --no-models
  see "whole, with its unit and its ALSA file" is_as_before

  spoil systemd/edgeidx.service 's/^WatchdogSec=.*/RuntimeMaxSec=2/'
  see "so is one that starts and then stops" fails_saying 'started, and then stopped' --no-models
  see "and the old one runs" is_as_before

  # This fails in the middle of the switch, where the restart that follows would still succeed.
  spoil systemd/edgeidx.service ''
  rm /spoilt/systemd/edgeidx.service
  see "so is one whose unit cannot be installed" fails_saying 'running again' --no-models
  see "and the old one runs" is_as_before

  installer=''
  mkdir /etc/systemd/system/edgeidx.service.d
  printf '[Service]\nExecStartPre=false\n' >/etc/systemd/system/edgeidx.service.d/broken.conf
  see "if the old one does not start either, it says that" fails_saying 'in place, but NOT running' --no-models
  rm -r /etc/systemd/system/edgeidx.service.d
  systemctl daemon-reload
  systemctl restart edgeidx
}

upgrade() {
  installer=/given/0.2.0/install.sh need "0.2.0 is installed" installs --share Loopback
  /opt/edgeidx/bin/python -Pc 'import soundfile as s; s.write("/first.wav", *s.read("/given/0.2.0/edgeidx/data/demo.ogg", 96000))'
  need "and a voice enrolled" edgeidx enroll First /first.wav
  sed -i 's/^room = ""/room = "kept"/' $config
  snapshot >/before
  failed_upgrades

  meet Budget
  pid=$(property MainPID)
  PIP_COMPILE=0 ./install.sh --no-models &>/tmp/interrupted &
  need "an upgrade waits for the meeting" within 600 grep -s 'Waiting for the meeting' /tmp/interrupted
  kill $!
  wait $!
  see "interrupted, it leaves the old version" eval "grep 'in place, and running' /tmp/interrupted && is_as_before"
  ./install.sh --no-models &>/tmp/waiting &
  need "the next one waits too" within 600 grep -s 'Waiting for the meeting' /tmp/waiting
  sleep 12
  see "which goes on" eval "says Budget && [ \$(property MainPID) = $pid ]"
  see "a second installer is refused meanwhile" fails_saying 'another install.sh'
  edgeidx ctl end-meeting >/dev/null
  see "when it ends, the upgrade is made" wait $!
  see "the old release is gone" eval "[ \$(ls /opt/edgeidx/releases | wc -l) = 1 ] && [ \$(property MainPID) != $pid ]"
  see "the config and the voices are kept" eval 'says "\"room\":\"kept\"" && has_voice First'
  see "and so is the shared card, in today's file" eval "grep 'card \"Loopback\"' $alsa_config && ! ls /etc/alsa/conf.d/60-edgeidx.conf"

  meet Review
  see "--now does not wait" timeout 600 ./install.sh --now
  see "and --no-models is remembered" not said 'large models'
}
