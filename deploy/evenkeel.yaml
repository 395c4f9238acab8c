# Written by `make generate` from charts/evenkeel. Apply crds/ first.
apiVersion: v1
kind: Namespace
metadata:
  name: evenkeel
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Allowing one pod to be away never blocks a drain, even with a single replica.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: evenkeel
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: evenkeel
      app.kubernetes.io/instance: "evenkeel"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evenkeel
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
---
# The operator stores here the key with which it signs its calls to sidecars. Running pods trust that key, so it
# outlives the release. With no data in this template, an upgrade leaves the key alone.
apiVersion: v1
kind: Secret
metadata:
  name: evenkeel-key
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
  annotations:
    helm.sh/resource-policy: keep
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evenkeel
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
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
  # For workloadRef.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get, update]
  # To give way to one.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: evenkeel-view
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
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
  name: evenkeel-edit
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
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
  name: evenkeel-reset-offsets
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kafka.evenkeel.dev]
    resources: [offsetresets]
    verbs: [create, get, list, watch, delete, deletecollection]
  - apiGroups: [kafka.evenkeel.dev]
    resources: [consumergroups]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: evenkeel
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: evenkeel
subjects:
  - kind: ServiceAccount
    name: evenkeel
    namespace: "evenkeel"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evenkeel-lease
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
rules:
  # Kubernetes cannot restrict create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [evenkeel]
    verbs: [get, update]
  # The key that signs calls to sidecars.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [evenkeel-key]
    verbs: [get, update]
---
# For `evenkeel status` and `doctor`, which ask the operator through the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evenkeel-groups
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames:
      - "evenkeel:groups"
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evenkeel-lease
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: evenkeel-lease
subjects:
  - kind: ServiceAccount
    name: evenkeel
    namespace: "evenkeel"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evenkeel-groups
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: evenkeel-groups
subjects:
  - kind: Group
    name: system:authenticated
---
apiVersion: v1
kind: Service
metadata:
  name: evenkeel
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
  ports:
    - name: http
      port: 8080
      targetPort: http
    - name: groups
      port: 8081
      targetPort: groups
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evenkeel
  namespace: "evenkeel"
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: evenkeel
      app.kubernetes.io/instance: "evenkeel"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: evenkeel
        app.kubernetes.io/name: evenkeel
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: evenkeel
      # A Service named evenkeel would otherwise set variables that start with EVENKEEL_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: evenkeel
          image: "localhost/evenkeel:dev"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --lease-name=evenkeel
            - --partition-metrics-limit=10000
            - "--gate-image=localhost/evenkeel:dev"
            - --listen-groups=[::]:9443
            - --log-level=info
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
          ports:
            - name: http
              containerPort: 8080
            # The API server calls this one, and firewalls such as terraform-aws-eks's let it reach only webhooks' ports.
            - name: groups
              containerPort: 9443
          # A drain evicts the leader together with consumers, which stop after 2 s unless it asks them to hold on.
          lifecycle:
            preStop:
              sleep:
                seconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 3
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: evenkeel
              app.kubernetes.io/instance: "evenkeel"
---
# The operator acts with its own rights, so whoever writes a ConsumerGroup would otherwise gain them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: evenkeel-rights
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
spec:
  matchConstraints:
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
    - expression: >-
        variables.kafka.?tls.?caSecretRef.optMap(secret,
          authorizer.group('').resource('secrets').namespace(request.namespace).name(secret.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafka.tls.caSecretRef has the operator read a Secret, so you need the right to get it"
      reason: Forbidden
    - expression: >-
        variables.kafka.?tls.?clientCertificateSecretRef.optMap(secret,
          authorizer.group('').resource('secrets').namespace(request.namespace).name(secret.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafka.tls.clientCertificateSecretRef has the operator read a Secret, so you need the right to get it"
      reason: Forbidden
    - expression: >-
        variables.kafka.?sasl.?secretRef.optMap(secret,
          authorizer.group('').resource('secrets').namespace(request.namespace).name(secret.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafka.sasl.secretRef has the operator read a Secret, so you need the right to get it"
      reason: Forbidden
    - expression: >-
        variables.kafka.?sasl.?usernameSecretRef.optMap(secret,
          authorizer.group('').resource('secrets').namespace(request.namespace).name(secret.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafka.sasl.usernameSecretRef has the operator read a Secret, so you need the right to get it"
      reason: Forbidden
    - expression: >-
        variables.kafka.?sasl.?oauth.?caSecretRef.optMap(secret,
          authorizer.group('').resource('secrets').namespace(request.namespace).name(secret.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafka.sasl.oauth.caSecretRef has the operator read a Secret, so you need the right to get it"
      reason: Forbidden
    - expression: >-
        variables.kafka.?sasl.?oauth.?clientAssertion.?secretRef.optMap(secret,
          authorizer.group('').resource('secrets').namespace(request.namespace).name(secret.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafka.sasl.oauth.clientAssertion.secretRef has the operator read a Secret, so you need the right to get it"
      reason: Forbidden
    - expression: >-
        object.spec.?kafkaRef.optMap(connection,
          authorizer.group('kafka.evenkeel.dev').resource('kafkaconnections').namespace(request.namespace)
            .name(connection.name.trim()).check('get').allowed()
        ).orValue(true)
      message: "spec.kafkaRef has the operator use a KafkaConnection's login, so you need the right to get that"
      reason: Forbidden
    # One expression may ask the authorizer only twice.
    - expression: >-
        !has(object.spec.volumeClaimTemplates) ||
        authorizer.group('').resource('persistentvolumeclaims').namespace(request.namespace).check('create').allowed()
      message: "spec.volumeClaimTemplates makes and takes over claims, so you need the rights to create, update and delete them"
      reason: Forbidden
    - expression: >-
        !has(object.spec.volumeClaimTemplates) ||
        authorizer.group('').resource('persistentvolumeclaims').namespace(request.namespace).check('update').allowed()
      message: "spec.volumeClaimTemplates makes and takes over claims, so you need the rights to create, update and delete them"
      reason: Forbidden
    - expression: >-
        !has(object.spec.volumeClaimTemplates) ||
        authorizer.group('').resource('persistentvolumeclaims').namespace(request.namespace).check('delete').allowed()
      message: "spec.volumeClaimTemplates makes and takes over claims, so you need the rights to create, update and delete them"
      reason: Forbidden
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
  name: evenkeel-rights
  labels:
    app.kubernetes.io/name: evenkeel
    app.kubernetes.io/instance: "evenkeel"
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: evenkeel-rights
  validationActions: [Deny]
