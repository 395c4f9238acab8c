# The images of the apps in examples/. Like the lab's own, they are assembled from this machine's files.

EXAMPLES=(spring-boot quarkus java python go)
# The Spring Boot example is also built on these.
OLDER_SPRING_BOOTS=(2.7.18 3.3.13)
GO_PACKAGE=go-nocgo=1.26.3
EXAMPLE_JRE=$LAB_HOME/example-jre
EXAMPLE_JRE_MODULES=java.se,jdk.crypto.ec,jdk.management,jdk.net,jdk.unsupported,jdk.zipfs

fetch_go() {
  rm -rf "$LAB_HOME/go"
  micromamba create --yes --quiet --prefix "$LAB_HOME/go" --override-channels --channel conda-forge "$GO_PACKAGE"
}

link_example_jre() {
  rm -rf "$EXAMPLE_JRE"
  jlink --no-header-files --no-man-pages --add-modules "$EXAMPLE_JRE_MODULES" --output "$EXAMPLE_JRE"
  "$EXAMPLE_JRE/bin/java" "${JVM_FLAGS[@]}" -Xshare:dump >/dev/null # Each app's class archive builds on this one.
}

# package_with_maven FOLDER [SED SCRIPT FOR ITS POM]: builds a copy, to keep the clone clean, and leaves the result in $PACKAGED.
package_with_maven() {
  local copy=$BUILDER_STORE/source
  mkdir "$copy"
  cp -rL "$REPOSITORY/$1"/{pom.xml,src} "$copy"
  sed -i "${2:-}" "$copy/pom.xml"
  MAVEN_OPTS="${MAVEN_OPTS:-} ${JVM_FLAGS[*]}" mvn --quiet --batch-mode --file "$copy/pom.xml" package >&2
  PACKAGED=$copy/target
}

# A class archive shortens the JVM's start-up. The classes come from a run with no network, until it looks for a broker.
archive_example_classes() {
  local jar=$1 log=$BUILDER_STORE/training.log deadline=$((SECONDS + 300)) app
  find . -name '*.jar' -exec touch -d @1000000000 {} + # The archive records their times, which the image rounds.
  echo id=training >"$BUILDER_STORE/id.properties"
  : >"$log"
  EVENKEEL_BOOTSTRAP_SERVERS=127.0.0.1:9092 EVENKEEL_GROUP_ID=training EVENKEEL_TOPICS=training \
    EVENKEEL_INSTANCE_PROPERTIES_FILE=$BUILDER_STORE/id.properties SPRING_KAFKA_CONSUMER_GROUP_ID=training \
    unshare --net sh -c 'ip link set lo up && exec "$@"' - \
    jre/bin/java @java.options -XX:ArchiveClassesAtExit=classes.jsa -jar "$jar" >>"$log" 2>&1 &
  app=$!
  until grep -q 'could not be established' "$log" || ((SECONDS > deadline)) || ! kill -0 "$app" 2>/dev/null; do
    sleep 0.5
  done
  kill "$app" 2>/dev/null || true
  wait "$app" || true
  if ! grep -q 'could not be established' "$log" || [[ ! -f classes.jsa ]]; then
    tail -n 30 "$log" >&2
    die "the example did not get as far as looking for a broker; the end of its log is above"
  fi
  echo -XX:SharedArchiveFile=classes.jsa >>java.options
}

# add_java ROOT JAR
add_java() {
  local root=$1 jar=$2
  cd "$root/app" || return
  cp -a "$EXAMPLE_JRE" jre
  printf '%s\n' "${JVM_FLAGS[@]}" -Xms64m -Xmx256m >java.options
  archive_example_classes "$jar"
  add_libraries "$root" jre/bin/java jre/lib/server/libjvm.so jre/lib/*.so
  ENTRYPOINT="[\"/app/jre/bin/java\", \"@java.options\", \"-jar\", \"$jar\"]"
}

fill_example_spring_boot() {
  package_with_maven examples/spring-boot
  java "${JVM_FLAGS[@]}" -Djarmode=tools -jar "$PACKAGED/orders.jar" extract --destination "$1/app" >/dev/null
  add_java "$1" orders.jar
}

# Before version 4, its starters had other names.
fill_older_spring_boot() {
  package_with_maven examples/spring-boot "s/<version>4\.[0-9.]*</<version>$SPRING_BOOT</
    /<groupId>/{N; s/\.boot\(.*\)spring-boot-starter-kafka/.kafka\1spring-kafka/; s/starter-webmvc/starter-web/}"
  cp "$PACKAGED/orders.jar" "$1/app"
  add_java "$1" orders.jar
}

fill_example_quarkus() {
  package_with_maven examples/quarkus
  cp -r "$PACKAGED"/quarkus-app/* "$1/app"
  add_java "$1" quarkus-run.jar
}

fill_example_java() {
  package_with_maven examples/java
  cp -r "$PACKAGED"/{orders.jar,lib} "$1/app"
  add_java "$1" orders.jar
}

# add_python ROOT FOLDER PROGRAM: the lab's Python image, with that program and its packages in place of its own.
add_python() {
  local source=$2 packages=$1/app/lib/python$PYTHON_VERSION/site-packages
  fill_lab_librdkafka "$1"
  rm -rf "$1"/app/{consumer.py,__pycache__} "$packages"
  python -m pip install --quiet --root-user-action ignore --target "$packages" --requirement "$source/requirements.txt"
  install -m 644 "$source/$3" "$1/app"
}

fill_example_python() {
  add_python "$1" "$REPOSITORY/examples/python" orders.py
  ENTRYPOINT='["/app/bin/python", "orders.py"]'
}

compile_go() { env -u GOROOT CGO_ENABLED=0 GOTOOLCHAIN=local "$LAB_HOME/go/bin/go" build -C "$1" -buildvcs=false -o "$2" .; }

fill_example_go() {
  compile_go "$REPOSITORY/examples/go" "$1/app/orders"
  ENTRYPOINT='["/app/orders"]'
}

example_inputs() (
  cd "$REPOSITORY/examples/$1" || exit
  find . \( -name target -o -name '.?*' -o -name consumergroup.yaml -o -name Dockerfile \) -prune -o -type f -print |
    sort | xargs -d '\n' cat "$LAB_SOURCE"/lib/{settings,images,examples}.sh | sha256sum
)

install_go() { cached go "$GO_PACKAGE" fetch_go; }

install_example_jre() { cached example-jre "$EXAMPLE_JRE_MODULES $(jlink --version) ${JVM_FLAGS[*]}" link_example_jre; }

build_examples() {
  local example
  install_everything
  install_go
  install_example_jre
  for example in "${EXAMPLES[@]}"; do
    cached "example-$example" "$(example_inputs "$example")" with_builder build_lab_image "example-$example"
  done
  for SPRING_BOOT in "${OLDER_SPRING_BOOTS[@]}"; do
    example=example-spring-boot-${SPRING_BOOT%.*}
    cached "$example" "$(example_inputs spring-boot)" with_builder build_lab_image "$example" fill_older_spring_boot
  done
}
