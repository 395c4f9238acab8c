# A stock Spring Boot app. `framework` injects the client settings, and makes Warm the handover.
apiVersion: kafka.evenkeel.dev/v1alpha1
kind: ConsumerGroup
metadata:
  name: orders
spec:
  kafka:
    bootstrapServers: kafka:9092
  groupId: orders   # replaces the id in the app's own settings
  topics: [orders]
  consumer:
    framework: SpringBoot
    assignor: CooperativeSticky
    offsetReset: Earliest
  # For the second listener, add this, and set AUDIT_GROUP=orders-audit in the container:
  # additionalGroups: [orders-audit]
  template:
    spec:
      containers:
        - name: app
          image: registry.example.com/orders-spring-boot:1
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
