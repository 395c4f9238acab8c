name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # The lab needs root, and filters the packets on its bridge.
      - run: sudo modprobe br_netfilter
      - run: sudo --preserve-env env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" .ci/run
      - if: github.ref_type == 'tag'
        run: sudo --preserve-env env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" make e2e disasters ipv6 upgrade

  # What `make test` leaves out. tests/suites/suites.toml says what each suite holds, and `e2e` covers `adoption`.
  nightly:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        target: [e2e, examples, relay, disasters, ipv6, upgrade, release-test, sim, fuzz, advisories]
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: sudo modprobe br_netfilter
      - run: sudo --preserve-env env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" make ${{ matrix.target }}
      - if: failure() && matrix.target == 'fuzz'
        uses: actions/upload-artifact@v4
        with: {name: fuzz-artifacts, path: fuzz/artifacts}

  binaries:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, platform: linux-amd64}
          - {runner: ubuntu-24.04-arm, platform: linux-arm64}
          - {runner: macos-15, platform: darwin-arm64}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: release/binaries "$GITHUB_REF_NAME" ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist/*.tar.gz
          if-no-files-found: error

  publish:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v4
        with: {path: target/dist, merge-multiple: true}
      - uses: azure/setup-helm@v4
      - name: Log in to GitHub's own registry, unless the variable REGISTRY names another
        env:
          REGISTRY: ${{ vars.REGISTRY || 'ghcr.io' }}
          ACCOUNT: ${{ vars.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          buildah login --username "$ACCOUNT" --password-stdin "$REGISTRY" <<<"$PASSWORD"
          helm registry login --username "$ACCOUNT" --password-stdin "$REGISTRY" <<<"$PASSWORD"
          echo "IMAGE=$REGISTRY/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - run: release/image "$GITHUB_REF_NAME" "docker://$IMAGE:${GITHUB_REF_NAME#v}" amd64 arm64
      - run: release/manifests "$GITHUB_REF_NAME" "$IMAGE"
      - run: helm push target/dist/evenkeel-*.tgz "oci://$IMAGE/charts"
      - run: gh release create "$GITHUB_REF_NAME" target/dist/* --generate-notes --verify-tag
