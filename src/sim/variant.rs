//! What only some runs have. It is drawn apart from the rest, so that a seed without any of it tells the same story.

use super::chance::Chance;

#[derive(Clone, Copy, Debug, Default)]
pub struct Variant {
    /// Revisions may have a relay.
    pub relays: bool,
    /// A NetworkPolicy keeps the operator from calling them.
    pub blocks_calls: bool,
    /// The app does not put its pod's name in its client id.
    pub fixed_client_id: bool,
    /// Warm pods can be held, and their gates report the app's exit. The first release's do neither.
    pub hooks: bool,
    /// Another sidecar takes 5 s to stop.
    pub proxies: bool,
    /// A seat's pods cannot coexist.
    pub exclusive: bool,
    /// A lost node's pods are marked as not Ready long before they are evicted, and it stays away for longer.
    pub long_outages: bool,
}

impl Variant {
    pub fn of(seed: u64) -> Self {
        let mut chance = Chance::new(!seed);
        Self {
            relays: chance.percent(35),
            blocks_calls: chance.percent(20),
            fixed_client_id: chance.percent(15),
            hooks: chance.percent(80),
            proxies: chance.percent(15),
            exclusive: chance.percent(10),
            long_outages: chance.percent(50),
        }
    }
}
