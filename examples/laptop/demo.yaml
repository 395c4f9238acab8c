# Kafka, a load with uneven keys, and a consumer that knows nothing of Evenkeel. docs/tour.md walks through it.
# All three run from Apache Kafka's own image. The broker keeps nothing when its pod goes.
apiVersion: v1
kind: Service
metadata: {name: kafka}
spec:
  clusterIP: None
  selector: {app: kafka}
  ports: [{port: 9092}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kafka}
spec:
  selector: {matchLabels: {app: kafka}}
  strategy: {type: Recreate}
  template:
    metadata:
      labels: {app: kafka}
    spec:
      enableServiceLinks: false
      containers:
        - name: kafka
          image: apache/kafka:4.3.1
          env:
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: KAFKA_HEAP_OPTS, value: -Xmx512m}
          command: [bash, -ec]
          args:
            - |
              printf '%s\n' >/tmp/server.properties \
                node.id=1 process.roles=broker,controller log.dirs=/tmp/kafka \
                listeners=PLAINTEXT://:9092,CONTROLLER://localhost:9093 \
                advertised.listeners=PLAINTEXT://kafka.$(NAMESPACE).svc:9092 \
                controller.listener.names=CONTROLLER controller.quorum.voters=1@localhost:9093 \
                offsets.topic.replication.factor=1 offsets.topic.num.partitions=1 num.partitions=4
              /opt/kafka/bin/kafka-storage.sh format --ignore-formatted -t ZXZlbmtlZWwtbGFwdG9wLQ -c /tmp/server.properties
              exec /opt/kafka/bin/kafka-server-start.sh /tmp/server.properties
          readinessProbe: {tcpSocket: {port: 9092}, periodSeconds: 2}
---
# Each second, 36 small shops write one order each, and a big one writes BIG_SHOP orders.
apiVersion: apps/v1
kind: Deployment
metadata: {name: load}
spec:
  selector: {matchLabels: {app: load}}
  strategy: {type: Recreate}
  template:
    metadata:
      labels: {app: load}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: load
          image: apache/kafka:4.3.1
          env:
            - {name: BIG_SHOP, value: "4"}
            - {name: KAFKA_HEAP_OPTS, value: -Xmx128m}
          command: [bash, -ec]
          args:
            - |
              /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic orders --partitions 4
              while sleep 1; do
                for shop in {1..36}; do printf 'shop-%d\t%2000s\n' "$shop" order; done
                for ((order = 0; order < BIG_SHOP; order++)); do printf 'big-shop\t%2000s\n' order; done
              done | /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:9092 --topic orders --property parse.key=true
---
# Kafka's console consumer, with 20 ms of work for each order. So one pod handles about 45 a second.
apiVersion: kafka.evenkeel.dev/v1alpha1
kind: ConsumerGroup
metadata: {name: orders}
spec:
  kafka: {bootstrapServers: "kafka:9092"}
  topics: [orders]
  consumer: {relay: {}}
  scaling: {targetLagSeconds: 20, minReplicas: 2, maxReplicas: 4}
  template:
    spec:
      enableServiceLinks: false
      containers:
        - name: app
          image: apache/kafka:4.3.1
          env:
            - {name: BROKERS, value: $(EVENKEEL_BOOTSTRAP_SERVERS)}
            - {name: KAFKA_HEAP_OPTS, value: -Xmx128m}
          command: [bash, -ec]
          args:
            - |
              exec 3<> <(:)
              exec /opt/kafka/bin/kafka-console-consumer.sh --bootstrap-server "$BROKERS" --group orders --topic orders \
                --consumer-property max.poll.records=20 --consumer-property auto.commit.interval.ms=1000 \
                > >(while read -r; do read -r -t 0.02 -u 3 || true; done)
