"""A load that changes in steps, and how long its records waited."""

import os
import random
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from confluent_kafka import Producer

from ..rollout.measures import Record
from ..rollout.stage import Failure

TICK_SECONDS = 0.1


@dataclass
class Load:
    topic: str
    partitions: int
    # So many seconds at so many records a second.
    stages: list[tuple[int, int]]
    # Each partition's share of the records. With none, they go round the partitions in turn.
    shares: list[float] | None = None
    # When each record was written, and for each partition the numbers of its records.
    written: list[float] = field(default_factory=list)
    numbers: dict[int, list[int]] = field(default_factory=dict)
    chance: random.Random = field(default_factory=lambda: random.Random(0))

    def write_next(self, now: float) -> int:
        """Returns the record's partition."""
        number, partitions = len(self.written), range(self.partitions)
        partition = self.chance.choices(partitions, self.shares)[0] if self.shares else number % self.partitions
        self.numbers.setdefault(partition, []).append(number)
        self.written.append(now)
        return partition

    def rate_at(self, second: float) -> int:
        for length, rate in self.stages:
            if second < length:
                return rate
            second -= length
        return 0

    def due_by(self, second: float) -> int:
        due = 0.0
        for length, rate in self.stages:
            due += rate * max(0, min(length, second))
            second -= length
        return int(due)

    @property
    def seconds(self) -> int:
        return sum(length for length, _ in self.stages)

    def produce(self, began: float) -> None:
        producer = Producer({"bootstrap.servers": os.environ["LAB_BROKER"], "enable.idempotence": True})
        while len(self.written) < self.due_by(self.seconds):
            time.sleep(TICK_SECONDS)
            for _ in range(len(self.written), self.due_by(time.time() - began)):
                producer.produce(self.topic, b"record", partition=self.write_next(time.time()))
            # Delivery reports fill the producer's queue until they are taken.
            producer.poll(0)
        if producer.flush(60):
            raise Failure("some records were not delivered")

    def waits(self, records: Iterable[Record]) -> dict[int, float]:
        """By a record's number, the time until it was first handled."""
        waits: dict[int, float] = {}
        for record in sorted(records):
            number = self.numbers[record.partition][record.offset]
            waits.setdefault(number, record.at - self.written[number])
        return waits
