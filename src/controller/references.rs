//! Reads what a spec refers to: the template of a Deployment, the pods' config, and a KafkaConnection.

use std::{borrow::Cow, sync::Arc, time::Duration};

use k8s_openapi::api::{
    apps::v1 as apps,
    autoscaling::v1::{Scale, ScaleSpec},
};
use kube::{
    Api,
    api::{ApiResource, DynamicObject},
};
use tokio::{sync::watch, time::Instant};

use super::{
    config::Config,
    history,
    kubernetes::{Error, Namespace, call, write_params},
    operator::Operator,
    rate_limits::PollReservation,
};
use crate::{
    api::{ConsumerGroup, Kafka, PodTemplate, Problem, Revision, Status},
    plan::Condition,
    step::references::{Deployment, References, usable_template},
};

/// A Deployment is polled too, in case the operator may not watch it.
const REREAD_EVERY: Duration = Duration::from_secs(300);
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Resolver {
    deployment: Option<Box<DeploymentReader>>,
    config: Option<Box<Config>>,
    /// The last template of the Deployment that could be used.
    last_template: Option<PodTemplate>,
    /// The newest recorded revision, once it has been looked for.
    newest_revision: Option<Box<Option<Revision>>>,
    /// The last KafkaConnection that was found, with its name.
    last_connection: Option<(String, Arc<Kafka>)>,
    /// The revision of this generation. It is cached only for a spec that refers to nothing.
    revision: Option<(i64, Option<String>)>,
}

pub struct Resolved<'a> {
    /// The resource, with what its spec refers to filled in.
    pub group: Cow<'a, ConsumerGroup>,
    pub revision: Option<String>,
    pub references: References,
}

impl Resolver {
    pub async fn changed(&mut self) {
        match &mut self.deployment {
            Some(deployment) => deployment.changed().await,
            None => std::future::pending().await,
        }
    }

    pub async fn resolve<'a>(
        &mut self,
        group: &'a ConsumerGroup,
        stored: &Status,
        namespace: &Namespace,
        operator: &Operator,
    ) -> Result<Resolved<'a>, Error> {
        let mut resolved = Resolved { group: Cow::Borrowed(group), revision: None, references: References::default() };
        self.resolve_template(&mut resolved, stored, namespace, operator).await?;
        self.resolve_config(&mut resolved, stored, namespace, operator).await?;
        self.resolve_connection(&mut resolved, namespace, operator).await?;
        resolved.revision = match (&resolved.group, group.metadata.generation) {
            (Cow::Borrowed(_), Some(generation)) => {
                self.revision.take_if(|(known, _)| *known != generation);
                self.revision.get_or_insert_with(|| (generation, group.spec.revision())).1.clone()
            }
            (completed, _) => completed.spec.revision(),
        };
        Ok(resolved)
    }

    async fn resolve_template(
        &mut self,
        Resolved { group, references, .. }: &mut Resolved<'_>,
        stored: &Status,
        namespace: &Namespace,
        operator: &Operator,
    ) -> Result<(), Error> {
        let Some(name) = group.spec.template_ref.as_ref().map(|it| it.name.trim().to_owned()) else {
            (self.deployment, self.last_template, self.newest_revision) = (None, None, None);
            return Ok(());
        };
        self.deployment.take_if(|known| known.name != name);
        let reader = self.deployment.get_or_insert_with(|| DeploymentReader::new(&name, namespace, operator).into());
        reader.refresh(namespace, operator).await;
        let found = reader.found.as_ref();
        if let Ok(template) = usable_template(&group.spec, &name, found) {
            self.last_template = Some(template.clone());
        } else if self.last_template.is_none() {
            let newest = newest_revision(&mut self.newest_revision, group, namespace).await?;
            self.last_template = newest.and_then(|it| it.template.clone());
        }
        references.follow_deployment(&mut group.to_mut().spec, stored, &name, found, self.last_template.as_ref());
        Ok(())
    }

    async fn resolve_config(
        &mut self,
        Resolved { group, references, .. }: &mut Resolved<'_>,
        stored: &Status,
        namespace: &Namespace,
        operator: &Operator,
    ) -> Result<(), Error> {
        let mut status = stored.config.as_deref().cloned().unwrap_or_default();
        let is_on = group.spec.rollout.restart_on_config_change;
        // If status was lost, the stamp is recovered from the newest revision, so that the pods are not rolled.
        if stored.next_seat.is_none() && group.spec.has_pods() && (is_on || group.metadata.generation > Some(1)) {
            let newest = newest_revision(&mut self.newest_revision, group, namespace).await?;
            status.stamp = newest.and_then(|it| it.config_stamp.clone());
        } else if self.last_template.is_some() {
            self.newest_revision = None;
        }
        references.config = match &group.spec.template {
            Some(template) if is_on => {
                let config = self.config.get_or_insert_default();
                config.refresh(namespace, template, &operator.config_reads).await;
                references.config_condition = Some(config.problem.clone().map_or(Condition::Fine, Condition::Wrong));
                Some(config.status(status))
            }
            _ => {
                self.config = None;
                status.turned_off()
            }
        };
        if let Some(stamp) = references.config.as_ref().and_then(|config| config.stamp.clone()) {
            group.to_mut().spec.config_stamp = Some(stamp);
        }
        Ok(())
    }

    async fn resolve_connection(
        &mut self,
        Resolved { group, references, .. }: &mut Resolved<'_>,
        namespace: &Namespace,
        operator: &Operator,
    ) -> Result<(), Error> {
        let name = group.spec.kafka_ref.as_ref().map(|it| it.name.trim().to_owned());
        self.last_connection.take_if(|(known, _)| Some(&*known) != name.as_ref());
        let Some(name) = name else { return Ok(()) };
        let found = operator.connections.get(&namespace.name, &name).await?;
        let last = self.last_connection.as_ref().map(|(_, settings)| &**settings);
        references.follow_connection(&mut group.to_mut().spec, found.as_deref(), last);
        if let Some(settings) = found {
            self.last_connection = Some((name, settings));
        }
        Ok(())
    }

    pub async fn scale_to_zero(&mut self, namespace: &Namespace, name: &str) -> Result<(), Error> {
        let api = namespace.api::<apps::Deployment>();
        let scale = Scale { spec: Some(ScaleSpec { replicas: Some(0) }), ..call(api.get_scale(name)).await? };
        call(api.replace_scale(name, &write_params(), &scale)).await?;
        // The next pass may come before the watch reports the change.
        if let Some(Ok(found)) = self.deployment.as_mut().map(|reader| &mut reader.found) {
            found.replicas = 0;
        }
        Ok(())
    }
}

