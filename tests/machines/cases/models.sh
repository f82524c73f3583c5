# The large models: not to be had, too slow, and running in the system unit's sandbox on Debian 13.
debian=trixie
boots=(container:get_models)

get_models() {
  see "a folder without the models is refused" fails_saying 'has no segmentation.onnx' --models-from /tmp
  need "with no network, the install works" installs
  see "it says that it has only the small model" eval 'said "without new models" && said "Model: small"'

  # Any board is too slow for this limit.
  spoil edgeidx/cli/models.py 's/^MOST_LOAD = .*/MOST_LOAD = 0.0/'
  need "on a board that is too slow, the install works" installs --models-from /given/models
  see "it says why it keeps the small model" eval 'said "need [0-9]+% of a core" && said "Model: small"'
  installer=''

  mkdir -m 700 /root/models
  cp /given/models/* /root/models
  need "it takes them from a folder that only root can read" installs --models-from /root/models
  see "and says so" said 'Model: large'
  find /var/cache/edgeidx -type f ! -name '*.kernel' -delete
  see "the daemon converts them afresh within its sandbox and memory cap" stays_within_cap systemctl restart edgeidx
  tail -n 1 /tmp/output
  write_recordings
  need "a microphone comes" start_system_pulseaudio
  within 20 state_is 'no signal' 2>/dev/null
  see "onnxruntime runs under the syscall filter" eval 'grep -q onnxruntime /proc/$(property MainPID)/maps && grep -P "^Seccomp:\t2" /proc/$(property MainPID)/status'
  see "and tells speakers apart, within the memory cap" stays_within_cap hears 2
  tail -n 1 /tmp/output
  see "with no restart, and the large models still" eval '[ "$(property NRestarts)" = 0 ] && says "\"model\":\"large\""'
  see "its telemetry is off" grep -z '^ORT_DISABLE_TELEMETRY=1' "/proc/$(property MainPID)/environ"

  need "an upgrade with no network works" installs --now
  see "and keeps them" said 'Model: large'
}
