//! What the brokers have shown of the workload's pods, if a ConsumerGroup has observed them. That beats any setting.

use serde_json::Value;

use super::{draft::Draft, fields::text};
use crate::api::JoinedGroups;

pub fn carry(workload: &Value, draft: &mut Draft) {
    let name = text(&workload["metadata"]["name"]).unwrap_or_default();
    let observer = draft.objects.find("ConsumerGroup", &name, draft.namespace);
    let found =
        observer.and_then(|it| serde_json::from_value::<JoinedGroups>(it["status"]["joinedGroups"].clone()).ok());
    let groups = found.map(|found| found.groups).unwrap_or_default();
    groups.iter().for_each(|group| draft.note(group.describe()));
    let of_consumers: Vec<_> = groups.iter().filter(|group| group.consumer_protocol().is_some()).collect();
    let wanted = draft.args.group.as_deref().map(|id| id.trim().to_owned()).or(text(draft.get("groupId")));
    let own = match (wanted, &of_consumers[..]) {
        (_, []) => return,
        (None, [only]) => Some(only),
        (wanted, all) => all.iter().find(|group| Some(&group.id) == wanted.as_ref()),
    };
    let Some(own) = own else {
        let ids = Vec::from_iter(of_consumers.iter().map(|group| format!("{:?}", group.id))).join(", ");
        return draft.lacks_group(format!("the group's id: the brokers show the pods in {ids}; pass one as --group"));
    };
    draft.set("groupId", Some(own.id.as_str()));
    draft.set("consumer.protocol", own.consumer_protocol().map(|protocol| protocol.to_string()));
    of_consumers.iter().filter(|group| group.id != own.id).for_each(|group| draft.add_group(&group.id));
    draft.knows_groups = true;
}
