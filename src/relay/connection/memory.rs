//! The limits on the bytes that the relay holds, whatever the size of the frames and however many stream at once.
//!
//! They cover the kernel's socket buffers too. Left alone, the kernel queues megabytes for each connection whose reader
//! is slow, and cgroup v2 charges them to the relay. So all connections take their buffer sizes from one budget.

use std::cell::{Cell, RefCell};

use tokio::sync::{Semaphore, SemaphorePermit};

/// Each connection has one of these in each direction, and a frame that fits takes one read and one write.
pub const SMALL_BUFFER: usize = 4 << 10;
/// For all frames together that have to be looked into further than that.
pub const PARSING_BUDGET: usize = 8 << 20;
const CHUNK: usize = 128 << 10;
const CHUNKS: usize = 16;
/// Each holds up to 1 MiB in the kernel, which it has taken from a socket.
const PIPES: usize = 4;

pub struct Memory {
    parsing: Semaphore,
    pub pipes: Semaphore,
    pub reply_buffers: Budget,
    pub request_buffers: Budget,
    /// Empty until first used.
    chunks: RefCell<Vec<Vec<u8>>>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            parsing: Semaphore::new(PARSING_BUDGET),
            pipes: Semaphore::new(PIPES),
            reply_buffers: Budget::for_replies(),
            request_buffers: Budget::for_requests(),
            chunks: vec![Vec::new(); CHUNKS].into(),
        }
    }
}

impl Memory {
    pub async fn reserve(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        self.parsing.acquire_many(bytes.min(PARSING_BUDGET) as u32).await.ok()
    }

    /// A frame that gets none streams through its small buffer meanwhile, so a stalled one holds up no other.
    pub fn chunk(&self) -> Option<Chunk<'_>> {
        let mut bytes = self.chunks.borrow_mut().pop()?;
        bytes.resize(CHUNK, 0);
        Some(Chunk { bytes, memory: self })
    }
}

/// A large buffer, on loan for one frame.
pub struct Chunk<'a> {
    pub bytes: Vec<u8>,
    memory: &'a Memory,
}

impl Drop for Chunk<'_> {
    fn drop(&mut self) {
        self.memory.chunks.borrow_mut().push(std::mem::take(&mut self.bytes));
    }
}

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

/// What a connection has with no allocation.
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

    pub fn allocate(&self) -> Allocation<'_> {
        Allocation { budget: self, buffers: LEAST.into() }
    }
}

/// One connection's share, which returns to the budget when it is dropped. It never shrinks: the peer has been
/// offered that room, and the kernel would drop what the peer then sent.
pub struct Allocation<'a> {
    budget: &'a Budget,
    buffers: Cell<Buffers>,
}

impl Allocation<'_> {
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

impl Drop for Allocation<'_> {
    fn drop(&mut self) {
        self.give_back();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_allocations_together_take_under_half_of_the_relays_memory_limit() {
        let budgets = [Budget::for_replies(), Budget::for_requests()];
        let allocations: Vec<_> = budgets.iter().flat_map(|budget| (0..1000).map(|_| budget.allocate())).collect();
        let grown = allocations.iter().filter(|allocation| allocation.grow(usize::MAX)).map(Allocation::buffers);
        let total: usize = grown.map(|buffers| buffers.broker + buffers.app).sum();
        assert!((24 << 20..40 << 20).contains(&total), "{total}");
    }

    #[test]
    fn an_allocation_takes_no_more_than_it_needs_and_grows_when_another_has_ended() {
        let budget = Budget::of(&[(kib(100, 1), 1), (kib(200, 2), 1)]);
        let [first, second, third] = [(); 3].map(|()| budget.allocate());
        assert!(!first.grow(LEAST.broker));
        assert!(first.grow(50 * KIB) && !second.grow(50 * KIB));
        assert!(second.grow(usize::MAX) && !third.grow(usize::MAX));
        assert_eq!([first.buffers(), second.buffers(), third.buffers()], [kib(100, 1), kib(200, 2), LEAST]);
        drop(second);
        assert!(first.grow(usize::MAX) && third.grow(usize::MAX));
        assert_eq!([first.buffers(), third.buffers()], [kib(200, 2), kib(100, 1)]);
    }
}
