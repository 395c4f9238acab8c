# The operator stores here the key with which it signs its calls to sidecars. Running pods trust that key, so it
# outlives the release. With no data in this template, an upgrade leaves the key alone.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "evenkeel.fullname" . }}-key
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
