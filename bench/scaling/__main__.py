"""Runs the lab's part of the scaling benchmark, or reports on the parts that have run."""

import argparse
import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

from ..rollout.stage import REPOSITORY, open_empty_stage
from ..rollout.work import Json
from . import lab, picture, report

RESULTS = REPOSITORY / "target/bench-scaling"
SIMULATED, REAL, PICTURE = RESULTS / "simulator.jsonl", RESULTS / "lab.json", RESULTS / "scaling.svg"


def tell(sample: Json, status: Json) -> None:
    if sample["second"] % 30 == 0:
        print("{second:>5} s {pods:>3} pods {lag:>6} waiting".format(**sample), status["sizeReason"], file=sys.stderr)


def run_in_the_lab() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ThreadPoolExecutor() as pool, open_empty_stage() as stage:
        wakings = pool.submit(lab.wakings, stage)
        result = lab.step_load(stage, tell) | {"wakings": wakings.result()}
    RESULTS.mkdir(parents=True, exist_ok=True)
    REAL.write_text(json.dumps(result))


def print_report() -> None:
    runs = []
    if REAL.exists():
        run = json.loads(REAL.read_text())
        print(report.real(run), end="\n\n")
        runs.append(picture.of_the_lab(run))
    if SIMULATED.exists():
        loads = [json.loads(line) for line in SIMULATED.read_text().splitlines()]
        print(report.simulated(loads), end="\n\n")
        runs.extend(picture.of_the_simulator(loads))
    PICTURE.write_text(picture.draw(runs or sys.exit(f"there are no results in {RESULTS}; run make bench-scaling")))
    print(f"The picture is {PICTURE}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("part", choices=["lab", "report"])
    (run_in_the_lab if parser.parse_args().part == "lab" else print_report)()


if __name__ == "__main__":
    main()
