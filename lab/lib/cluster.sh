# The network and the control plane.

create_network() {
  prepare_family
  inside ip link set lo up
  # Without a fixed address, the bridge borrows a pod's and changes it when that pod goes.
  inside ip link add cni0 address 02:00:0a:58:00:01 type bridge
  inside ip address add "$LAB_NODE_IP/${POD_NETWORK#*/}" dev cni0
  inside ip link set cni0 up
  inside ip route add "$SERVICE_NETWORK" dev cni0
}

write_credentials() {
  local token
  token=$(openssl rand -hex 16)
  install -d -m 700 "$LAB_STATE/pki"
  openssl genrsa -out "$LAB_STATE/pki/accounts.key" 2048 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$LAB_STATE/pki/tokens.csv"
  install -m 600 /dev/stdin "$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
current-context: lab
contexts:
  - name: lab
    context: {cluster: lab, user: admin}
clusters:
  - name: lab
    cluster: {server: "https://$NODE_HOST:6443", certificate-authority: "$LAB_STATE/pki/apiserver.crt"}
users:
  - name: admin
    user: {token: "$token"}
YAML
}

start_api_server() {
  local pki=$LAB_STATE/pki etcd=http://127.0.0.1:2379
  write_credentials
  daemon etcd etcd --data-dir "$LAB_STATE/etcd" --unsafe-no-fsync \
    --listen-client-urls "$etcd" --advertise-client-urls "$etcd"
  daemon api-server kube-apiserver --etcd-servers "$etcd" --cert-dir "$pki" --advertise-address "$LAB_NODE_IP" \
    --bind-address "$ANY_ADDRESS" --service-cluster-ip-range "$SERVICE_NETWORK" \
    --authorization-mode RBAC --token-auth-file "$pki/tokens.csv" \
    --service-account-issuer https://kubernetes.default.svc --service-account-key-file "$pki/accounts.key" \
    --service-account-signing-key-file "$pki/accounts.key" --kubelet-preferred-address-types InternalIP
  await api-server inside kubectl get --raw /readyz
}

start_controllers() {
  local alone=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
  daemon controllers kube-controller-manager "${alone[@]}" --kube-api-qps 100 --kube-api-burst 200 \
    --service-account-private-key-file "$LAB_STATE/pki/accounts.key" --root-ca-file "$LAB_STATE/pki/apiserver.crt" \
    --flex-volume-plugin-dir "$LAB_STATE/volume-plugins"
  daemon scheduler kube-scheduler "${alone[@]}"
}

start_services() {
  # The zeros keep kube-proxy away from connection-tracking limits, which belong to the whole machine.
  daemon kube-proxy kube-proxy --kubeconfig "$KUBECONFIG" --hostname-override lab --cluster-cidr "$POD_NETWORK" \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 \
    --oom-score-adj 0 --bind-address "$ANY_ADDRESS"
  cat >"$LAB_STATE/Corefile" <<COREFILE
cluster.local {
  bind $LAB_NODE_IP
  errors
  kubernetes {
    kubeconfig $KUBECONFIG lab
  }
}
COREFILE
  daemon coredns coredns -conf "$LAB_STATE/Corefile"
}

routes_to_api_server() { [[ $(inside "$IPTABLES-save" -t nat) == *"--to-destination $NODE_HOST:6443"* ]]; }

await_cluster() {
  await node-lab inside kubectl wait --for condition=Ready node/lab --timeout 5s
  await controllers inside kubectl get serviceaccount default
  await kube-proxy routes_to_api_server
  await coredns inside busybox nslookup "-type=$DNS_RECORD" kubernetes.default.svc.cluster.local "$LAB_NODE_IP"
}
