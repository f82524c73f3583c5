# Debian 12 is upgraded to 13 beneath the service.
debian=bookworm
boots=(container:on_12 container:on_13)

on_12() {
  need "it is installed on Debian 12" installs --models-from /given/models
  see "and runs the large models" says '"model":"large"'
  need "Debian is upgraded" apt-get -c /trixie/apt.conf -y -qq --no-install-recommends -o Dpkg::Options::=--force-confold dist-upgrade
}

on_13() {
  see "the service stops" within 30 eval '[ "$(property ActiveState)" = failed ]'
  sleep 8
  see "and is not restarted" test "$(property NRestarts) $(property ExecMainStatus)" = "0 78"
  installer=$(journalctl -b -o cat -u edgeidx | sed -n 's/.*Run: sudo //p')
  need "the journal gives a command" test -x "$installer"
  see "and so does any command" eval "edgeidx ctl status 2>&1 | grep -F $installer"
  cd / && rm -r /given/checkout
  need "that command mends it, with no checkout" installs
  see "with the models that it had" says '"model":"large"'
}
