//! kubectl's flags, and what the commands ask of the cluster that they name.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use jiff::SignedDuration;
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::api::{ConsumerGroup, KafkaConnection, View};

const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// The API server picks a replica at random, and only the leader has the answer.
const REPLICAS_TRIED: usize = 20;

#[derive(Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Flags {
    /// The namespace. The default is that of the kubeconfig's context
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig file. The default is $KUBECONFIG, or else ~/.kube/config
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A user to impersonate
    #[arg(long = "as", value_name = "USER")]
    impersonate: Option<String>,
}

pub struct Cluster {
    pub client: Client,
    pub namespace: String,
}

impl Flags {
    pub fn or(self, earlier: Self) -> Self {
        Self {
            namespace: self.namespace.or(earlier.namespace),
            context: self.context.or(earlier.context),
            kubeconfig: self.kubeconfig.or(earlier.kubeconfig),
            impersonate: self.impersonate.or(earlier.impersonate),
        }
    }

    pub async fn connect(self) -> anyhow::Result<Cluster> {
        self.connect_with(Some(READ_TIMEOUT)).await
    }

    /// Connects with no read timeout, because a followed log may be silent for any length of time.
    pub async fn connect_for_streams(self) -> anyhow::Result<Cluster> {
        self.connect_with(None).await
    }

    async fn connect_with(self, read_timeout: Option<Duration>) -> anyhow::Result<Cluster> {
        let options = KubeConfigOptions { context: self.context, ..KubeConfigOptions::default() };
        let mut config = match (self.kubeconfig, &options.context) {
            (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => {
                Config::infer().await.ok().context("found no cluster: set KUBECONFIG, or pass --kubeconfig")?
            }
        };
        (config.read_timeout, config.default_retry) = (read_timeout, false);
        config.auth_info.impersonate = self.impersonate.or(config.auth_info.impersonate);
        let namespace = self.namespace.map_or_else(|| config.default_namespace.clone(), |name| name.trim().into());
        anyhow::ensure!(is_name(&namespace), "{namespace:?} is not a namespace's name");
        Ok(Cluster { client: config.try_into()?, namespace })
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}

/// Also accepts kubectl's `kind/name`. Kubernetes names are lower case, so capitals are folded.
pub fn parse_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim().rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    is_name(&name).then_some(name).ok_or("write a ConsumerGroup's name, as kubectl get kcg shows it")
}

/// As in kubectl, zero needs no unit.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let text = if text.trim() == "0" { "0s".into() } else { text.trim().to_lowercase() };
    let duration = text.parse::<SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    duration.ok_or("write a time with its unit, as in 90s or 5m")
}

/// Keeps only the API server's message, without the dump of the response that kube adds.
pub fn reworded(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::anyhow!("{}", status.message),
        other => anyhow::anyhow!("no answer from the API server: {other}"),
    }
}

impl Cluster {
    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub async fn group(&self, name: &str) -> anyhow::Result<ConsumerGroup> {
        match self.api::<ConsumerGroup>().get(name).await {
            Ok(mut group) => {
                group.status.get_or_insert_default().unpack_seats();
                // If the KafkaConnection cannot be read, go on without it. The Stalled condition reports a missing one.
                if let Some(reference) = &group.spec.kafka_ref
                    && let Ok(connection) = self.api::<KafkaConnection>().get(reference.name.trim()).await
                {
                    group.spec.kafka = connection.spec;
                }
                Ok(group)
            }
            Err(kube::Error::Api(status)) if status.code == 404 && status.details.is_some() => {
                bail!("there is no ConsumerGroup {name:?} in namespace {:?}", self.namespace)
            }
            Err(kube::Error::Api(status)) if status.code == 404 => {
                bail!("this cluster has no ConsumerGroups: install Evenkeel's chart")
            }
            Err(error) => Err(reworded(error)),
        }
    }

    /// Asks the operator for its live view of the group, through the API server's proxy.
    pub async fn view(&self, group: &ConsumerGroup) -> anyhow::Result<View> {
        let (namespace, service) = operator_of(group).context("no operator has written its status")?;
        let uid = group.uid().unwrap_or_default();
        let path = format!("/api/v1/namespaces/{namespace}/services/{service}:groups/proxy/groups/{uid}");
        for _ in 0..REPLICAS_TRIED {
            match self.client.request(hyper::Request::get(&path).body(Vec::new())?).await {
                Err(kube::Error::Api(status)) if status.code == 404 => {}
                Err(kube::Error::Api(status)) if status.code == 403 => {
                    bail!("you may not ask the operator; an admin can add you to the chart's groupViewers")
                }
                answer => return answer.map_err(reworded).with_context(|| format!("Service {namespace}/{service}")),
            }
        }
        bail!("no replica behind the Service {namespace}/{service} manages this resource")
    }
}

/// The namespace and name of the operator's Service, which are also those of its ServiceAccount.
pub fn operator_of(group: &ConsumerGroup) -> Option<(&str, &str)> {
    let address = group.status.as_ref()?.operator.as_deref()?;
    address.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name))
}
