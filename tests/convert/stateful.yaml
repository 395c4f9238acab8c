apiVersion: v1
items:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"apps/v1","kind":"StatefulSet"}
    creationTimestamp: "2026-01-05T10:00:00Z"
    generation: 4
    labels:
      app.kubernetes.io/managed-by: Helm
      team: money
    name: ledger
    namespace: shop
    resourceVersion: "8812"
    uid: 0b6c1d0e-55aa-4a41-9a57-7d0a1f0c2b11
  spec:
    podManagementPolicy: OrderedReady
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: ledger
    serviceName: ledger
    template:
      metadata:
        creationTimestamp: null
        labels:
          app: ledger
      spec:
        containers:
        - env:
          - name: HOST
            value: kafka
          - name: KAFKA_BROKERS
            value: $(HOST):9092
          - name: KAFKA_GROUP_ID
            value: ledger-v2
          - name: KAFKA_GROUP_INSTANCE_ID
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: metadata.name
          image: example.com/ledger:7
          name: app
          resources: {}
          volumeMounts:
          - mountPath: /state
            name: state
        restartPolicy: Always
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: state
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
      status:
        phase: Pending
  status:
    replicas: 3
kind: List
metadata:
  resourceVersion: ""
