"""Enforces one namespace's ingress NetworkPolicies with iptables, on the bridge of every node.

As with a real network plugin, nodes reach every pod, open connections outlive a change, and a pod admits
nothing from other pods until its address is known.
"""

import ipaddress
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

type Object = dict[str, Any]
type Cluster = dict[str, list[Object]]

FAMILY = ipaddress.ip_address(os.environ["LAB_NODE_IP"]).version
IPTABLES = "iptables" if FAMILY == 4 else "ip6tables"
CHAIN = f"LAB-POLICY-{os.getpid()}"


def selects(selector: Object, target: Object) -> bool:
    labels = target["metadata"].get("labels", {})
    for term in selector.get("matchExpressions", []):
        has_key, has_value = term["key"] in labels, labels.get(term["key"]) in term.get("values", [])
        results = {"In": has_value, "NotIn": not has_value, "Exists": has_key, "DoesNotExist": not has_key}
        if not results[term["operator"]]:
            return False
    return all(labels.get(key) == value for key, value in selector.get("matchLabels", {}).items())


def sources(peer: Object, namespace: str, cluster: Cluster) -> Iterator[str]:
    if block := peer.get("ipBlock"):
        inside = ipaddress.ip_network(block["cidr"], strict=False)
        outside = [ipaddress.ip_network(cidr, strict=False) for cidr in block.get("except", [])]
        for pod in cluster["pods"]:
            address = ipaddress.ip_address(pod["status"]["podIP"])
            if address in inside and not any(address in network for network in outside):
                yield str(address)
        return
    namespaces = [namespace]
    if "namespaceSelector" in peer:
        namespaces = [it["metadata"]["name"] for it in cluster["namespaces"] if selects(peer["namespaceSelector"], it)]
    for pod in cluster["pods"]:
        if pod["metadata"]["namespace"] in namespaces and selects(peer.get("podSelector", {}), pod):
            yield pod["status"]["podIP"]


def port_matches(port: Object, pod: Object) -> list[str]:
    protocol, wanted = f"-p {port['protocol'].lower()}", port.get("port")
    if wanted is None:
        return [protocol]
    if isinstance(wanted, int):
        return [f"{protocol} --dport {wanted}:{port.get('endPort', wanted)}"]
    sidecars = [it for it in pod["spec"].get("initContainers", []) if it.get("restartPolicy") == "Always"]
    declared = [it for container in pod["spec"]["containers"] + sidecars for it in container.get("ports", [])]
    return [f"{protocol} --dport {it['containerPort']}" for it in declared if it.get("name") == wanted]


def admitted(namespace: str, cluster: Cluster) -> Iterator[str]:
    """The packets that may pass, as iptables matches."""
    policies = [it["spec"] for it in cluster["policies"] if "Ingress" in it["spec"]["policyTypes"]]
    if not policies:
        yield ""
        return
    yield "-m conntrack --ctstate ESTABLISHED,RELATED"
    for node in cluster["nodes"]:
        for address in node["status"].get("addresses", []):
            if address["type"] == "InternalIP":
                yield from (f"-s {address['address']}", f"-d {address['address']}")
    for pod in cluster["pods"]:
        to_pod = f"-d {pod['status']['podIP']}"
        own = [it for it in policies if pod["metadata"]["namespace"] == namespace and selects(it["podSelector"], pod)]
        if not own:
            yield to_pod
        for rule in (rule for policy in own for rule in policy.get("ingress", [])):
            peers = [f"-s {it}" for peer in rule.get("from", []) for it in sources(peer, namespace, cluster)]
            ports = [it for port in rule.get("ports", []) for it in port_matches(port, pod)]
            for source in peers if rule.get("from") else [""]:
                yield from (f"{to_pod} {source} {port}" for port in (ports if rule.get("ports") else [""]))


def restore(node: Path, lines: list[str]) -> None:
    command = ["nsenter", f"--net={node}", f"{IPTABLES}-restore", "--noflush", "--wait"]
    result = subprocess.run(command, input="\n".join(["*filter", *lines, "COMMIT", ""]), text=True, check=False)
    # A further node may be removed at any time.
    if node.exists():
        result.check_returncode()


