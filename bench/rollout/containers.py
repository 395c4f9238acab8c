"""The rows that reach below Kubernetes: killing a holder's process, and what the gates use."""

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .group import Group
from .measures import read_again_at
from .stage import LAB, Failure
from .work import Json

GATE_WATCH_SECONDS = 20


def container_id(pod: Json, name: str) -> str:
    for status in pod["status"]["containerStatuses"] + pod["status"].get("initContainerStatuses", []):
        if status["name"] == name:
            return str(status["containerID"]).rpartition("/")[2]
    raise Failure(f"{pod['metadata']['name']} has no container {name}")


def kill_holder(group: Group) -> Json:
    """The start-up time must be a fixed one, since the journal tells only when it began."""
    pod = group.pods()[0]
    group.mark()
    killed = group.journal.newest_process[pod["metadata"]["name"]]
    held = {number for number, record in group.journal.newest_record.items() if record.process == killed}

    def restarts() -> list[float]:
        return [process.started for process in group.journal.newest_process.values() if process.started > group.began]

    subprocess.run([LAB, "signal-container", container_id(pod, "app"), "KILL"], check=True)
    group.wait_until("has a new process", restarts)
    restart = min(restarts()) + float(group.shape.start_up or 0) - group.began
    group.settle()
    read_again = read_again_at((each for each in group.journal.records if each.partition in held), killed) - group.began
    return group.figures() | {"restart": restart, "read_again": read_again, "beyond_restart": read_again - restart}


@dataclass(frozen=True)
class Container:
    """As cgroup v1 and /proc show it."""

    id: str

    def cgroup(self, controller: str, file: str) -> str:
        return Path("/sys/fs/cgroup", controller, "k8s.io", self.id, file).read_text()

    def processes(self) -> list[Path]:
        if pids := self.cgroup("memory", "cgroup.procs").split():
            return [Path("/proc", pid) for pid in pids]
        raise Failure(f"container {self.id} has no process")

    def resident_kib(self) -> int:
        lines = [line for process in self.processes() for line in (process / "status").read_text().splitlines()]
        return sum(int(line.split()[1]) for line in lines if line.startswith("VmRSS:"))

    def charged_kib(self) -> float:
        return int(self.cgroup("memory", "memory.usage_in_bytes")) / 1024

    def cpu_nanoseconds(self) -> tuple[int, int]:
        """By /proc and by the cgroup."""
        threads = [thread for process in self.processes() for thread in process.glob("task/*/schedstat")]
        by_proc = sum(int(thread.read_text().split()[0]) for thread in threads)
        return by_proc, int(self.cgroup("cpuacct", "cpuacct.usage"))


def watch_gates(group: Group) -> Json:
    """Each figure is the highest among the group's gates, all of which have said go."""
    gates = [Container(container_id(pod, "evenkeel-gate")) for pod in group.pods()]
    began, before = time.monotonic(), [gate.cpu_nanoseconds() for gate in gates]
    time.sleep(GATE_WATCH_SECONDS)
    seconds, after = time.monotonic() - began, [gate.cpu_nanoseconds() for gate in gates]

    def millicores(source: int) -> float:
        return max(end[source] - start[source] for start, end in zip(before, after, strict=True)) / 1e6 / seconds

    return {
        "resident_kib": max(gate.resident_kib() for gate in gates),
        "charged_kib": max(gate.charged_kib() for gate in gates),
        "proc_millicores": millicores(0),
        "cgroup_millicores": millicores(1),
    }
