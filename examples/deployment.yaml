# Sizes a Deployment that keeps its own pods. Take `replicas` out of the Deployment's manifest.
apiVersion: kafka.evenkeel.dev/v1alpha1
kind: ConsumerGroup
metadata:
  name: payments
spec:
  kafka:
    bootstrapServers: kafka:9092
  topics: [payments]
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: payments}
  scaling:
    # With `mode: Manual`, status only says what it would do.
    targetLagSeconds: 30
