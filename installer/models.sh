# The large models. The service works without them, so failing to get them fails no install.

model_files=(segmentation.onnx embedding.onnx)

choose_models() {
  models=${models:-$(cat "$records/models" 2>/dev/null || echo yes)}
  [ "$models_folder" ] || return 0
  local file
  for file in "${model_files[@]}"; do
    [ -f "$models_folder/$file" ] || fail "$models_folder has no $file"
  done
}

get_models() {
  [ "$models" = yes ] || return 0
  # The service's user does the work, and may not be able to read the folder that was given.
  local staging=$scratch/models
  install -d -o "${user:-edgeidx}" "$staging"
  local file options=(--if-fast-enough --config "$config")
  if [ "$models_folder" ]; then
    for file in "${model_files[@]}"; do
      install -m 644 "$models_folder/$file" "$scratch"
    done
    options+=(--from "$scratch")
  fi
  local network
  mapfile -t network < <(env | grep -iE '^((https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|HF_(ENDPOINT|HUB_[A-Z_]*(TIMEOUT|XET)))=')
  echo "Getting the large models, and measuring whether this board is fast enough for them."
  as_service "${network[@]}" HF_HOME="$staging" "$release/bin/edgeidx" models get "${options[@]}" ||
    echo "Going on without new models, for that reason. To try again, run this with --models or --models-from FOLDER."
}
