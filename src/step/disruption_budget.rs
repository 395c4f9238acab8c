//! The PodDisruptionBudget that a resource asks for.

use k8s_openapi::{
    api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    apimachinery::pkg::{
        apis::meta::v1::{LabelSelector, ObjectMeta},
        util::intstr::IntOrString,
    },
};

use super::{Write, events};
use crate::{
    api::{self, ConsumerGroup, DisruptionBudget, Mode, Status},
    plan::Note,
    render,
};

/// `None` if the resource is to have no budget.
pub fn wanted(group: &ConsumerGroup, stored: &Status) -> Option<PodDisruptionBudgetSpec> {
    group.spec.template.as_ref()?;
    let DisruptionBudget { max_unavailable } = group.spec.disruption_budget.as_ref()?;
    let max_unavailable = match max_unavailable {
        IntOrString::String(text) => {
            text.trim().parse().map_or(IntOrString::String(text.replace(' ', "")), IntOrString::Int)
        }
        count => count.clone(),
    };
    let (min_available, max_unavailable) = match stored.target_replicas {
        // Kubernetes subtracts `maxUnavailable` from `spec.replicas`, which in this mode is only a floor.
        Some(size) if group.spec.scaling.mode == Mode::Floor => {
            let spare = match &max_unavailable {
                IntOrString::Int(pods) => u32::try_from(*pods).unwrap_or(0),
                IntOrString::String(percent) => {
                    size.saturating_mul(percent.trim_end_matches('%').parse().unwrap_or(0)).div_ceil(100)
                }
            };
            (Some(IntOrString::Int(size.saturating_sub(spare) as i32)), None)
        }
        _ => (None, Some(max_unavailable)),
    };
    let match_labels = Some([(api::GROUP_LABEL.into(), group.metadata.name.clone()?)].into());
    Some(PodDisruptionBudgetSpec {
        max_unavailable,
        min_available,
        selector: Some(LabelSelector { match_labels, ..LabelSelector::default() }),
        // Otherwise a waiting successor or a broken pod could block a drain.
        unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
    })
}

/// The write that makes the budget what the resource asks for. `found` is the budget that has the resource's name.
pub(super) fn change(
    group: &ConsumerGroup,
    stored: &Status,
    found: Option<&PodDisruptionBudget>,
) -> Result<Option<Write<PodDisruptionBudget>>, String> {
    let name = group.metadata.name.clone().unwrap_or_default();
    let owner_references = render::owner(group).map(|owner| vec![owner]);
    Ok(match (wanted(group, stored), found) {
        (spec @ Some(_), None) => {
            let labels = Some([(api::GROUP_LABEL.into(), name.clone())].into());
            let metadata = ObjectMeta { name: Some(name), labels, owner_references, ..ObjectMeta::default() };
            Some(Write::Create(Box::new(PodDisruptionBudget { metadata, spec, status: None })))
        }
        (Some(_), Some(found)) if !is_ours(group, found) => {
            return Err(format!("someone else's PodDisruptionBudget is named {name}; delete it, or remove the field"));
        }
        (spec @ Some(_), Some(found)) => {
            let mut updated = PodDisruptionBudget { spec, ..found.clone() };
            updated.metadata.owner_references = owner_references;
            (updated != *found).then(|| Write::Replace(Box::new(updated)))
        }
        (None, Some(found))
            if is_ours(group, found) && found.metadata.owner_references.as_ref().is_some_and(|it| !it.is_empty()) =>
        {
            Some(Write::Delete(Box::new(found.clone())))
        }
        (None, _) => None,
    })
}

/// The label decides and not the owner, so that a copy from a restore is adopted. Two budgets would block every eviction.
pub fn is_ours(group: &ConsumerGroup, budget: &PodDisruptionBudget) -> bool {
    let label = budget.metadata.labels.as_ref().and_then(|labels| labels.get(api::GROUP_LABEL));
    label.is_some() && label == group.metadata.name.as_ref()
}

pub fn failure(why: &str) -> Note {
    events::failure(format!("Cannot apply spec.disruptionBudget: {why}"))
}
