//! The sizes of the kernel's socket buffers, which all connections take from one budget.
//!
//! Left alone, the kernel queues megabytes for each connection whose reader is slow, and cgroup v2 charges them to the
//! relay. A lease never shrinks: the peer has been offered that room, and the kernel would drop what it then sent.

use std::cell::Cell;

const KIB: usize = 1 << 10;

/// For one direction of a connection, in bytes as the kernel charges them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Buffers {
    /// On the broker's socket, where it limits the bytes for each round trip.
    pub broker: usize,
    /// On the app's socket, where a round trip takes almost no time.
    pub app: usize,
}

const fn kib(broker: usize, app: usize) -> Buffers {
    Buffers { broker: broker * KIB, app: app * KIB }
}

/// What a connection has with no lease.
pub const LEAST: Buffers = kib(24, 16);
/// Each with how many connections may have it. The first has room for the window that a new socket offers by default.
const FOR_REPLIES: &[(Buffers, usize)] = &[(kib(128, 32), 64), (kib(320, 192), 10), (kib(2048, 1024), 3)];
const FOR_REQUESTS: &[(Buffers, usize)] = &[(kib(192, 64), 32), (kib(1024, 128), 3)];

/// The sizes on offer for one direction, smallest first, each with how many more connections may have it.
pub struct Budget(Vec<(Buffers, Cell<usize>)>);

impl Budget {
    pub fn for_replies() -> Self {
        Self::of(FOR_REPLIES)
    }

    pub fn for_requests() -> Self {
        Self::of(FOR_REQUESTS)
    }

    fn of(tiers: &[(Buffers, usize)]) -> Self {
        Self(tiers.iter().map(|&(buffers, connections)| (buffers, connections.into())).collect())
    }

    pub fn lease(&self) -> Lease<'_> {
        Lease { budget: self, buffers: LEAST.into() }
    }
}

/// One connection's share, which returns to the budget when it is dropped.
pub struct Lease<'a> {
    budget: &'a Budget,
    buffers: Cell<Buffers>,
}

impl Lease<'_> {
    pub fn buffers(&self) -> Buffers {
        self.buffers.get()
    }

    /// Grows until the broker's buffer holds `wanted` bytes, as far as the budget allows. Returns whether it grew.
    pub fn grow(&self, wanted: usize) -> bool {
        let before = self.buffers();
        for (buffers, free) in self.budget.0.iter().filter(|(buffers, _)| buffers.broker > before.broker) {
            if self.buffers().broker >= wanted {
                break;
            }
            if free.get() > 0 {
                free.update(|free| free - 1);
                self.give_back();
                self.buffers.set(*buffers);
            }
            // A larger size is kept for the connections that need it.
            if buffers.broker >= wanted {
                break;
            }
        }
        self.buffers() != before
    }

    fn give_back(&self) {
        if let Some((_, free)) = self.budget.0.iter().find(|(buffers, _)| *buffers == self.buffers()) {
            free.update(|free| free + 1);
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.give_back();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_leases_together_take_under_half_of_the_relays_memory_limit() {
        let budgets = [Budget::for_replies(), Budget::for_requests()];
        let leases: Vec<_> = budgets.iter().flat_map(|budget| (0..1000).map(|_| budget.lease())).collect();
        let grown = leases.iter().filter(|lease| lease.grow(usize::MAX)).map(Lease::buffers);
        let total: usize = grown.map(|buffers| buffers.broker + buffers.app).sum();
        assert!((24 << 20..40 << 20).contains(&total), "{total}");
    }

    #[test]
    fn a_lease_takes_no_more_than_it_needs_and_grows_when_another_has_ended() {
        let budget = Budget::of(&[(kib(100, 1), 1), (kib(200, 2), 1)]);
        let [first, second, third] = [(); 3].map(|()| budget.lease());
        assert!(!first.grow(LEAST.broker));
        assert!(first.grow(50 * KIB) && !second.grow(50 * KIB));
        assert!(second.grow(usize::MAX) && !third.grow(usize::MAX));
        assert_eq!([first.buffers(), second.buffers(), third.buffers()], [kib(100, 1), kib(200, 2), LEAST]);
        drop(second);
        assert!(first.grow(usize::MAX) && third.grow(usize::MAX));
        assert_eq!([first.buffers(), third.buffers()], [kib(200, 2), kib(100, 1)]);
    }
}
