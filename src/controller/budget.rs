//! Reads and writes a resource's PodDisruptionBudget. `step::disruption_budget` decides what it is to be.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use kube::{
    Api, ResourceExt,
    api::ListParams,
    core::{Selector, SelectorExt},
};
use tokio::time::Instant;

use super::{
    kubernetes::{self, Error, call},
    rate_limits::{PollLimiter, PollReservation},
};
use crate::{
    api::{self, ConsumerGroup, Status},
    step::{Write, disruption_budget},
};

/// Budgets are not watched, so this is how long one that is deleted or changed by hand stays so.
const RECHECK_AFTER: Duration = Duration::from_secs(300);
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Budget {
    /// What was wanted when the budget was last read, and when that was.
    checked: Option<(Option<Box<PodDisruptionBudgetSpec>>, Instant)>,
    /// What that read found, until a step's decision about it has been carried out.
    found: Option<Option<Box<PodDisruptionBudget>>>,
    /// A call failed, or someone else's budget has the name.
    must_retry: bool,
    reservation: PollReservation,
    /// The names of the other budgets that cover the pods.
    pub rivals: Vec<String>,
}

impl Budget {
    /// Reads the budget, if it is time to.
    pub async fn refresh(
        &mut self,
        api: &Api<PodDisruptionBudget>,
        group: &ConsumerGroup,
        stored: &Status,
        polls: &PollLimiter,
    ) -> Result<(), Error> {
        let wanted = disruption_budget::wanted(group, stored).map(Box::new);
        let is_due = match &self.checked {
            Some((checked, _)) if *checked != wanted => true,
            Some((_, at)) if self.must_retry || !self.rivals.is_empty() => at.elapsed() > RETRY_AFTER,
            Some((_, at)) => {
                wanted.is_some() && at.elapsed() > RECHECK_AFTER && polls.acquire(&mut self.reservation, false)
            }
            None if wanted.is_some() || stored.observed_generation != group.metadata.generation => true,
            // The last leader may have stored the status of an edit that removed the budget, and died before deleting it.
            None => group.metadata.generation > Some(1) && polls.acquire(&mut self.reservation, false),
        };
        if !is_due {
            return Ok(());
        }
        if wanted.is_none() {
            self.rivals.clear();
        } else if let Ok(all) = call(api.list(&ListParams::default().match_any())).await {
            self.rivals = rivals(group, &all.items);
        }
        let is_wanted = wanted.is_some();
        (self.checked, self.found, self.must_retry) = (Some((wanted, Instant::now())), None, true);
        let found = call(api.get_opt(&group.name_any())).await?.map(Box::new);
        self.must_retry = is_wanted && found.as_ref().is_some_and(|found| !disruption_budget::is_ours(group, found));
        self.found = Some(found);
        Ok(())
    }

    pub fn to_check(&self) -> Option<Option<&PodDisruptionBudget>> {
        self.found.as_ref().map(Option::as_deref)
    }

    /// Carries out what a step has decided about `to_check`.
    pub async fn apply(
        &mut self,
        api: &Api<PodDisruptionBudget>,
        write: Option<&Write<PodDisruptionBudget>>,
    ) -> Result<(), Error> {
        self.found = None;
        let outcome = kubernetes::write(api, write).await;
        self.must_retry |= outcome.is_err();
        outcome
    }
}

/// The budgets, other than the resource's own, that cover its pods. Kubernetes evicts no pod that has two.
pub fn rivals(group: &ConsumerGroup, all: &[PodDisruptionBudget]) -> Vec<String> {
    let name = group.name_any();
    let own = group.spec.template.as_ref().map(|template| template.0["metadata"]["labels"].clone());
    let mut labels: BTreeMap<String, String> = own.and_then(|own| serde_json::from_value(own).ok()).unwrap_or_default();
    labels.insert(api::GROUP_LABEL.into(), name.clone());
    let covers = |budget: &&PodDisruptionBudget| {
        let selector = budget.spec.as_ref().and_then(|spec| spec.selector.clone());
        selector.and_then(|it| Selector::try_from(it).ok()).is_some_and(|selector| selector.matches(&labels))
    };
    all.iter().filter(covers).map(ResourceExt::name_any).filter(|other| *other != name).collect()
}
