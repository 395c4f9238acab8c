# Fetching what the lab needs. Each step does nothing when its result is there already.

declare -A DEBIAN_PACKAGE_OF=(
  [containerd]=containerd [ctr]=containerd [runc]=runc [/usr/lib/cni/bridge]=containernetworking-plugins
  [ip]=iproute2 [iptables]=iptables [nsenter]=util-linux [unshare]=util-linux [openssl]=openssl
  [busybox]=busybox-static [buildah]=buildah [readelf]=binutils
  [javac]=default-jdk-headless [jlink]=default-jdk-headless [mvn]=maven
)

install_programs() {
  local program missing=()
  for program; do
    have "$program" || missing+=("${DEBIAN_PACKAGE_OF[$program]}")
  done
  ((${#missing[@]})) || return 0
  if ! have apt-get || ((EUID != 0)); then
    die "without root and apt-get, install these Debian packages or their like yourself: ${missing[*]}"
  fi
  say "installing ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# cached NAME INPUTS CMD...: runs CMD unless it last succeeded with the same inputs.
cached() {
  local stamp=$LAB_HOME/stamps/$1 inputs=$2
  shift 2
  mkdir -p "$LAB_HOME/stamps"
  (
    flock 9
    [[ -f $stamp && $(<"$stamp") == "$inputs" ]] && exit
    say "preparing ${stamp##*/}"
    rm -f "$stamp"
    "$@"
    echo "$inputs" >"$stamp"
  ) 9>"$stamp.lock"
}

fetch_tools() {
  have micromamba || die "needs micromamba on PATH, to fetch Kubernetes from conda-forge"
  rm -rf "$TOOLS"
  micromamba create --yes --quiet --prefix "$TOOLS" --override-channels --channel conda-forge "${CONDA_PACKAGES[@]}"
  "$TOOLS/bin/python" -m pip install --quiet --root-user-action ignore "${PYTHON_PACKAGES[@]}"
}

# conda-forge's Prometheus has no promtool. Debian's package is only unpacked, as installing it would start a server.
fetch_promtool() (
  have apt-get || die "needs promtool on PATH"
  say "preparing promtool"
  directory=$(mktemp -d)
  trap 'rm -rf "$directory"' EXIT
  chown _apt "$directory" # apt drops root to download.
  cd "$directory" || exit
  apt-get update -qq
  apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
  dpkg-deb --extract ./*.deb unpacked
  install unpacked/usr/bin/promtool "$TOOLS/bin"
)

maven_dependency() {
  echo "<dependency><groupId>$1</groupId><artifactId>$2</artifactId><version>$3</version></dependency>"
}

fetch_kafka() {
  local version=$1 directory=$LAB_HOME/kafka/$1
  rm -rf "$directory"
  mkdir -p "$directory"
  {
    echo "<project><modelVersion>4.0.0</modelVersion>"
    echo "<groupId>lab</groupId><artifactId>kafka</artifactId><version>1</version><dependencies>"
    maven_dependency org.apache.kafka kafka_2.13 "$version"
    [[ $version != "$KAFKA_VERSION" ]] || maven_dependency org.apache.kafka kafka-tools "$version"
    [[ $version != "$KAFKA_VERSION" ]] || maven_dependency org.apache.kafka kafka-streams "$version"
    maven_dependency org.slf4j slf4j-api "$SLF4J_VERSION"
    maven_dependency org.slf4j slf4j-simple "$SLF4J_VERSION"
    echo "</dependencies></project>"
  } >"$directory/pom.xml"
  MAVEN_OPTS="${MAVEN_OPTS:-} ${JVM_FLAGS[*]}" mvn --quiet --batch-mode --file "$directory/pom.xml" \
    dependency:copy-dependencies -DoutputDirectory=libs >&2
}

install_kafka() { cached "kafka-$1" "$SLF4J_VERSION $(declare -f fetch_kafka)" fetch_kafka "$1"; }

install_another_kafka() {
  [[ $1 =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] || die "$1 is not a Kafka version such as 3.9.1"
  install_programs javac mvn
  install_kafka "$1"
}

require_java_17() {
  local release
  release=$(dirname "$(realpath "$(command -v javac)")")/../release
  grep -Eq '^JAVA_VERSION="(1[7-9]|[2-9][0-9])' "$release" || die "Kafka needs a JDK of version 17 or later on PATH"
}

install_everything() {
  require_root
  install_programs "${!DEBIAN_PACKAGE_OF[@]}"
  require_java_17
  cached tools "${CONDA_PACKAGES[*]} ${PYTHON_PACKAGES[*]}" fetch_tools
  have promtool || fetch_promtool
  install_kafka "$KAFKA_VERSION"
  build_lab_images
}
