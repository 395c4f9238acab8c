//! Replaces the assignment that a group's leader proposes by the operator's placement.
//!
//! Kafka stays the authority on ownership. The placement may be stale, so it is only a wish: whatever it says, every
//! partition that the leader proposed goes to one member that subscribes to it, or is on its way there. The one exception
//! is a partition that the placement isolates, because a record in it would stop any member that got it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::consumers::is_of_seat;
use crate::{
    group::placement::{Partition, Placement, read_partitions},
    kafka::codec::{Edit, Reader, Writer},
    relay::protocol::assignment::{Assignment, Generation, LeadersReply, Subscriber, read_assignments},
};

/// The assignors that only spread partitions. Any other may mean something by its assignment. The last is KafkaJS's.
const KNOWN_ASSIGNORS: [&[u8]; 5] = [b"range", b"roundrobin", b"sticky", COOPERATIVE, b"RoundRobinAssigner"];
const COOPERATIVE: &[u8] = b"cooperative-sticky";

/// `rest` is a SyncGroup from its assignments on. `None` leaves them as they are.
pub fn rewrite_sync(placement: &Placement, reply: &LeadersReply, rest: &[u8], is_flexible: bool) -> Option<Edit> {
    let (generation, mut reader) = (reply.generation()?, Reader::new(rest, is_flexible));
    let listed = read_assignments(&mut reader).ok()?;
    let (count, mut by_member) = (listed.len(), HashMap::<_, _>::from_iter(listed));
    let own: Vec<Assignment> =
        generation.members.iter().map(|member| by_member.remove(member.member_id).unwrap_or_default()).collect();
    // A leader that was told to skip the assignment sends none.
    if count == 0 || count > own.len() || !by_member.is_empty() {
        return None;
    }
    let proposed: Vec<_> = own.iter().map(|assignment| assignment.partitions.clone()).collect();
    let assigned = assign(placement, &generation, &proposed)?;
    let mut out = Writer::new(is_flexible);
    out.structs(generation.members.iter().zip(own).zip(assigned), |out, ((member, own), partitions)| {
        out.string(member.member_id).bytes(&own.write(generation.assignor, &partitions));
    });
    Some(Edit { head: out.finish(), replaces: reader.position() })
}

/// Each member's partitions, sorted. `proposed` holds the leader's own choice for each. `None` if the placement does not
/// apply to this generation.
pub fn assign<'a>(
    placement: &'a Placement,
    generation: &Generation<'a>,
    proposed: &[Vec<Partition<'a>>],
) -> Option<Vec<Vec<Partition<'a>>>> {
    let (members, is_cooperative) = (&generation.members, generation.assignor == COOPERATIVE);
    let is_understood =
        |it: &Subscriber| !it.subscription.has_rack && (!is_cooperative || it.subscription.owned.is_some());
    let by_leader = proposed.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |partition| (*partition, at)));
    let (count, by_leader) = (by_leader.clone().count(), HashMap::<_, _>::from_iter(by_leader));
    let mut all = BTreeSet::from_iter(by_leader.keys().copied());
    if !KNOWN_ASSIGNORS.contains(&generation.assignor) || !members.iter().all(is_understood) || all.len() < count {
        return None;
    }
    let wishes = Wishes::of(placement, members)?;
    let owners = if is_cooperative { owners(members) } else { HashMap::new() };
    // A cooperative leader leaves out the partitions that it wants to move.
    let is_read = |(topic, _): &Partition| members.iter().any(|member| subscribes(member, topic));
    all.extend(owners.keys().filter(|partition| wishes.named.contains(partition) && is_read(partition)));

    let (mut assigned, mut unplaced) = (vec![Vec::new(); members.len()], vec![0_usize; members.len()]);
    let mut by_number = HashMap::<_, HashMap<i32, usize>>::new();
    for of_topic in Vec::from_iter(all).chunk_by(|one, next| one.0 == next.0) {
        let readers: Vec<_> = (0..members.len()).filter(|at| subscribes(&members[*at], of_topic[0].0)).collect();
        // Range keeps partition N of topics together that have the same width and readers, and joins rely on that.
        let partners = by_number.entry((of_topic.len(), readers.clone())).or_default();
        for partition in of_topic {
            let can_read = |member: &usize| readers.binary_search(member).is_ok();
            let owner = owners.get(partition).copied();
            if wishes.isolated.contains(partition) {
                let placed = wishes.next.get(partition).copied().filter(can_read);
                let is_free_for = |member: &usize| owner.is_none_or(|owner| owner == Some(*member));
                placed.into_iter().filter(is_free_for).for_each(|member| assigned[member].push(*partition));
                continue;
            }
            let last = wishes.last.get(partition).copied().filter(can_read);
            // A member that did not rejoin in time is listed with what it owned a generation earlier.
            let may_hold_it = |member: &usize| {
                let generation_shown = members[*member].subscription.generation;
                is_cooperative
                    && owner.is_none()
                    && generation_shown.is_some_and(|it| it != generation.number.wrapping_sub(1))
            };
            // A sticky leader would take a partition that the placement does not know from any other member, again and again.
            let leaders_choice =
                if wishes.named.contains(partition) { None } else { by_leader.get(partition).copied() };
            let wanted = (partners.get(&partition.1).copied())
                .or(last.filter(may_hold_it))
                .or(wishes.next.get(partition).copied().filter(can_read))
                .or(owner.flatten().filter(can_read))
                .or(last)
                .or(leaders_choice.filter(can_read));
            let member = match wanted {
                Some(member) => member,
                None => {
                    let least_burdened = *readers.iter().min_by_key(|at| (wishes.is_to_idle[**at], unplaced[**at]))?;
                    unplaced[least_burdened] += 1;
                    least_burdened
                }
            };
            if generation.assignor == b"range" {
                partners.insert(partition.1, member);
            }
            // If another member owns it, that one gives it up and rejoins, and the second round hands it out.
            if owner.is_none_or(|owner| owner == Some(member)) {
                assigned[member].push(*partition);
            }
        }
    }
    Some(assigned)
}

