//! `evenkeel offsets`: resets and exports a group's offsets through the operator, so it needs no route to Kafka.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use kube::{
    Resource, ResourceExt,
    api::{DeleteParams, ObjectMeta, PostParams},
};
use tokio::time::{Instant, sleep};

use super::{
    cluster::{Cluster, Flags, parse_name, reworded},
    output::{plain, print, table},
};
use crate::api::{
    self, LogPosition, OffsetChange, OffsetReset, ResetGroup, ResetPhase, ResetSpec, ResetStatus, WantedOffset,
};

/// A new leader takes over well within this time. The request is then withdrawn, so that it does not run later, unwatched.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(45);
/// Longer than that, since this machine's clock may differ from the operator's.
const EXPIRES_IN: SignedDuration = SignedDuration::from_mins(30);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
    #[command(flatten)]
    cluster: Flags,
}

#[derive(clap::Subcommand)]
enum What {
    /// Skip or replay records, as in: evenkeel offsets reset orders --by-duration 10m --execute
    Reset(Box<Reset>),
    /// Print the committed offsets, as the file that reset --from-file reads
    Export(Partitions),
}

#[derive(clap::Args)]
struct Partitions {
    /// The ConsumerGroup
    #[arg(value_parser = parse_name)]
    name: String,
    /// A topic, or some of its partitions as in orders:0,5. It may be repeated. The default is all of the group's topics
    #[arg(long, value_name = "TOPIC[:PARTITIONS]", value_parser = |text: &str| api::parse_topic(text).map(|_| text.trim().to_owned()))]
    topic: Vec<String>,
    /// All of the group's topics, which is the default
    #[arg(long, conflicts_with = "topic")]
    all_topics: bool,
    #[command(flatten)]
    cluster: Flags,
}

#[derive(clap::Args)]
struct Reset {
    #[command(flatten)]
    to: Target,
    /// Carry it out. The pods are replaced, and the command returns when the offsets are reset
    #[arg(long)]
    execute: bool,
    /// Only print what would change, which is the default
    #[arg(long, conflicts_with = "execute")]
    dry_run: bool,
    /// Print the new offsets as the file that --from-file reads
    #[arg(long)]
    export: bool,
    #[command(flatten)]
    partitions: Partitions,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Target {
    /// To the first record from this time on, as in 2026-03-01T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = api::parse_time)]
    to_datetime: Option<Timestamp>,
    /// To the first record from this long ago, as in 10m or PT10M
    #[arg(long, value_name = "DURATION", value_parser = api::parse_reset_duration)]
    by_duration: Option<SignedDuration>,
    /// To this offset
    #[arg(long, value_name = "OFFSET", allow_negative_numbers = true, value_parser = parse_number)]
    to_offset: Option<i64>,
    /// By so many records from the last commit. A negative number goes back
    #[arg(long, value_name = "RECORDS", allow_negative_numbers = true, value_parser = parse_number)]
    shift_by: Option<i64>,
    /// To the start of the log
    #[arg(long)]
    to_earliest: bool,
    /// To the end of the log
    #[arg(long)]
    to_latest: bool,
    /// To the present commit
    #[arg(long)]
    to_current: bool,
    /// To the offsets in this file, whose lines read topic,partition,offset
    #[arg(long, value_name = "FILE")]
    from_file: Option<PathBuf>,
}

fn parse_number(text: &str) -> Result<i64, &'static str> {
    text.trim().parse().map_err(|_| "write a whole number")
}

pub async fn run(Args { what, cluster: outer }: Args, earlier: Flags) -> anyhow::Result<()> {
    let (partitions, spec, export) = match what {
        What::Export(partitions) => {
            (partitions, ResetSpec { to: Some(LogPosition::Current), dry_run: true, ..ResetSpec::default() }, None)
        }
        What::Reset(reset) => {
            (reset.partitions, ResetSpec { dry_run: !reset.execute, ..reset.to.spec()? }, Some(reset.export))
        }
    };
    let cluster = partitions.cluster.or(outer).or(earlier).connect().await?;
    let status = request(&cluster, &partitions.name, ResetSpec { topics: partitions.topic, ..spec }).await?;
    let message = plain(&status.message);
    ensure!(matches!(status.phase, ResetPhase::Planned | ResetPhase::Succeeded), "{message}");
    let Some(as_file) = export else { return print(file(&status.partitions, |it| it.from)) };
    print(if as_file { file(&status.partitions, |it| Some(it.to)) } else { changes(&status.partitions) })?;
    match status.phase {
        ResetPhase::Planned if message.is_empty() => eprintln!("Nothing was changed. To reset them, add --execute"),
        ResetPhase::Planned => bail!("{message}"),
        _ => eprintln!("{message}"),
    }
    Ok(())
}

impl Target {
    fn spec(self) -> anyhow::Result<ResetSpec> {
        let positions = [
            (self.to_earliest, LogPosition::Earliest),
            (self.to_latest, LogPosition::Latest),
            (self.to_current, LogPosition::Current),
        ];
        let read = |path: PathBuf| {
            let offsets = super::text::read(&path).and_then(|text| read_offsets(&text));
            offsets.with_context(|| format!("--from-file {}", path.display()))
        };
        Ok(ResetSpec {
            to_datetime: self.to_datetime.map(|time| time.to_string()),
            by_duration: self.by_duration.map(|duration| duration.to_string()),
            to_offset: self.to_offset,
            shift_by: self.shift_by,
            to: positions.into_iter().find_map(|(is_chosen, position)| is_chosen.then_some(position)),
            offsets: self.from_file.map(read).transpose()?,
            ..ResetSpec::default()
        })
    }
}

