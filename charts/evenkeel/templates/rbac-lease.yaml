apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "evenkeel.fullname" . }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
rules:
  # Kubernetes cannot restrict create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "evenkeel.fullname" . }}]
    verbs: [get, update]
  # The key that signs calls to sidecars.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "evenkeel.fullname" . }}-key]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "evenkeel.fullname" . }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "evenkeel.fullname" . }}-lease
subjects:
  {{- include "evenkeel.subjects" . | nindent 2 }}
