"""The work that every contender does, and who the contenders are."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

PARTITIONS = 24
RECORDS_A_SECOND = 5
PROTOCOLS = ("eager", "cooperative", "kip-848")


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    kind: str
    all_at_once: bool = False
    relay: bool = False


WARM = Contender("warm", "Evenkeel, gate", "ConsumerGroup")
RELAY = Contender("relay", "Evenkeel, relay", "ConsumerGroup", relay=True)
WARM_100 = Contender("warm-100", "Evenkeel, `batchSize: 100%`", "ConsumerGroup", all_at_once=True)
DEPLOYMENT = Contender("deployment", "Deployment", "Deployment")
SURGE_100 = Contender("surge-100", "Deployment, 100% surge", "Deployment", all_at_once=True)
STATEFUL_SET = Contender("statefulset", "StatefulSet, static members", "StatefulSet")
CONTENDERS = (WARM, RELAY, WARM_100, DEPLOYMENT, SURGE_100, STATEFUL_SET)


@dataclass(frozen=True)
class Pods:
    """What a group's pods are like, apart from their number and their start-up time."""

    client: str = "librdkafka"
    session_seconds: int = 45
    proxy_drain_seconds: int = 0
    on_further_nodes: bool = False
    # It stops reading at SIGTERM, and neither closes nor exits.
    hangs_on_sigterm: bool = False
    # With a relay, it has the partitions placed.
    lag_target_seconds: int | None = None


@dataclass(frozen=True)
class Shape:
    replicas: int = 8
    # A value of LAB_START_SECONDS, or None where it has no bearing.
    start_up: str | None = None
    pods: Pods = Pods()
