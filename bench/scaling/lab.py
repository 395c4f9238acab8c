"""The real operator, sizing real consumers."""

import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from ..rollout.logs import Journal, Rebalances
from ..rollout.manifests import API_VERSIONS, env
from ..rollout.stage import LAB, Stage, wait_until
from ..rollout.work import Json
from .load import Load

TARGET_SECONDS = 30
WORK_MS = 20
WAKINGS = 10
COOPERATIVE = {"assignor": "CooperativeSticky"}


class Consumers:
    """A ConsumerGroup with a topic of its own."""

    def __init__(
        self, stage: Stage, label: str, partitions: int, scaling: Json, start_up: int, consumer: Json = COOPERATIVE
    ) -> None:
        self.stage, self.name = stage, f"{stage.name}-{label}"
        subprocess.run([LAB, "client", "create-topic", self.name, str(partitions)], check=True)
        self.journal = Journal(stage.directory / self.name)
        variables = {
            "LAB_JOURNAL": "/journal",
            "LAB_START_SECONDS": start_up,
            "LAB_WORK_MS": WORK_MS,
            "LAB_COMMIT_INTERVAL_MS": 5000,
        }
        app = {"name": "app", "image": "localhost/lab-librdkafka:dev", "env": env(variables)}
        pod = {
            "containers": [app | {"volumeMounts": [{"name": "journal", "mountPath": "/journal"}]}],
            "volumes": [{"name": "journal", "hostPath": {"path": str(self.journal.directory)}}],
        }
        spec = {
            "kafka": {"bootstrapServers": stage.broker},
            "topics": [self.name],
            "consumer": consumer | {"offsetReset": "Earliest"},
            "scaling": scaling,
            "template": {"spec": pod},
        }
        version = API_VERSIONS["ConsumerGroup"]
        collection = stage.path("consumergroups", version)
        self.path = f"{collection}/{self.name}"
        resource = {"apiVersion": version, "kind": "ConsumerGroup", "metadata": {"name": self.name}, "spec": spec}
        stage.call("POST", collection, resource)

    def status(self) -> Json:
        return dict(self.stage.call("GET", self.path)["status"])

    def owners(self) -> dict[str, list[int]]:
        """By pod, the partitions whose newest record it handled."""
        owners: dict[str, list[int]] = {}
        for partition, record in self.journal.newest_record.items():
            owners.setdefault(record.process.pod, []).append(partition)
        return owners

    def pods(self) -> int:
        """Those that are starting or stopping too."""
        selector = f"labelSelector=kafka.evenkeel.dev/group={self.name}"
        return len(self.stage.call("GET", f"{self.stage.path('pods')}?{selector}")["items"])


def carry(consumers: Consumers, load: Load, tell: Callable[[Json, Json], None]) -> Json:
    """Begins once the first pod has its partitions. `tell` gets each second's sample and the status."""
    wait_until("the first pod has joined", lambda: consumers.status().get("state") == "Stable")
    rebalances = Rebalances(consumers.stage.broker_log, consumers.name)
    began, samples = time.time(), []
    with ThreadPoolExecutor() as pool:
        producing = pool.submit(load.produce, began)
        for second in range(load.seconds):
            time.sleep(max(0, began + second + 0.5 - time.time()))
            if producing.done():
                producing.result()
            consumers.journal.refresh()
            status = consumers.status()
            handled = sum(record.offset + 1 for record in consumers.journal.newest_record.values())
            sample = {"second": second, "load": load.rate_at(second), "lag": len(load.written) - handled}
            samples.append(sample | {"pods": consumers.pods(), "size": status["desiredReplicas"]})
            tell(samples[-1], status)
        producing.result()

    def all_handled() -> bool:
        consumers.journal.refresh()
        return len(load.waits(consumers.journal.records)) == len(load.written)

    wait_until("every record is handled", all_handled)
    rebalances.refresh()
    waits = load.waits(consumers.journal.records).values()
    return {
        "pod_seconds": sum(sample["pods"] for sample in samples),
        "late": sum(wait > TARGET_SECONDS for wait in waits) / len(waits),
        "longest_wait": max(waits),
        "resizes": sum(before["size"] != after["size"] for before, after in pairwise(samples)),
        "rebalances": rebalances.count,
        "samples": samples,
    }


def step_load(stage: Stage, tell: Callable[[Json, Json], None]) -> Json:
    consumers = Consumers(stage, "step", 24, {"targetLagSeconds": TARGET_SECONDS}, start_up=10)
    return carry(consumers, Load(consumers.name, 24, [(120, 72), (420, 312), (480, 72)]), tell)


def wakings(stage: Stage) -> list[float]:
    """Each time from writing one record until a pod exists."""
    scaling = {"targetLagSeconds": TARGET_SECONDS, "minReplicas": 0, "sleep": {"afterSeconds": 5}}
    consumers, times = Consumers(stage, "wake", 1, scaling, start_up=0), []
    for number in range(WAKINGS):
        wait_until("the group sleeps", lambda: "asleep" in consumers.status() and not consumers.pods())
        # Past the quick readings that follow a resize, and at every phase of the slower ones.
        time.sleep(5 + 2 * number / WAKINGS)
        record = Load(consumers.name, 1, [(1, 1)])
        record.produce(time.time() - 1)
        wait_until("a pod is asked for", consumers.pods, every=0.05)
        times.append(time.time() - record.written[0])
    return times
