# Python with confluent-kafka (librdkafka). The app reads the instance id from a file.
apiVersion: kafka.evenkeel.dev/v1alpha1
kind: ConsumerGroup
metadata:
  name: orders
spec:
  kafka:
    bootstrapServers: kafka:9092
  topics: [orders]
  consumer:
    assignor: CooperativeSticky
    offsetReset: Earliest
  rollout:
    handover: Warm
  template:
    spec:
      containers:
        - name: app
          image: registry.example.com/orders-python:1
          resources:
            requests: {cpu: 100m, memory: 64Mi}
