# Whom the service runs as: the account edgeidx, or $user in their own login.

memory_limits=/etc/security/limits.d/edgeidx.conf

home_of() { getent passwd "$1" | cut -d: -f6; }

# as_service [NAME=VALUE...] COMMAND...: as whoever the service runs as, with its folders.
as_service() {
  if [ "$user" ]; then
    runuser -u "$user" -- env -i -C / HOME="$(home_of "$user")" PATH="$PATH" XDG_RUNTIME_DIR="/run/user/$(id -u "$user")" "$@"
  else
    runuser -u edgeidx -- env -i -C / PATH="$PATH" CACHE_DIRECTORY=/var/cache/edgeidx "$@"
  fi
}

service() {
  if [ "$user" ]; then as_service systemctl --user "$@"; else systemctl "$@"; fi
}

is_running() { service is-active --quiet edgeidx 2>/dev/null; }

# 0.1.0's unit has no account of its own and no control socket.
has_dynamic_user() { grep -qs '^DynamicUser=yes' "$system_unit"; }

# Sets $user, which is empty for the system service, and its $unit and $config.
choose_account() {
  local installed_for
  installed_for=$(cat "$home/user" 2>/dev/null || true)
  if [[ -e $system_unit || $installed_for ]]; then
    if [[ ${user:-$installed_for} != "$installed_for" || ($system && $installed_for) ]]; then
      fail "it is already installed for ${installed_for:-the system}; run --uninstall first"
    fi
    user=$installed_for
  elif [ "$user$system$uninstall" ]; then
    :
  elif [ -e "$records/user" ]; then
    user=$(<"$records/user")
  elif [ "$(sound_server)" ]; then
    # A system service would hold the card, and the sound server could then not open it.
    user=${SUDO_USER:-}
    [[ $user && $user != root ]] || fail "a sound server is installed; say whose login it runs in, with --user NAME"
  fi
  [[ ! $user || $uninstall || $(home_of "$user") ]] || fail "there is no user '$user'; give --user NAME or --system"
  if [ "$user" ]; then
    unit=$user_unit
    config=$(home_of "$user")/.config/edgeidx/config.toml
  else
    unit=$system_unit
    config=/etc/edgeidx/config.toml
  fi
}

# A later purge must find this user's voices, whichever kind of service is installed by then.
record_users_data() {
  [ -z "$user" ] || install -D -m 644 /dev/null "$records/users/$user"
}

# Until someone logs in at the screen, only this group may open a sound card.
join_audio_group() {
  [[ " $(id -nG "$user") " != *" audio "* ]] || return 0
  gpasswd --add "$user" audio >/dev/null
  install -D -m 644 /dev/null "$records/joined-audio/$user"
  echo "Added $user to the group audio, so that the microphone is heard before anyone logs in."
  # Restarting their session for the new group would close their programs.
  if systemctl is-active --quiet "user@$(id -u "$user").service"; then
    echo "That takes effect at the next boot. Until then, $user must be logged in at the screen."
  fi
}

# The daemon locks its memory to keep audio out of swap, and a user's manager cannot raise its own limit.
allow_locked_memory() {
  echo "$user - memlock unlimited" >"$memory_limits"
  prlimit --memlock=unlimited --pid "$(systemctl show --value -p MainPID "user@$(id -u "$user").service")" 2>/dev/null ||
    echo "The daemon may lock its memory from the next boot."
}

prepare_user() {
  record_users_data
  join_audio_group
  loginctl enable-linger "$user"
  systemctl start "user@$(id -u "$user").service"
  start_pulse_protocol
  [ -e "$config" ] || as_service install -D -m 644 /dev/stdin "$config" <"$checkout/config.toml"
}

prepare_system() {
  if has_dynamic_user; then # while it runs, its made-up user holds the name
    systemctl stop edgeidx
    rm -rf /var/cache/edgeidx /var/cache/private/edgeidx
  fi
  grep -q '^edgeidx:' /etc/passwd || useradd --system --user-group --home-dir /var/lib/edgeidx --shell /usr/sbin/nologin edgeidx
  # systemd makes the folders, and moves a dynamic user's voices into them.
  systemd-run --quiet --wait --collect -p User=edgeidx -p CacheDirectory=edgeidx \
    -p StateDirectory=edgeidx -p StateDirectoryMode=0700 true
  # Keys that are made here get the service's group.
  install -d -m 2755 -g edgeidx /etc/edgeidx
  [ -e "$config" ] || install -m 644 "$checkout/config.toml" "$config"
}

prepare_account() {
  if [ "$user" ]; then prepare_user; else prepare_system; fi
}
