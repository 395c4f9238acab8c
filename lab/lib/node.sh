# The node: containerd and the kubelet, configured here and run by node-init.

runtime() {
  require_up
  ctr --address "$LAB_STATE/containerd.sock" --namespace k8s.io "$@"
}

import_image() {
  [[ -f $1 ]] || die "there is no image archive at $1"
  runtime images import "$1" >/dev/null
}

configure_node() {
  mkdir -p "$LAB_STATE/cni"
  cat >"$LAB_STATE/cni/lab.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "lab", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$POD_NETWORK"}]]}
}]}
JSON
  cat >"$LAB_STATE/containerd.toml" <<TOML
version = 2
root = "$LAB_STATE/containerd"
state = "$LAB_STATE/containerd-run"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "$LAB_STATE/containerd.sock"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/lab-pause:dev"
restrict_oom_score_adj = true
netns_mounts_under_state_dir = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$LAB_STATE/cni" }
TOML
  cat >"$LAB_STATE/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$LAB_STATE/containerd.sock
podLogsDir: $LAB_STATE/pod-logs
volumePluginDir: $LAB_STATE/volume-plugins
clusterDNS: [$LAB_NODE_IP]
clusterDomain: cluster.local
resolvConf: ""
maxPods: 250
# Only the lab's own network can reach the kubelet.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# The machine is not the kubelet's to manage.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
YAML
}

# In mount and process namespaces of its own, every pod and mount ends with the node's first process.
start_node() {
  local image
  configure_node
  daemon node unshare --mount --pid --fork --kill-child --mount-proc "$LAB_SOURCE/node-init"
  await node runtime version
  for image in "${LAB_IMAGES[@]}"; do
    import_image "$LAB_HOME/images/$image.tar"
  done
}

# Control groups are the one thing of a container that outlives those namespaces.
remove_container_cgroups() {
  local task
  for task in "$LAB_STATE"/containerd-run/io.containerd.runtime.v2.task/k8s.io/*; do
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"${task##*/}" 2>/dev/null || true
  done
  rmdir /sys/fs/cgroup/{,*/}k8s.io 2>/dev/null || true
}
