# The images that the node starts with. With no registry, each is assembled from this machine's own files.

LAB_IMAGES=(lab-pause lab-librdkafka lab-java)

# A store of its own leaves the user's images alone.
builder() { buildah --root "$BUILDER_STORE/root" --runroot "$BUILDER_STORE/run" --storage-driver vfs "$@"; }

with_builder() {
  BUILDER_STORE=$(mktemp -d)
  (
    trap 'rm -rf "$BUILDER_STORE"' EXIT
    "$@"
  )
}

# add_libraries ROOT FILE...: copies in the shared libraries that the files load from outside ROOT.
add_libraries() {
  local root=$1 library
  shift
  { ldd "$@" 2>/dev/null || true; } | { grep -oP '/\S+(?= \(0x)' || true; } | xargs -r realpath -s | sort -u |
    while read -r library; do
      [[ $library == "$root"/* ]] || install -D "$library" "$root${library/#"$TOOLS"//app}"
    done
}

fill_lab_pause() { ENTRYPOINT='["/bin/busybox", "sleep", "2147483647"]'; }

fill_lab_librdkafka() {
  local root=$1 library=lib/python$PYTHON_VERSION
  install -D "$TOOLS/bin/python" "$root/app/bin/python"
  install -m 644 "$LAB_SOURCE/clients/consumer.py" "$root/app"
  (cd "$TOOLS" && tar -c --exclude={site-packages,test,idlelib,ensurepip,tkinter,'_tkinter*','config-*'} "$library") |
    tar -x -C "$root/app"
  (cd "$TOOLS" && cp -a --parents "$library"/site-packages/confluent_kafka* "$root/app")
  add_libraries "$root" "$TOOLS/bin/python" "$TOOLS/$library"/lib-dynload/*.so \
    "$TOOLS/$library"/site-packages/confluent_kafka/*.so
  # Compiles the modules it imports now, as no pod can write them.
  env -u PYTHONDONTWRITEBYTECODE chroot "$root" /app/bin/python -c 'import sys; sys.path.append("/app"); import consumer'
  ENTRYPOINT='["/app/bin/python", "/app/consumer.py"]'
}

fill_lab_java() {
  local root=$1 libs=$LAB_HOME/kafka/$KAFKA_VERSION/libs
  cd "$root/app" || return
  jlink --no-header-files --no-man-pages --output jre \
    --add-modules java.logging,java.management,java.naming,java.security.jgss,java.security.sasl,jdk.unsupported
  cp "$libs/kafka-clients-$KAFKA_VERSION.jar" "$libs"/slf4j-{api,simple}-"$SLF4J_VERSION".jar .
  javac -Xlint:all -Werror -cp '*' -d classes "$LAB_SOURCE/clients/LabConsumer.java"
  jar --create --file consumer.jar -C classes .
  rm -r classes
  local jars=(*.jar)
  printf '%s\n' "${JVM_FLAGS[@]}" -Xmx128m -cp "$(IFS=: && echo "${jars[*]}")" >java.options
  archive_java_classes
  add_libraries "$root" jre/bin/java jre/lib/server/libjvm.so jre/lib/*.so
  ENTRYPOINT='["/app/jre/bin/java", "@java.options", "LabConsumer"]'
}

# A class archive shortens the JVM's start-up. The classes come from a short run with no network.
archive_java_classes() {
  touch -d @1000000000 ./*.jar # The archive records their times, which the image rounds.
  EVENKEEL_BOOTSTRAP_SERVERS=127.0.0.1:9092 EVENKEEL_GROUP_ID=warm-up EVENKEEL_TOPICS=warm-up \
    unshare --net timeout --preserve-status 5 jre/bin/java @java.options -XX:DumpLoadedClassList=classes.list \
    LabConsumer &>/dev/null || true
  jre/bin/java @java.options -Xshare:dump -XX:SharedClassListFile=classes.list -XX:SharedArchiveFile=classes.jsa >/dev/null
  echo -XX:SharedArchiveFile=classes.jsa >>java.options
  rm classes.list
}

# build_lab_image NAME [FUNCTION THAT FILLS IT]
build_lab_image() {
  local name=$1 root=$LAB_HOME/images/$1 container
  umask 022
  rm -rf "$root" "$root.tar"
  mkdir -p "$root/app"
  install -d -m 1777 "$root/tmp"
  install -D "$(command -v busybox)" "$root/bin/busybox"
  add_libraries "$root" "$root/bin/busybox"
  "${2:-fill_${name//-/_}}" "$root"
  container=$(builder from scratch)
  builder copy --quiet "$container" "$root" /
  builder config --user 65532:65532 --workingdir /app --entrypoint "$ENTRYPOINT" "$container"
  builder commit --quiet --rm "$container" "docker-archive:$root.tar:localhost/$name:dev" >/dev/null
}

build_lab_images() {
  local name
  local -A source_of=([lab-pause]=lib/images.sh [lab-librdkafka]=clients/consumer.py [lab-java]=clients/LabConsumer.java)
  for name in "${LAB_IMAGES[@]}"; do
    cached "$name" "$(cat "$LAB_SOURCE"/{lib/settings.sh,lib/images.sh,"${source_of[$name]}"} | sha256sum)" \
      with_builder build_lab_image "$name"
  done
}
