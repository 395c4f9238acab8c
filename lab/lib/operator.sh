# The operator's image and its release.

OPERATOR_ARCHIVE=$REPOSITORY/target/evenkeel-image.tar
OPERATOR_IMAGE=localhost/evenkeel:dev

# Runs the Dockerfile's last stage, with the given binary and the sidecars beside it standing in for the stage that compiles them.
pack_operator() {
  install -D "$1" "$BUILDER_STORE/build/evenkeel"
  install "$1-gate" "$BUILDER_STORE/build/evenkeel-gate"
  install "$1-relay" "$BUILDER_STORE/build/evenkeel-relay"
  builder build --quiet --timestamp 0 --pull-never --file "$REPOSITORY/Dockerfile" --tag "$OPERATOR_IMAGE" \
    --build-context "build=$BUILDER_STORE/build" "$BUILDER_STORE/build" >/dev/null
  mkdir -p "${OPERATOR_ARCHIVE%/*}"
  rm -f "$OPERATOR_ARCHIVE"
  builder push --quiet "$OPERATOR_IMAGE" "docker-archive:$OPERATOR_ARCHIVE:$OPERATOR_IMAGE"
}

build_operator_image() {
  local headers
  install_programs buildah readelf
  headers=$(readelf --program-headers --dynamic "$1" "$1-gate" "$1-relay")
  [[ $headers != *INTERP* && $headers != *NEEDED* ]] || die "$1 or a sidecar beside it is not static, so it cannot run in an empty image"
  with_builder pack_operator "$1"
  say "wrote $OPERATOR_ARCHIVE, tagged $OPERATOR_IMAGE"
}

deploy_operator() {
  local checksum
  [[ -f $OPERATOR_ARCHIVE ]] || die "there is no operator image yet; run: make image"
  import_image "$OPERATOR_ARCHIVE"
  # The tag never changes, so the checksum is what restarts the pods on a rebuilt image.
  checksum=$(sha256sum <"$OPERATOR_ARCHIVE")
  install_chart "$REPOSITORY/charts/evenkeel" --set-string "podAnnotations.image-checksum=${checksum%% *}" "$@"
}

# install_chart CHART [HELM FLAG...]
install_chart() {
  inside kubectl apply --filename - >/dev/null <<YAML
apiVersion: v1
kind: Namespace
metadata:
  name: evenkeel
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
YAML
  if ! inside helm upgrade --install evenkeel "$@" --namespace evenkeel --wait --timeout 2m >/dev/null; then
    inside kubectl --namespace evenkeel get pods,events >&2
    inside kubectl --namespace evenkeel logs --selector app.kubernetes.io/name=evenkeel --prefix --tail 20 >&2
    die "the operator did not become ready"
  fi
  say "deployed release evenkeel in namespace evenkeel"
}
