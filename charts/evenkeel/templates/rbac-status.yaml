{{- with .Values.statusViewers -}}
# For `evenkeel status` and `doctor`, which ask the operator through the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "evenkeel.fullname" $ }}-status
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["{{ include "evenkeel.fullname" $ }}:http"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "evenkeel.fullname" $ }}-status
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "evenkeel.fullname" $ }}-status
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
