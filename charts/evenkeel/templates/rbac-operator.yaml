{{- $kind := ternary "ClusterRole" "Role" (empty .Values.watchNamespace) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "evenkeel.fullname" . }}
  {{- with .Values.watchNamespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
rules:
  - apiGroups: [kafka.evenkeel.dev]
    resources: [consumergroups, kafkaconnections, offsetresets]
    verbs: [get, list, watch]
  - apiGroups: [kafka.evenkeel.dev]
    resources: [consumergroups/status, consumergroups/scale, offsetresets/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  # Those that a resource names, in its own namespace.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get]
  # To fit a sidecar to the namespace's limits, and to learn whether a node is coming for a pending pod.
  - apiGroups: [""]
    resources: [limitranges, events]
    verbs: [list]
  # For volumeClaimTemplates.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, create, update, delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get]
  # For templateRef.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  # To tell a Warm pod to go.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, create, update, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, create, update, delete]
  {{- with .Values.scalableApiGroups }}
  # For workloadRef.
  - apiGroups: {{ toJson . }}
    resources: ["*/scale"]
    verbs: [get, update]
  {{- end }}
  # To give way to one.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ include "evenkeel.fullname" . }}
  {{- with .Values.watchNamespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "evenkeel.fullname" . }}
subjects:
  {{- include "evenkeel.subjects" . | nindent 2 }}
