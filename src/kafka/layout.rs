//! Which topics exist, and who leads their partitions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    address::Address,
    client::Client,
    codec::Code,
    error::{Error, Kind},
    messages::cluster::{Metadata, MetadataReply, TopicMetadata},
};
use crate::group::source::{TopicPattern, is_streams_changelog};

const MAX_PARTITIONS_PER_GROUP: usize = 100_000;

#[derive(Default)]
pub struct Wanted {
    pub names: BTreeSet<String>,
    /// With the group's id, since a Kafka Streams app does not read its own changelogs as input.
    pub matching: Option<(TopicPattern, String)>,
}

/// Each partition's leader, in order.
pub type Leaders = [Option<Address>];

/// One group's topics.
#[derive(Default)]
pub struct Selection<'a> {
    pub cluster_id: Option<String>,
    pub found: BTreeMap<&'a str, &'a Leaders>,
    /// With the reason.
    pub missing: BTreeMap<String, String>,
}

struct Topic {
    internal: bool,
    leaders: Result<Vec<Option<Address>>, Code>,
}

#[derive(Default)]
pub struct Layout {
    cluster_id: Option<String>,
    topics: HashMap<String, Topic>,
    listing_failure: Option<Error>,
    naming_failure: Option<Error>,
}

impl Layout {
    pub async fn read(client: &Client, wanted: &[Wanted]) -> Self {
        let mut layout = Self::default();
        if wanted.iter().any(|wanted| wanted.matching.is_some()) {
            layout.listing_failure = layout.add(client, &Metadata::AllTopics).await.err();
        }
        // Only asking by name tells a topic that does not exist from one that is hidden from us.
        let names = wanted.iter().flat_map(|wanted| &wanted.names);
        let names: BTreeSet<_> =
            names.filter(|name| is_topic_name(name) && !layout.topics.contains_key(*name)).collect();
        if !names.is_empty() {
            let request = Metadata::Topics(names.into_iter().cloned().collect());
            layout.naming_failure = layout.add(client, &request).await.err();
        }
        layout
    }

    async fn add(&mut self, client: &Client, request: &Metadata) -> Result<(), Error> {
        let MetadataReply { cluster_id, brokers, topics } =
            client.any_broker(|broker| async move { broker.call(request).await }).await?;
        self.cluster_id = cluster_id;
        client.discovered(brokers.values());
        for TopicMetadata { name, internal, leaders, .. } in
            topics.into_iter().filter(|topic| is_topic_name(&topic.name))
        {
            self.topics.insert(name, Topic { internal, leaders: leaders.map(|leaders| in_order(&leaders, &brokers)) });
        }
        Ok(())
    }

    pub fn select(&self, wanted: &Wanted) -> Result<Selection<'_>, Error> {
        let mut selection = Selection { cluster_id: self.cluster_id.clone(), ..Selection::default() };
        if let Some((pattern, group)) = &wanted.matching {
            self.listing_failure.clone().map_or(Ok(()), Err)?;
            for (name, topic) in self.topics.iter().filter(|(name, topic)| !topic.internal && pattern.matches(name)) {
                // These were not in the listing: another group asked for them by name.
                let is_unlisted =
                    matches!(topic.leaders, Err(Code::UNKNOWN_TOPIC_OR_PARTITION | Code::TOPIC_AUTHORIZATION_FAILED));
                if !is_unlisted && !is_streams_changelog(group, name) {
                    selection.add(name, topic);
                }
            }
        }
        for name in &wanted.names {
            match (self.topics.get_key_value(name), &self.naming_failure) {
                (Some((name, topic)), _) => selection.add(name, topic),
                (None, _) if !is_topic_name(name) => selection.miss(name, Code::INVALID_TOPIC_EXCEPTION),
                (None, Some(failure)) => return Err(failure.clone()),
                (None, None) => selection.miss(name, Code::UNKNOWN_TOPIC_OR_PARTITION),
            }
        }
        if selection.found.values().map(|leaders| leaders.len()).sum::<usize>() > MAX_PARTITIONS_PER_GROUP {
            let text = format!("the group's topics have more than {MAX_PARTITIONS_PER_GROUP} partitions");
            return Err(Error::new(Kind::TooLarge, text));
        }
        Ok(selection)
    }
}

impl<'a> Selection<'a> {
    fn add(&mut self, name: &'a str, topic: &'a Topic) {
        match &topic.leaders {
            Ok(leaders) if leaders.is_empty() => self.miss(name, Code::LEADER_NOT_AVAILABLE),
            Ok(leaders) => drop(self.found.insert(name, leaders)),
            Err(code) => self.miss(name, *code),
        }
    }

    fn miss(&mut self, name: &str, code: Code) {
        let reason = match code {
            Code::UNKNOWN_TOPIC_OR_PARTITION => "the topic does not exist".to_owned(),
            Code::TOPIC_AUTHORIZATION_FAILED => "the Describe ACL on the topic is missing".to_owned(),
            Code::INVALID_TOPIC_EXCEPTION => {
                "a topic's name has up to 249 letters, digits, '.', '_' and '-'".to_owned()
            }
            code => format!("the topic is not available ({code})"),
        };
        self.missing.insert(name.to_owned(), reason);
    }
}

/// The width is the number of entries that came, never the highest number that they claim.
fn in_order(leaders: &[(i32, i32)], brokers: &HashMap<i32, Address>) -> Vec<Option<Address>> {
    let mut ordered = vec![None; leaders.len()];
    for (number, leader) in leaders {
        if let Some(slot) = usize::try_from(*number).ok().and_then(|number| ordered.get_mut(number)) {
            *slot = brokers.get(leader).cloned();
        }
    }
    ordered
}

/// Names also come from members' subscriptions. One that a broker cannot parse would fail the whole batch.
fn is_topic_name(name: &str) -> bool {
    (1..=249).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
}
