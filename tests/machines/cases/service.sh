# The system service from install to purge, on Debian 13.
debian=trixie
boots=(container:first_boot container:second_boot)

first_boot() {
  need "a fresh box gets a running service" installs --no-models
  see "the installer says that there is no microphone" said 'Microphone: no device'
  see "it runs under Python 3.13" test "$(readlink "/proc/$(property MainPID)/exe")" = /usr/bin/python3.13
  see "and not as root" test "$(ps -o user= -p "$(property MainPID)")" = edgeidx
  see "its exposure is 2.0 or lower" systemd-analyze security --threshold=20 edgeidx
  tail -n 1 /tmp/output
  write_recordings
  need "a microphone comes" start_system_pulseaudio
  see "and is taken" within 20 state_is 'no signal'
  see "a subscriber hears three speakers" hears 3
  see "an administrator enrols into the service's folder" edgeidx enroll First /first.wav
  see "the service names that voice" eval 'play -d 6; play -d 6; within 30 says "\"name\":\"First\""'
  see "another user cannot give commands" not runuser -u nobody -- edgeidx ctl pause
  see "a member of its group can" runuser -u nobody -g edgeidx -- edgeidx ctl status

  meeting=$(field meeting)
  kill -STOP "$(property MainPID)"
  see "the watchdog restarts a hung daemon" within 90 eval '[ "$(property NRestarts)" = 1 ] && is_active'
  see "and the meeting goes on" says "$meeting.*\"totals\":.*\"speaker\":\"S3\""
  see "with no core dump" eval "journalctl -u edgeidx | grep 'Watchdog timeout' && ! journalctl -u edgeidx | grep -i core"
  see "the journal holds no name" not eval 'journalctl -u edgeidx | grep First'

  cp $config /good.toml
  see "a reload works" systemctl reload edgeidx
  echo nonsense >>$config
  see "a bad config fails a reload" not systemctl reload edgeidx
  see "and the daemon runs on" is_active
  systemctl restart edgeidx 2>/dev/null
  sleep 10
  see "it causes no restart loop" test "$(property ActiveState) $(property ExecMainStatus)" = "failed 78"
  cp /good.toml $config
  systemctl restart edgeidx
  edgeidx ctl pause >/dev/null
}

second_boot() {
  see "a pause outlasts a reboot" within 60 says '"paused"'
  see "an uninstall works" ./install.sh --uninstall
  see "it says where the voices still are" said 'Still there: /var/lib/edgeidx'
  see "and they are" eval 'ls /var/lib/edgeidx/voices/*.voice'
  see "it leaves no program" not eval 'ls -d /opt/edgeidx || ls /usr/local/bin/edgeidx || systemctl cat edgeidx'
  mkdir /srv/logs
  printf '[meetings]\nlog_directory = "/srv/logs"\n' >$config
  see "a purge works" ./install.sh --uninstall --purge
  see "it names a folder that the config put elsewhere" said 'Not deleted: /srv/logs'
  see "and leaves nothing else" not eval 'compgen -G "/var/lib/edgeidx*" || ls -d /etc/edgeidx || id edgeidx'
}
