//! `evenkeel rollout status`.

use std::time::{Duration, Instant};

use anyhow::bail;
use jiff::SignedDuration;
use kube::ResourceExt;
use serde::Serialize;

use crate::{
    api::ConsumerGroup,
    cli::{
        cluster::{Cluster, reworded},
        output::{Format, ReaderGone, plain, print},
    },
};

const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Waiting {
    /// Give up after this long, as in 90s or 5m [default: never]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// With false, look once; the exit code is then 1 unless it is complete
    #[arg(long, short, default_value_t = true, action = clap::ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    watch: bool,
}

/// As in kubectl, zero means never.
fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let text = if text.trim() == "0" { "0s".into() } else { text.trim().to_lowercase() };
    let duration = text.parse::<SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    duration.ok_or("write a time with its unit, as in 90s or 5m")
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
enum State {
    Progressing,
    Complete,
    Stalled,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    state: State,
    revision: Option<String>,
    updated_replicas: u32,
    replicas: u32,
    message: String,
}

fn progress(group: &ConsumerGroup, waited: Duration) -> Progress {
    let (status, revision) = (group.status.clone().unwrap_or_default(), group.spec.revision());
    let holding = |kind: &str, value: &str| status.condition(kind).filter(|it| it.status == value);
    let is_rolling = holding("Reconciling", "True").is_some_and(|it| it.reason != "WaitingForPods");
    // A resize of the operator's own leaves Ready true, and must not hold up a pipeline.
    let (state, message) = match (holding("Stalled", "True"), holding("Ready", "True")) {
        _ if status.observed_generation < group.metadata.generation => {
            (State::Progressing, "Waiting for the operator to see the change")
        }
        (Some(stalled), _) => (State::Stalled, stalled.message.as_str()),
        (None, Some(_)) if !is_rolling => (State::Complete, "The rollout is complete"),
        _ => {
            let (work, deadline) = (holding("Reconciling", "True"), group.spec.rollout.progress_deadline_seconds);
            // With no work under way, as when Kafka cannot be read, the operator keeps no deadline.
            let state =
                if work.is_none() && waited.as_secs() > deadline.into() { State::Stalled } else { State::Progressing };
            let awaited = work.or(holding("Ready", "False"));
            (state, awaited.map_or("Waiting for the first reading of the group", |it| &it.message))
        }
    };
    let updated_replicas = status.updated_replicas.filter(|_| status.revision == revision).unwrap_or(0);
    Progress { state, revision, updated_replicas, replicas: status.replicas.unwrap_or(0), message: plain(message) }
}

pub async fn follow(
    cluster: &Cluster,
    mut group: ConsumerGroup,
    waiting: &Waiting,
    format: Format,
) -> anyhow::Result<()> {
    let (name, began, mut shown) = (group.name_any(), Instant::now(), String::new());
    loop {
        let now = progress(&group, began.elapsed());
        let line = match format {
            Format::Table => format!("{} of {} pods updated. {}", now.updated_replicas, now.replicas, now.message),
            Format::Json => serde_json::to_string(&now)?,
        };
        if line != shown {
            // The exit code must tell of the rollout even if nobody reads on.
            print(&line).or_else(|error| if error.is::<ReaderGone>() { Ok(()) } else { Err(error) })?;
            shown = line;
        }
        match now.state {
            State::Complete => return Ok(()),
            State::Stalled => bail!("the rollout of {name} has stalled. To go back: evenkeel rollout undo {name}"),
            State::Progressing if !waiting.watch => bail!("the rollout of {name} is not complete"),
            State::Progressing if waiting.timeout.is_some_and(|most| !most.is_zero() && began.elapsed() >= most) => {
                bail!("the time is up, and the rollout of {name} goes on")
            }
            State::Progressing => tokio::time::sleep(LOOK_EVERY).await,
        }
        match cluster.api::<ConsumerGroup>().get_opt(&name).await {
            Ok(Some(latest)) if latest.spec.template.is_some() => group = latest,
            Ok(_) => bail!("{name} or its template was deleted"),
            Err(kube::Error::Api(status)) if matches!(status.code, 401 | 403) => bail!("{}", status.message),
            // A pipeline should outlast a restart of the API server.
            Err(error) => eprintln!("warning: {}", reworded(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(observed: i64, conditions: &[(&str, &str, &str)]) -> State {
        let condition = |(kind, status, reason): &(&str, &str, &str)| json!({"type": kind, "status": status, "reason": reason, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let group = json!({
            "metadata": {"generation": 2},
            "spec": {"kafka": {"bootstrapServers": "k"}},
            "status": {"observedGeneration": observed, "conditions": conditions.iter().map(condition).collect::<Vec<_>>()},
        });
        progress(&serde_json::from_value(group).unwrap(), Duration::ZERO).state
    }

    #[test]
    fn an_earlier_generations_verdict_does_not_count() {
        let (ready, stalled) = ([("Ready", "True", "Running")], [("Stalled", "True", "TemplateRefused")]);
        assert_eq!([state(1, &ready), state(1, &stalled)], [State::Progressing; 2]);
        assert_eq!([state(2, &ready), state(2, &stalled)], [State::Complete, State::Stalled]);
    }

    #[test]
    fn a_resize_is_not_waited_for() {
        let during = |reason| state(2, &[("Ready", "True", "Running"), ("Reconciling", "True", reason)]);
        assert_eq!([during("WaitingForPods"), during("RollingOut")], [State::Complete, State::Progressing]);
    }
}
