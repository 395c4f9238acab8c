"""Measures the relay's data path beside a direct connection, with and without TLS."""

import argparse
import os
import subprocess
import sys
import uuid
from contextlib import nullcontext
from pathlib import Path
from statistics import median, quantiles

from ..scaling.report import table
from . import clients, crowd
from .distance import distance, round_trip_ms
from .relay import broker, relay

TLS = {False: "no", True: "yes"}
PARTS = ["delay", "memory", "backlog", "distant-backlog"]
MOST_MIB, LEAST_SHARE = 64, 0.9
DISTANCE_MS = 2


def backlog(binary: Path, client: str, tls: bool, mib: int, runs: int) -> tuple[float, list[str]]:
    """The relay's share of the direct rate, and a row of the table."""
    read, records = clients.READERS[client], mib * 2**20 // len(clients.RECORD)
    direct, relayed, cpu, peak = [], [], [], []
    # The broker compiles its code in the first run.
    read(broker(tls), str(uuid.uuid4()), tls, records)
    for _ in range(runs):
        direct.append(read(broker(tls), str(uuid.uuid4()), tls, records))
        with relay(binary, broker(tls), group := str(uuid.uuid4()), tls) as running:
            relayed.append(read(running.address, group, False, records))
            cpu.append(running.cpu_seconds() / mib * 2**10)
            peak.append(running.peak_mib())
    shares = [through / beside for through, beside in zip(relayed, direct, strict=True)]
    share = f"{median(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})"
    return median(shares), [
        client,
        TLS[tls],
        f"{median(direct):.0f}",
        f"{median(relayed):.0f}",
        share,
        f"{median(cpu):.2f}",
        f"{max(peak):.1f}",
    ]


def delay(binary: Path, tls: bool, records: int) -> list[str]:
    with relay(binary, broker(tls), "delays", tls) as running:
        direct, relayed = (
            quantiles(times, n=100) for times in clients.delays([(broker(tls), tls), (running.address, False)], records)
        )
    return [TLS[tls], *(f"{direct[at]:.2f}, {relayed[at]:.2f}" for at in (49, 98)), f"{relayed[98] - direct[98]:.2f}"]


def show(header: list[str], rows: list[list[str]]) -> None:
    print(table(header, rows), end="\n\n", flush=True)


def verdict(target: str, worst: str, is_reached: bool) -> str:
    return f"{'Reached' if is_reached else 'NOT REACHED'}: {target} (worst: {worst})"


def memory(binary: Path, connections: int) -> str:
    resting = [[TLS[tls], *(f"{mib:.2f}" for mib in crowd.at_rest(binary, tls))] for tls in TLS]
    show(["TLS", "Resident at rest, MiB", "Of that anonymous, MiB"], resting)
    used = {tls: crowd.memory(binary, tls, connections) for tls in TLS}
    rows = [[TLS[tls], *(f"{mib:.1f}" for mib in [*parts, sum(parts)])] for tls, parts in used.items()]
    show(["TLS", "Peak resident, MiB", "Its sockets and pipes, MiB", "Together, MiB"], rows)
    worst = max(map(sum, used.values()))
    return verdict(f"under {MOST_MIB} MiB with {connections} unread fetches", f"{worst:.1f} MiB", worst < MOST_MIB)


def backlogs(binary: Path, is_distant: bool, mib: int, runs: int) -> str:
    with distance(DISTANCE_MS) if is_distant else nullcontext():
        where = f"{round_trip_ms():.1f} ms to the broker and back"
        results = []
        for client in clients.READERS:
            for tls in TLS:
                results.append(backlog(binary, client, tls, mib, runs))
                print(results[-1][1], file=sys.stderr)
    print(f"With {where}:\n")
    header = ["Client", "TLS", "Direct, MiB/s", "Relay, MiB/s", "Share", "CPU s for a GiB", "Peak resident, MiB"]
    show(header, [row for _, row in results])
    worst = min(share for share, _ in results)
    return verdict(f"{LEAST_SHARE} of the direct rate with {where}", f"{worst:.3f}", worst >= LEAST_SHARE)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.relay", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--mib", type=int, default=1024, help="the backlog's size; a distant one is a fifth of it")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--records", type=int, default=2000, help="how many are timed on each way")
    parser.add_argument("--connections", type=int, default=200, help="how many leave their fetches unread")
    arguments = parser.parse_args()
    binary = arguments.binary.resolve()
    # The lab's JVMs do without the optimising compiler, and would be slow enough to flatter the relay.
    os.environ["_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=4"
    # Each run is a new group, which would wait 3 s for further members.
    os.environ["LAB_SECURED_SETTINGS"] = "group.initial.rebalance.delay.ms=0"
    subprocess.run([clients.LAB, "broker", "start-secured"], check=True)

    verdicts = []
    if "delay" in arguments.parts:
        rows = [delay(binary, tls, arguments.records) for tls in TLS]
        show(["TLS", "Median, ms: direct, relay", "99th percentile, ms", "Added, ms"], rows)
    if "memory" in arguments.parts:
        verdicts.append(memory(binary, arguments.connections))
    if {"backlog", "distant-backlog"} & set(arguments.parts):
        clients.write_backlog(arguments.mib * 2**20 // len(clients.RECORD))
        os.sync()
    if "backlog" in arguments.parts:
        verdicts.append(backlogs(binary, False, arguments.mib, arguments.runs))
    if "distant-backlog" in arguments.parts:
        verdicts.append(backlogs(binary, True, arguments.mib // 5, arguments.runs))
    print("\n".join(verdicts))


if __name__ == "__main__":
    main()
