//! Spreads partitions over members by their load, so that the busiest member has as little to do as it can.
//!
//! Every move costs a pause. So it starts from the present owners, and moves as few partitions as will do, from the
//! busiest member first.

use std::collections::{BTreeSet, BinaryHeap, HashMap};

/// A member may stay this far above an even spread.
const SLACK: f64 = 1.03;
/// An exchange moves several partitions, so it must take this share off the busier member.
const WORTH_AN_EXCHANGE: f64 = 0.01;
/// An exchange is looked for among so many of the least busy members, and of the busy one's largest partitions.
const PARTNERS_TRIED: usize = 8;
const UNITS_TRIED: usize = 12;

/// One partition, or several that stay together.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    /// As a share of what a member of the usual speed can handle.
    pub load: f64,
    pub readers: usize,
    pub owner: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// As a share of the usual speed.
    pub speed: f64,
    pub subscription: usize,
}

pub struct Packing<'a> {
    units: &'a [Unit],
    members: &'a [Member],
    /// By `Unit::readers`, and then by `Member::subscription`.
    may_read: &'a [Vec<bool>],
    /// By member: its units in rising order of load, and their sum.
    held: Vec<Vec<usize>>,
    loads: Vec<f64>,
    /// The members that have the same speed and subscription, each kind in rising order of load.
    kinds: Vec<BTreeSet<(u64, usize)>>,
    kind_of: Vec<usize>,
}

/// `unit` goes from a busy member to `partner`, which gives these back.
struct Exchange {
    unit: usize,
    partner: usize,
    returned: Vec<usize>,
    /// The utilisation of the busier of the two afterwards.
    peak: f64,
}

impl<'a> Packing<'a> {
    /// Every unit stays with its owner. Those that have none are dealt out, the largest first.
    pub fn new(units: &'a [Unit], members: &'a [Member], may_read: &'a [Vec<bool>]) -> Self {
        let (mut numbers, mut kinds, mut kind_of) = (HashMap::new(), Vec::<BTreeSet<_>>::new(), Vec::new());
        for (at, member) in members.iter().enumerate() {
            let kind = *numbers.entry((member.speed.to_bits(), member.subscription)).or_insert(kinds.len());
            kinds.resize_with(kinds.len().max(kind + 1), BTreeSet::new);
            kinds[kind].insert((0, at));
            kind_of.push(kind);
        }
        let (held, loads) = (vec![Vec::new(); members.len()], vec![0.0; members.len()]);
        let mut packing = Self { units, members, may_read, held, loads, kinds, kind_of };
        let mut rising: Vec<_> = (0..units.len()).collect();
        rising.sort_by(|one, other| units[*one].load.total_cmp(&units[*other].load));
        let mut unowned = Vec::new();
        for unit in rising {
            match units[unit].owner.filter(|owner| packing.may_read(*owner, unit)) {
                Some(owner) => packing.give(unit, owner),
                None => unowned.push(unit),
            }
        }
        for unit in unowned.into_iter().rev() {
            let after = |member: &usize| packing.utilisation_with(*member, units[unit].load);
            let readers = packing.least_busy(1).filter(|member| packing.may_read(*member, unit));
            if let Some(member) = readers.min_by(|one, other| after(one).total_cmp(&after(other))) {
                packing.give(unit, member);
            }
        }
        packing
    }

    /// The share of its time that the member works.
    pub fn utilisation(&self, member: usize) -> f64 {
        self.utilisation_with(member, 0.0)
    }

    pub fn busiest(&self) -> f64 {
        (0..self.members.len()).map(|member| self.utilisation(member)).fold(0.0, f64::max)
    }

    /// By unit. `None` for one that no member may read.
    pub fn owners(&self) -> Vec<Option<usize>> {
        let mut owners = vec![None; self.units.len()];
        for (member, units) in self.held.iter().enumerate() {
            units.iter().for_each(|unit| owners[*unit] = Some(member));
        }
        owners
    }

