//! How many members an assignor can keep busy, when all subscribe alike. `widths` holds each topic's partition count.

use super::names::{Assignor, Protocol};

impl Assignor {
    /// What clients use unless told otherwise. Range also has the lowest ceiling, so it is the safe guess.
    pub fn default_for(protocol: Option<Protocol>) -> Self {
        if matches!(protocol, Some(Protocol::Consumer | Protocol::Share)) { Self::Uniform } else { Self::Range }
    }

    /// The most members that all get a partition.
    pub fn ceiling(self, widths: &[u32]) -> u32 {
        match self {
            Self::Range => widths.iter().copied().max().unwrap_or(0),
            _ => widths.iter().sum(),
        }
    }

    /// The partitions on the busiest of so many members.
    pub fn busiest_share(self, widths: &[u32], members: u32) -> u32 {
        let members = members.max(1);
        match self {
            // Range splits each topic on its own and gives every remainder to the same first members.
            Self::Range => widths.iter().map(|width| width.div_ceil(members)).sum(),
            _ => widths.iter().sum::<u32>().div_ceil(members),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Assignor::{self, *};

    #[test]
    fn eight_topics_of_ten_fill_ten_members_under_range_and_eighty_otherwise() {
        assert_eq!(Range.ceiling(&[10; 8]), 10);
        for assignor in [RoundRobin, Sticky, CooperativeSticky, Uniform] {
            assert_eq!(assignor.ceiling(&[10; 8]), 80);
        }
    }

    #[test]
    fn range_stacks_the_remainders() {
        assert_eq!(Range.busiest_share(&[12, 6, 3], 12), 3);
        assert_eq!(Sticky.busiest_share(&[12, 6, 3], 12), 2);
    }

    #[test]
    fn a_custom_assignor_is_not_mistaken_for_a_known_one() {
        assert_eq!(Assignor::shown_as("RoundRobinAssigner"), Some(RoundRobin));
        assert_eq!(Assignor::shown_as("stream"), None);
    }
}
