{{- if not .Values.watchNamespace -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "evenkeel.fullname" . }}-view
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kafka.evenkeel.dev]
    resources: [consumergroups, consumergroups/status, consumergroups/scale, kafkaconnections, offsetresets]
    verbs: [get, list, watch]
---
# Writing a ConsumerGroup amounts to creating pods, which edit and admin can do already.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "evenkeel.fullname" . }}-edit
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kafka.evenkeel.dev]
    resources: [consumergroups, kafkaconnections]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [kafka.evenkeel.dev]
    resources: [consumergroups/scale]
    verbs: [update, patch]
---
# A reset can skip records for good, so of the usual roles only admin may ask for one. Bind this to whoever is on call.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "evenkeel.fullname" . }}-reset-offsets
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kafka.evenkeel.dev]
    resources: [offsetresets]
    verbs: [create, get, list, watch, delete, deletecollection]
  - apiGroups: [kafka.evenkeel.dev]
    resources: [consumergroups]
    verbs: [get]
{{- end }}
