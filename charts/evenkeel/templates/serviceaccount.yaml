apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "evenkeel.metadata" . | nindent 2 }}
