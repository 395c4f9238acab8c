# The last release, built from this repository's history by its own Makefile.

RELEASED_COMMIT=7c05197def1fdebc4e47ab60010c557794c5d9ef
RELEASED=$LAB_HOME/releases/$RELEASED_COMMIT

compile_released() {
  local compiled=${CARGO_TARGET_DIR:-$REPOSITORY/target}/debug
  git -C "$REPOSITORY" cat-file -e "$RELEASED_COMMIT^{commit}" 2>/dev/null ||
    die "the released commit ${RELEASED_COMMIT::7} is not in this clone; if it is shallow, run: git fetch --unshallow"
  rm -rf "$RELEASED"
  mkdir -p "$RELEASED"
  git -C "$REPOSITORY" archive "$RELEASED_COMMIT" | tar -x -C "$RELEASED"
  unset CARGO_TARGET_DIR MAKEFLAGS
  # Copies of the compiled dependencies save minutes. Cargo would take this build's own crate for the release's, so that goes.
  if [[ -d $compiled/deps ]]; then
    mkdir -p "$RELEASED/target/debug"
    cp -a "$compiled"/{.fingerprint,build,deps} "$RELEASED/target/debug"
    cp "$compiled/../CACHEDIR.TAG" "$RELEASED/target"
    cargo clean --quiet --locked --manifest-path "$RELEASED/Cargo.toml" --package evenkeel
  fi
  make -C "$RELEASED" image PROFILE=dev
  mv "$RELEASED/target/debug/evenkeel" "$RELEASED"
  rm -r "$RELEASED/target/debug"
}

build_released() {
  cached "release-$RELEASED_COMMIT" "$(declare -f compile_released)" compile_released >&2
  echo "$RELEASED"
}

# Its image gets a tag of its own, so that its gates stay its own after an upgrade.
deploy_released() {
  local archive=$RELEASED/target/evenkeel-image.tar
  [[ -f $archive ]] || die "the release is not built yet; run: lab/lab build-released"
  import_image "$archive"
  runtime images tag --force "$OPERATOR_IMAGE" "${OPERATOR_IMAGE%:*}:released" >/dev/null
  install_chart "$RELEASED/charts/evenkeel" --set image.tag=released "$@"
}
