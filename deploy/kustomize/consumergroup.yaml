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
      - {kind: KafkaConnection, path: spec/tls/caSecretRef/name}
      - {kind: KafkaConnection, path: spec/tls/clientCertificateSecretRef/name}
      - {kind: KafkaConnection, path: spec/sasl/secretRef/name}
      - {kind: KafkaConnection, path: spec/sasl/usernameSecretRef/name}
      - {kind: KafkaConnection, path: spec/sasl/oauth/caSecretRef/name}
      - {kind: KafkaConnection, path: spec/sasl/oauth/clientAssertion/secretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/tls/caSecretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/tls/clientCertificateSecretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/sasl/secretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/sasl/usernameSecretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/sasl/oauth/caSecretRef/name}
      - {kind: ConsumerGroup, path: spec/kafka/sasl/oauth/clientAssertion/secretRef/name}
      - {kind: ConsumerGroup, path: spec/consumer/relay/tls/caSecretRef/name}
      - {kind: ConsumerGroup, path: spec/consumer/relay/tls/clientCertificateSecretRef/name}
      - {kind: ConsumerGroup, path: spec/consumer/relay/sasl/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/containers/envFrom/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/initContainers/envFrom/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/imagePullSecrets/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/secret/secretName}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/projected/sources/secret/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/azureFile/secretName}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/csi/nodePublishSecretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/cephfs/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/cinder/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/flexVolume/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/iscsi/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/rbd/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/scaleIO/secretRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/storageos/secretRef/name}
  - kind: KafkaConnection
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/kafkaRef/name}
  - kind: ConsumerGroup
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/podsOf/name}
      - {kind: OffsetReset, path: spec/consumerGroup/name}
  - kind: Deployment
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/templateRef/name}
      - {kind: ConsumerGroup, path: spec/workloadRef/name}
  - kind: StatefulSet
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/statefulSetName}
      - {kind: ConsumerGroup, path: spec/workloadRef/name}
  - kind: ServiceAccount
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/serviceAccountName}
  - kind: PersistentVolumeClaim
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/persistentVolumeClaim/claimName}
      - {kind: ConsumerGroup, path: spec/volumeClaimTemplates/spec/dataSource/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/ephemeral/volumeClaimTemplate/spec/dataSource/name}
      - {kind: ConsumerGroup, path: spec/volumeClaimTemplates/spec/dataSourceRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/ephemeral/volumeClaimTemplate/spec/dataSourceRef/name}
  - kind: VolumeSnapshot
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/volumeClaimTemplates/spec/dataSource/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/ephemeral/volumeClaimTemplate/spec/dataSource/name}
      - {kind: ConsumerGroup, path: spec/volumeClaimTemplates/spec/dataSourceRef/name}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/ephemeral/volumeClaimTemplate/spec/dataSourceRef/name}
  - kind: PersistentVolume
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/volumeClaimTemplates/spec/volumeName}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/ephemeral/volumeClaimTemplate/spec/volumeName}
  - kind: StorageClass
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/volumeClaimTemplates/spec/storageClassName}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/ephemeral/volumeClaimTemplate/spec/storageClassName}
  - kind: VolumeAttributesClass
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/volumeClaimTemplates/spec/volumeAttributesClassName}
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/ephemeral/volumeClaimTemplate/spec/volumeAttributesClassName}
  - kind: PriorityClass
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/priorityClassName}
  - kind: RuntimeClass
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/runtimeClassName}
  - kind: ResourceClaim
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/resourceClaims/resourceClaimName}
  - kind: ResourceClaimTemplate
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/resourceClaims/resourceClaimTemplateName}
  - kind: PodGroup
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/schedulingGroup/podGroupName}
  - kind: ClusterTrustBundle
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/volumes/projected/sources/clusterTrustBundle/name}
  - kind: GMSACredentialSpec
    fieldSpecs:
      - {kind: ConsumerGroup, path: spec/template/spec/securityContext/windowsOptions/gmsaCredentialSpecName}
      - {kind: ConsumerGroup, path: spec/template/spec/containers/securityContext/windowsOptions/gmsaCredentialSpecName}
      - {kind: ConsumerGroup, path: spec/template/spec/initContainers/securityContext/windowsOptions/gmsaCredentialSpecName}
