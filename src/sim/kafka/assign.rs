//! The assignors: one that deals each topic out in order, and one that moves as little as it can.

use super::{group::Kafka, log::Partitions};
use crate::group::names::Assignor;

impl Kafka {
    /// What each member should have, given what each has now.
    pub(super) fn assign(&self, owned: &[Partitions]) -> Vec<Partitions> {
        let wanted: Vec<_> = self.members.iter().map(|it| self.settings_of(it).subscription & self.log.all()).collect();
        match self.settings_of(&self.members[0]).assignor {
            Assignor::Range => self.range(&wanted),
            _ => sticky(&wanted, owned),
        }
    }

    fn range(&self, wanted: &[Partitions]) -> Vec<Partitions> {
        let mut shares = vec![Partitions::NONE; wanted.len()];
        for (_, topic) in self.log.topics() {
            let mut readers: Vec<_> = (0..wanted.len()).filter(|at| wanted[*at].overlaps(topic)).collect();
            readers.sort_by_key(|at| {
                let instance = &self.settings_of(&self.members[*at]).instance;
                (instance.is_none(), instance)
            });
            let mut partitions = topic.each();
            for (rank, reader) in readers.iter().enumerate() {
                let count = topic.count() / readers.len() + usize::from(rank < topic.count() % readers.len());
                shares[*reader] = shares[*reader] | partitions.by_ref().take(count).collect();
            }
        }
        shares
    }
}

fn sticky(wanted: &[Partitions], owned: &[Partitions]) -> Vec<Partitions> {
    let mut shares: Vec<_> = wanted.iter().zip(owned).map(|(wanted, owned)| *wanted & *owned).collect();
    let all: Partitions = wanted.iter().copied().collect();
    let mut counts: Vec<_> = shares.iter().map(|share| share.count()).collect();
    loop {
        let unowned = all - shares.iter().copied().collect();
        let (fewest, most) = (counts.iter().min().unwrap(), counts.iter().max().unwrap());
        if unowned == Partitions::NONE && *most <= fewest + 1 {
            return shares;
        }
        let before = shares.clone();
        for partition in if unowned == Partitions::NONE { all } else { unowned }.each() {
            let readers = (0..wanted.len()).filter(|at| wanted[*at].overlaps(partition));
            let least_loaded = readers.min_by_key(|at| counts[*at]).unwrap();
            match shares.iter().position(|share| share.overlaps(partition)) {
                Some(owner) if counts[owner] <= counts[least_loaded] + 1 => continue,
                Some(owner) => (shares[owner], counts[owner]) = (shares[owner] - partition, counts[owner] - 1),
                None => {}
            }
            (shares[least_loaded], counts[least_loaded]) = (shares[least_loaded] | partition, counts[least_loaded] + 1);
        }
        if shares == before {
            return shares;
        }
    }
}
