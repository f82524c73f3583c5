# The dsnoop set-up of --share. Once somebody has edited it, it is theirs, and is neither rewritten nor lost.

alsa_config=/etc/alsa/conf.d/99-zz-edgeidx.conf
# 0.2.0's, and its checksum with the card's name left out.
old_alsa_config=/etc/alsa/conf.d/60-edgeidx.conf
old_alsa_checksum=a8c4da0c7e7d36c8a268de477d67e68416f185fa7176ffcd23889d824c4cfc9a
# A copy of what was last written, and where the file waits between an uninstall and the next install.
written_alsa_config=$records/alsa.written
shelved_alsa_config=$records/alsa.shelved

# Prints the path of the set-up that there is, if any.
find_alsa_config() {
  local path
  for path in "$alsa_config" "$old_alsa_config" "$shelved_alsa_config"; do
    if [ -e "$path" ]; then
      echo "$path"
      return
    fi
  done
}

is_edited() {
  ! cmp -s "$1" "$written_alsa_config" &&
    [ "$(sed 's/CARD=[A-Za-z0-9_-]*/CARD=/' "$1" | sha256sum)" != "$old_alsa_checksum  -" ]
}

card_in() { sed -nE '/^\s*#/d; s/.*(CARD=|\<card ")([A-Za-z0-9_-]+).*/\2/p' "$1" | head -n 1; }

# The number of a card's first device that can record, if it is plugged in and has one.
capture_device() { compgen -G "/proc/asound/$1/pcm*c" | sed -E 's/.*pcm([0-9]+)c$/\1/' | sort -n | head -n 1 || true; }

cards_with_inputs() {
  local id
  for id in /proc/asound/card*/id; do
    if [[ -e $id && $(capture_device "$(<"$id")") ]]; then cat "$id"; fi
  done
}

check_card() {
  [ "$card" ] || return 0
  # A number would mean another card after a replug.
  if [[ $card =~ ^[0-9]+$ && -e /proc/asound/card$card/id ]]; then card=$(<"/proc/asound/card$card/id"); fi
  local cards existing
  cards=$(cards_with_inputs)
  if ! grep -qxF -- "$card" <<<"$cards"; then
    cards=${cards//$'\n'/, }
    fail "no card that can record is named '$card'; those plugged in: ${cards:-none}"
  fi
  existing=$(find_alsa_config)
  if [ "$existing" ] && is_edited "$existing" && [ "$(card_in "$existing")" != "$card" ]; then
    fail "$existing has been edited; put $card in it yourself, or delete it and run this again"
  fi
}

# write_alsa_config CARD DEVICE
write_alsa_config() {
  local playback=sysdefault
  # Only the default input is ours to change.
  [ ! -e /etc/alsa/conf.d/99-pipewire-default.conf ] || playback=pipewire
  sed -e "s/card \"Microphone\" device 0/card \"$1\" device $2/" -e "s/\"sysdefault\"/\"$playback\"/" \
    "$checkout/alsa/99-zz-edgeidx.conf" >"$written_alsa_config"
  cp "$written_alsa_config" "$alsa_config"
}

share_card() {
  local existing device
  existing=$(find_alsa_config)
  [[ ! $user && $card$existing ]] || return 0
  mkdir -p "$(dirname "$alsa_config")"
  if [ "$existing" ] && is_edited "$existing"; then
    [ "$existing" = "$alsa_config" ] || mv "$existing" "$alsa_config"
    echo "Kept your edits, in $alsa_config."
  elif [ "$card" ]; then
    write_alsa_config "$card" "$(capture_device "$card")"
  else # the same card as before, which need not be plugged in
    device=$(sed -nE 's/.*" device ([0-9]+).*/\1/p' "$existing")
    write_alsa_config "$(card_in "$existing")" "${device:-0}"
  fi
  [[ ! $existing || $existing = "$alsa_config" ]] || rm -f "$existing"
  if grep -qsE '^\s*pcm\.!?default' /etc/asound.conf; then
    echo "/etc/asound.conf sets ALSA's default, and has the last word. For the shared card, make its capture.pcm \"room\"."
  fi
}

shelve_alsa_config() {
  local existing
  existing=$(find_alsa_config)
  [[ ! $existing || $existing = "$shelved_alsa_config" ]] || mv "$existing" "$shelved_alsa_config"
}
