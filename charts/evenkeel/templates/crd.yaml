{{- /* A template, because Helm never upgrades what is in a chart's crds folder. */}}
{{- if .Values.crds.install }}
{{- range $file := list "files/consumergroups.yaml" "files/kafkaconnections.yaml" "files/offsetresets.yaml" }}
{{- $crd := $.Files.Get $file | fromYaml }}
{{- if not $crd.spec }}
{{- fail (printf "%s holds no CRD; run `make generate`" $file) }}
{{- end }}
{{- $metadata := dict "annotations" (dict "helm.sh/resource-policy" "keep") "labels" (include "evenkeel.labels" $ | fromYaml) }}
{{- $_ := set $crd "metadata" (merge $metadata $crd.metadata) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
