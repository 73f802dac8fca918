//! Shares the cores among the cells of projects, whose build tools run jobs of their own.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

pub struct Cores {
    total: usize,
    free: Semaphore,
    unfinished: AtomicUsize,
}

/// A cell that will want cores. It counts until this is dropped.
pub struct Unfinished<'a>(&'a AtomicUsize);

pub struct Share<'a>(SemaphorePermit<'a>);

impl Cores {
    pub(super) fn new(total: usize) -> Self {
        Self { total, free: Semaphore::new(total), unfinished: AtomicUsize::new(0) }
    }

    pub fn announce(&self) -> Unfinished<'_> {
        self.unfinished.fetch_add(1, Ordering::Relaxed);
        Unfinished(&self.unfinished)
    }

    /// Waits for an even share of the cores, of at least one.
    pub async fn take(&self) -> Share<'_> {
        let share = (self.total / self.unfinished.load(Ordering::Relaxed).max(1)).max(1);
        Share(self.free.acquire_many(share as u32).await.expect("it is never closed"))
    }
}

impl Share<'_> {
    pub fn count(&self) -> usize {
        self.0.num_permits()
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
