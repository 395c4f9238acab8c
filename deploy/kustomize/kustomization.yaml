# Teaches Kustomize where a ConsumerGroup's pod template is. List this folder under `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [consumergroup.yaml]
