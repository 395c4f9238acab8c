"""What the operator costs, as the kernel and the API server count it, and what its metrics show."""

import os
import subprocess
import time
from pathlib import Path
from urllib.request import urlopen

from ..rollout.stage import Stage
from ..rollout.work import Json

# In order of precedence. The API server counts each flow's requests.
FLOWS = {
    "lease": (["*"], ["leases"]),
    "watches": (["watch"], ["*"]),
    "reads": (["get", "list"], ["*"]),
    "writes": (["*"], ["*"]),
}


def values(text: str, start: str, holding: str = "") -> list[float]:
    return [float(line.rpartition(" ")[2]) for line in text.splitlines() if line.startswith(start) and holding in line]


class Operator:
    def __init__(self, stage: Stage) -> None:
        self.broker_port = int(stage.broker.rpartition(":")[2])
        (pod,) = stage.call("GET", "/api/v1/namespaces/evenkeel/pods")["items"]
        self.address = pod["status"]["podIP"]
        variable = f"POD_NAME={pod['metadata']['name']}\0".encode()
        self.process = next(each for each in Path("/proc").glob("[0-9]*") if variable in environment(each))
        subject = {"kind": "ServiceAccount", "serviceAccount": {"namespace": "evenkeel", "name": "evenkeel"}}
        for precedence, (name, (verbs, resources)) in enumerate(FLOWS.items(), start=8000):
            rule = {
                "verbs": verbs,
                "resources": resources,
                "apiGroups": ["*"],
                "namespaces": ["*"],
                "clusterScope": True,
            }
            spec = {
                "matchingPrecedence": precedence,
                "priorityLevelConfiguration": {"name": "workload-low"},
                "rules": [{"subjects": [subject], "resourceRules": [rule]}],
            }
            schema = {"metadata": {"name": f"bench-{name}"}, "spec": spec}
            stage.call("POST", "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas", schema)

    def scrape(self) -> str:
        with urlopen(f"http://{self.address}:8080/metrics", timeout=60) as response:
            return str(response.read().decode())

    def timed_scrape(self) -> float:
        began = time.monotonic()
        self.scrape()
        return time.monotonic() - began

    def counters(self) -> Json:
        served = subprocess.run(
            ["kubectl", "get", "--raw", "/metrics"], capture_output=True, text=True, check=True
        ).stdout
        dispatched = "apiserver_flowcontrol_dispatched_requests_total"
        counters = {name: sum(values(served, dispatched, f'"bench-{name}"')) for name in FLOWS}
        ticks = sum(map(int, (self.process / "stat").read_text().split()[13:15]))
        return counters | {
            "at": time.monotonic(),
            "cores": ticks / os.sysconf("SC_CLK_TCK"),
            "requests": sum(values(self.scrape(), "evenkeel_kafka_requests_total")),
        }

    def resident_mib(self) -> float:
        return int((self.process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def connections(self) -> int:
        rows = [row.split() for row in (self.process / "net/tcp").read_text().splitlines()]
        return sum(row[2].endswith(f":{self.broker_port:04X}") and row[3] == "01" for row in rows)


def environment(process: Path) -> bytes:
    try:
        return (process / "environ").read_bytes()
    except OSError:
        return b""
