# A desktop whose sound is PulseAudio's, and which has PipeWire for sharing the screen.
debian=bookworm
boots=(container:desktop)

desktop() {
  apt_install pulseaudio pulseaudio-utils pipewire wireplumber
  useradd --create-home desk
  owner=desk
  dpkg-query -W -f '${Package} ${db:Status-Status}\n' | grep ' installed' | sort >/packages
  SUDO_USER=desk need "it becomes a user's service" installs --no-models
  see "no package is removed" eval "! dpkg-query -W -f '\${Package} \${db:Status-Status}\n' | sort | comm -13 - /packages | grep ."
  see "and ALSA is not sent to PipeWire" not dpkg -s pipewire-alsa
  write_recordings
  make_pulse_microphone >/dev/null
  see "it listens through PulseAudio" within 30 state_is 'no signal'
  see "and hears three speakers" hears 3
  see "the user enrols" as_owner edgeidx enroll First /first.wav

  see "an uninstall works" ./install.sh --uninstall
  see "it stops the daemon" not pgrep -f 'edgeidx run'
  see "takes back the group and the memory limit" not eval 'id -nG desk | grep -w audio || ls /etc/security/limits.d/edgeidx.conf'
  see "and keeps the voices" eval 'ls /home/desk/.local/share/edgeidx/voices/*.voice'
  useradd --create-home other
  runuser -u other -- mkdir -p /home/other/.local/share/edgeidx
  see "a later purge works" ./install.sh --uninstall --purge
  see "it names data that is no service's, and leaves it" eval 'said "Still there: /home/other.*--user other" && ls /home/other/.local/share/edgeidx'
  see "and deletes the user's voices and config" not eval 'find /home/desk -name "*edgeidx*" | grep .'
}
