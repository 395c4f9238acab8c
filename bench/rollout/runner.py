"""Running the chosen rows, several groups at a time, and keeping each result as it comes."""

import json
import random
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .group import Group
from .rows import Row
from .stage import Failure, Stage
from .work import STATEFUL_SET, Contender, Json, Shape

# A group comes to rest a fixed time after a rebalance, so every run would begin at one point between two heartbeats.
LONGEST_HEARTBEAT_SECONDS = 5


@dataclass(frozen=True)
class Lane:
    """Runs that follow each other on one group."""

    contender: Contender
    protocol: str
    rows: list[Row]


def plan(
    rows: Sequence[Row], contenders: Sequence[Contender], protocols: Sequence[str], runs: int | None
) -> list[Lane]:
    """A protocol's contenders are neighbours, so that they run side by side and meet the same noise."""
    rounds = runs or max(row.runs for row in rows)
    # A row with fewer runs takes the last rounds, where the template that it leaves is in nobody's way.
    turns = [row for left in range(rounds, 0, -1) for row in rows if left <= (runs or row.runs)]
    lanes = [
        Lane(contender, protocol, [row for row in turns if row.before.pods == pods and contender in row.contenders])
        for pods in dict.fromkeys(row.before.pods for row in rows)
        for protocol in protocols
        # The slowest starts first, or it would end up running alone.
        for contender in sorted(contenders, key=lambda contender: contender != STATEFUL_SET)
    ]
    return [lane for lane in lanes if lane.rows]


class Runner:
    def __init__(self, stage: Stage, lanes: list[Lane], results: Path) -> None:
        self.stage, self.waiting, self.results = stage, list(lanes), results
        self.total, self.finished = sum(len(lane.rows) for lane in lanes), 0
        self.began = time.monotonic()
        self.lock = threading.Lock()
        self.cut_off = False

    def run(self, parallel: int) -> None:
        workers = [threading.Thread(target=self.work, daemon=True) for _ in range(parallel)]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
        finally:
            # What the clean-up does to a run in progress is no result.
            self.cut_off = True

    def work(self) -> None:
        while lane := self.next_lane():
            group = None
            for row in lane.rows:
                try:
                    if group and not can_become(group, row.before):
                        group.remove()
                        group = None
                    group = group or Group(self.stage, lane.contender, lane.protocol, row.before)
                    if group.shape.replicas != row.before.replicas:
                        group.resize(row.before.replicas)
                    group.settle()
                    time.sleep(random.uniform(0, LONGEST_HEARTBEAT_SECONDS))
                    self.keep(lane, row, row.act(group))
                except Exception as error:
                    self.keep(lane, row, {"error": f"{type(error).__name__}: {error}"})
                    discard(group)
                    group = None
                if self.cut_off:
                    return
            discard(group)

    def next_lane(self) -> Lane | None:
        with self.lock:
            return self.waiting.pop(0) if self.waiting else None

    def keep(self, lane: Lane, row: Row, outcome: Json) -> None:
        result = {"row": row.name, "protocol": lane.protocol, "contender": lane.contender.name} | outcome
        summary = outcome.get("error") or ", ".join(f"{name} {round(outcome[name], 2):g}" for name in row.figures)
        with self.lock:
            if self.cut_off:
                return
            with self.results.open("a") as file:
                print(json.dumps(result), file=file)
            self.finished += 1
            progress = f"{time.monotonic() - self.began:4.0f} s, {self.finished}/{self.total}"
            print(f"[{progress}] {row.name}, {lane.protocol}, {lane.contender.name}: {summary}", file=sys.stderr)


def can_become(group: Group, wanted: Shape) -> bool:
    # A StatefulSet that shrinks waits out a session timeout. A new one is ready sooner.
    strands_members = group.manifest.contender == STATEFUL_SET and wanted.replicas < group.shape.replicas
    return wanted.start_up in (None, group.shape.start_up) and not strands_members


def discard(group: Group | None) -> None:
    if group:
        # Whatever stays goes with the namespace.
        with suppress(Failure, OSError):
            group.remove()
