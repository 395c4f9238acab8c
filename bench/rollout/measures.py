"""From the records that a group handled to the figures. No I/O; times are in seconds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

LONGEST_USUAL_GAP = 0.5


class Process(NamedTuple):
    """A pod's name is not enough: a StatefulSet uses it again, and a container restarts under it."""

    pod: str
    started: float


class Record(NamedTuple):
    at: float
    partition: int
    offset: int
    process: Process


class Gap(NamedTuple):
    partition: int
    began: float
    seconds: float


@dataclass(frozen=True)
class Reading:
    gaps: list[Gap]
    moves: int
    lost: int
    repeated: int

    @property
    def unread(self) -> float:
        return sum(gap.seconds for gap in self.gaps)

    @property
    def longest(self) -> float:
        return max((gap.seconds for gap in self.gaps), default=0)


def measure(records: Iterable[Record], began: float, ended: float) -> Reading:
    """Each partition is followed from its last record before `began`. A gap still open at `ended` counts so far."""
    gaps: list[Gap] = []
    moves = lost = repeated = 0
    for partition, handled in by_partition(record for record in records if record.at <= ended).items():
        before = [record for record in handled if record.at < began]
        during = handled[len(before) :]
        followed = before[-1:] + during
        times = [record.at for record in followed] + [ended]
        gaps += [Gap(partition, at, then - at) for at, then in pairwise(times) if then - at > LONGEST_USUAL_GAP]
        moves += sum(one.process != other.process for one, other in pairwise(followed))
        offsets = {record.offset for record in during}
        known = {record.offset for record in before}
        repeated += len(during) - len(offsets - known)
        if offsets:
            lost += len(set(range(max(known, default=min(offsets)) + 1, max(offsets))) - offsets)
    return Reading(gaps, moves, lost, repeated)


def read_again_at(records: Iterable[Record], killed: Process) -> float:
    """When the last of the partitions that a process held at its death was read by another."""
    times = []
    for handled in by_partition(records).values():
        times += [other.at for one, other in pairwise(handled) if one.process == killed != other.process]
    return max(times)


def is_rebalance(line: str, group: str) -> bool:
    """Of a line in the broker's log."""
    return (
        f"Stabilized group {group} generation" in line or f"[GroupId {group}] Computed a new target assignment" in line
    )


def by_partition(records: Iterable[Record]) -> dict[int, list[Record]]:
    partitions = defaultdict(list)
    for record in sorted(records):
        partitions[record.partition].append(record)
    return partitions
