# Debian's packages, which depend on the sound server.

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

# Prints pulseaudio, pipewire or nothing. Desktops with PulseAudio have PipeWire too, for sharing the screen, and PipeWire
# opens no card without a session manager. Where both could serve, ALSA's plugin for PulseAudio reaches whichever does.
sound_server() {
  if is_installed pulseaudio; then
    echo pulseaudio
  elif is_installed wireplumber || is_installed pipewire-media-session; then
    echo pipewire
  fi
}

serves_by_pipewire() { [[ $user && $(sound_server) = pipewire ]]; }

install_packages() {
  local wanted=(python3-venv libportaudio2 libasound2-plugins libpulse0)
  if serves_by_pipewire; then wanted+=(pipewire-alsa pipewire-pulse); fi
  local package missing=()
  for package in "${wanted[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" ||
    fail "apt cannot install ${missing[*]}, or not without removing something"
}

# The daemon asks through this whether its input is a loudspeaker's monitor. A session that is older than the package lacks it.
start_pulse_protocol() {
  serves_by_pipewire || return 0
  service daemon-reload
  service start pipewire-pulse.socket
}
