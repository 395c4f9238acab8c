# The apps in lab/stock, which know nothing of Evenkeel, as images and as plain processes.
#
# Each reads KAFKA_TOPIC in KAFKA_GROUP from KAFKA_BROKERS, and appends a line for each record to $JOURNAL/$HOSTNAME.jsonl.
# Spring Boot also reads KAFKA_SECOND_TOPIC, and the transactions write to it. The apps on Java's client and on
# librdkafka take further settings from KAFKA_SETTINGS, one name=value on a line. KAFKA_WORK_MS slows each record down.
# The image kafka is no app: it stands in for Apache Kafka's own, which the lab cannot pull.

NODE_PACKAGE=nodejs=22.22.3
# From the image's /app.
declare -A STOCK_COMMAND=(
  [java]='jre/bin/java @java.options -jar app.jar'
  [spring-boot]='jre/bin/java @java.options -jar app.jar'
  [spring-cloud-stream]='jre/bin/java @java.options -jar app.jar'
  [python]='bin/python app.py'
  [kafkajs]='bin/node app.js'
  [go]=./app
  [faust]='bin/python app.py worker'
  [platformatic]='bin/node app.js'
  [connect]='jre/bin/java @java.options -jar app.jar'
  [kafka]=bin/bash
)

fetch_node() {
  rm -rf "$LAB_HOME/node"
  micromamba create --yes --quiet --prefix "$LAB_HOME/node" --override-channels --channel conda-forge "$NODE_PACKAGE"
}

stock_entrypoint() { ENTRYPOINT="[\"/app/${STOCK_COMMAND[$1]// /\", \"}\"]"; }

add_stock_java() {
  KAFKA_BROKERS=127.0.0.1:9092 KAFKA_GROUP=training KAFKA_TOPIC=one KAFKA_SECOND_TOPIC=two add_java "$1" app.jar
}

fill_stock_java() {
  package_with_maven lab/stock/java
  cp -r "$PACKAGED"/{app.jar,lib} "$1/app"
  add_stock_java "$1"
  # Streams unpacks RocksDB when it starts.
  (cd "$1/tmp" && jar --extract --file ../app/lib/rocksdbjni-*.jar librocksdbjni-linux64.so)
  add_libraries "$1" "$1"/tmp/*.so
  rm "$1"/tmp/*.so
}

# add_stock_spring ROOT APP
add_stock_spring() {
  package_with_maven "lab/stock/$2"
  java "${JVM_FLAGS[@]}" -Djarmode=tools -jar "$PACKAGED/app.jar" extract --destination "$1/app" >/dev/null
  add_stock_java "$1"
}

fill_stock_spring_boot() { add_stock_spring "$1" spring-boot; }

fill_stock_spring_cloud_stream() { add_stock_spring "$1" spring-cloud-stream; }

fill_stock_python() {
  add_python "$1" "$LAB_SOURCE/stock/python" app.py
  stock_entrypoint python
}

fill_stock_faust() {
  add_python "$1" "$LAB_SOURCE/stock/faust" app.py
  stock_entrypoint faust
}

# add_stock_node ROOT APP
add_stock_node() {
  install -m 644 "$LAB_SOURCE/stock/$2"/{app.js,package.json} "$1/app"
  PATH=$LAB_HOME/node/bin:$PATH npm install --silent --no-audit --no-package-lock --ignore-scripts --prefix "$1/app"
  install -D "$LAB_HOME/node/bin/node" "$1/app/bin/node"
  TOOLS=$LAB_HOME/node add_libraries "$1" "$LAB_HOME/node/bin/node"
  stock_entrypoint "$2"
}

fill_stock_kafkajs() { add_stock_node "$1" kafkajs; }

fill_stock_platformatic() { add_stock_node "$1" platformatic; }

fill_stock_connect() {
  package_with_maven lab/stock/connect
  cp -r "$PACKAGED"/{app.jar,lib} "$1/app"
  add_stock_java "$1"
}

fill_stock_kafka() {
  local tool class
  cd "$1" || return
  mkdir -p opt/kafka/bin
  cp -r "$LAB_HOME/kafka/$KAFKA_VERSION/libs" opt/kafka
  cp -a "$EXAMPLE_JRE" app/jre
  install "$(command -v bash)" bin
  ln -s busybox bin/sleep
  mkdir app/bin && ln -s /bin/bash app/bin/bash
  add_libraries "$1" bin/bash app/jre/bin/java app/jre/lib/server/libjvm.so app/jre/lib/*.so
  while read -r tool class; do
    printf '#!/bin/bash\nexec /app/jre/bin/java %s %s -cp "/opt/kafka/libs/*" %s "$@"\n' \
      "${JVM_FLAGS[*]}" "\$KAFKA_HEAP_OPTS" "$class" | install /dev/stdin "opt/kafka/bin/$tool.sh"
  done <"$LAB_SOURCE/stock/kafka/tools"
  stock_entrypoint kafka
}

fill_stock_go() {
  compile_go "$LAB_SOURCE/stock/go" "$1/app/app"
  stock_entrypoint go
}

require_stock_app() { [[ -v STOCK_COMMAND[$1] ]] || die "$1 is none of the stock apps: ${!STOCK_COMMAND[*]}"; }

stock_inputs() {
  find -L "$LAB_SOURCE/stock/$1" -type f | sort | xargs -d '\n' cat "$LAB_SOURCE"/lib/{settings,images,examples,stock}.sh | sha256sum
}

# build_stock [APP...]
build_stock() {
  local app
  (($#)) || set -- "${!STOCK_COMMAND[@]}"
  install_everything
  for app; do
    require_stock_app "$app"
    case $app in
      go) install_go ;;
      kafkajs | platformatic) cached node "$NODE_PACKAGE" fetch_node ;;
      java | spring-* | connect | kafka) install_example_jre ;;
    esac
    cached "stock-$app" "$(stock_inputs "$app")" with_builder build_lab_image "stock-$app"
  done
}

# become_stock_app APP [ARGUMENT]
become_stock_app() {
  local words
  require_stock_app "$1"
  [[ -f $LAB_HOME/stamps/stock-$1 ]] || die "$1 is not built; outside the lab, run: lab/lab build-stock $1"
  read -ra words <<<"${STOCK_COMMAND[$1]}"
  become env --chdir="$LAB_HOME/images/stock-$1/app" "${words[@]}" "${@:2}"
}
