apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components: [../../deploy/kustomize]
resources: [consumergroup.yaml]
images:
  - {name: orders, newName: localhost/lab-librdkafka, newTag: dev}
# Its name ends in a hash of its content, so a change here rolls the pods.
configMapGenerator:
  - name: settings
    literals: [LAB_COMMIT_INTERVAL_MS=1000]
