"""The rows of the benchmark: what each starts from, what it does, and which figures it shows."""

from collections.abc import Callable
from dataclasses import dataclass

from .containers import kill_holder, watch_gates
from .group import Group
from .work import CONTENDERS, DEPLOYMENT, RELAY, STATEFUL_SET, WARM, Contender, Json, Pods, Shape

START_UP = "5-15"
CHANGE_FIGURES = ("rebalances", "unread", "longest", "moves", "lost", "repeated", "time", "noise", "busy")
# A batch size or a surge has no part in a resize.
RESIZERS = (WARM, RELAY, DEPLOYMENT, STATEFUL_SET)
EIGHT_PODS = Shape()
LONG_SESSION = Shape(start_up="10", pods=Pods(session_seconds=300))


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    act: Callable[[Group], Json]
    before: Shape = EIGHT_PODS
    contenders: tuple[Contender, ...] = CONTENDERS
    runs: int = 1
    figures: tuple[str, ...] = CHANGE_FIGURES


def roll(start_up: str) -> Callable[[Group], Json]:
    return lambda group: group.roll(start_up)


def resize(replicas: int) -> Callable[[Group], Json]:
    return lambda group: group.resize(replicas)


# In this order, each row leaves a group as the next one with the same pods needs it.
ROWS = (
    Row("grow", "2 to 8 pods", resize(8), Shape(2, START_UP), RESIZERS, runs=3),
    Row("roll", "A roll, start-up of 5 to 15 s", roll(START_UP), runs=3),
    Row("roll-10s", "A roll, start-up of exactly 10 s", roll("10")),
    Row("roll-1s", "A roll, start-up of 1 s", roll("1")),
    Row("shrink", "8 to 4 pods", resize(4), contenders=RESIZERS, runs=3),
    Row(
        "proxy",
        "A roll with a proxy that drains for 5 s, start-up of 5 to 15 s",
        roll(START_UP),
        Shape(pods=Pods(proxy_drain_seconds=5)),
        (WARM, RELAY),
    ),
    Row(
        "gate",
        "The gate, after go",
        watch_gates,
        LONG_SESSION,
        (WARM,),
        figures=("resident_kib", "charged_kib", "proc_millicores", "cgroup_millicores"),
    ),
    Row(
        "kill",
        "A holder is killed, start-up of 10 s",
        kill_holder,
        LONG_SESSION,
        (WARM,),
        figures=("read_again", "restart", "beyond_restart", "rebalances", "unread", "lost", "repeated", "noise"),
    ),
    Row("java", "A roll of the Java client, start-up of 10 s plus the JVM's", roll("10"), Shape(pods=Pods("java"))),
)
