# A broker with its authorizer on and a listener for every way in, and the token server that it trusts.

SECURED_PORT=9100
SECURED=$LAB_STATE/secured
TOKENS_URL=http://$LAB_NODE_IP:$((SECURED_PORT + 8))

# issue NAME EXTENSION KEY_OPTION...
issue() {
  openssl req -x509 -CA ca.crt -CAkey ca.key -nodes -days 30 -subj "/CN=$1" -keyout "$1.key" -out "$1.crt" \
    -addext basicConstraints=CA:FALSE -addext "$2" "${@:3}"
}

make_certificates() (
  local curve=(-newkey ec -pkeyopt ec_paramgen_curve:P-256) name
  cd "$SECURED" || exit
  for name in ca other-ca; do
    openssl req -x509 "${curve[@]}" -nodes -days 30 -subj "/CN=$name" -keyout "$name.key" -out "$name.crt"
  done
  issue server "subjectAltName=IP:$LAB_NODE_IP" "${curve[@]}"
  issue rsa extendedKeyUsage=clientAuth -newkey rsa:2048
  issue ec extendedKeyUsage=clientAuth "${curve[@]}"
  cat server.key server.crt >server.pem
  openssl rsa -in rsa.key -traditional -out rsa-pkcs1.key
  openssl ec -in ec.key -out ec-sec1.key
  openssl pkcs8 -topk8 -in rsa.key -passout pass:key-password -out rsa-encrypted.key
  openssl rsa -in rsa.key -traditional -aes256 -passout pass:key-password -out rsa-legacy.key
  openssl genrsa -out tokens.key 2048
)

secured_settings() {
  local module=org.apache.kafka.common.security at=$LAB_NODE_IP port=$SECURED_PORT
  local plain="$module.plain.PlainLoginModule required user_plain=\"plain-password\" user_other=\"other-password\";"
  cat <<PROPERTIES
listeners=PLAINTEXT://$at:$port,CONTROLLER://127.0.0.1:$((port + 1)),TLS://:$((port + 2)),MUTUAL://$at:$((port + 3)),\\
  LOGIN://$at:$((port + 4)),BARE://$at:$((port + 5)),MSK://$at:$((port + 6))
advertised.listeners=PLAINTEXT://$at:$port,TLS://$at:$((port + 2)),MUTUAL://$at:$((port + 3)),\\
  LOGIN://$at:$((port + 4)),BARE://$at:$((port + 5)),MSK://$at:$((port + 6))
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,LOGIN:SASL_SSL,BARE:SASL_PLAINTEXT,MSK:SASL_SSL
num.network.threads=1
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
connections.max.reauth.ms=10000
ssl.keystore.type=PEM
ssl.keystore.location=$SECURED/server.pem
ssl.truststore.type=PEM
ssl.truststore.location=$SECURED/ca.crt
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN
listener.name.bare.plain.sasl.jaas.config=$plain
listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.login.plain.sasl.jaas.config=$plain
listener.name.login.scram-sha-256.sasl.jaas.config=$module.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config=$module.scram.ScramLoginModule required;
listener.name.login.oauthbearer.sasl.jaas.config=$module.oauthbearer.OAuthBearerLoginModule required;
listener.name.login.oauthbearer.sasl.server.callback.handler.class=LabTokens\$Signed
sasl.oauthbearer.jwks.endpoint.url=$TOKENS_URL/keys
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.expected.issuer=lab
sasl.oauthbearer.clock.skew.seconds=0
listener.name.msk.sasl.enabled.mechanisms=OAUTHBEARER
listener.name.msk.oauthbearer.sasl.jaas.config=$module.oauthbearer.OAuthBearerLoginModule required;
listener.name.msk.oauthbearer.sasl.server.callback.handler.class=LabTokens\$Msk
listener.name.msk.principal.builder.class=LabTokens\$MskPrincipals
${LAB_SECURED_SETTINGS:-}
PROPERTIES
}

# Does nothing if it runs already, so tests can share it. It goes down with the lab.
start_secured_broker() {
  require_up
  exec 8>"$LAB_STATE/secured.lock"
  flock 8
  is_running "broker-$SECURED_PORT" || launch_secured_broker 8>&-
}

launch_secured_broker() {
  local libs=$LAB_HOME/kafka/$KAFKA_VERSION/libs
  mkdir -p "$SECURED"
  make_certificates 2>"$SECURED/openssl.log" || die "openssl failed; see $SECURED/openssl.log"
  is_running tokens || daemon tokens python "$LAB_SOURCE/clients/tokens.py" "$SECURED" "$((SECURED_PORT + 7))"
  javac -Xlint:all,-path -Werror -proc:none -cp "$libs/*" -d "$SECURED" "$LAB_SOURCE/clients/LabTokens.java"
  await tokens inside busybox wget -O - "$TOKENS_URL/keys"
  select_kafka "$KAFKA_VERSION"
  secured_settings | create_broker "$SECURED_PORT" "$KAFKA_VERSION"
  BROKER_FLAGS=(-cp "$libs/*:$SECURED" "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=$TOKENS_URL/keys" "-Dlab.tokens=$TOKENS_URL")
  start_broker "$SECURED_PORT"
}
