use std::time::Duration;

use hashlink::LruCache;
use hongyan_core::Moment;
use hongyan_core::abuse::Seen;
use hongyan_core::limits::Token;

use crate::Sieve;

/// The abuse rules' counters in memory. They are kept apart from the numbers', which a flood of
/// made-up devices would otherwise push out.
pub(super) struct Sieves {
    counters: LruCache<[u8; 16], Seen>,
    /// The members of all counters. These are bounded, since one counter can hold thousands.
    size: usize,
    capacity: usize,
}

impl Sieves {
    pub fn holding(capacity: usize) -> Self {
        Self { counters: LruCache::new_unbounded(), size: 0, capacity }
    }

    pub fn admit(&mut self, sieve: &Sieve, member: Token, now: Moment) -> Option<Duration> {
        let mut seen = self.counters.remove(&sieve.key).unwrap_or_default();
        self.size -= seen.size();
        let wait = seen.admit(member, sieve.limit, sieve.window, now);
        self.size += seen.size();
        self.counters.insert(sieve.key, seen);
        while self.size > self.capacity
            && let Some((_, forgotten)) = self.counters.remove_lru()
        {
            self.size -= forgotten.size();
        }
        wait
    }
}
