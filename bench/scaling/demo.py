"""A surge in load being met, with live figures. lab/demo runs this."""

from ..rollout.stage import open_empty_stage
from ..rollout.work import Json
from .lab import TARGET_SECONDS, WORK_MS, Consumers, carry
from .load import Load

PARTITIONS = 12
STAGES = [(15, 30), (60, 160), (45, 30)]


def main() -> None:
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


if __name__ == "__main__":
    main()