    /// Evens out the load, but leaves alone a member that works no more than `comfortable` of its time.
    pub fn balance(mut self, comfortable: f64) -> Self {
        let level = self.even_level();
        let goal = (level * SLACK).max(comfortable);
        let entry = |packing: &Self, member: usize| (packing.utilisation(member).to_bits(), member);
        let mut queue: BinaryHeap<_> = (0..self.members.len()).map(|member| entry(&self, member)).collect();
        // Each exchange lowers the load of the busier of two members, so this bound is only a safeguard.
        let mut exchanges_left = 4 * self.units.len();
        while exchanges_left > 0
            && let Some(queued @ (_, busy)) = queue.pop()
        {
            if queued != entry(&self, busy) || self.utilisation(busy) <= goal {
                continue;
            }
            let Some(Exchange { unit, partner, returned, .. }) =
                self.best_move(busy, goal).or_else(|| self.best_exchange(busy))
            else {
                continue;
            };
            self.transfer(unit, busy, partner);
            returned.into_iter().for_each(|unit| self.transfer(unit, partner, busy));
            queue.extend([entry(&self, busy), entry(&self, partner)]);
            exchanges_left -= 1;
        }
        self.employ_idle_members();
        self
    }

    /// The utilisation of every member under a perfect spread, leaving aside those that one unit fills by itself.
    fn even_level(&self) -> f64 {
        let mut loads: Vec<_> = self.units.iter().map(|unit| unit.load).collect();
        loads.sort_by(f64::total_cmp);
        let mut load: f64 = loads.iter().sum();
        let mut speed: f64 = self.members.iter().map(|member| member.speed).sum();
        while let Some(largest) = loads.pop_if(|largest| speed > 1.0 && *largest > load / speed) {
            (load, speed) = (load - largest, speed - 1.0);
        }
        load / speed
    }

    /// The smallest unit that brings the member down to the goal or, if none does or fits, the one that helps most.
    fn best_move(&self, busy: usize, goal: f64) -> Option<Exchange> {
        let (held, excess) = (&self.held[busy], self.loads[busy] - goal * self.members[busy].speed);
        let to_partner = |partner: usize| {
            let readable = |unit: &&usize| self.may_read(partner, **unit);
            let from = |load: f64| held.partition_point(|unit| self.units[*unit].load < load);
            let exchange = |unit: &usize| self.exchange(busy, *unit, partner, Vec::new());
            let enough = held[from(excess)..].iter().find(readable).map(exchange).filter(|it| it.peak <= goal);
            let (below, above) = held.split_at(from(self.load_to_even_out(busy, partner)));
            let nearest = below.iter().rfind(readable).into_iter().chain(above.iter().find(readable));
            enough.or_else(|| best(nearest.map(exchange)))
        };
        best(self.least_busy(1).filter(|partner| *partner != busy).filter_map(to_partner))
            .filter(|it| it.peak < self.utilisation(busy) * (1.0 - f64::EPSILON.sqrt()))
    }

    /// Where no unit can move by itself, a large one may still go in return for one or several smaller ones.
    fn best_exchange(&self, busy: usize) -> Option<Exchange> {
        let mut found = Vec::new();
        for partner in self.least_busy(PARTNERS_TRIED).filter(|it| self.utilisation(*it) < self.utilisation(busy)) {
            let largest = self.held[busy].iter().rev().take(UNITS_TRIED);
            for &unit in largest.filter(|unit| self.may_read(partner, **unit)) {
                let mut wanted = self.units[unit].load - self.load_to_even_out(busy, partner);
                let returnable = || self.held[partner].iter().copied().filter(|other| self.may_read(busy, *other));
                let just_above = returnable().find(|other| self.units[*other].load >= wanted);
                let fits = |other: &usize| {
                    let fits = self.units[*other].load <= wanted;
                    wanted -= if fits { self.units[*other].load } else { 0.0 };
                    fits
                };
                let just_below: Vec<_> = returnable().rev().filter(fits).collect();
                found.extend([Vec::from_iter(just_above), just_below].map(|it| self.exchange(busy, unit, partner, it)));
            }
        }
        best(found.into_iter()).filter(|it| it.peak < self.utilisation(busy) * (1.0 - WORTH_AN_EXCHANGE))
    }

