"""Raw results, one JSON line a run."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .work import Contender, Json


@dataclass(frozen=True)
class Results:
    all: list[Json]

    @staticmethod
    def read(files: Iterable[Path]) -> "Results":
        return Results([json.loads(line) for file in files for line in file.read_text().splitlines()])

    def runs(self, row: str, protocol: str, contender: Contender) -> list[Json]:
        wanted = (row, protocol, contender.name)
        return [run for run in self.all if (run["row"], run["protocol"], run["contender"]) == wanted]

    def values(self, row: str, protocol: str, contender: Contender, figure: str) -> list[float]:
        return [run[figure] for run in self.runs(row, protocol, contender) if "error" not in run]

    def failures(self) -> list[Json]:
        return [run for run in self.all if "error" in run]
