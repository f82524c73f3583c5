# --uninstall and --purge. They name what is gone and what is left, from what they find on the disk.

system_data=(/etc/edgeidx /var/lib/edgeidx /var/lib/private/edgeidx)
user_data=(.config/edgeidx .local/share/edgeidx)

names_in() { find "$1" -mindepth 1 -printf '%f\n' 2>/dev/null || true; }

# Prints the folders that exist: a user's, or with no name the system service's.
data_of() {
  local path paths=("${system_data[@]}")
  [ -z "$1" ] || paths=("${user_data[@]/#/$(home_of "$1")/}")
  for path in "${paths[@]}"; do
    if [[ -e $path || -L $path ]]; then echo "$path"; fi
  done
}

remove_program() {
  if [ -e "$unit" ]; then
    echo "$user" >"$records/user"
    service disable --quiet --now edgeidx || ! is_running || fail "cannot stop the service"
  fi
  rm -rf "$home" "$system_unit" "$user_unit" "$memory_limits" /usr/local/bin/edgeidx /var/cache/edgeidx
  service daemon-reload 2>/dev/null || true # a user's manager need not be running
  shelve_alsa_config
  if [[ $user && $(home_of "$user") ]]; then as_service rm -rf "$(home_of "$user")/.cache/edgeidx"; fi
  local name
  for name in $(names_in "$records/joined-audio"); do
    gpasswd --delete "$name" audio &>/dev/null || true # they, or their account, may have left already
  done
  rm -rf "$records/joined-audio"
}

# A folder that a config or a link points to may hold other things, so it is named and not deleted.
name_folders_elsewhere() {
  local folder
  {
    sed -nE "s/^\s*([a-z]+\.)?(log_)?directory\s*=\s*[\"']([^\"']+).*/\3/p" "$1/config.toml" 2>/dev/null || true
    find "$1" -maxdepth 1 -type l -xtype d ! -lname '*private/edgeidx' -exec readlink -f {} +
  } | while read -r folder; do
    [[ $folder == /* && ! -e $folder ]] || echo "Not deleted: $folder, which $1 pointed to."
  done
}

purge_data() {
  local owner path elsewhere
  for owner in '' $(names_in "$records/users"); do
    while read -r path; do
      elsewhere=$(name_folders_elsewhere "$path")
      # As the owner, so that a link in their home can lead to nothing that is not theirs.
      runuser -u "${owner:-root}" -- rm -rf "$path"
      echo "Deleted $path."
      [ -z "$elsewhere" ] || echo "$elsewhere"
    done < <(data_of "$owner")
  done
  ! grep -q '^edgeidx:' /etc/passwd || userdel edgeidx
  rm -rf "$records"
}

name_what_is_left() {
  local owner path
  for owner in '' $(cut -d: -f1 /etc/passwd) $(names_in "$records/users"); do
    data_of "$owner" | while read -r path; do
      echo "Still there: $path. To delete it: --uninstall --purge${owner:+ --user $owner}"
    done
  done | sort -u
}

remove() {
  mkdir -p "$records"
  record_users_data
  remove_program
  echo "Removed the program."
  if [ "$purge" ]; then purge_data; else rmdir --ignore-fail-on-non-empty "$records"; fi
  name_what_is_left
}
