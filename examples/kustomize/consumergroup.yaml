apiVersion: kafka.evenkeel.dev/v1alpha1
kind: ConsumerGroup
metadata:
  name: orders
spec:
  kafka: {bootstrapServers: "kafka:9092"}
  # A namePrefix would change the default, which is the resource's name.
  groupId: orders
  topics: [orders]
  rollout: {handover: Warm}
  template:
    spec:
      containers:
        - name: app
          image: orders
          envFrom: [{configMapRef: {name: settings}}]
