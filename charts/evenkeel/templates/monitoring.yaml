{{- /* Empty after an upgrade with --reuse-values from a chart that had no such value. */}}
{{- $monitoring := .Values.monitoring | default dict }}
{{- if ($monitoring.serviceMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "evenkeel.labelledMetadata" (list . $monitoring.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "evenkeel.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ $monitoring.serviceMonitor.interval | default "30s" | quote }}
      # Or the operator's own namespace would replace each group's.
      honorLabels: true
{{- end }}
{{- if ($monitoring.alerts).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "evenkeel.labelledMetadata" (list . $monitoring.alerts.labels) | nindent 2 }}
spec:
  {{- $rules := .Files.Get "files/alerts.yaml" | replace "job=\"evenkeel\"" (printf "job=%q" (include "evenkeel.fullname" .)) | fromYaml }}
  {{- range (first $rules.groups).rules }}
  {{- $_ := set .annotations "runbook_url" (replace "docs/runbooks.md" ($monitoring.alerts.runbookUrl | default "docs/runbooks.md") .annotations.runbook_url) }}
  {{- end }}
  {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- if ($monitoring.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "evenkeel.labelledMetadata" (list . (merge (dict) ($monitoring.dashboard.labels | default dict) (dict "grafana_dashboard" "1"))) | nindent 2 }}
data:
  evenkeel.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
