{{- define "evenkeel.fullname" -}}
{{- ternary .Release.Name (printf "%s-evenkeel" .Release.Name) (contains "evenkeel" .Release.Name) -}}
{{- end }}

{{- define "evenkeel.selectorLabels" -}}
app.kubernetes.io/name: evenkeel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "evenkeel.labels" -}}
{{ include "evenkeel.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The metadata of an object that has the release's name and namespace. */}}
{{- define "evenkeel.metadata" -}}
name: {{ include "evenkeel.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "evenkeel.labels" . | nindent 2 }}
{{- end }}

{{/* The same, from a list of the context and further labels. */}}
{{- define "evenkeel.labelledMetadata" -}}
{{- $metadata := include "evenkeel.metadata" (first .) | fromYaml }}
{{- $_ := mergeOverwrite $metadata.labels (last . | default dict) }}
{{- toYaml $metadata }}
{{- end }}

{{- define "evenkeel.subjects" -}}
- kind: ServiceAccount
  name: {{ include "evenkeel.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}
