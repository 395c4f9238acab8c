# Further nodes, lab-2 to lab-9. Each has a network namespace of its own, and one cable to the first node's bridge.

check_node_number() {
  require_up
  [[ $1 == [2-9] ]] || die "a further node's number is 2 to 9, not '$1'"
}

on_node() { NETWORK_NAMESPACE=$NETWORK_NAMESPACE-$1 "${@:2}"; }

# add_node NUMBER [MILLICORES]
# Its taint keeps away the pods of every test that does not ask for it.
add_node() {
  local number=$1 net=$((100 + 10 * $1)) NODE_STATE=$LAB_STATE/node-$1 machine
  check_node_number "$number"
  machine=$((1000 * $(getconf _NPROCESSORS_ONLN)))
  local millicores=${2:-$machine}
  if [[ ! $millicores =~ ^[1-9][0-9]*$ ]] || ((millicores > machine)); then
    die "a node has 1 to $machine millicores here, not '$millicores'"
  fi
  ip netns add "$LAB_NAME-$number" || die "node lab-$number is already up"
  on_node "$number" prepare_family
  inside ip link add "cable$number" type veth peer name eth0 netns "$LAB_NAME-$number"
  inside ip link set "cable$number" master cni0 up
  on_node "$number" inside ip -batch - <<COMMANDS
link set lo up
link add cni0 address 02:00:0a:58:0$number:01 type bridge
link set eth0 master cni0 up
address add $(address "$net" 1)/${POD_NETWORK#*/} dev cni0
link set cni0 up
route add default via $LAB_NODE_IP
COMMANDS
  on_node "$number" start_node "lab-$number" "$net" --node-labels lab/further=true \
    --register-with-taints lab/further:NoSchedule,lab/no-images:NoSchedule --system-reserved "cpu=$((machine - millicores))m"
  [[ ! -f $OPERATOR_ARCHIVE ]] || runtime images import "$OPERATOR_ARCHIVE" >/dev/null
  await "node-lab-$number" inside kubectl wait --for condition=Ready "node/lab-$number" --timeout 5s
  # A pod that was waiting for a node would otherwise get here before its images.
  inside kubectl taint node "lab-$number" lab/no-images- >/dev/null
}

# cut_node NUMBER [api]: from everything, or only from the API server.
cut_node() {
  check_node_number "$1"
  case ${2:-all} in
    all) inside ip link set "cable$1" down ;;
    api) on_node "$1" inside "$IPTABLES" --append OUTPUT --protocol tcp --dport 6443 --jump DROP ;;
    *) misused ;;
  esac
}

mend_node() {
  check_node_number "$1"
  inside ip link set "cable$1" up
  on_node "$1" inside "$IPTABLES" --flush OUTPUT
}

end_node() {
  [[ -e $NETWORK_NAMESPACE-$1 ]] || return 0
  end_processes_in "$LAB_NAME-$1"
  NODE_STATE=$LAB_STATE/node-$1 remove_container_cgroups
  ip netns delete "$LAB_NAME-$1"
}

remove_node() {
  check_node_number "$1"
  inside ip link delete "cable$1"
  end_node "$1"
  rm -rf "$LAB_STATE/node-$1"
  inside kubectl delete node "lab-$1" --ignore-not-found >/dev/null
}