    fn employ_idle_members(&mut self) {
        for idle in 0..self.members.len() {
            if !self.held[idle].is_empty() {
                continue;
            }
            let smallest_of =
                |member: usize| Some((member, *self.held[member].iter().find(|it| self.may_read(idle, **it))?));
            let donors = (0..self.members.len()).filter(|member| self.held[*member].len() > 1).filter_map(smallest_of);
            if let Some((donor, unit)) = donors.max_by_key(|(member, _)| self.utilisation(*member).to_bits()) {
                self.transfer(unit, donor, idle);
            }
        }
    }

    fn exchange(&self, busy: usize, unit: usize, partner: usize, returned: Vec<usize>) -> Exchange {
        let load = self.units[unit].load - returned.iter().map(|other| self.units[*other].load).sum::<f64>();
        let peak = self.utilisation_with(busy, -load).max(self.utilisation_with(partner, load));
        Exchange { unit, partner, returned, peak }
    }

    fn load_to_even_out(&self, busy: usize, partner: usize) -> f64 {
        let (one, other) = (self.members[busy].speed, self.members[partner].speed);
        (self.loads[busy] * other - self.loads[partner] * one) / (one + other)
    }

    fn utilisation_with(&self, member: usize, more: f64) -> f64 {
        (self.loads[member] + more) / self.members[member].speed
    }

    /// So many of each kind.
    fn least_busy(&self, count: usize) -> impl Iterator<Item = usize> {
        self.kinds.iter().flat_map(move |kind| kind.iter().take(count)).map(|(_, member)| *member)
    }

    fn may_read(&self, member: usize, unit: usize) -> bool {
        self.may_read[self.units[unit].readers][self.members[member].subscription]
    }

    fn transfer(&mut self, unit: usize, from: usize, to: usize) {
        if let Some(at) = self.held[from].iter().rposition(|held| *held == unit) {
            self.held[from].remove(at);
        }
        self.add_load(from, -self.units[unit].load);
        self.give(unit, to);
    }

    fn give(&mut self, unit: usize, member: usize) {
        let load = self.units[unit].load;
        let at = self.held[member].partition_point(|held| self.units[*held].load <= load);
        self.held[member].insert(at, unit);
        self.add_load(member, load);
    }

    /// The bits of a number that is not negative sort as the number does.
    fn add_load(&mut self, member: usize, load: f64) {
        let kind = &mut self.kinds[self.kind_of[member]];
        kind.remove(&(self.loads[member].to_bits(), member));
        self.loads[member] = (self.loads[member] + load).abs();
        kind.insert((self.loads[member].to_bits(), member));
    }
}

