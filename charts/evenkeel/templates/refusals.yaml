{{- /* Values that the schema cannot refuse with a message that names the fix. */}}
{{- if eq (toString .Values.gate.hold) "false" }}
{{- fail "gate.hold is gone. Remove it, and set spec.rollout.maxHoldSeconds: 0 in each ConsumerGroup whose pods must stop at once" }}
{{- end }}
