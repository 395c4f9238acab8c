{{- range $port, $viewers := dict "groups" .Values.groupViewers "http" .Values.statusViewers }}
{{- if $viewers }}
{{- $name := printf "%s-%s" (include "evenkeel.fullname" $) (ternary "status" $port (eq $port "http")) }}
---
# For `evenkeel status` and `doctor`, which ask the operator through the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames:
      {{- range list "groups" $port | uniq }}
      - "{{ include "evenkeel.fullname" $ }}:{{ . }}"
      {{- end }}
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "evenkeel.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  {{- toYaml $viewers | nindent 2 }}
{{- end }}
{{- end }}