/// A topic's name holds no comma, space or quote, so a spreadsheet's quotes and semicolons can only be separators.
fn read_offsets(text: &str) -> anyhow::Result<Vec<WantedOffset>> {
    let mut offsets = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let fields =
            line.split([',', ';', '\t']).map(|field| field.trim_matches(|c: char| c.is_whitespace() || c == '"'));
        match fields.collect::<Vec<_>>()[..] {
            ref fields if fields.iter().all(|field| field.is_empty()) => {}
            [_, header, _] if offsets.is_empty() && header.eq_ignore_ascii_case("partition") => {}
            [topic, partition, offset] if let (Ok(partition), Ok(offset)) = (partition.parse(), offset.parse()) => {
                offsets.push(WantedOffset { topic: topic.into(), partition, offset });
            }
            _ => bail!("line {number} is not topic,partition,offset as in orders,5,204"),
        }
    }
    ensure!(!offsets.is_empty(), "it lists no offsets");
    ensure!(offsets.len() <= api::MOST_RESET_PARTITIONS, "it lists more than {} offsets", api::MOST_RESET_PARTITIONS);
    Ok(offsets)
}

fn file(partitions: &[OffsetChange], offset: fn(&OffsetChange) -> Option<i64>) -> String {
    partitions
        .iter()
        .filter_map(|it| Some(format!("{},{},{}\n", plain(&it.topic), it.partition, offset(it)?)))
        .collect()
}

fn changes(partitions: &[OffsetChange]) -> String {
    let rows = partitions.iter().map(|it| {
        let number = |number: Option<i64>| number.map_or("-".into(), |it| it.to_string());
        let moved = |sign: i64| number(it.from.map(|from| it.to.saturating_sub(from).saturating_mul(sign).max(0)));
        [it.topic.clone(), it.partition.to_string(), number(it.from), it.to.to_string(), moved(1), moved(-1)]
    });
    table(["TOPIC", "PARTITION", "OLD-OFFSET", "NEW-OFFSET", "SKIPPED", "READ-AGAIN"], rows)
}

/// Creates the OffsetReset, and waits for its last status. Only one that was carried out is kept.
async fn request(cluster: &Cluster, name: &str, spec: ResetSpec) -> anyhow::Result<ResetStatus> {
    let (group, api) = (cluster.group(name).await?, cluster.api::<OffsetReset>());
    let consumer_group = ResetGroup { name: name.into(), uid: group.uid().unwrap_or_default() };
    let spec = ResetSpec { consumer_group, expires_at: Timestamp::now() + EXPIRES_IN, ..spec };
    let metadata = ObjectMeta {
        generate_name: Some(format!("{name}-")),
        owner_references: group.owner_ref(&()).map(|owner| vec![owner]),
        ..ObjectMeta::default()
    };
    let created = api.create(&PostParams::default(), &OffsetReset { metadata, spec, status: None }).await;
    let name = match created {
        Err(kube::Error::Api(status)) if status.code == 404 => {
            bail!("this cluster has no OffsetResets: upgrade Evenkeel's chart")
        }
        created => created.map_err(reworded)?.name_any(),
    };
    let (mut answered, mut is_running) = (Instant::now(), false);
    let status = loop {
        match api.get_opt(&name).await {
            Ok(None) => bail!("OffsetReset {name} was deleted. The ConsumerGroup's Events say what became of it"),
            Ok(Some(OffsetReset { status: Some(status), .. })) if status.phase != ResetPhase::Running => {
                break Some(status);
            }
            Ok(Some(OffsetReset { status: Some(_), .. })) => {
                if !std::mem::replace(&mut is_running, true) {
                    eprintln!("OffsetReset {name} is under way, and goes on if this command is stopped");
                }
                answered = Instant::now();
            }
            Err(error) if answered.elapsed() > ANSWER_TIMEOUT => {
                return Err(reworded(error).context(format!("to follow it, run: kubectl get offsetreset {name}")));
            }
            Ok(Some(_)) if answered.elapsed() > ANSWER_TIMEOUT => break None,
            _ => {}
        }
        sleep(POLL_INTERVAL).await;
    };
    if status.as_ref().is_none_or(|status| matches!(status.phase, ResetPhase::Planned | ResetPhase::Refused))
        && let Err(error) = api.delete(&name, &DeleteParams::default()).await
    {
        eprintln!("warning: OffsetReset {name} stays: {}", reworded(error));
    }
    status.with_context(|| format!("no operator has answered; to see why, run: evenkeel doctor {}", group.name_any()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exported_file_is_read_back_also_from_a_spreadsheet() {
        let change = |partition, from| OffsetChange { topic: "orders".into(), partition, from, to: 9 };
        let exported = file(&[change(0, Some(7)), change(1, None), change(2, Some(204))], |it| it.from);
        assert_eq!(exported, "orders,0,7\norders,2,204\n");
        let saved = "Topic;Partition;Offset\r\n\"orders\"; 0 ;7\r\n;;\r\n\r\norders;2;\"204\"";
        assert_eq!(read_offsets(saved).unwrap(), read_offsets(&exported).unwrap());
        assert!(read_offsets("orders,0,7\norders,1,1.2E+7").unwrap_err().to_string().contains("line 2"));
        assert!(read_offsets("\n").is_err());
    }
}
