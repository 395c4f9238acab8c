"""Grows one fleet through the given sizes, and measures the operator at rest at each."""

import argparse
import json
import signal
import statistics
import sys
import time

from ..rollout.stage import open_empty_stage, wait_until
from ..rollout.work import Json
from ..scaling.report import table
from .groups import PODS_EACH, UNSCHEDULED, Fleet
from .kubelet import Kubelet
from .meters import Operator, values

LAG = "evenkeel_group_lag_records"
STEP_SECONDS, SCRAPE_EVERY_STEPS = 5, 6
WIDE_PARTITIONS = 5000
COLUMNS = {
    "groups": ("Groups", ",.0f"),
    "resident": ("Resident, MiB", ".0f"),
    "cores": ("Cores", ".3f"),
    "requests": ("Broker requests a second", ".1f"),
    "connections": ("Connections", ".0f"),
    "reads": ("API reads a second", ".1f"),
    "writes": ("API writes a second", ".1f"),
    "scrape": ("Scrape, s", ".2f"),
    "delay": ("A record shows after, s", ".1f"),
}
TITLES = [title for title, _ in COLUMNS.values()]


def delay_until_shown(fleet: Fleet, operator: Operator) -> float:
    """From a record on every topic until the metrics of every group count it."""
    before = sum(values(operator.scrape(), LAG))
    fleet.write_to_every_topic()
    began = time.monotonic()
    wait_until("every group shows it", lambda: sum(values(operator.scrape(), LAG)) >= before + fleet.size, every=0.2)
    return time.monotonic() - began


def await_ready(fleet: Fleet, operator: Operator) -> None:
    # A group with no members stops being Ready once records have waited for it, as they have in the earlier sizes.
    condition = "Ready" if fleet.owns_pods else "KafkaReadable"

    def is_ready() -> bool:
        metrics = operator.scrape()
        # A Deployment's pod is counted only at the next read of its /scale, which is one more write to status.
        pods = sum(values(metrics, "evenkeel_group_replicas{")) / (PODS_EACH if fleet.owns_pods else 1)
        return sum(values(metrics, f'evenkeel_group_condition{{condition="{condition}"')) == pods == fleet.size

    wait_until(f"every group is {condition}", is_ready, every=5)


def rates(before: Json, after: Json) -> Json:
    return {name: (after[name] - before[name]) / (after["at"] - before["at"]) for name in after}


def at_rest(fleet: Fleet, operator: Operator, seconds: int) -> Json:
    await_ready(fleet, operator)
    time.sleep(15)
    # All but the first begin just after a reading, which is the worst moment.
    delay = max(delay_until_shown(fleet, operator) for _ in range(3))
    before, resident, connections, scrapes = operator.counters(), [], [], []
    for step in range(seconds // STEP_SECONDS):
        fleet.write_to_every_topic()
        time.sleep(STEP_SECONDS)
        if step % SCRAPE_EVERY_STEPS == 0:
            scrapes.append(operator.timed_scrape())
        resident.append(operator.resident_mib())
        connections.append(operator.connections())
    highest = {"resident": max(resident), "connections": max(connections), "scrape": max(scrapes), "delay": delay}
    return rates(before, operator.counters()) | highest | {"groups": fleet.size}


def rolling(fleet: Fleet, operator: Operator, kubelet: Kubelet) -> str:
    groups, resident, before = fleet.size // 5, [], operator.counters()
    fleet.roll(groups)

    def has_rolled() -> bool:
        kubelet.check()
        resident.append(operator.resident_mib())
        return len(kubelet.handovers) >= groups * PODS_EACH

    wait_until("every pod is replaced", has_rolled)
    after, handovers = operator.counters(), kubelet.handovers
    cost = rates(before, after)
    return (
        f"{groups} groups rolled at once in {after['at'] - before['at']:.0f} s, with {max(resident):.0f} MiB, "
        f"{cost['cores']:.2f} cores and {cost['reads'] + cost['writes']:.0f} API calls a second. "
        f"The median handover took {statistics.median(handovers):.1f} s, and the slowest {max(handovers):.1f} s."
    )


def with_pods(fleet: Fleet, operator: Operator, size: int, seconds: int) -> None:
    """The roll comes first: the members commit nothing, so a canary with records to read would rightly fail."""
    kubelet = Kubelet(fleet.stage)
    fleet.grow_to(size)
    await_ready(fleet, operator)
    print(rolling(fleet, operator, kubelet), flush=True)
    await_ready(fleet, operator)
    alone, strangers = operator.resident_mib(), 20 * size
    fleet.add_strangers(strangers)
    print(f"{strangers:,} other pods took it from {alone:.1f} to {operator.resident_mib():.1f} MiB.", flush=True)
    print(table(TITLES, [row(at_rest(fleet, operator, seconds))]))


def row(result: Json) -> list[str]:
    cells = [format(result[name], form) for name, (_, form) in COLUMNS.items()]
    print(dict(zip(COLUMNS, cells, strict=True)), file=sys.stderr)
    return cells


def wide_group(fleet: Fleet) -> str:
    fleet.create_topics(["wide"], WIDE_PARTITIONS)
    began = time.monotonic()
    fleet.apply("wide", {"topics": ["wide"], "template": {"spec": UNSCHEDULED}})

    def status() -> Json:
        return dict(fleet.stage.call("GET", f"{fleet.groups}/wide").get("status", {}))

    wait_until("it has a pod for each partition", lambda: status().get("replicas") == WIDE_PARTITIONS, every=2)
    size, seconds = len(json.dumps(status(), separators=(",", ":"))) / 1024, time.monotonic() - began
    return f"{WIDE_PARTITIONS:,} partitions had as many pods after {seconds:.0f} s, and a status of {size:.0f} KiB."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fleet", description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*")
    parser.add_argument("--seconds", type=int, default=120, help="how long each size is watched")
    parser.add_argument("--no-wide", action="store_true", help="leave out the group of 5,000 partitions")
    parser.add_argument("--pods", action="store_true", help="the groups own pods among strangers', and a fifth roll")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_empty_stage() as stage:
        fleet, operator, rows = Fleet(stage, arguments.pods), Operator(stage), []
        if arguments.pods:
            with_pods(fleet, operator, max(arguments.sizes), arguments.seconds)
            return
        for size in sorted(arguments.sizes):
            fleet.grow_to(size)
            rows.append(row(at_rest(fleet, operator, arguments.seconds)))
        print(table(TITLES, rows), end="\n\n", flush=True)
        if not arguments.no_wide:
            print(wide_group(fleet))


if __name__ == "__main__":
    main()
