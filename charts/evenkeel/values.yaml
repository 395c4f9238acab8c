# No image is published. Build one with `make image` or the Dockerfile, push it, and name it here.
image:
  repository: localhost/evenkeel
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The sidecar of Warm pods. A relay comes from the same image, and has its resources in the ConsumerGroup.
gate:
  # Pods pull it from the image above. Name a copy of that image here if they cannot.
  image: ""
  # Added to each pod with a sidecar, as in [{name: registry}]. Such a Secret must be in the pod's own namespace.
  imagePullSecrets: []
  # Tiny by default.
  resources: {}

# One replica holds the lease and acts; the others stand by.
replicaCount: 2

# Empty: all namespaces. A name: that namespace alone, with a Role there. The operator then has no cluster-wide rights.
watchNamespace: ""

# A label selector, such as "shard=a", for the resources that this release takes. No two releases may take the same one.
selector: ""

# The API groups whose workloads a workloadRef may name. The operator gets their /scale, and nothing else of them.
scalableApiGroups: ["*"]

# The brokers and OAuth token servers that resources may name, as host or host:port. Empty allows any.
# A * stands for any part of one label, as in "*.kafka.example.com:9093".
# Each of the three grants below needs allowedBrokers.
allowedBrokers: []
allowedTokenServers: []

# By namespace, the AWS roles that the operator's own identity assumes for MSK, as in
# shop: ["arn:aws:iam::111122223333:role/shop"], or ["self"] for that identity itself.
awsRoles: {}
# By namespace, the service accounts that the operator's own identity acts as for Google's managed Kafka.
googleServiceAccounts: {}
# By namespace, the OAuth clients that the operator logs in as with its service account's token, as in
# shop: [{clientId: 6f1c…, tokenUrl: "https://login.microsoftonline.com/TENANT/oauth2/v2.0/token"}]
oauthClients: {}
# That token's audience.
projectedTokenAudience: api://AzureADTokenExchange

# Who may ask the operator for `evenkeel status` of the resources that they can read, as a RoleBinding's subjects.
groupViewers:
  - {kind: Group, name: "system:authenticated"}
# Who besides admins may ask it for that, and may also read every group's metrics through the API server.
statusViewers: []

# What happens when someone writes a ConsumerGroup without the rights to what it makes the operator do: to create pods,
# to read its Secrets, or to scale its workload. Deny, Warn or Allow. Deny and Warn install an admission policy, which
# takes cluster-wide rights. Without those, have an admin apply it and set Allow, as docs/operations.md shows.
missingRights: Deny

monitoring:
  # The most partitions that get metrics of their own, five series each. Those whose records have waited longest are kept.
  partitionLimit: 10000
  # These two need the Prometheus Operator. Give them the labels that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
    # Where your readers find docs/runbooks.md.
    runbookUrl: ""
  # A ConfigMap for Grafana's sidecar, labelled grafana_dashboard: "1".
  dashboard:
    enabled: false
    labels: {}

serviceAccount:
  # For IRSA: eks.amazonaws.com/role-arn.
  annotations: {}

# Variables for the operator, as in a container's env. AWS_ENDPOINT_URL_STS names another endpoint for STS.
env: []

crds:
  # The CRD is upgraded with the release and kept when it is uninstalled.
  # Only one release in a cluster can own it, and installing it takes cluster-wide rights.
  install: true

log:
  # error, warn, info, debug or trace.
  level: info
  # json or text.
  format: json

resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 512Mi

podAnnotations: {}
podLabels: {}

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# Empty: prefer different nodes.
topologySpreadConstraints: []
