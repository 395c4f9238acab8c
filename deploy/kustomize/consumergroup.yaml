# Kustomize finds the images by itself.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/containers/envFrom/configMapRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/initContainers/envFrom/configMapRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/configMap/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/projected/sources/configMap/name}
  - kind: Secret
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/containers/envFrom/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/initContainers/envFrom/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/secret/secretName}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/projected/sources/secret/name}
      - {kind: ConsumerGroup, path: spec/template/spec/imagePullSecrets/name}
      - {kind: ConsumerGroup, path: spec/kafka/tls/caSecretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/tls/clientCertificateSecretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/sasl/secretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/sasl/oauth/caSecretRef/name}
  - kind: ServiceAccount
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/serviceAccountName}
  - kind: PersistentVolumeClaim
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/persistentVolumeClaim/claimName}
  - kind: Deployment
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/workloadRef/name}
  - kind: StatefulSet
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/workloadRef/name}