fn subscribes(member: &Subscriber, topic: &str) -> bool {
    member.subscription.topics.binary_search(&topic).is_ok()
}

/// For each partition that some member claims, the one that got it in the latest generation. `None` if two did.
fn owners<'a>(members: &[Subscriber<'a>]) -> HashMap<Partition<'a>, Option<usize>> {
    let mut claims = HashMap::new();
    for (at, Subscriber { subscription, .. }) in members.iter().enumerate() {
        for partition in subscription.owned.iter().flatten() {
            let (generation, owner) = claims.entry(*partition).or_insert((subscription.generation, Some(at)));
            if subscription.generation > *generation {
                (*generation, *owner) = (subscription.generation, Some(at));
            } else if subscription.generation == *generation && *owner != Some(at) {
                *owner = None;
            }
        }
    }
    claims.into_iter().map(|(partition, (_, owner))| (partition, owner)).collect()
}

/// The placement, in terms of one generation's members.
struct Wishes<'a> {
    /// The member that is to have a partition, and the one that is to give it up.
    next: HashMap<Partition<'a>, usize>,
    last: HashMap<Partition<'a>, usize>,
    /// All the partitions in the placement, also those of members that have gone.
    named: HashSet<Partition<'a>>,
    isolated: HashSet<Partition<'a>>,
    is_to_idle: Vec<bool>,
}

impl<'a> Wishes<'a> {
    /// `None` if the placement does not provide for some member, which would then get nothing.
    fn of(placement: &'a Placement, members: &[Subscriber]) -> Option<Self> {
        let by_id: BTreeMap<_, _> = members.iter().enumerate().map(|(at, member)| (member.instance_id, at)).collect();
        let members_of = |seat: &'a str| {
            let alike = by_id.range(seat..).take_while(move |(id, _)| id.starts_with(seat));
            alike.filter(move |(id, _)| !seat.is_empty() && is_of_seat(seat, id)).map(|(_, at)| *at)
        };
        let lists = placement.members.iter().flat_map(|member| [&member.partitions, &member.gives_up]);
        let named = lists.flat_map(|list| read_partitions(list)).collect();
        let mut wishes = Self {
            next: HashMap::new(),
            last: HashMap::new(),
            named,
            isolated: read_partitions(&placement.isolated).collect(),
            is_to_idle: vec![false; members.len()],
        };
        placement.empty_seats.iter().flat_map(|seat| members_of(seat)).for_each(|at| wishes.is_to_idle[at] = true);
        let mut is_provided_for = wishes.is_to_idle.clone();
        for of_seat in placement.members.chunk_by(|one, next| one.seat == next.seat) {
            for (placed, at) in of_seat.iter().zip(members_of(&of_seat[0].seat)) {
                is_provided_for[at] = true;
                wishes.next.extend(read_partitions(&placed.partitions).map(|partition| (partition, at)));
                wishes.last.extend(read_partitions(&placed.gives_up).map(|partition| (partition, at)));
            }
        }
        is_provided_for.iter().all(|it| *it).then_some(wishes)
    }
}
