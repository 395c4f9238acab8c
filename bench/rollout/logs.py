"""Following the consumers' journals and the broker's log as they grow."""

import json
import time
from pathlib import Path

from .measures import Process, Record, is_rebalance


class Tail:
    def __init__(self, path: Path, position: int = 0) -> None:
        self.path = path
        self.position = position

    def new_lines(self) -> list[str]:
        """A line that is still being written is left for the next call."""
        with self.path.open("rb") as file:
            file.seek(self.position)
            whole, newline, _ = file.read().rpartition(b"\n")
        self.position += len(whole + newline)
        return whole.decode(errors="replace").splitlines()


class Journal:
    """What one group's consumers wrote, a file for each pod name."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        # The consumers do not run as root.
        directory.chmod(0o1777)
        self.directory = directory
        self.tails: dict[Path, Tail] = {}
        self.records: list[Record] = []
        self.newest_process: dict[str, Process] = {}
        self.newest_record: dict[int, Record] = {}
        self.moved_at = 0.0

    def refresh(self) -> None:
        for path in self.directory.glob("*.jsonl"):
            for line in self.tails.setdefault(path, Tail(path)).new_lines():
                entry = json.loads(line)
                pod, at = entry["pod"], entry["at"] / 1000
                if entry["event"] == "started":
                    self.newest_process[pod] = Process(pod, at)
                elif entry["event"] == "record":
                    self.add(Record(at, entry["partition"], entry["offset"], self.newest_process[pod]))

    def add(self, record: Record) -> None:
        self.records.append(record)
        previous = self.newest_record.get(record.partition)
        if previous is None or previous.process != record.process:
            self.moved_at = max(self.moved_at, record.at)
        self.newest_record[record.partition] = max(record, previous or record)


class Rebalances:
    """Counts one group's, from now on."""

    def __init__(self, broker_log: Path, group: str) -> None:
        self.tail = Tail(broker_log, broker_log.stat().st_size)
        self.group = group
        self.count = 0
        self.seen_at = 0.0

    def refresh(self) -> None:
        if found := sum(is_rebalance(line, self.group) for line in self.tail.new_lines()):
            self.count += found
            self.seen_at = time.time()
