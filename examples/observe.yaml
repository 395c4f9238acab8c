# With no template, Evenkeel only reports: lag, members, and the size that it would choose.
apiVersion: kafka.evenkeel.dev/v1alpha1
kind: ConsumerGroup
metadata:
  name: billing
spec:
  kafka:
    bootstrapServers: kafka:9092
  consumer:
    assignor: CooperativeSticky
