"""Each contender's resource, around one and the same pod template, and when its status says that it is done."""

from dataclasses import dataclass
from pathlib import Path

from .work import Contender, Json, Pods, Shape

LABEL = "bench"
HTTP_PORT = 8080
# For each protocol: group.protocol, and the assignor. KIP-848 keeps the broker's own.
CLIENT_SETTINGS = {
    "eager": ("classic", "range"),
    "cooperative": ("classic", "cooperative-sticky"),
    "kip-848": ("consumer", None),
}
API_VERSIONS = {"ConsumerGroup": "kafka.evenkeel.dev/v1alpha1", "Deployment": "apps/v1", "StatefulSet": "apps/v1"}


@dataclass(frozen=True)
class Manifest:
    # Of the resource and of its Kafka group.
    name: str
    contender: Contender
    protocol: str
    broker: str
    topic: str
    journal: Path

    def resource(self, shape: Shape, version: int) -> Json:
        kind, template = self.contender.kind, self.template(shape, version)
        spec: Json = {"replicas": shape.replicas, "template": template}
        if kind == "ConsumerGroup":
            spec |= self.evenkeel_fields(shape.pods)
        else:
            spec["selector"] = {"matchLabels": {LABEL: self.name}}
            template["spec"]["containers"][0]["env"] += self.peer_variables(shape.pods)
        if kind == "StatefulSet":
            # It still rolls one pod at a time, but resizes in one step, as the others do.
            spec["podManagementPolicy"] = "Parallel"
        if kind == "Deployment" and self.contender.all_at_once:
            spec["strategy"] = {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}
        return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": {"name": self.name}, "spec": spec}

    def template(self, shape: Shape, version: int) -> Json:
        variables = {
            "VERSION": version,
            "LAB_JOURNAL": "/journal",
            "LAB_BAD_RECORD_FILE": "/journal/bad",
            "LAB_START_SECONDS": shape.start_up or 0,
            "LAB_HTTP_PORT": HTTP_PORT,
            # Both clients' own defaults.
            "LAB_COMMIT_INTERVAL_MS": 5000,
            "LAB_METADATA_MAX_AGE_MS": 300_000,
        }
        if shape.pods.hangs_on_sigterm:
            variables["LAB_STOP_SECONDS"] = 3600
        app = {
            "name": "app",
            "image": f"localhost/lab-{shape.pods.client}:dev",
            "imagePullPolicy": "Never",
            "env": env(variables),
            "readinessProbe": {"httpGet": {"port": HTTP_PORT}, "periodSeconds": 1, "timeoutSeconds": 5},
            "volumeMounts": [{"name": "journal", "mountPath": "/journal"}],
        }
        spec: Json = {
            "automountServiceAccountToken": False,
            "containers": [app],
            "volumes": [{"name": "journal", "hostPath": {"path": str(self.journal), "type": "Directory"}}],
        }
        if shape.pods.proxy_drain_seconds:
            spec["initContainers"] = [proxy(shape.pods.proxy_drain_seconds)]
        if shape.pods.on_further_nodes:
            spec |= {"nodeSelector": {"lab/further": "true"}, "tolerations": [{"key": "lab/further"}]}
            # The scheduler's own default for a Deployment, so that every contender's pods are placed alike.
            spread = {"topologyKey": "kubernetes.io/hostname", "maxSkew": 3, "whenUnsatisfiable": "ScheduleAnyway"}
            siblings = {"labelSelector": {"matchLabels": {LABEL: self.name}}, "matchLabelKeys": ["pod-template-hash"]}
            spec |= {"topologySpreadConstraints": [spread | siblings]}
        return {"metadata": {"labels": {LABEL: self.name}}, "spec": spec}

    def evenkeel_fields(self, pods: Pods) -> Json:
        protocol, assignor = CLIENT_SETTINGS[self.protocol]
        consumer: Json = {"protocol": protocol, "offsetReset": "latest"}
        if protocol == "classic":
            consumer |= {"assignor": assignor, "sessionTimeoutSeconds": pods.session_seconds}
        if self.contender.relay:
            consumer["relay"] = {}
        return {
            "kafka": {"bootstrapServers": self.broker},
            "topics": [self.topic],
            "consumer": consumer,
            "scaling": {"mode": "Manual", "targetLagSeconds": pods.lag_target_seconds},
            "rollout": {"handover": "Warm"} | ({"batchSize": "100%"} if self.contender.all_at_once else {}),
        }

    def peer_variables(self, pods: Pods) -> list[Json]:
        """What the operator injects from the fields above."""
        protocol, assignor = CLIENT_SETTINGS[self.protocol]
        variables: Json = {
            "EVENKEEL_BOOTSTRAP_SERVERS": self.broker,
            "EVENKEEL_GROUP_ID": self.name,
            "EVENKEEL_TOPICS": self.topic,
            "EVENKEEL_GROUP_PROTOCOL": protocol,
            "EVENKEEL_AUTO_OFFSET_RESET": "latest",
        }
        if protocol == "classic":
            variables |= {"EVENKEEL_ASSIGNOR": assignor, "EVENKEEL_SESSION_TIMEOUT_MS": pods.session_seconds * 1000}
        named = ["EVENKEEL_CLIENT_ID"] + (["EVENKEEL_INSTANCE_ID"] if self.contender.kind == "StatefulSet" else [])
        pod_name = {"fieldRef": {"fieldPath": "metadata.name"}}
        return env(variables) + [{"name": name, "valueFrom": pod_name} for name in named]


def env(variables: Json) -> list[Json]:
    return [{"name": name, "value": str(value)} for name, value in variables.items()]


def proxy(drain_seconds: int) -> Json:
    """A native sidecar, which is told to stop only once the app has exited. It carries no traffic."""
    script = f"trap '/bin/busybox sleep {drain_seconds}; exit 0' TERM; /bin/busybox sleep 2147483647 & wait"
    return {
        "name": "proxy",
        "image": "localhost/lab-pause:dev",
        "imagePullPolicy": "Never",
        "restartPolicy": "Always",
        "command": ["/bin/busybox", "sh", "-c", script],
    }


def says_done(resource: Json) -> bool:
    status = resource.get("status", {})
    if status.get("observedGeneration") != resource["metadata"]["generation"]:
        return False
    if any(status.get(count) != resource["spec"]["replicas"] for count in ("readyReplicas", "updatedReplicas")):
        return False
    if resource["kind"] != "ConsumerGroup":
        return True
    conditions = {condition["type"]: condition["status"] for condition in status["conditions"]}
    return bool(conditions["Ready"] == "True" and conditions["Reconciling"] == "False")
