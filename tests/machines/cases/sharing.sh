# What --share does to ALSA's files. The group `card` listens through them.
debian=bookworm
boots=(container:share)

share() {
  installer=installer_with_cards
  see "a mistyped card is refused, with those that there are" fails_saying 'plugged in: Loopback, Array$' --share Lopback
  see "so is one that cannot record" fails_saying "no card that can record is named 'HDMI'" --share HDMI
  see "and nothing has changed" not eval "ls $alsa_config || ls -d /opt/edgeidx || id edgeidx"
  need "a card is shared by its number" installs --share 2 --no-models
  see "and written down by name, with the device that records" grep 'card "Array" device 2' $alsa_config

  cp $alsa_config /written
  ./install.sh --uninstall >/dev/null
  see "an uninstall gives ALSA its default back" not ls $alsa_config
  apt_install pipewire wireplumber
  installer='' need "a reinstall is the system's again, though there is a sound server now" installs
  see "and shares the same card, though it is unplugged" cmp /written $alsa_config

  sed -i 's/rate 48000/rate 16000/' $alsa_config
  cp $alsa_config /edited
  see "another card does not overwrite an edit" fails_saying 'has been edited' --share Loopback
  ./install.sh --uninstall >/dev/null
  need "the same card can be shared again" installs --share Array
  see "and the edit has outlasted all that" cmp /edited $alsa_config
}
