"""Runs the lab's part of the scaling benchmark, or reports on the parts that have run."""

import argparse
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..rollout.stage import REPOSITORY, open_empty_stage
from ..rollout.work import Json
from . import keyed, lab, picture, report

RESULTS = REPOSITORY / "target/bench-scaling"
SIMULATED, REAL, PICTURE = RESULTS / "simulator.jsonl", RESULTS / "lab.json", RESULTS / "scaling.svg"
SIMULATED_KEYED, REAL_KEYED = RESULTS / "keyed.jsonl", RESULTS / "keyed-lab.json"


def tell(sample: Json, status: Json) -> None:
    if sample["second"] % 30 == 0:
        print("{second:>5} s {pods:>3} pods {lag:>6} waiting".format(**sample), status["sizeReason"], file=sys.stderr)


def run_in_the_lab() -> None:
    with ThreadPoolExecutor() as pool, open_empty_stage() as stage:
        wakings = pool.submit(lab.wakings, stage)
        result = lab.step_load(stage, tell) | {"wakings": wakings.result()}
    REAL.write_text(json.dumps(result))


def run_keyed_loads_in_the_lab() -> None:
    traces = os.environ.get("TRACES")
    with open_empty_stage() as stage:
        runs = keyed.compare(stage, [keyed.tenants(), keyed.second_load(Path(traces) if traces else None)])
    REAL_KEYED.write_text(json.dumps(runs))


def read_lines(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def print_report() -> None:
    if not any(file.exists() for file in (SIMULATED, REAL, SIMULATED_KEYED, REAL_KEYED)):
        sys.exit(f"there are no results in {RESULTS}; run make bench-scaling")
    if SIMULATED_KEYED.exists():
        print(report.simulated_keyed(read_lines(SIMULATED_KEYED)), end="\n\n")
    if REAL_KEYED.exists():
        keyed_runs = json.loads(REAL_KEYED.read_text())
        print(report.real_keyed(keyed_runs), end="\n\n")
        (RESULTS / "placement.svg").write_text(picture.draw_pods(keyed_runs[: len(keyed.PLACEMENTS)]))
    runs = []
    if REAL.exists():
        run = json.loads(REAL.read_text())
        print(report.real(run), end="\n\n")
        runs.append(picture.of_the_lab(run))
    if SIMULATED.exists():
        loads = read_lines(SIMULATED)
        print(report.simulated(loads), end="\n\n")
        runs.extend(picture.of_the_simulator(loads))
    if runs:
        PICTURE.write_text(picture.draw(runs))
    print(f"The pictures are in {RESULTS}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parts = {"lab": run_in_the_lab, "keyed-lab": run_keyed_loads_in_the_lab, "report": print_report}
    parser.add_argument("part", choices=list(parts))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    RESULTS.mkdir(parents=True, exist_ok=True)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
