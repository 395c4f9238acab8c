{{- /* A template, because Helm never upgrades what is in a chart's crds folder. */}}
{{- if .Values.crds.install }}
{{- $crd := .Files.Get "files/consumergroups.yaml" | fromYaml }}
{{- if not $crd.spec }}
{{- fail "files/consumergroups.yaml holds no CRD; run `make generate`" }}
{{- end }}
{{- $metadata := dict "annotations" (dict "helm.sh/resource-policy" "keep") "labels" (include "evenkeel.labels" . | fromYaml) }}
{{- $_ := set $crd "metadata" (merge $metadata $crd.metadata) }}
{{ toYaml $crd }}
{{- end }}
