# A node: containerd and the kubelet, configured here and run by node-init. $NODE_STATE is its directory.

NODE_STATE=$LAB_STATE

runtime() {
  require_up
  ctr --address "$NODE_STATE/containerd.sock" --namespace k8s.io "$@"
}

# Into every node.
import_image() {
  local socket
  [[ -f $1 ]] || die "there is no image archive at $1"
  require_up
  for socket in "$LAB_STATE"/{,node-*/}containerd.sock; do
    [[ ! -S $socket ]] || NODE_STATE=${socket%/*} runtime images import "$1" >/dev/null
  done
}

# configure_node NET: its pods get addresses from that net's second on.
configure_node() {
  mkdir -p "$NODE_STATE/cni"
  cat >"$NODE_STATE/cni/lab.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "lab", "plugins": [{
  "type": "bridge", "bridge": "cni0", "hairpinMode": true,
  "ipam": {"type": "host-local", "routes": [{"dst": "$ANY_ADDRESS/0", "gw": "$LAB_NODE_IP"}], "ranges": [[{
    "subnet": "$POD_NETWORK", "rangeStart": "$(address "$1" 2)", "rangeEnd": "$(address $(($1 + 9)) 254)",
    "gateway": "$LAB_NODE_IP"
  }]]}
}]}
JSON
  cat >"$NODE_STATE/containerd.toml" <<TOML
version = 2
root = "$NODE_STATE/containerd"
state = "$NODE_STATE/containerd-run"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "$NODE_STATE/containerd.sock"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/lab-pause:dev"
restrict_oom_score_adj = true
netns_mounts_under_state_dir = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$NODE_STATE/cni" }
TOML
  cat >"$NODE_STATE/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$NODE_STATE/containerd.sock
podLogsDir: $NODE_STATE/pod-logs
volumePluginDir: $NODE_STATE/volume-plugins
clusterDNS: ["$LAB_NODE_IP"]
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

# start_node NAME NET [KUBELET FLAG...]
# In mount and process namespaces of its own, every pod and mount ends with the node's first process.
start_node() {
  local image name=$1 net=$2
  shift 2
  configure_node "$net"
  daemon "node-$name" unshare --mount --pid --fork --kill-child --mount-proc "$LAB_SOURCE/node-init" "$NODE_STATE" \
    --hostname-override "$name" --node-ip "$(address "$net" 1)" "$@"
  await "node-$name" runtime version
  for image in "${LAB_IMAGES[@]}"; do
    runtime images import "$LAB_HOME/images/$image.tar" >/dev/null
  done
}

# Control groups are the one thing of a container that outlives those namespaces.
remove_container_cgroups() {
  local task
  for task in "$NODE_STATE"/containerd-run/io.containerd.runtime.v2.task/k8s.io/*; do
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"${task##*/}" 2>/dev/null || true
  done
  rmdir /sys/fs/cgroup/{,*/}k8s.io 2>/dev/null || true
}
