# Teaches Kustomize where ConsumerGroups and KafkaConnections name other objects. List this folder under `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [consumergroup.yaml]