def nodes() -> dict[int, Path]:
    """Network namespaces by inode, since a node that is added again has the same path."""
    first = Path("/run/netns", os.environ["LAB_NAME"])
    return {path.stat().st_ino: path for path in [first, *first.parent.glob(f"{first.name}-[2-9]")]}


def follow(kind: str, path: str, changes: queue.Queue[tuple[str, list[Object]] | None]) -> None:
    """Reports all objects of a kind at first and after each change."""
    while True:
        listing = subprocess.run(["kubectl", "get", "--raw", path], stdout=subprocess.PIPE, check=False)
        if listing.returncode == 0:
            listed = json.loads(listing.stdout)
            known = {it["metadata"]["uid"]: it for it in listed["items"]}
            changes.put((kind, list(known.values())))
            watch = f"{path}?watch=1&resourceVersion={listed['metadata']['resourceVersion']}"
            with subprocess.Popen(["kubectl", "get", "--raw", watch], stdout=subprocess.PIPE) as events:
                for event in map(json.loads, events.stdout or []):
                    if event["type"] == "DELETED":
                        known.pop(event["object"]["metadata"]["uid"], None)
                    elif event["type"] != "ERROR":
                        known[event["object"]["metadata"]["uid"]] = event["object"]
                    changes.put((kind, list(known.values())))
        time.sleep(1)


def has_address(pod: Object) -> bool:
    return "podIP" in pod["status"] and pod["status"]["phase"] not in ("Succeeded", "Failed")


def enforce(namespace: str, lifeline: int) -> None:
    changes: queue.Queue[tuple[str, list[Object]] | None] = queue.Queue()
    paths = {kind: f"/api/v1/{kind}" for kind in ("pods", "namespaces", "nodes")}
    paths["policies"] = f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"
    for kind, path in paths.items():
        threading.Thread(target=follow, args=(kind, path, changes), daemon=True).start()

    def await_end() -> None:
        os.read(lifeline, 1)
        changes.put(None)

    threading.Thread(target=await_end, daemon=True).start()
    cluster: Cluster = {}
    applied: dict[int, list[str]] = {}
    try:
        while change := changes.get():
            kind, objects = change
            cluster[kind] = list(filter(has_address, objects)) if kind == "pods" else objects
            if len(cluster) < len(paths) or not changes.empty():
                continue
            is_first = not applied
            rules = [f":{CHAIN} -", *(f"-A {CHAIN} {match} -j RETURN" for match in admitted(namespace, cluster))]
            rules += [f"-A {CHAIN} -p {protocol} -j DROP" for protocol in ("tcp", "udp")]
            present = nodes()
            applied = {inode: applied[inode] for inode in applied if inode in present}
            for inode, node in present.items():
                if applied.get(inode) != rules:
                    restore(node, rules if inode in applied else [*rules, f"-I FORWARD -j {CHAIN}"])
                    applied[inode] = rules
            if is_first:
                print("enforcing", flush=True)
    finally:
        for inode, node in nodes().items():
            if inode in applied:
                restore(node, [f":{CHAIN} -", f"-D FORWARD -j {CHAIN}", f"-X {CHAIN}"])


def main(namespace: str) -> None:
    if not Path(f"/proc/sys/net/bridge/bridge-nf-call-{IPTABLES}").exists():
        sys.exit("lab: bridged packets pass no filter here; run: modprobe br_netfilter")
    # A child does the work, so that the filters are removed however this process ends, even by SIGKILL.
    lifeline, held = os.pipe()
    if child := os.fork():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            os.waitpid(child, 0)
            sys.exit("lab: the policies are no longer enforced")
        except KeyboardInterrupt:
            os.close(held)
            os.waitpid(child, 0)
            return
    os.close(held)
    os.setsid()
    try:
        enforce(namespace, lifeline)
    except Exception:
        sys.excepthook(*sys.exc_info())
    # This ends the watches too: they are the only other processes in the session that was made above.
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1])
