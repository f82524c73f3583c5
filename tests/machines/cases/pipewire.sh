# A desktop with PipeWire, whose user is outside the audio group and never logs in.
debian=trixie
boots=(container:install_it qemu:before_login)

install_it() {
  apt_install pipewire wireplumber
  # The loopback stops if its two ends lay their samples out differently, and aplay's are interleaved.
  install -D -m 644 /dev/stdin /etc/wireplumber/wireplumber.conf.d/loopback.conf <<'END'
monitor.alsa.rules = [
  { matches = [{ node.name = "~alsa_.*" }], actions = { update-props = { audio.format = "S16LE" } } }
]
END
  useradd --create-home desk
  owner=desk
  SUDO_USER=desk need "it becomes a user's service" installs --no-models
  write_recordings
  need "its kernels are compiled for QEMU" compile_for_qemu
  cp -u /home/desk/.cache/edgeidx/*.kernel /kernels
}

before_login() {
  owner=desk
  plug_in
  need "PipeWire opens the card for it before any login" within 200 grep -s _INTERLEAVED /proc/asound/Loopback/pcm0c/sub0/hw_params
  need "and it listens" within 60 state_is 'no signal'
  see "its memory is locked" test "$(memory VmLck)" -gt 0
  see "it hears three speakers" hears 3
  see "beside another recorder" eval 'play -d 20 & as_owner arecord -q -d 8 -f dat /tmp/desk.wav; (($(peak_db /tmp/desk.wav) > -46)) && state_is listening'
}
