apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "evenkeel.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "evenkeel.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "evenkeel.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "evenkeel.fullname" . }}
      # A Service named evenkeel would otherwise set variables that start with EVENKEEL_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: evenkeel
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --lease-name={{ include "evenkeel.fullname" . }}
            {{- if hasKey .Values.monitoring "partitionLimit" }}
            - --partition-metrics-limit={{ int .Values.monitoring.partitionLimit }}
            {{- end }}
            {{- with .Values.watchNamespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- with .Values.selector }}
            - {{ printf "--selector=%s" . | quote }}
            {{- end }}
            - {{ printf "--gate-image=%s" (.Values.gate.image | default (printf "%s:%s" .Values.image.repository .Values.image.tag)) | quote }}
            {{- range .Values.gate.imagePullSecrets }}
            - {{ printf "--gate-pull-secret=%s" .name | quote }}
            {{- end }}
            {{- with .Values.gate.resources }}
            - {{ printf "--gate-resources=%s" (toJson .) | quote }}
            {{- end }}
            {{- range .Values.allowedBrokers }}
            - {{ printf "--allow-broker=%s" . | quote }}
            {{- end }}
            {{- range .Values.allowedTokenServers }}
            - {{ printf "--allow-token-server=%s" . | quote }}
            {{- end }}
            {{- range $namespace, $roles := .Values.awsRoles }}
            {{- range $roles }}
            - {{ printf "--allow-aws-role=%s=%s" $namespace . | quote }}
            {{- end }}
            {{- end }}
            {{- range $namespace, $accounts := .Values.googleServiceAccounts }}
            {{- range $accounts }}
            - {{ printf "--allow-google-service-account=%s=%s" $namespace . | quote }}
            {{- end }}
            {{- end }}
            {{- range $namespace, $clients := .Values.oauthClients }}
            {{- range $clients }}
            - {{ printf "--allow-oauth-client=%s=%s@%s" $namespace .clientId .tokenUrl | quote }}
            {{- end }}
            {{- end }}
            - --listen-groups=[::]:9443
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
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
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- if .Values.oauthClients }}
          volumeMounts:
            - name: projected-token
              mountPath: /var/run/secrets/evenkeel
              readOnly: true
      volumes:
        - name: projected-token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  audience: {{ .Values.projectedTokenAudience | default "api://AzureADTokenExchange" | quote }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "evenkeel.selectorLabels" . | nindent 14 }}
        {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
