"""A surge in load being met, and an uneven load being placed, with live figures. lab/demo runs these."""

import sys

from ..rollout.stage import open_empty_stage
from ..rollout.work import Json
from . import keyed
from .lab import TARGET_SECONDS, WORK_MS, Consumers, carry
from .load import Load

PARTITIONS = 12
STAGES = [(15, 30), (60, 160), (45, 30)]


def surge() -> None:
    print(f"A record takes {WORK_MS} ms, which nobody has told the operator. It has targetLagSeconds:", end=" ")
    print(f"{TARGET_SECONDS} and, to keep this short, a scale-down delay of 15 s.\n", flush=True)
    sizes = [1]

    def tell(sample: Json, status: Json) -> None:
        if sample["second"] % 10 == 0:
            print(
                "{second:>5} s {load:>5} records a second {lag:>6} waiting {pods:>3} pods".format(**sample), flush=True
            )
        if sample["size"] != sizes[-1]:
            sizes.append(sample["size"])
            print(f"        To {sample['size']}: {status['sizeReason']}.", flush=True)

    with open_empty_stage() as stage:
        scaling = {"targetLagSeconds": TARGET_SECONDS, "scaleDown": {"delaySeconds": 15}}
        consumers = Consumers(stage, "surge", PARTITIONS, scaling, start_up=3)
        result = carry(consumers, Load(consumers.name, PARTITIONS, STAGES), tell)
    print("\n{resizes} resizes. The longest wait was {longest_wait:.0f} s, and {late:.1%} were late.".format(**result))


def placement() -> None:
    load = keyed.tenants(PARTITIONS)
    print(f"2,000 tenants write to {PARTITIONS} partitions, and the hottest fills {keyed.FILL:.0%} of a pod.", end=" ")
    print("Two groups read the same load for 3 minutes.", flush=True)
    with open_empty_stage() as stage:
        runs = keyed.compare(stage, [load], seconds=120, judged=1, head_start=20)
    for run in runs:
        print("\nplacement: {placement}. {pods:.0f} pods, and {late:.1%} of the records were late.".format(**run))
        for fills in reversed(run["fills_by_pod"]):
            print(f"  {'█' * round(30 * sum(fills)):·<30} {sum(fills):4.0%} busy, with {len(fills)} of the partitions")


if __name__ == "__main__":
    {"surge": surge, "placement": placement}[sys.argv[1]]()
