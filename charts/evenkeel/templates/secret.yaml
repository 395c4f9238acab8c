# The operator stores here the key with which it signs its calls to sidecars. Running pods trust that key, so it
# outlives the release. With no data in this template, an upgrade leaves the key alone.
apiVersion: v1
kind: Secret
metadata:
  {{- include "evenkeel.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
