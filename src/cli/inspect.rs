//! `evenkeel inspect`: one snapshot of one group.

mod report;
mod table;

use std::{
    io::{self, Write},
    sync::Arc,
};

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;

use self::report::Report;
use super::{
    access::Access,
    output::{Format, print},
};
use crate::{
    group::{
        names::{IsolationLevel, OffsetReset},
        snapshot::{Snapshot, State},
        source::{Query, TopicPattern, Topics},
    },
    kafka::{Endpoint, read_once},
};

#[derive(clap::Args)]
pub struct Args {
    /// The group's id
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    group: String,

    /// A topic to read; repeat it for several [default: what the members subscribe to, or else what has commits]
    #[arg(long = "topic", value_name = "NAME", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    topics: Vec<String>,

    /// Read every topic whose whole name matches this regular expression
    #[arg(long, value_name = "RE", conflicts_with = "topics")]
    topic_pattern: Option<TopicPattern>,

    /// The consumers' isolation.level: ReadCommitted or ReadUncommitted
    #[arg(long, value_name = "LEVEL", default_value_t)]
    isolation_level: IsolationLevel,

    /// The consumers' auto.offset.reset, for partitions with no commit: Earliest or Latest
    #[arg(long, value_name = "POLICY", default_value_t)]
    offset_reset: OffsetReset,

    /// How to print the group
    #[arg(short, long, value_name = "FORMAT", default_value = "table", ignore_case = true)]
    output: Format,

    #[command(flatten)]
    access: Access,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (servers, security) = args.access.resolve().unwrap_or_else(|mistake| {
        clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{mistake:#}\n")).exit()
    });
    let endpoint = Endpoint { servers, namespace: None, security: Arc::new(security) };
    let snapshot =
        read_once(endpoint, query(&args)).await.with_context(|| format!("cannot read group {:?}", args.group))?;
    let report = Report::new(&args.group, &snapshot);
    let text = match args.output {
        Format::Table => table::render(&report),
        Format::Json => serde_json::to_string_pretty(&report)?,
    };
    print(text)?;
    if let Some(hint) = hint(&args, &snapshot) {
        writeln!(io::stderr(), "hint: {hint}").ok();
    }
    Ok(())
}

fn query(args: &Args) -> Query {
    let topics = match &args.topic_pattern {
        Some(pattern) => Topics::Matching(pattern.clone()),
        None if args.topics.is_empty() => Topics::Subscribed,
        None => Topics::Named(args.topics.clone()),
    };
    let Args { isolation_level, offset_reset, .. } = *args;
    Query { group_id: args.group.clone(), topics, isolation_level, offset_reset }
}

fn hint(args: &Args, snapshot: &Snapshot) -> Option<String> {
    let mut partitions = snapshot.topics.values().flatten();
    let skips_records = args.offset_reset == OffsetReset::Latest
        && partitions.any(|partition| partition.commit.is_none() && partition.start < partition.end);
    if snapshot.state == State::Dead {
        Some(format!("the cluster has no consumer group {:?}; check the id, or start a consumer", args.group))
    } else if skips_records {
        Some("partitions with no commit count as read; pass --offset-reset earliest if the consumers use that".into())
    } else if let Some(topic) = snapshot.topics_without_read.first() {
        Some(format!("without the Read ACL on {topic}, a transaction's marker counts as a record of lag"))
    } else if !snapshot.topics.is_empty() || !snapshot.missing_topics.is_empty() {
        None
    } else if let Some(pattern) = &args.topic_pattern {
        Some(format!("no topic matches {:?}; a pattern must match the whole name", pattern.as_str()))
    } else {
        Some("the group shows no subscription and has no commits; name its topics with --topic".to_owned())
    }
}
