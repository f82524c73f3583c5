# The system service on a shared sound card, with a kernel of its own.
debian=bookworm
boots=(container:install_it qemu:listen)

install_it() {
  # Its 99-pipewire-default.conf wants to be the default too.
  apt_install pipewire-alsa
  installer=installer_with_cards need "it is installed with --share" installs --share Loopback --no-models
  see "playback stays PipeWire's" grep 'playback.pcm "pipewire"' $alsa_config
  write_recordings
  rm -r /var/cache/edgeidx/*
  see "with an empty cache, it compiles within its sandbox and memory cap" stays_within_cap compile_for_qemu
  tail -n 1 /tmp/output
  cp -u /var/cache/edgeidx/*.kernel /kernels
}

has_no_input() { state_is 'no default input\|sends no audio'; }

card_is() { grep -q "$1" /proc/asound/Loopback/pcm0c/sub0/status; }

lets_go() {
  edgeidx ctl pause &>/dev/null
  within 20 card_is closed
}

record_beside() {
  play -d 6 &
  arecord -q -d 4 -f S16_LE /tmp/beside.wav && wait $! && (($(peak_db /tmp/beside.wav) > -46))
}

# The loopback's two ends have one rate, so the end that plays first makes this a card of 16 kHz.
keeps_7_khz() {
  aplay -q -D hw:Loopback,1 -B 2000000 -d 8 /tone.wav &
  within 10 grep -q RUNNING /proc/asound/Loopback/pcm1p/sub0/status
  arecord -q -d 3 -f dat /tmp/tone.wav
  wait $!
  python3 - <<'END'
import array, cmath, math, statistics, wave
with wave.open("/tmp/tone.wav") as file:
    samples = array.array("h", file.readframes(file.getnframes()))[::2]
turns = [cmath.exp(2j * math.pi * 7000 * at / 48000) for at in range(480)]
blocks = [samples[at : at + 480] for at in range(0, len(samples), 480)]
amplitude = statistics.median(abs(sum(x * turn for x, turn in zip(block, turns))) / 240 for block in blocks)
gain_db = 20 * math.log10(amplitude / 16384)
print(f"gain at 7 kHz: {gain_db:.1f} dB")
assert gain_db > -1
END
}

outlasts_a_stop() {
  local dropped
  dropped=$(field dropped_seconds)
  kill -STOP "$(property MainPID)"
  sleep 4
  kill -CONT "$(property MainPID)"
  sleep 5
  says "\"dropped_seconds\":$dropped,"
}

listen() {
  need "with no microphone at boot, it says so" within 150 has_no_input
  see "its memory is locked" test "$(memory VmLck)" -gt 0
  plug_in
  need "a card that comes later is taken, and not PipeWire's default" within 10 state_is 'no signal'
  see "a mistyped card is refused" fails_saying 'plugged in: Loopback$' --share Lopback
  see "a subscriber hears three speakers" hears 3
  meeting=$(field meeting)
  see "a second recorder can join" record_beside
  see "a daemon that is stopped for 4 s loses no audio" outlasts_a_stop

  see "paused, it lets go of the card" lets_go
  see "a card of 16 kHz loses under 1 dB at 7 kHz" keeps_7_khz
  tail -n 1 /tmp/output
  arecord -q -f S16_LE /dev/null &
  recorder=$!
  within 10 card_is RUNNING
  edgeidx ctl resume >/dev/null
  see "it joins a recorder that came first" eval 'play -d 12 & within 12 state_is listening && wait $!'
  kill $recorder
  wait
  lets_go
  arecord -q -D plughw:Loopback,0 -f dat /dev/null &
  within 10 card_is RUNNING
  edgeidx ctl resume >/dev/null
  see "a busy card is reported" within 20 has_no_input
  kill $!
  see "and taken once it is free" within 10 state_is 'no signal'

  echo snd_aloop.0 >/sys/bus/platform/drivers/snd_aloop/unbind &
  see "an unplugged card is reported" within 20 has_no_input
  see "and let go of" within 20 rmmod snd-aloop
  plug_in index=3
  see "back as another number, it is taken" within 10 state_is 'no signal'
  see "the meeting and its ids have lasted" says "$meeting.*\"totals\":.*\"speaker\":\"S3\""

  sed -i 's/^device = ""/device = "hw:3,0"/' $config
  systemctl reload edgeidx
  see "a device that cannot be shared is refused" within 30 says 'lock other programs out'
  sed -i 's/^exclusive = false/exclusive = true/' $config
  systemctl reload edgeidx
  see "unless the config asks for it" within 20 state_is 'no signal'
  printf 'pcm.alone { type plug; slave.pcm "hw:Loopback,0" }\n' >/etc/asound.conf
  sed -i 's/^device = .*/device = "alone"/; s/^exclusive = true/exclusive = false/' $config
  systemctl reload edgeidx
  see "it is found out under any name" within 30 says 'alone.*lock other'
}
