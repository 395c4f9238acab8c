"""What happens to the groups. An event meets all of them at once, and gives each group's figures."""

import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ..rollout.group import FRESH_SECONDS, Group
from ..rollout.manifests import LABEL
from ..rollout.stage import LAB, Failure
from ..rollout.work import PARTITIONS, Json, Pods, Shape

NODES = {"lab-2": "2", "lab-3": "3"}
FIRST = "lab-2"
SHAPE = Shape(start_up="5-15", pods=Pods(on_further_nodes=True))
HANGING = Shape(replicas=3, start_up="5-15", pods=Pods(on_further_nodes=True, hangs_on_sigterm=True))


def run(*command: str) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def for_each[T](groups: Sequence[Group], work: Callable[[Group], T]) -> list[T]:
    with ThreadPoolExecutor(len(groups)) as threads:
        return list(threads.map(work, groups))


def names_on(node: str, group: Group) -> list[str]:
    return [pod["metadata"]["name"] for pod in group.pods() if pod["spec"].get("nodeName") == node]


def empty(node: str, group: Group) -> Json:
    """Each group has a drain of its own, so that each is timed."""
    began, moved = time.time(), len(names_on(node, group))
    selector = f"--pod-selector={LABEL}={group.name}"
    subprocess.run(["kubectl", "drain", node, selector, "--delete-emptydir-data"], check=True, capture_output=True)
    return {"time": time.time() - began, "pods": moved}


def at_rest(groups: Sequence[Group], own: list[Json]) -> list[Json]:
    def figures(group: Group) -> Json:
        group.settle()
        return group.figures()

    return [common | more for common, more in zip(for_each(groups, figures), own, strict=True)]


def drain(groups: Sequence[Group]) -> list[Json]:
    run("kubectl", "cordon", FIRST)
    return at_rest(groups, for_each(groups, partial(empty, FIRST)))


def drain_under_budget(groups: Sequence[Group]) -> list[Json]:
    for group in groups:
        budgets = group.stage.path("poddisruptionbudgets", "policy/v1")
        if group.manifest.contender.kind == "ConsumerGroup":
            group.stage.call("PATCH", group.path, {"spec": {"disruptionBudget": {"maxUnavailable": 1}}})
        else:
            spec = {"maxUnavailable": 1, "selector": {"matchLabels": {LABEL: group.name}}}
            group.stage.call("POST", budgets, {"metadata": {"name": group.name}, "spec": spec})
    for group in groups:
        await_budget(group)
        group.mark()
    return drain(groups)


def await_budget(group: Group) -> None:
    def allows_one() -> bool:
        with suppress(Failure):
            budget = group.stage.call("GET", f"{group.stage.path('poddisruptionbudgets', 'policy/v1')}/{group.name}")
            return bool(budget["status"]["disruptionsAllowed"] == 1)
        return False

    group.wait_until("has a budget", allows_one)


def delete(groups: Sequence[Group]) -> list[Json]:
    def delete_one(group: Group) -> Json:
        run("kubectl", "--namespace", group.stage.name, "delete", "pod", names_on(FIRST, group)[0])
        return {"time": time.time() - group.began, "pods": 1}

    return at_rest(groups, for_each(groups, delete_one))


def evict(groups: Sequence[Group]) -> list[Json]:
    def evict_one(group: Group) -> Json:
        name = group.pods()[0]["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        group.stage.call("POST", f"/api/v1/namespaces/{group.stage.name}/pods/{name}/eviction", eviction)
        group.wait_until("has lost the pod", lambda: all(pod["metadata"]["name"] != name for pod in group.pods()))
        return {"time": time.time() - group.began, "pods": 1}

    return at_rest(groups, for_each(groups, evict_one))


def drain_all_in_a_roll(groups: Sequence[Group]) -> list[Json]:
    for group in groups:
        group.version += 1
        group.edit(group.shape)
    for group in groups:
        await_first_move(group)
    moved = [0] * len(groups)
    for node in NODES:
        run("kubectl", "cordon", node)
        drains = for_each(groups, partial(empty, node))
        moved = [count + drained["pods"] for count, drained in zip(moved, drains, strict=True)]
        run("kubectl", "uncordon", node)
    times = for_each(groups, lambda group: {"time": group.settle() - group.began})
    return at_rest(groups, [own | {"pods": count} for own, count in zip(times, moved, strict=True)])


def await_first_move(group: Group) -> None:
    group.wait_until("has begun to roll", lambda: group.journal.moved_at > group.began)


def lose_node(groups: Sequence[Group]) -> list[Json]:
    """A group's figures end when as many pods as before read all its partitions."""

    def recover(group: Group) -> Json:
        def is_whole() -> bool:
            fresh = [it for it in group.journal.newest_record.values() if group.known_until - it.at < FRESH_SECONDS]
            readers = {record.process.pod for record in fresh}
            return len(fresh) == PARTITIONS and len(readers - lost[group.name]) == group.shape.replicas

        group.wait_until("is at full size", is_whole)
        return group.figures() | {"time": group.known_until - group.began, "pods": len(lost[group.name])}

    lost = {group.name: set(names_on(FIRST, group)) for group in groups}
    run(LAB, "node", "cut", NODES[FIRST])
    try:
        return for_each(groups, recover)
    finally:
        run(LAB, "node", "mend", NODES[FIRST])
        run("kubectl", "wait", "--for=condition=Ready", f"node/{FIRST}", "--timeout=2m")


@dataclass(frozen=True)
class Event:
    name: str
    title: str
    happen: Callable[[Sequence[Group]], list[Json]]
    # The next event can use the same groups: their pods are still spread over both nodes.
    keeps_spread: bool = False
    # It is mostly waiting, so the protocols need not take turns.
    all_at_once: bool = False
    shape: Shape = SHAPE


EVENTS = (
    Event("delete", "`kubectl delete pod`", delete, keeps_spread=True),
    Event("budget", "A drain, with a budget of one pod", drain_under_budget),
    Event("drain", "A drain, with no budget", drain),
    Event("drain-all", "Both nodes drained in turn, in mid-rollout", drain_all_in_a_roll),
    Event("hang", "An evicted app hangs on SIGTERM", evict, all_at_once=True, shape=HANGING),
    Event("lost", "A node is cut off", lose_node, all_at_once=True),
)
