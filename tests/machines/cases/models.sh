# The large models: not to be had, too slow, and running in the system unit's sandbox on Debian 13.
debian=trixie
boots=(container:get_models)

get_models() {
  see "a folder without the models is refused" fails_saying 'has no segmentation.onnx' --models-from /tmp
  need "with no network, the install works" installs
  see "it says that it has only the small model" eval 'said "without new models" && said "Model: small"'

  mkdir -m 700 /root/models
  cp /given/models/* /root/models
  need "it takes them from a folder that only root can read" installs --models-from /root/models
  see "and says so" said 'Model: large'
  write_recordings
  need "a microphone comes" start_system_pulseaudio
  within 20 state_is 'no signal' 2>/dev/null
  see "onnxruntime runs under the syscall filter" eval 'grep -q onnxruntime /proc/$(property MainPID)/maps && grep -P "^Seccomp:\t2" /proc/$(property MainPID)/status'
  see "and hears three speakers, within the memory cap" stays_within_cap hears_three first
  tail -n 1 /tmp/output
  see "with no restart, and the large models still" eval '[ "$(property NRestarts)" = 0 ] && says "\"model\":\"large\""'
  see "its telemetry is off" grep -z '^ORT_DISABLE_TELEMETRY=1' "/proc/$(property MainPID)/environ"

  need "an upgrade with no network works" installs --now
  see "and keeps them" said 'Model: large'
}
