"""A load that changes in steps, and how long its records waited."""

import os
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
    # When each record was written. They go round the partitions in turn.
    written: list[float] = field(default_factory=list)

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
            for number in range(len(self.written), self.due_by(time.time() - began)):
                producer.produce(self.topic, b"record", partition=number % self.partitions)
                self.written.append(time.time())
            # Delivery reports fill the producer's queue until they are taken.
            producer.poll(0)
        if producer.flush(60):
            raise Failure("some records were not delivered")

    def waits(self, records: Iterable[Record]) -> dict[int, float]:
        """By a record's number, the time until it was first handled."""
        waits: dict[int, float] = {}
        for record in sorted(records):
            number = record.offset * self.partitions + record.partition
            waits.setdefault(number, record.at - self.written[number])
        return waits
