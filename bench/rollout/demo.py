"""One roll by Evenkeel beside one by a Deployment, with live figures. lab/demo runs this."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from .group import Group
from .stage import open_stage
from .work import DEPLOYMENT, PARTITIONS, RECORDS_A_SECOND, WARM, Json, Shape

START_UP = "4-10"
LINE_EVERY_SECONDS = 4


def line(first: str, cells: list[str]) -> None:
    print(f"{first:>6}   " + "".join(f"{cell:<50}" for cell in cells).rstrip(), flush=True)


def progress(group: Group, roll: Future[Json]) -> str:
    figures = roll.result() if roll.done() else group.figures()
    owners = list(group.journal.newest_record.values())
    on_new_pods = sum(record.process.started > group.began for record in owners)
    return f"{on_new_pods:>8}/{PARTITIONS}{figures['rebalances']:>13}{figures['unread']:>11.1f} s"


def main() -> None:
    shape = Shape()
    print(f"Each has {shape.replicas} pods of the same app on {PARTITIONS} partitions,", end=" ")
    print(f"with {RECORDS_A_SECOND} records a second on each. A new pod takes {START_UP} s to start.")
    print("Rebalances come from the broker's log. Unread is the sum of all partitions' pauses.\n", flush=True)
    with ThreadPoolExecutor() as pool, open_stage() as stage:
        groups = [Group(stage, contender, "cooperative", shape) for contender in (WARM, DEPLOYMENT)]
        list(pool.map(Group.settle, groups))
        line("", ["Evenkeel, Warm", "Deployment"])
        line("", ["on new pods   rebalances       unread"] * len(groups))
        began = time.monotonic()
        rolls = [pool.submit(group.roll, START_UP) for group in groups]
        while not all(roll.done() for roll in rolls):
            wait(rolls, timeout=LINE_EVERY_SECONDS)
            line(f"{time.monotonic() - began:.0f} s", list(map(progress, groups, rolls)))
    print()
    for group, roll in zip(groups, rolls, strict=True):
        summary = (
            "{time:.0f} s, {rebalances} rebalances, {unread:.0f} partition-seconds unread (longest {longest:.1f} s)"
        )
        summary += ", {moves} moves, {lost} records lost, {repeated} repeated."
        print(f"{group.manifest.contender.title + ':':<12}{summary.format(**roll.result())}")
    noise = "The machine was {busy:.0f}% busy, and a consumer that nothing disturbed had {noise:.0f} unread."
    print(noise.format(**rolls[0].result()))


if __name__ == "__main__":
    main()