fn best(exchanges: impl Iterator<Item = Exchange>) -> Option<Exchange> {
    exchanges.min_by(|one, other| one.peak.total_cmp(&other.peak))
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const USUAL: Member = Member { speed: 1.0, subscription: 0 };

    fn units(by_member: &[&[f64]]) -> Vec<Unit> {
        let of_member = |(at, loads): (usize, &&[f64])| -> Vec<_> {
            loads.iter().map(|load| Unit { load: *load, readers: 0, owner: Some(at) }).collect()
        };
        by_member.iter().enumerate().flat_map(of_member).collect()
    }

    /// The busiest member's utilisation, and how many units have moved.
    fn balanced(units: &[Unit], members: &[Member]) -> (f64, usize) {
        let may_read = [vec![true]];
        let packing = Packing::new(units, members, &may_read).balance(0.0);
        let moved = packing.owners().iter().zip(units).filter(|(owner, unit)| **owner != unit.owner).count();
        ((packing.busiest() * 100.0).round() / 100.0, moved)
    }

    #[test]
    fn a_hot_partition_gets_a_member_to_itself_and_stays_where_it_is() {
        assert_eq!(balanced(&units(&[&[0.8, 0.1, 0.1], &[0.1; 3], &[0.1; 3]]), &[USUAL; 3]), (0.8, 2));
    }

    #[test]
    fn an_even_spread_is_left_alone_and_a_new_member_takes_only_its_share() {
        assert_eq!(balanced(&units(&[&[0.1; 4], &[0.1; 4], &[0.1; 4]]), &[USUAL; 3]), (0.4, 0));
        assert_eq!(balanced(&units(&[&[0.1; 4], &[0.1; 4], &[0.1; 4]]), &[USUAL; 4]), (0.3, 3));
    }

    #[test]
    fn two_large_partitions_are_parted_although_no_member_has_room_for_one() {
        assert_eq!(balanced(&units(&[&[0.55, 0.55], &[0.05; 14]]), &[USUAL; 2]).0, 0.9);
    }

    #[test]
    fn a_slow_member_gets_less() {
        let members = [Member { speed: 0.5, ..USUAL }, USUAL, USUAL];
        assert_eq!(balanced(&units(&[&[0.1; 7], &[0.1; 7], &[0.1; 6]]), &members), (0.8, 3));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_unit_gets_a_reader_and_the_busiest_member_has_no_more_than_before(
            drawn in vec((0.001..1.0, 0..2_usize, any::<prop::sample::Index>()), 1..60),
            members in vec((prop::sample::select(&[1.0, 1.0, 0.5][..]), 0..2_usize), 0..10),
        ) {
            // The second subscription lacks the second topic.
            let may_read = [vec![true, true], vec![true, false]];
            let members = members.into_iter().map(|(speed, subscription)| Member { speed, subscription });
            let members: Vec<_> = members.chain([USUAL]).collect();
            let unit = |(load, readers, owner): (f64, usize, prop::sample::Index)| {
                Unit { load, readers, owner: Some(owner.index(members.len())) }
            };
            let units: Vec<_> = drawn.into_iter().map(unit).collect();
            let before = Packing::new(&units, &members, &may_read).busiest();
            let after = Packing::new(&units, &members, &may_read).balance(0.0);
            for (unit, owner) in units.iter().zip(after.owners()) {
                prop_assert!(owner.is_some_and(|owner| may_read[unit.readers][members[owner].subscription]));
            }
            prop_assert!(after.busiest() <= before + 1e-9, "{} after {before}", after.busiest());
        }
    }

    #[test]
    #[ignore = "a benchmark: make bench-scaling"]
    fn print_packing_time() {
        let (members, may_read) = (vec![USUAL; 1000], [vec![true]]);
        let zipf = |number: usize| 1.0 / (number as f64 * 7919.0 % 10_000.0 + 1.0).powf(0.5) * 4.0;
        type Owner = fn(usize) -> Option<usize>;
        let starts: [(&str, Owner); 4] = [
            ("no owners", |_| None),
            ("ten partitions on each member", |number| Some(number / 10)),
            ("half of the members", |number| Some(number / 20)),
            ("one member", |_| Some(0)),
        ];
        for (name, owner) in starts {
            let units: Vec<_> =
                (0..10_000).map(|at| Unit { load: zipf(at).min(0.8), readers: 0, owner: owner(at) }).collect();
            let began = Instant::now();
            let packing = Packing::new(&units, &members, &may_read).balance(0.0);
            let (took, over_even) = (began.elapsed(), packing.busiest() / packing.even_level());
            println!(
                "10,000 partitions on 1,000 members, from {name}: {took:.1?}; the busiest has {over_even:.2} of an even share"
            );
        }
    }
}
