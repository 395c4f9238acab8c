# No image is published. Build one with `make image` or the Dockerfile, push it, and name it here.
image:
  repository: localhost/evenkeel
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The sidecar of Warm pods.
gate:
  # They pull it from the image above, with their own pull secrets. Name a copy here if they cannot.
  image: ""
  # Tiny by default. Set requests and limits here if a LimitRange demands more.
  resources: {}

# One replica holds the lease and acts; the others stand by.
replicaCount: 2

# Empty: all namespaces. A name: that namespace alone, with a Role there and no cluster-wide rights.
watchNamespace: ""

# The API groups whose workloads a workloadRef may name. The operator gets their /scale, and nothing else of them.
scalableApiGroups: ["*"]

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
