# A stock Quarkus app. `framework` injects the client settings, and makes Warm the handover.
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
    framework: Quarkus
    assignor: CooperativeSticky
    offsetReset: Earliest
  template:
    spec:
      containers:
        - name: app
          image: registry.example.com/orders-quarkus:1
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /q/health/live, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /q/health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
