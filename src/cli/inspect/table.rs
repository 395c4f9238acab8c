//! The report as tables for a terminal.

use std::collections::HashMap;

use comfy_table::{Table, presets};

use super::report::{MemberRow, Report};

pub fn render(report: &Report) -> String {
    let missing = report.missing_topics.iter().map(|(topic, reason)| vec![topic.clone(), reason.clone()]);
    let sections =
        [summary(report), members(report), partitions(report), table(&["MISSING TOPIC", "REASON"], missing.collect())];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn summary(report: &Report) -> Option<String> {
    let lag = report.lag.map_or("unknown".to_owned(), |lag| lag.to_string());
    let blocked = (report.blocked > 0).then(|| format!("{} behind open transactions", report.blocked));
    let lines = [
        ("Group:", Some(report.group.to_owned())),
        ("State:", Some(report.state.to_owned())),
        ("Protocol:", Some(or_dash(report.protocol))),
        ("Assignor:", Some(or_dash(report.assignor))),
        ("Lag:", Some(lag)),
        ("Blocked:", blocked),
        ("Members:", Some(format!("{} ({} idle)", report.members.len(), report.idle_members))),
        ("Max useful members:", Some(or_dash(report.max_useful_members))),
    ];
    table(&[], lines.into_iter().filter_map(|(label, value)| Some(vec![label.to_owned(), value?])).collect())
}

fn members(report: &Report) -> Option<String> {
    let row = |member: &MemberRow| {
        let topics = member.assignment.iter().map(|(topic, numbers)| {
            format!("{topic}:{}", numbers.iter().map(i32::to_string).collect::<Vec<_>>().join(","))
        });
        let assignment = Some(topics.collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty());
        let names = [Some(member.member_id), member.instance_id, Some(member.client_id), Some(member.host)];
        names.into_iter().chain([assignment.as_deref()]).map(or_dash).collect()
    };
    table(&["MEMBER", "INSTANCE", "CLIENT", "HOST", "ASSIGNMENT"], report.members.iter().map(row).collect())
}

fn partitions(report: &Report) -> Option<String> {
    // An instance id is shorter than a member id, and says more.
    let instance_ids: HashMap<_, _> =
        report.members.iter().filter_map(|member| Some((member.member_id, member.instance_id?))).collect();
    let mut header = vec!["TOPIC", "PARTITION", "START", "END", "COMMIT", "LAG", "BLOCKED", "OWNER"];
    if report.partitions.iter().any(|partition| partition.error.is_some()) {
        header.push("ERROR");
    }
    let rows = report.partitions.iter().map(|partition| {
        let mut row = vec![partition.topic.to_owned(), partition.partition.to_string()];
        row.extend(
            [partition.start, partition.end, partition.commit, partition.lag, Some(partition.blocked)].map(or_dash),
        );
        row.push(or_dash(partition.member_id.map(|id| instance_ids.get(id).copied().unwrap_or(id))));
        row.extend(partition.error.map(str::to_owned));
        row
    });
    table(&header, rows.collect())
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

/// Returns `None` if there are no rows.
fn table(header: &[&str], rows: Vec<Vec<String>>) -> Option<String> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    (!rows.is_empty()).then(|| table.trim_fmt())
}

/// Any client can choose its ids, and must not be able to steer the terminal with them.
fn printable(text: &str) -> String {
    let shown = |c: char| if matches!(c, '\'' | '"' | '\\') { c.to_string() } else { c.escape_debug().to_string() };
    text.chars().map(shown).collect()
}
