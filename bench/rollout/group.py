"""One contender's running consumer group. Every contender is changed, awaited and measured by this same code."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace

from .logs import Journal, Rebalances
from .manifests import API_VERSIONS, LABEL, Manifest, says_done
from .measures import measure
from .stage import Failure, Stage, processor_ticks, wait_until
from .work import Contender, Json, Shape

# Longer than a heartbeat and a commit interval: no rebalance is still on its way, and every owner has committed.
QUIET_SECONDS = 7
FRESH_SECONDS = 1

serial_numbers = itertools.count(1)


class Group:
    def __init__(self, stage: Stage, contender: Contender, protocol: str, shape: Shape) -> None:
        self.stage, self.shape = stage, shape
        self.name = f"{stage.name}-{contender.name}-{next(serial_numbers)}"
        self.version = 1
        self.journal = Journal(stage.directory / self.name)
        self.rebalances = Rebalances(stage.broker_log, self.name)
        self.manifest = Manifest(self.name, contender, protocol, stage.broker, stage.name, self.journal.directory)
        collection = stage.path(f"{contender.kind.lower()}s", API_VERSIONS[contender.kind])
        self.path = f"{collection}/{self.name}"
        self.mark()
        stage.call("POST", collection, self.manifest.resource(shape, self.version))

    def roll(self, start_up: str) -> Json:
        self.version += 1
        return self.change(replace(self.shape, start_up=start_up))

    def resize(self, replicas: int) -> Json:
        return self.change(replace(self.shape, replicas=replicas))

    def change(self, shape: Shape) -> Json:
        self.mark()
        self.edit(shape)
        done_at = self.settle()
        return self.figures() | {"time": done_at - self.began}

    def edit(self, shape: Shape) -> None:
        self.shape = shape
        self.stage.call("PATCH", self.path, {"spec": self.manifest.resource(shape, self.version)["spec"]})

    def remove(self) -> None:
        self.stage.call("DELETE", self.path)
        wait_until(f"the pods of {self.name} are gone", lambda: not self.pods())

    def mark(self) -> None:
        """The figures count from here."""
        self.refresh()
        self.began, self.earlier_rebalances = time.time(), self.rebalances.count
        self.earlier_ticks = processor_ticks()

    def settle(self) -> float:
        """Waits until the workload is done and then until its group is at rest. Gives the time of the first."""
        self.wait_until("is done", self.is_done)
        done_at = time.time()
        self.wait_until("is at rest", self.is_at_rest)
        return done_at

    def wait_until(self, what: str, happened: Callable[[], object]) -> None:
        def look() -> object:
            self.refresh()
            return happened()

        try:
            wait_until(f"{self.name} {what}", look)
        except Failure as failure:
            conditions = self.stage.call("GET", self.path).get("status", {}).get("conditions", [])
            messages = dict.fromkeys(each["message"] for each in conditions if each.get("message"))
            raise Failure("; ".join([str(failure), *messages])) from failure

    def refresh(self) -> None:
        now = time.time()
        self.journal.refresh()
        self.rebalances.refresh()
        self.known_until = now

    def pods(self) -> list[Json]:
        return list(self.stage.call("GET", f"{self.stage.path('pods')}?labelSelector={LABEL}={self.name}")["items"])

    def is_done(self) -> bool:
        if not says_done(self.stage.call("GET", self.path)):
            return False
        pods = self.pods()
        return len(pods) == self.shape.replicas and not any("deletionTimestamp" in pod["metadata"] for pod in pods)

    def is_at_rest(self) -> bool:
        newest, process_of = self.journal.newest_record.values(), self.journal.newest_process.get
        return (
            sum(self.known_until - record.at < FRESH_SECONDS for record in newest) == self.stage.partitions
            and self.known_until - max(self.journal.moved_at, self.rebalances.seen_at) > QUIET_SECONDS
            and {record.process for record in newest} == {process_of(pod["metadata"]["name"]) for pod in self.pods()}
        )

    def figures(self) -> Json:
        began, ended = self.began, self.known_until
        reading = measure(self.journal.records, began, ended)
        idle, total = (now - then for now, then in zip(processor_ticks(), self.earlier_ticks, strict=True))
        return {
            "rebalances": self.rebalances.count - self.earlier_rebalances,
            "unread": reading.unread,
            "longest": reading.longest,
            "moves": reading.moves,
            "lost": reading.lost,
            "repeated": reading.repeated,
            "noise": self.stage.noise(began, ended),
            "busy": 100 * (1 - idle / total),
            "group": self.name,
            "began": began,
            "gaps": [[gap.partition, round(gap.began - began, 2), round(gap.seconds, 2)] for gap in reading.gaps],
        }
