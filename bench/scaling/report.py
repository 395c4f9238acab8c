"""The tables, from the raw results."""

from statistics import fmean, median

from ..rollout.work import Json

NEEDED_POD_SECONDS = 4560
CONTENDERS = ("evenkeel", "keda_best", "keda_default")


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def cost(loads: list[Json], contender: str) -> float:
    return float(median(load[contender]["pod_seconds"] / load["cheapest"] for load in loads))


def on_time(loads: list[Json], contender: str) -> float:
    return fmean(load[contender]["on_time"] for load in loads)


def resizes(loads: list[Json], contender: str) -> int:
    return sum(load[contender]["resizes"] for load in loads)


def pod_seconds(loads: list[Json], contender: str) -> int:
    return sum(load[contender]["pod_seconds"] for load in loads)


def simulated(loads: list[Json]) -> str:
    def row(title: str, some: list[Json]) -> list[str]:
        return [
            title,
            " / ".join(f"{cost(some, contender):.2f}" for contender in CONTENDERS),
            " / ".join(f"{on_time(some, contender):.2%}" for contender in CONTENDERS),
            " / ".join(str(resizes(some, contender)) for contender in CONTENDERS),
        ]

    shapes = sorted({load["shape"] for load in loads})
    rows = [row(shape, [load for load in loads if load["shape"] == shape]) for shape in shapes]
    header = ["Load", "Pod-seconds over the cheapest's, median", "On time, mean", "Resizes, sum"]
    shares = [load["evenkeel"]["pod_seconds"] / load["keda_best"]["pod_seconds"] for load in loads]
    punctual = [load["evenkeel"]["on_time"] for load in loads]
    total = pod_seconds(loads, "evenkeel") / pod_seconds(loads, "keda_best")
    unmatched = sum(load["keda_best"]["on_time"] < load["evenkeel"]["on_time"] for load in loads)
    return (
        "Each cell is Evenkeel / KEDA at its best for that very load / KEDA at its defaults.\n\n"
        f"{table(header, [*rows, row(f'**All {len(loads)}**', loads)])}\n\n"
        f"Evenkeel's pod-seconds are a median {median(shares):.2f} of KEDA's best, and fewer on "
        f"{sum(share < 1 for share in shares)} loads; in sum they are {total:.2f} of it. On {unmatched} loads no "
        "setting of KEDA's is as punctual, and its most punctual stands in. "
        f"Evenkeel keeps 99% on time on {sum(each >= 0.99 for each in punctual)} "
        f"loads, and {min(punctual):.1%} on its worst. It resizes "
        f"{resizes(loads, 'evenkeel') / resizes(loads, 'keda_best'):.2f} times as often as KEDA's best."
    )


def real(run: Json) -> str:
    header = [
        "Pod-seconds",
        "Times the need",
        "Late",
        "Longest wait",
        "Resizes",
        "Rebalances",
        "Waking, median (worst)",
    ]
    row = [
        f"{run['pod_seconds']:,}",
        f"{run['pod_seconds'] / NEEDED_POD_SECONDS:.2f}",
        f"{run['late']:.2%}",
        f"{run['longest_wait']:.0f} s",
        str(run["resizes"]),
        str(run["rebalances"]),
        f"{median(run['wakings']):.1f} s ({max(run['wakings']):.1f} s)",
    ]
    return table(header, [row])
