//! What a spec refers to: the template of a Deployment, the pods' config, and a KafkaConnection. It also decides when
//! the resource takes over from that Deployment.

use crate::{
    api::{ConfigStatus, Kafka, PodTemplate, Problem, Spec, Status, TemplateRefStatus},
    plan::{Condition, Note, Reason, count},
};

/// What came of following a spec's references. The `follow_` methods fill it in, and complete the spec as they do.
#[derive(Clone, Debug, Default)]
pub struct References {
    /// There is no template or no connection, although the spec names one.
    pub missing: Option<Problem>,
    pub config: Option<ConfigStatus>,
    /// Whether the ConfigMaps and Secrets can be read. `None` unless `restartOnConfigChange` is on.
    pub config_condition: Option<Condition>,
    deployment: Option<FollowedDeployment>,
    /// The KafkaConnection is gone, and its last settings are in use.
    connection_problem: Option<Problem>,
}

/// The Deployment that `templateRef` names, as it was read.
#[derive(Clone, Debug)]
pub struct Deployment {
    pub template: PodTemplate,
    pub generation: Option<i64>,
    pub replicas: u64,
    pub paused: bool,
}

#[derive(Clone, Debug)]
struct FollowedDeployment {
    name: String,
    generation: Option<i64>,
    paused: bool,
    /// `None` if it cannot be read.
    replicas: Option<u64>,
    problem: Option<Problem>,
}

/// The last part of a take-over: the resource's own pods are Ready, so the Deployment's can go.
#[derive(Clone, Debug, PartialEq)]
pub struct ScaleToZero {
    pub deployment: String,
    /// How many it has now.
    pub replicas: u64,
}

impl ScaleToZero {
    /// The Event to publish once it is done.
    pub fn event(&self) -> Note {
        let Self { deployment, replicas } = self;
        let message = format!("Scaled Deployment {deployment} from {replicas} to 0, as the pods here are Ready");
        Note { reason: Reason::ScaledDown, message }
    }
}

/// The Deployment's template, if the resource can make pods from it.
pub fn usable_template<'a>(
    spec: &Spec,
    name: &str,
    found: Result<&'a Deployment, &Problem>,
) -> Result<&'a PodTemplate, Problem> {
    let template = &found.map_err(Clone::clone)?.template;
    match spec.objection_to(template) {
        Some(why) => Err(Problem::new("DeploymentUnusable", format!("Deployment {name} cannot be followed: {why}"))),
        None => Ok(template),
    }
}

impl References {
    /// Gives the spec the Deployment's template. If that cannot be used, the pods keep `last_template`.
    pub fn follow_deployment(
        &mut self,
        spec: &mut Spec,
        stored: &Status,
        name: &str,
        found: Result<&Deployment, &Problem>,
        last_template: Option<&PodTemplate>,
    ) {
        let was_paused = stored.template_ref.as_ref().is_some_and(|it| it.paused);
        let paused = found.map_or(was_paused, |found| found.paused);
        spec.rollout.paused |= paused;
        let (template, problem) = match usable_template(spec, name, found) {
            Ok(template) => (Some(template), None),
            Err(problem) if last_template.is_some() => {
                let message = problem.message + ". The pods keep its last template";
                (last_template, Some(Problem::new(problem.reason, message)))
            }
            Err(problem) => {
                self.missing = Some(problem.clone());
                (None, Some(problem))
            }
        };
        spec.template = template.cloned();
        let (generation, replicas) = (found.ok().and_then(|it| it.generation), found.ok().map(|it| it.replicas));
        self.deployment = Some(FollowedDeployment { name: name.into(), generation, paused, replicas, problem });
    }

    /// Gives the spec the KafkaConnection's settings. If that does not exist, `last_settings` stay in use.
    pub fn follow_connection(&mut self, spec: &mut Spec, found: Option<&Kafka>, last_settings: Option<&Kafka>) {
        // Before the settings are filled in, the spec's own check says which connection is missing.
        let not_found = if found.is_none() { spec.source("").err() } else { None };
        match found.or(last_settings) {
            Some(settings) => {
                spec.kafka.clone_from(settings);
                self.connection_problem =
                    not_found.map(|it| Problem::new(it.reason, it.message + ". Its last settings serve meanwhile"));
            }
            // The brokers are part of the revision, so a template without them would start a rollout.
            None => (spec.template, self.missing) = (None, not_found),
        }
    }

    /// Whether all that the spec refers to can be followed. `None` if it refers to nothing that could be a problem.
    pub(super) fn condition(&self, spec: &Spec, is_taken_over: bool) -> Option<Condition> {
        if let Some(problem) = &self.connection_problem {
            return Some(Condition::Wrong(problem.clone()));
        }
        let is_taking_over = spec.scaling.take_over == Some(true) && !is_taken_over;
        match self.deployment.as_ref().map(|deployment| deployment.condition(is_taking_over)) {
            fine @ (None | Some(Condition::Fine)) => self.config_condition.clone().or(fine),
            other => other,
        }
    }

    /// A Deployment is scaled to zero only once, so that the operator does not fight someone who scales it up again.
    pub(super) fn is_taken_over(&self, stored: &Status, scaled_to_zero: &mut Option<String>) -> bool {
        let name = self.deployment.as_ref().map(|deployment| &deployment.name);
        scaled_to_zero.take_if(|scaled| Some(&*scaled) != name);
        scaled_to_zero.is_some()
            || stored.template_ref.as_ref().is_some_and(|it| it.taken_over && Some(&it.name) == name)
    }

    /// The Deployment's replica count, if the resource's own pods are ready to take over from it.
    pub(super) fn replicas_to_take_over(&self, spec: &Spec, status: &Status) -> Option<u64> {
        let is = |kind: &str, value: &str| status.condition(kind).is_some_and(|it| it.status == value);
        let is_due = spec.scaling.take_over == Some(true) && is("Ready", "True") && is("Reconciling", "False");
        if is_due { self.deployment.as_ref()?.replicas } else { None }
    }

    pub(super) fn deployment_status(&self, taken_over: bool) -> Option<TemplateRefStatus> {
        let FollowedDeployment { name, generation, paused, .. } = self.deployment.as_ref()?;
        Some(TemplateRefStatus { name: name.clone(), observed_generation: *generation, paused: *paused, taken_over })
    }
}

impl FollowedDeployment {
    fn condition(&self, is_taking_over: bool) -> Condition {
        let replicas = match (&self.problem, self.replicas) {
            (Some(problem), _) => return Condition::Wrong(problem.clone()),
            (None, None | Some(0)) => return Condition::Fine,
            (None, Some(replicas)) => replicas,
        };
        let has = format!("Deployment {} has {}", self.name, count(replicas, "replica"));
        if is_taking_over {
            return Condition::FineBut(Problem::new("TakingOver", format!("{has}, until the pods here are Ready")));
        }
        let fix = "Set replicas to 0 in its manifest, and remove any autoscaler";
        Condition::wrong("DeploymentRunning", format!("{has}, which share the group and rebalance it. {fix}"))
    }
}
