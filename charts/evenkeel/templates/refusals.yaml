{{- /* Values that the schema cannot refuse with a message that names the fix. */}}
{{- if eq (toString .Values.gate.hold) "false" }}
{{- fail "gate.hold is gone. Remove it, and set spec.rollout.maxHoldSeconds: 0 in each ConsumerGroup whose pods must stop at once" }}
{{- end }}
{{- range $grant := list "awsRoles" "googleServiceAccounts" "oauthClients" }}
{{- if and (get $.Values $grant) (not $.Values.allowedBrokers) }}
{{- fail (printf "%s needs allowedBrokers: list your brokers there, or a tenant could name its own server and collect the login" $grant) }}
{{- end }}
{{- end }}
