"""Measures drains, deletes and a lost node inside the lab, or prints the report of earlier results."""

import argparse
import json
import random
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ..rollout.arguments import positive, some_of
from ..rollout.group import Group
from ..rollout.results import Results
from ..rollout.runner import LONGEST_HEARTBEAT_SECONDS
from ..rollout.stage import LAB, REPOSITORY, Stage, open_stage
from ..rollout.work import PROTOCOLS, Contender
from .events import EVENTS, NODES, Event, for_each, run
from .report import CONTENDERS, FIGURES, report


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.nodes", description=__doc__)
    for flag, names in {"--rows": [event.name for event in EVENTS], "--protocols": list(PROTOCOLS)}.items():
        parser.add_argument(flag, type=some_of(names), default=names, help=f"some of {','.join(names)}")
    names = [contender.name for contender in CONTENDERS]
    parser.add_argument("--contenders", type=some_of(names), default=["warm", "deployment"], help="relay works too")
    parser.add_argument("--runs", type=positive, default=3)
    parser.add_argument("--check", action="store_true", help="only check the arguments")
    parser.add_argument("--report", type=Path, nargs="+", metavar="FILE", help="only print these files' report")
    return parser.parse_args()


def play(stage: Stage, events: Sequence[Event], lanes: Sequence[tuple[Contender, str]], file: Path) -> None:
    groups: list[Group] = []
    for event in events:
        groups = groups or [Group(stage, contender, protocol, event.shape) for contender, protocol in lanes]
        for_each(groups, Group.settle)
        time.sleep(random.uniform(0, LONGEST_HEARTBEAT_SECONDS))
        for group in groups:
            group.mark()
        for (contender, protocol), figures in zip(lanes, event.happen(groups), strict=True):
            with file.open("a") as lines:
                names = {"row": event.name, "protocol": protocol, "contender": contender.name}
                print(json.dumps(names | figures), file=lines)
            summary = ", ".join(f"{name} {round(figures[name], 2):g}" for name in FIGURES)
            print(f"{event.name}, {protocol}, {contender.name}: {summary}", file=sys.stderr)
        run("kubectl", "uncordon", *NODES)
        if not event.keeps_spread or event == events[-1]:
            for_each(groups, Group.remove)
            groups = []


def main() -> None:
    arguments = parse_arguments()
    if arguments.report:
        print(report(Results.read(arguments.report)))
    if arguments.report or arguments.check:
        return
    events = [event for event in EVENTS if event.name in arguments.rows]
    contenders = [contender for contender in CONTENDERS if contender.name in arguments.contenders]
    by_protocol = [[(contender, protocol) for contender in contenders] for protocol in arguments.protocols]
    file = REPOSITORY / "target/bench-nodes" / time.strftime("%Y%m%d-%H%M%S.jsonl")
    file.parent.mkdir(parents=True, exist_ok=True)
    print(f"Raw results go to {file}", file=sys.stderr)
    with open_stage() as stage:
        try:
            for number in NODES.values():
                run(LAB, "node", "add", number)
            for _ in range(arguments.runs):
                for lanes in by_protocol:
                    play(stage, [event for event in events if not event.all_at_once], lanes, file)
                every_lane = [lane for lanes in by_protocol for lane in lanes]
                play(stage, [event for event in events if event.all_at_once], every_lane, file)
        finally:
            for number in NODES.values():
                run(LAB, "node", "remove", number)
    print(report(Results.read([file])))


if __name__ == "__main__":
    main()
