# Running things inside the lab's network namespace, and waiting for them.

say() { echo "lab: $*" >&2; }

die() {
  say "$*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

is_up() { [[ -e $NETWORK_NAMESPACE ]]; }

require_root() {
  [[ $(uname -s) == Linux ]] || die "needs Linux"
  ((EUID == 0)) || die "needs root, for namespaces and containers"
}

require_up() {
  require_root
  is_up || die "no lab is up; start one with: lab/lab up"
}

# Replaces this process, so that a signal sent to `lab` reaches the command itself.
become() {
  require_up
  unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
  exec nsenter --net="$NETWORK_NAMESPACE" "$@"
}

inside() (become "$@")

# daemon NAME CMD...: a session of its own keeps Ctrl-C from it, so that `down` alone ends it.
daemon() {
  local name=$1
  shift
  become setsid env --default-signal "$@" >>"$LAB_STATE/$name.log" 2>&1 </dev/null &
  echo $! >"$LAB_STATE/$name.pid"
  disown
}

is_running() {
  local pid
  pid=$(cat "$LAB_STATE/$1.pid" 2>/dev/null) && [[ /proc/$pid/ns/net -ef $NETWORK_NAMESPACE ]]
}

# await NAME CMD...: waits for CMD to succeed, and shows the daemon's log if it dies or never gets there.
await() {
  local name=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" >/dev/null 2>&1; do
    sleep 0.3
    if ((SECONDS > deadline)) || ! kill -0 "$(<"$LAB_STATE/$name.pid")" 2>/dev/null; then
      tail -n 30 "$LAB_STATE/$name.log" >&2
      die "$name did not become ready; the end of its log is above"
    fi
  done
}
