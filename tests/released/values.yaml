# For each value of the released chart, a setting that must change what it renders with all monitoring on and no CRD.
image: {repository: example.com/evenkeel, tag: "1", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
gate: {image: "example.com/gate:1", hold: false, resources: {limits: {memory: 16Mi}}}
replicaCount: 3
watchNamespace: shop
selector: shard=a
scalableApiGroups: [apps]
allowedBrokers: ["*.example.com:9093"]
allowedTokenServers: [login.example.com]
awsRoles: {shop: ["arn:aws:iam::111122223333:role/shop"]}
googleServiceAccounts: {shop: [shop@example.iam.gserviceaccount.com]}
oauthClients: {shop: [{clientId: shop, tokenUrl: "https://login.example.com/token"}]}
projectedTokenAudience: example
missingRights: Deny
groupViewers: [{kind: Group, name: tenants}]
statusViewers: [{kind: Group, name: developers}]
monitoring:
  serviceMonitor: {enabled: false, interval: 10s, labels: {team: a}}
  alerts: {enabled: false, labels: {team: a}, runbookUrl: "https://example.com/runbooks"}
  dashboard: {enabled: false, labels: {team: a}}
serviceAccount: {annotations: {team: a}}
env: [{name: TEAM, value: a}]
crds: {install: true}
log: {level: debug, format: text}
resources: {requests: {cpu: 30m, memory: 32Mi}, limits: {memory: 1Gi}}
podAnnotations: {team: a}
podLabels: {team: a}
nodeSelector: {pool: a}
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {}}
priorityClassName: high
topologySpreadConstraints: [{maxSkew: 2, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
