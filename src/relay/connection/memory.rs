//! The bounds on the bytes that the relay holds, whatever the size of the frames and however many stream at once.

use std::cell::RefCell;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::budget::Budget;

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
