"""Measures rolls and resizes inside the lab, or prints the report of earlier results."""

import argparse
import signal
import sys
import time
from pathlib import Path

from .arguments import positive, some_of
from .report import report
from .results import Results
from .rows import ROWS
from .runner import Runner, plan
from .stage import REPOSITORY, open_stage
from .work import CONTENDERS, PROTOCOLS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.rollout", description=__doc__)
    for flag, names in {
        "--rows": [row.name for row in ROWS],
        "--protocols": list(PROTOCOLS),
        "--contenders": [contender.name for contender in CONTENDERS],
    }.items():
        parser.add_argument(flag, type=some_of(names), default=names, help=f"some of {','.join(names)}")
    parser.add_argument("--runs", type=positive, help="of each row; by default 3 of roll, grow and shrink, else 1")
    parser.add_argument("--parallel", type=positive, default=1, help="groups at a time; 1 by default")
    parser.add_argument("--check", action="store_true", help="only check the arguments")
    parser.add_argument("--report", type=Path, nargs="+", metavar="FILE", help="only print these files' report")
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> Path | None:
    rows = [row for row in ROWS if row.name in arguments.rows]
    contenders = [contender for contender in CONTENDERS if contender.name in arguments.contenders]
    lanes = plan(rows, contenders, arguments.protocols, arguments.runs) or sys.exit("these contenders have no such row")
    if arguments.check:
        return None
    file = REPOSITORY / "target/bench-rollout" / time.strftime("%Y%m%d-%H%M%S.jsonl")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()
    print(f"Raw results go to {file}", file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with open_stage() as stage:
            Runner(stage, lanes, file).run(arguments.parallel)
    except KeyboardInterrupt:
        print(report(Results.read([file])))
        sys.exit("cut off")
    return file


def main() -> None:
    arguments = parse_arguments()
    if arguments.report:
        print(report(Results.read(arguments.report)))
    elif file := run(arguments):
        results = Results.read([file])
        print(report(results))
        sys.exit(1 if results.failures() else 0)


if __name__ == "__main__":
    main()
