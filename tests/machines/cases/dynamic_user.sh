# Upgrades from 0.1.0's unit, which has to be stopped before the new version can be checked.
debian=bookworm
boots=(container:upgrade)

upgrade() {
  printf '[Service]\nDynamicUser=yes\nStateDirectory=edgeidx\nCacheDirectory=edgeidx\nExecStart=%s\n' \
    'sh -c "cd /var/lib/edgeidx; [ -e kept ] || date >kept; exec sleep 1d"' >/etc/systemd/system/edgeidx.service
  systemctl daemon-reload
  systemctl start edgeidx
  within 10 test -s /var/lib/edgeidx/kept
  cp /var/lib/edgeidx/kept /kept
  mkdir /etc/edgeidx
  echo nonsense >$config
  see "an upgrade that fails its check says so" fails_saying 'in place, and running' --no-models
  see "and has started the old service again" is_active
  rm $config
  need "with a good config it works" installs --no-models
  see "the old service's data has come through" runuser -u edgeidx -- cmp /kept /var/lib/edgeidx/kept
}
