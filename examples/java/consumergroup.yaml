# The Java client with no framework. Kafka's FileConfigProvider reads the instance id.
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
          image: registry.example.com/orders-java:1
          resources:
            requests: {cpu: 100m, memory: 256Mi}
