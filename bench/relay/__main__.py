"""Measures the relay's data path beside a direct connection, with and without TLS."""

import argparse
import os
import subprocess
import sys
import uuid
from pathlib import Path
from statistics import median, quantiles

from ..scaling.report import table
from . import clients, crowd
from .relay import broker, relay

TLS = {False: "no", True: "yes"}


def backlog(binary: Path, client: str, tls: bool, gib: int, runs: int) -> list[str]:
    read, records = clients.READERS[client], gib * 2**30 // len(clients.RECORD)
    direct, relayed, cpu, peak = [], [], [], []
    # The broker compiles its code in the first run.
    read(broker(tls), str(uuid.uuid4()), tls, records)
    for _ in range(runs):
        direct.append(read(broker(tls), str(uuid.uuid4()), tls, records))
        with relay(binary, broker(tls), group := str(uuid.uuid4()), tls) as running:
            relayed.append(read(running.address, group, False, records))
            cpu.append(running.cpu_seconds() / gib)
            peak.append(running.peak_mib())
    shares = [through / beside for through, beside in zip(relayed, direct, strict=True)]
    share = f"{median(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})"
    return [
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.relay", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument(
        "--parts", nargs="+", choices=["backlog", "delay", "memory"], default=["backlog", "delay", "memory"]
    )
    parser.add_argument("--gib", type=int, default=4, help="the size of the backlog")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--records", type=int, default=5000, help="how many are timed on each way")
    arguments = parser.parse_args()
    binary = arguments.binary.resolve()
    # The lab's JVMs do without the optimising compiler, and would be slow enough to flatter the relay.
    os.environ["_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=4"
    subprocess.run([clients.LAB, "broker", "start-secured"], check=True)

    if "delay" in arguments.parts:
        rows = [delay(binary, tls, arguments.records) for tls in TLS]
        print(
            table(["TLS", "Median, ms: direct, relay", "99th percentile, ms", "Added, ms"], rows),
            end="\n\n",
            flush=True,
        )
    if "memory" in arguments.parts:
        rows = [[TLS[tls], *(f"{mib:.1f}" for mib in crowd.memory(binary, tls))] for tls in TLS]
        print(table(["TLS", "Peak resident, MiB", "Queued in its sockets, MiB"], rows), end="\n\n", flush=True)
    if "backlog" in arguments.parts:
        clients.write_backlog(arguments.gib * 2**30 // len(clients.RECORD))
        os.sync()
        rows = []
        for client in clients.READERS:
            for tls in TLS:
                rows.append(backlog(binary, client, tls, arguments.gib, arguments.runs))
                print(rows[-1], file=sys.stderr)
        print(
            table(
                ["Client", "TLS", "Direct, MiB/s", "Relay, MiB/s", "Share", "CPU s for a GiB", "Peak resident, MiB"],
                rows,
            )
        )


if __name__ == "__main__":
    main()
