# Builds a release beside the one that runs, and switches to it. Whatever fails on the way, the old one is put back.
# No step may be called in a condition, as bash would then ignore the errors within it. A failure exits, into roll_back.

# What the installer needs of a checkout. Each release keeps a copy, so that it can be built again without one.
sources=(LICENSE README.md alsa config.toml edgeidx install.sh installer pyproject.toml systemd)
# All that a switch changes. An environment that was made by hand has real folders where a release has links.
switched=("$home"/{current,user,bin,include,lib,lib64,pyvenv.cfg} /usr/local/bin/edgeidx "$system_unit" "$user_unit"
  "$memory_limits" "$alsa_config" "$old_alsa_config" "$written_alsa_config" "$shelved_alsa_config")
# A daemon can say that it is ready and then fail on its first audio.
settling_seconds=5

begin_release() {
  was_running=''
  if is_running; then was_running=1; fi
  has_switched=''
  mkdir -p "$home/releases" "$records"
  release=$(mktemp -d "$home/releases/$(date +%Y%m%d)-XXXX")
  scratch=$release/scratch
  trap roll_back EXIT
  chmod 755 "$release"
  mkdir "$scratch"
}

restore_files() {
  service stop edgeidx
  # Where there was no unit, its link must not be left dangling.
  [[ -e $scratch/before$unit ]] || service disable --quiet edgeidx
  local path restored=0
  for path in "${switched[@]}"; do
    rm -rf "$path"
    if [[ -e $scratch/before$path || -L $scratch/before$path ]]; then
      mv -T "$scratch/before$path" "$path" || restored=1
    fi
  done
  service daemon-reload
  return $restored
}

# It reports what it finds, and not what should be.
roll_back() {
  set +e
  trap '' HUP INT TERM PIPE
  if [ "$has_switched" ] && ! restore_files; then
    fail "failed, and so did putting the old version back; its files are in $scratch/before"
  fi
  rm -rf "$release"
  local journal="see: journalctl ${user:+--user }-u edgeidx"
  if [ ! -e "$unit" ]; then
    rmdir --ignore-fail-on-non-empty "$home/releases" "$home"
    fail "failed, and edgeidx is not installed${has_switched:+; $journal}"
  fi
  if [ "$was_running" ] && ! is_running; then service restart edgeidx; fi
  if is_running; then
    fail "failed; the old version is in place, and running${has_switched:+ again; $journal}"
  fi
  fail "failed; the old version is in place, but NOT running; $journal"
}

build_release() {
  mkdir "$release/source" "$release/libexec"
  tar -C "$checkout" --exclude __pycache__ -c "${sources[@]}" | tar -C "$release/source" -x --no-same-owner --no-same-permissions
  chmod -R a+rX "$release/source"
  # A meeting may be under way, and comes first.
  nice /usr/bin/python3 -m venv "$release"
  nice "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check --only-binary :all: "$release/source[large]"
  mv "$release/bin/edgeidx" "$release/libexec"
  sed -e "s|@PYTHON@|$(readlink -f /usr/bin/python3)|" -e "s|@RELEASE@|$release|" \
    "$checkout/installer/launcher.sh" >"$release/bin/edgeidx"
  chmod 755 "$release/bin/edgeidx"
}

check_release() {
  echo "Checking the new version and compiling its kernels, which takes a few minutes on a small board."
  as_service nice "$release/bin/edgeidx" check --config "$config" --no-microphone --compile
}

# The daemon's own version knows best where its socket is, but cannot run once the system's Python has changed.
daemon_status() {
  as_service "$home/bin/edgeidx" ctl status --config "$config" 2>/dev/null ||
    as_service "$release/bin/edgeidx" ctl status --config "$config" 2>/dev/null
}

wait_for_meeting() {
  [ -z "$now" ] || return 0
  local status
  local unanswered=0
  local is_announced=''
  while is_running; do
    if ! status=$(daemon_status); then
      ((++unanswered < 3)) || fail "the daemon does not say whether a meeting is under way; --now upgrades regardless"
    elif [[ $status == *'"meeting":"'* ]]; then
      unanswered=0
      [ "$is_announced" ] || echo "Waiting for the meeting to end. Ctrl-C leaves the old version; --now would not wait."
      is_announced=1
    else
      break
    fi
    sleep 5 9>&- # without the lock, which it would keep after an interruption
  done
}

save_files() {
  local path
  for path in "${switched[@]}"; do
    mkdir -p "$(dirname "$scratch/before$path")"
    if [[ -e $path || -L $path ]]; then cp -a "$path" "$scratch/before$path"; fi
  done
}

switch_to_release() {
  save_files
  has_switched=1
  share_card
  if [ "$user" ]; then allow_locked_memory; fi
  ln -sfn "$release" "$home/next"
  mv -T "$home/next" "$home/current"
  if [ ! -L "$home/bin" ]; then
    rm -rf "${home:?}"/{bin,include,lib,lib64,pyvenv.cfg}
    ln -s -t "$home" current/{lib,pyvenv.cfg,bin}
  fi
  ln -sf "$home/bin/edgeidx" /usr/local/bin/edgeidx
  install -D -m 644 "$checkout/systemd/${user:+user/}edgeidx.service" "$unit"
  echo "$user" >"$home/user"
  service daemon-reload
  service enable --quiet edgeidx
  service restart edgeidx
  local started
  started=$(service show --value -p MainPID edgeidx)
  sleep $settling_seconds
  if ! is_running || [ "$(service show --value -p MainPID edgeidx)" != "$started" ]; then
    fail "the new version started, and then stopped"
  fi
}

report() {
  echo "edgeidx is running, with $config."
  daemon_status | /usr/bin/python3 -Ic '
import json, sys
status = json.load(sys.stdin)
print("Model:", status.get("model", "small"))
print("Microphone:", ": ".join(filter(None, [status["state"], status["problem"]])))
' 2>/dev/null || echo "It does not answer \`edgeidx ctl status\` yet."
  if [ "$user" ]; then echo "Next, as $user: edgeidx check"; else echo "Next: sudo edgeidx check"; fi
}

finish_release() {
  trap - EXIT
  echo "$user" >"$records/user"
  echo "$models" >"$records/models"
  rm -rf "$scratch"
  find "$home/releases" -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
  report
}
