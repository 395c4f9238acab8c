# Bringing the lab up and down.

# Creating the namespace is the claim: only after it succeeds is the lab ours to take down.
claim_lab() {
  local taken="a lab is already up; use it with 'lab/lab run', or remove it with 'lab/lab down'"
  require_root
  ! is_up || die "$taken"
  install_everything
  unshare --net --mount --pid --fork true || die "needs the right to create namespaces; in a container, that means privileged"
  ip netns add "$LAB_NAME" || die "$taken"
  trap lab_down EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
  rm -rf "$LAB_STATE"
  mkdir -p "$LAB_STATE"
}

start_lab() {
  local began=$SECONDS broker
  say "starting Kubernetes and Kafka $KAFKA_VERSION"
  create_network
  start_broker "$BROKER_PORT" &
  broker=$!
  start_api_server
  start_controllers
  start_services
  start_node lab 0
  await_cluster
  wait "$broker"
  say "up after $((SECONDS - began)) s; Kafka is at $LAB_BROKER and the logs are in $LAB_STATE"
}

lab_up() {
  claim_lab
  start_lab
  trap - EXIT
}

with_lab() {
  claim_lab
  start_lab
  # Bash holds a trap back while a foreground command runs, but not during `wait`.
  become env --default-signal "$@" <&0 &
  wait $!
}

end_processes_in() {
  local pids deadline=$((SECONDS + 60))
  while mapfile -t pids < <(jobs -rp && ip netns pids "$1") && ((${#pids[@]})); do
    ((SECONDS < deadline)) || die "these processes of the lab will not end: ${pids[*]}"
    kill -KILL "${pids[@]}" 2>/dev/null || true
    wait 2>/dev/null
    sleep 0.2
  done
}

lab_down() {
  local number
  require_root
  [[ ! /proc/self/ns/net -ef $NETWORK_NAMESPACE ]] || die "run 'down' from outside the lab"
  trap '' HUP INT TERM
  if is_up; then
    for number in {2..9}; do end_node "$number"; done
    end_processes_in "$LAB_NAME"
    remove_container_cgroups
    ip netns delete "$LAB_NAME"
  fi
  rm -rf "$LAB_STATE"
}
