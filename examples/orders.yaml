# One consumer for each partition of the topic orders, rolled with no rebalance.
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
    sessionTimeoutSeconds: 120
  scaling:
    maxReplicas: 12
  rollout:
    # The app reads its group.instance.id from the file EVENKEEL_INSTANCE_ID_FILE. Leave this out if yours does not.
    handover: Warm
  template:
    spec:
      containers:
        - name: app
          # The lab's consumer (lab/clients/consumer.py). Put your own image here.
          image: localhost/lab-librdkafka:dev
