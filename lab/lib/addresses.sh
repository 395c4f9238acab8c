# What differs in a lab with only IPv6, which LAB_IPV6=1 asks for. Loopback keeps 127.0.0.1, as on a real cluster.

# A lab that is up keeps the family that it was started with.
if [[ ${LAB_IPV6:-} == 1 || -e $LAB_STATE/ipv6 && -e $NETWORK_NAMESPACE ]]; then
  LAB_IPV6=1
  LAB_NODE_IP=fd00:88::1
  POD_NETWORK=fd00:88::/64
  SERVICE_NETWORK=fd00:96::/112
  NODE_HOST=[$LAB_NODE_IP] ANY_ADDRESS=:: IPTABLES=ip6tables DNS_RECORD=aaaa
  LAB_BROKER=$NODE_HOST:$BROKER_PORT
else
  LAB_IPV6=0
  NODE_HOST=$LAB_NODE_IP ANY_ADDRESS=0.0.0.0 IPTABLES=iptables DNS_RECORD=a
fi

# address NET HOST
address() {
  if ((LAB_IPV6)); then echo "fd00:88::$1:$2"; else echo "10.88.$1.$2"; fi
}

# An IPv6 address would be unusable until the kernel had looked for a duplicate.
prepare_family() {
  ((LAB_IPV6)) || return 0
  touch "$LAB_STATE/ipv6"
  inside busybox sysctl -q -w net.ipv6.conf.default.accept_dad=0 net.ipv6.conf.all.forwarding=1
}