async fn newest_revision<'a>(
    cache: &'a mut Option<Box<Option<Revision>>>,
    group: &ConsumerGroup,
    namespace: &Namespace,
) -> Result<Option<&'a Revision>, Error> {
    if cache.is_none() {
        *cache = Some(Box::new(match history::list(&namespace.api(), group).await {
            Err(error) if error.is_lasting() => None,
            listed => listed?.last().and_then(history::content),
        }));
    }
    Ok(cache.as_deref().and_then(Option::as_ref))
}

/// The Deployment that `templateRef` names.
struct DeploymentReader {
    name: String,
    found: Result<Deployment, Problem>,
    changes: watch::Receiver<()>,
    /// When to read it next. `None` means at once.
    due: Option<Instant>,
    failed: bool,
    reservation: PollReservation,
}

impl DeploymentReader {
    fn new(name: &str, namespace: &Namespace, operator: &Operator) -> Self {
        let changes = operator.deployments.changes(&namespace.name, name);
        Self {
            name: name.into(),
            found: Err(missing(name)),
            changes,
            due: None,
            failed: false,
            reservation: PollReservation::default(),
        }
    }

    async fn changed(&mut self) {
        self.changes.changed().await.ok();
        self.due = None;
    }

    async fn refresh(&mut self, namespace: &Namespace, operator: &Operator) {
        let has_changed = self.changes.borrow_and_update().has_changed();
        let is_due = |due| due <= Instant::now() && operator.polls.acquire(&mut self.reservation, self.failed);
        if !has_changed && !self.due.is_none_or(is_due) {
            return;
        }
        // It is read untyped, since a typed template would lose the fields that this release does not know.
        let api = Api::<DynamicObject>::namespaced_with(
            namespace.client.clone(),
            &namespace.name,
            &ApiResource::erase::<apps::Deployment>(&()),
        );
        let outcome = call(api.get_opt(&self.name)).await;
        self.failed = outcome.is_err();
        self.due = Some(Instant::now() + if self.failed { RETRY_AFTER } else { REREAD_EVERY });
        self.found = match outcome {
            Ok(Some(DynamicObject { metadata, data, .. })) => Ok(Deployment {
                template: PodTemplate::of_deployment(&data["spec"]["template"]),
                generation: metadata.generation,
                replicas: data["spec"]["replicas"].as_u64().unwrap_or(1),
                paused: data["spec"]["paused"] == true,
            }),
            Ok(None) => Err(missing(&self.name)),
            Err(error) if !error.is_lasting() && self.found.is_ok() => return,
            Err(error) => {
                Err(Problem::new("DeploymentUnreadable", format!("Cannot read Deployment {}: {error}", self.name)))
            }
        };
    }
}

fn missing(name: &str) -> Problem {
    Problem::new("DeploymentMissing", format!("spec.templateRef: there is no Deployment {name} in this namespace"))
}
