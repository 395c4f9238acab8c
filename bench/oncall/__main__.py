"""Measures a bad record and a replay inside the lab."""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..nodes.events import for_each
from ..rollout.arguments import positive, some_of
from ..rollout.group import Group
from ..rollout.measures import measure
from ..rollout.report import table
from ..rollout.stage import LAB, REPOSITORY, Stage, open_stage, wait_until
from ..rollout.work import DEPLOYMENT, PROTOCOLS, RELAY, WARM, Contender, Json, Pods, Shape

PARTITIONS = 12
BAD_PARTITION = 5
WATCHED_SECONDS = 300
# A partition counts as read while no pause is longer than this. A rebalance takes less.
LONGEST_PAUSE_SECONDS = 10
CRASHING = Shape(replicas=3, start_up="3", pods=Pods(lag_target_seconds=30))
SLOW_TO_START = Shape(replicas=3, start_up="15")
HEADINGS = {
    "read_again": "The other 11 are read for good after, s",
    "unread": "Unread, s",
    "longest": "Longest pause, s",
    "lost": "Lost",
    "repeated": "Read again",
}


def crash_on_a_record(group: Group) -> Json:
    group.mark()
    bad = group.journal.newest_record[BAD_PARTITION].offset + 10
    (group.journal.directory / "bad").write_text(f"{BAD_PARTITION}/{bad}")
    group.wait_until("has been watched", lambda: group.known_until > group.began + WATCHED_SECONDS)
    others = [record for record in group.journal.records if record.partition != BAD_PARTITION]
    reading = measure(others, group.began, group.known_until)
    ends = [gap.began + gap.seconds for gap in reading.gaps if gap.seconds > LONGEST_PAUSE_SECONDS]
    read_again = max(ends, default=group.began) - group.began
    return {"read_again": read_again, "unread": reading.unread, "longest": reading.longest, "lost": reading.lost}


def replay_a_minute(program: str, group: Group) -> Json:
    def reset(*command: str) -> None:
        subprocess.run([*command, "--by-duration", "PT1M", "--execute"], check=True, capture_output=True)

    group.mark()
    shape, stage = group.shape, group.stage
    if group.manifest.contender.kind == "ConsumerGroup":
        reset(program, "offsets", "reset", group.name, "--namespace", stage.name)
    else:
        group.edit(replace(shape, replicas=0))
        wait_until("the pods are gone", lambda: not group.pods())
        tool = [LAB, "kafka-consumer-groups", "--bootstrap-server", stage.broker, "--reset-offsets"]
        reset(*tool, "--group", group.name, "--all-topics")
        group.edit(shape)
    group.settle()
    figures = group.figures()
    return {name: figures[name] for name in ("longest", "lost", "repeated")}


def play(stage: Stage, lanes: list[tuple[Contender, str]], shape: Shape, meet: Callable[[Group], Json]) -> list[Json]:
    groups = [Group(stage, contender, protocol, shape) for contender, protocol in lanes]
    for_each(groups, Group.settle)
    figures = for_each(groups, meet)
    for_each(groups, Group.remove)
    return [{"protocol": lane[1], "contender": lane[0].title} | own for lane, own in zip(lanes, figures, strict=True)]


def report(title: str, runs: list[Json]) -> str:
    names = [name for name in HEADINGS if any(name in run for run in runs)]
    lines = [[run["protocol"], run["contender"], *(f"{round(run[name], 1):g}" for name in names)] for run in runs]
    return table(title, ["Protocol", "Contender", *(HEADINGS[name] for name in names)], sorted(lines))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.oncall", description=__doc__)
    parser.add_argument("program", help="the evenkeel binary")
    parser.add_argument("--rows", type=some_of(["bad-record", "replay"]), default=["bad-record", "replay"])
    parser.add_argument("--protocols", type=some_of(list(PROTOCOLS)), default=list(PROTOCOLS))
    parser.add_argument("--runs", type=positive, default=1)
    arguments = parser.parse_args()
    crashes: list[Json] = []
    replays: list[Json] = []
    with open_stage(PARTITIONS) as stage:
        for _ in range(arguments.runs):
            if "bad-record" in arguments.rows:
                # It is mostly waiting, so the protocols need not take turns.
                lanes = [(who, protocol) for protocol in arguments.protocols for who in (RELAY, DEPLOYMENT)]
                crashes += play(stage, lanes, CRASHING, crash_on_a_record)
            for protocol in arguments.protocols if "replay" in arguments.rows else []:
                lanes = [(who, protocol) for who in (WARM, RELAY, DEPLOYMENT)]
                replays += play(stage, lanes, SLOW_TO_START, partial(replay_a_minute, arguments.program))
    file = REPOSITORY / "target/bench-oncall" / time.strftime("%Y%m%d-%H%M%S.json")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"bad-record": crashes, "replay": replays}))
    print(report(f"A record that crashes the app, watched for {WATCHED_SECONDS} s", crashes), end="\n\n")
    print(report("A replay, for an app that takes 15 s to start", replays))


if __name__ == "__main__":
    main()
