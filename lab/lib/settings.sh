# Versions, places and addresses. What is exported is visible to commands inside the lab.

KAFKA_VERSION=4.3.1
SLF4J_VERSION=2.0.17
PYTHON_VERSION=3.12
CONDA_PACKAGES=(
  kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0
  etcd=3.4.16 coredns=1.8.4 prometheus=2.34.0 shellcheck=0.11.0 actionlint=1.7.12 cargo-deny=0.19.0 lua=5.5.0
  "python=$PYTHON_VERSION.15" pip
)
PYTHON_PACKAGES=(confluent-kafka==2.16.2 botocore==1.45.8 ruff==0.17.8 mypy==2.5.0)

REPOSITORY=$(dirname "$LAB_SOURCE")
LAB_HOME=$(realpath -m "${LAB_HOME:-/var/tmp/evenkeel-lab}")
LAB_NAME=${LAB_NAME:-evenkeel-lab}
LAB_STATE=$LAB_HOME/state/$LAB_NAME
TOOLS=$LAB_HOME/tools
NETWORK_NAMESPACE=/run/netns/$LAB_NAME

LAB_NODE_IP=10.88.0.1
POD_NETWORK=10.88.0.0/16
SERVICE_NETWORK=10.96.0.0/16
BROKER_PORT=9092

# Short runs on few cores: the optimising compiler and parallel collectors cost more than they return.
JVM_FLAGS=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData)

export LAB_HOME LAB_NAME LAB_STATE LAB_NODE_IP
export LAB_BROKER=$LAB_NODE_IP:$BROKER_PORT
export KUBECONFIG=$LAB_STATE/kubeconfig KUBECACHEDIR=$LAB_STATE/kubectl-cache
export PATH=$TOOLS/bin:$PATH:/usr/sbin:/sbin
