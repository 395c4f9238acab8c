# A consumer as it runs before the move. Try: evenkeel convert -f examples/keda
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels: &labels {app: orders}
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: app
          # The lab's consumer (lab/clients/consumer.py).
          image: localhost/lab-librdkafka:dev
          env:
            - {name: EVENKEEL_BOOTSTRAP_SERVERS, value: "kafka.default.svc:9092"}
            - {name: EVENKEEL_GROUP_ID, value: orders}
            - {name: EVENKEEL_TOPICS, value: orders}
            - {name: EVENKEEL_ASSIGNOR, value: cooperative-sticky}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: orders
spec:
  scaleTargetRef: {name: orders}
  minReplicaCount: 1
  maxReplicaCount: 12
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: kafka.default.svc:9092
        consumerGroup: orders
        topic: orders
        lagThreshold: "50"
        offsetResetPolicy: earliest
