"""The tables, from the raw results."""

from statistics import fmean, median

from ..rollout.work import Json

NEEDED_POD_SECONDS = 4560
CONTENDERS = ("evenkeel", "keda_best", "keda_default")
# The share of a member that the hottest partition fills.
FILL_BANDS = ((0.3, 0.5), (0.5, 0.7), (0.7, 0.9))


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
    with_relays = pod_seconds(loads, "with_relays") / pod_seconds(loads, "evenkeel")
    unmatched = sum(load["keda_best"]["on_time"] < load["evenkeel"]["on_time"] for load in loads)
    return (
        "Each cell is Evenkeel / KEDA at its best for that very load / KEDA at its defaults.\n\n"
        f"{table(header, [*rows, row(f'**All {len(loads)}**', loads)])}\n\n"
        f"Evenkeel's pod-seconds are a median {median(shares):.2f} of KEDA's best, and fewer on "
        f"{sum(share < 1 for share in shares)} loads; in sum they are {total:.2f} of it. On {unmatched} loads no "
        "setting of KEDA's is as punctual, and its most punctual stands in. "
        f"Evenkeel keeps 99% on time on {sum(each >= 0.99 for each in punctual)} "
        f"loads, and {min(punctual):.1%} on its worst. It resizes "
        f"{resizes(loads, 'evenkeel') / resizes(loads, 'keda_best'):.2f} times as often as KEDA's best. "
        f"With its own pods and relays it takes {with_relays:.2f} "
        f"times those pod-seconds, and keeps {on_time(loads, 'with_relays'):.2%} on time."
    )


def simulated_keyed(loads: list[Json]) -> str:
    contenders = ("evenkeel", "by_assignor", "keda_best")

    def row(title: str, some: list[Json]) -> list[str]:
        def over_ideal(contender: str) -> float:
            return float(median(load[contender]["pod_seconds"] / load["ideal"] for load in some))

        return [
            f"{title} ({len(some)})",
            " / ".join(f"{over_ideal(contender):.2f}" for contender in contenders),
            f"{median(load['evenkeel']['pod_seconds'] / load['keda_best']['pod_seconds'] for load in some):.2f}",
            " / ".join(f"{on_time(some, contender):.2%}" for contender in contenders),
            " / ".join(str(sum(load[contender]["rebalances"] for load in some)) for contender in contenders),
        ]

    bands = {
        f"{low:.0%} to {high:.0%}": [load for load in loads if low <= load["fill"] < high] for low, high in FILL_BANDS
    }
    kinds = {keys: [load for load in loads if load["keys"] == keys] for keys in sorted({it["keys"] for it in loads})}
    rows = [row(title, some) for title, some in (bands | kinds | {"**All**": loads}).items() if some]
    header = [
        "Hottest partition, or keys",
        "Pod-seconds over an ideal packing's, median",
        "Over KEDA's, median",
        "On time, mean",
        "Rebalances, sum",
    ]
    unmatched = sum(load["keda_best"]["on_time"] < load["evenkeel"]["on_time"] for load in loads)
    return (
        "Each cell is Evenkeel placing by load / Evenkeel under the assignor / KEDA at its best for that very load."
        f"\n\n{table(header, rows)}\n\n"
        f"On {unmatched} loads no setting of KEDA's is as punctual, and its most punctual stands in."
    )


def real_keyed(runs: list[Json]) -> str:
    header = ["Keys", "Records a second", "Fewest pods", "Placement", "Pods", "Late", "Longest wait", "Rebalances"]
    rows = [
        [
            f"{run['load']}, {run['assignor']}",
            f"{run['rate']:.0f}",
            str(run["fewest_pods"]),
            run["placement"],
            f"{run['pods']:.1f}",
            f"{run['late']:.2%}",
            f"{run['longest_wait']:.0f} s",
            str(run["rebalances"]),
        ]
        for run in runs
    ]
    return table(header, rows)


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
