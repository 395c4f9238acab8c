"""What all groups of a run share: the API server, a namespace, one topic with its producer, and a witness."""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from .logs import Journal
from .measures import measure
from .work import PARTITIONS, RECORDS_A_SECOND, Json

REPOSITORY = Path(__file__).parents[2]
LAB = str(REPOSITORY / "lab/lab")
POLL_SECONDS = 0.5
# Kubernetes takes over 6 minutes to replace the pods of a lost node.
PATIENCE_SECONDS = 480


class Failure(Exception):
    pass


def wait_until(what: str, happened: Callable[[], object], every: float = POLL_SECONDS) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not happened():
        if time.monotonic() > deadline:
            raise Failure(f"waited {PATIENCE_SECONDS} s in vain until {what}")
        time.sleep(every)


def processor_ticks() -> tuple[int, int]:
    """The whole machine's since it started: idle, and in all."""
    ticks = [int(count) for count in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


class Stage:
    def __init__(self, api_address: str) -> None:
        state = Path(os.environ["LAB_STATE"])
        self.api_address = api_address
        # Of the namespace and the topic, and the start of every group's.
        self.name = f"bench-{secrets.token_hex(2)}"
        self.broker = os.environ["LAB_BROKER"]
        self.broker_log = state / f"broker-{self.broker.rpartition(':')[2]}.log"
        self.partitions = PARTITIONS
        self.directory = state / self.name
        self.directory.mkdir()
        self.witness = Journal(self.directory / "witness")
        self.witness_lock = threading.Lock()

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
        with closing(HTTPConnection(self.api_address, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            text = response.read().decode()
        if response.status >= 300:
            raise Failure(f"{method} {path}: {text.strip()}")
        answer: Json = json.loads(text)
        return answer

    def path(self, plural: str, api_version: str = "v1") -> str:
        return f"/{'api' if api_version == 'v1' else 'apis'}/{api_version}/namespaces/{self.name}/{plural}"

    def noise(self, began: float, ended: float) -> float:
        """The unread time of a consumer that nothing disturbs: what the machine, broker and producer alone cause."""
        with self.witness_lock:
            self.witness.refresh()
            records = [record for record in self.witness.records if record.at > began - 60]
        if not records:
            raise Failure("the witness reads nothing")
        return measure(records, began, ended).unread


@contextmanager
def running(*command: str, variables: dict[str, str] | None = None, quiet: bool = False) -> Iterator[str]:
    """Gives the first line that the command prints, unless it is to be quiet."""
    output = subprocess.DEVNULL if quiet else subprocess.PIPE
    environment = os.environ | (variables or {})
    # In a session of its own it outlives Ctrl-C, for as long as cleaning up needs it.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=output, env=environment, text=True, start_new_session=True
    ) as process:
        try:
            yield process.stdout.readline() if process.stdout else ""
        finally:
            process.terminate()


@contextmanager
def open_empty_stage() -> Iterator[Stage]:
    """With no topic and no witness."""
    if "LAB_BROKER" not in os.environ:
        sys.exit("this runs inside the lab; see bench/README.md")
    with ExitStack() as stack:
        stage = Stage(stack.enter_context(running("kubectl", "proxy", "--port=0")).split()[-1])
        stage.call("POST", "/api/v1/namespaces", {"metadata": {"name": stage.name}})
        stack.callback(stage.call, "DELETE", f"/api/v1/namespaces/{stage.name}")
        wait_until("the namespace can have pods", lambda: stage.call("GET", stage.path("serviceaccounts"))["items"])
        yield stage


@contextmanager
def open_stage(partitions: int = PARTITIONS) -> Iterator[Stage]:
    with open_empty_stage() as stage, ExitStack() as stack:
        stage.partitions = partitions
        subprocess.run([LAB, "client", "create-topic", stage.name, str(partitions)], check=True)
        stack.callback(subprocess.run, [LAB, "client", "delete-topic", stage.name])
        stack.enter_context(running(LAB, "client", "produce-steadily", stage.name, str(RECORDS_A_SECOND)))
        witness = {
            "EVENKEEL_BOOTSTRAP_SERVERS": stage.broker,
            "EVENKEEL_GROUP_ID": f"{stage.name}-witness",
            "EVENKEEL_TOPICS": stage.name,
            "LAB_JOURNAL": str(stage.witness.directory),
        }
        stack.enter_context(running(LAB, "consumer", "librdkafka", variables=witness, quiet=True))
        yield stage
