"""Loads with uneven keys on real consumers, placed by load and by their assignor at the same time."""

import csv
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..rollout.stage import Stage
from ..rollout.work import Json
from .lab import TARGET_SECONDS, WORK_MS, Consumers, carry
from .load import Load

PLACEMENTS = ("ByLoad", "ByAssignor")
# The consumer sleeps for each record, and takes a little longer than that.
CAPACITY = 0.98 * 1000 / WORK_MS
# The hottest partition fills this share of a member.
FILL = 0.8
SECONDS = 420
# The group grows from one pod on a load that rises in these steps.
RAMP = [(30, 0.2), (30, 0.5)]
JUDGED_SECONDS = 180
# The groups that are not placed go first. They start some 25 pods at once, which starves every consumer on two cores.
HEAD_START_SECONDS = 120


@dataclass(frozen=True)
class Keyed:
    name: str
    assignor: str
    # Of a member, for each partition.
    fills: list[float]

    @classmethod
    def of(cls, name: str, assignor: str, partitions: int, weights: dict[str, float]) -> "Keyed":
        sums = [0.0] * partitions
        for key, weight in weights.items():
            sums[zlib.crc32(key.encode()) % partitions] += weight
        return cls(name, assignor, [FILL * each / max(sums) for each in sums])

    @property
    def fewest_pods(self) -> int:
        """If each partition goes to the first pod with room, the largest first."""
        pods: list[float] = []
        for fill in sorted(self.fills, reverse=True):
            with_room = next((at for at, load in enumerate(pods) if load + fill <= 1), None)
            if with_room is None:
                pods.append(fill)
            else:
                pods[with_room] += fill
        return len(pods)


def tenants(partitions: int = 24, count: int = 2000, exponent: float = 0.9) -> Keyed:
    weights = {f"tenant-{rank}": rank**-exponent for rank in range(1, count + 1)}
    return Keyed.of("tenants", "CooperativeSticky", partitions, weights)


def second_load(traces: Path | None) -> Keyed:
    """The functions of the Azure trace but the first, or without that file fewer tenants that are more uneven."""
    if traces is None:
        return Keyed("few-tenants", "Range", tenants(count=300, exponent=1.1).fills)
    with (traces / "azure2019_500keys_1min.csv").open() as file:
        rows = list(csv.DictReader(file))
    return Keyed.of("azure", "Range", 24, {key: sum(float(row[key]) for row in rows) for key in list(rows[0])[2:]})


def run(stage: Stage, keyed: Keyed, placement: str, seconds: int, judged: int, head_start: int) -> Json:
    if placement == "ByLoad":
        time.sleep(head_start)
    scaling = {"targetLagSeconds": TARGET_SECONDS, "placement": placement}
    consumer = {"assignor": keyed.assignor, "relay": {}}
    consumers = Consumers(stage, f"{keyed.name}-{placement.lower()}", len(keyed.fills), scaling, 0, consumer)
    rate = sum(keyed.fills) * CAPACITY
    stages = [(length, round(share * rate)) for length, share in [*RAMP, (seconds, 1.0)]]
    result = carry(consumers, Load(consumers.name, len(keyed.fills), stages, keyed.fills), lambda *_: None)
    return result | {
        "load": keyed.name,
        "assignor": keyed.assignor,
        "placement": placement,
        "rate": rate,
        "fewest_pods": keyed.fewest_pods,
        "pods": sum(sample["pods"] for sample in result["samples"][-judged:]) / judged,
        "fills_by_pod": sorted(([keyed.fills[it] for it in own] for own in consumers.owners().values()), key=sum),
    }


def compare(
    stage: Stage,
    loads: list[Keyed],
    seconds: int = SECONDS,
    judged: int = JUDGED_SECONDS,
    head_start: int = HEAD_START_SECONDS,
) -> list[Json]:
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run, stage, load, how, seconds, judged, head_start) for load in loads for how in PLACEMENTS]
        return [each.result() for each in runs]
