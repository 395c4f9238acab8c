{{- $action := .Values.missingRights | default "Deny" }}
{{- /* A policy has no namespace, and releases that watch one each may have the same name. */}}
{{- $name := list (include "evenkeel.fullname" .) "rights" .Values.watchNamespace | compact | join "-" }}
{{- if ne $action "Allow" -}}
# The operator acts with its own rights, so whoever writes a ConsumerGroup would otherwise gain them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  matchConstraints:
    {{- with .Values.watchNamespace }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote . }}
    {{- end }}
    resourceRules:
      - apiGroups: [kafka.evenkeel.dev]
        apiVersions: ["*"]
        resources: [consumergroups, kafkaconnections]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: spec-changes
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - name: kafka
      expression: "request.kind.kind == 'KafkaConnection' ? object.spec : object.spec.?kafka.orValue({})"
    - name: kind
      expression: "object.spec.workloadRef.kind.trim().lowerAscii()"
    # A policy cannot look a kind up, so this forms its plural as Kubernetes' code generators do.
    - name: plural
      expression: >-
        variables.kind.matches('[^aeiou]y$') ? variables.kind.substring(0, size(variables.kind) - 1) + 'ies' :
        variables.kind + (variables.kind.matches('(s|x|z|ch|sh)$') ? 'es' : 's')
  validations:
    - expression: >-
        !has(object.spec.template) ||
        authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()
      message: "spec.template runs pods, so you need the right to create pods in this namespace"
      reason: Forbidden
    - expression: >-
        !has(object.spec.templateRef) ||
        authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed() &&
        authorizer.group('apps').resource('deployments').namespace(request.namespace)
          .name(object.spec.templateRef.name.trim()).check('update').allowed()
      message: "spec.templateRef runs a Deployment's pods, so you need the rights to create pods and to update that Deployment"
      reason: Forbidden
    {{- range list "tls.caSecretRef" "tls.clientCertificateSecretRef" "sasl.secretRef" "sasl.usernameSecretRef" "sasl.oauth.caSecretRef" "sasl.oauth.clientAssertion.secretRef" }}
    - expression: >-
        variables.kafka.?{{ replace "." ".?" . }}.optMap(secret,
          authorizer.group('').resource('secrets').namespace(request.namespace).name(secret.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafka.{{ . }} has the operator read a Secret, so you need the right to get it"
      reason: Forbidden
    {{- end }}
    - expression: >-
        object.spec.?kafkaRef.optMap(connection,
          authorizer.group('kafka.evenkeel.dev').resource('kafkaconnections').namespace(request.namespace)
            .name(connection.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafkaRef has the operator use a KafkaConnection's login, so you need the right to get that"
      reason: Forbidden
    # One expression may ask the authorizer only twice.
    {{- range list "create" "update" "delete" }}
    - expression: >-
        !has(object.spec.volumeClaimTemplates) ||
        authorizer.group('').resource('persistentvolumeclaims').namespace(request.namespace).check('{{ . }}').allowed()
      message: "spec.volumeClaimTemplates makes and takes over claims, so you need the rights to create, update and delete them"
      reason: Forbidden
    {{- end }}
    - expression: >-
        object.spec.?podsOf.optMap(host,
          authorizer.group('kafka.evenkeel.dev').resource('consumergroups').subresource('scale')
            .namespace(request.namespace).name(host.name.trim()).check('update').allowed()
        ).orValue(true)
      message: "spec.podsOf adds pods to another ConsumerGroup, so you need the right to update its scale"
      reason: Forbidden
    - expression: >-
        object.spec.?workloadRef.optMap(workload,
          authorizer.group(workload.apiVersion.contains('/') ? workload.apiVersion.trim().split('/')[0] : '')
            .resource(variables.plural).subresource('scale')
            .namespace(request.namespace).name(workload.name.trim()).check('update').allowed()
        ).orValue(true)
      message: "spec.workloadRef has the operator size a workload, so you need the right to update its scale"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "evenkeel.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ $action }}]
{{- end }}
