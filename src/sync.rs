//! Locks.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Our locks guard plain values that are whole at every step, so a panic elsewhere does not spoil them.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
