//! Signals between the tasks of one process, and the caches that they drop.
//!
//! A signal only wakes: it may be lost, so whoever listens also polls. `store::relay` brings other processes' signals.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;

pub type Org = Arc<str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Signal {
    /// Something that may be cached: the policy, members, teams, devices or a freeze.
    Changed,
    Approval(String),
    Events,
    Outbox,
}

pub struct Bus {
    sender: broadcast::Sender<(Org, Signal)>,
    changes: AtomicU64,
    last_change: RwLock<HashMap<Org, Mark>>,
}

/// A point in the order of changes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Mark(u64);

impl Bus {
    pub fn new() -> Bus {
        Bus { sender: broadcast::Sender::new(4096), changes: AtomicU64::new(0), last_change: RwLock::default() }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<(Org, Signal)> {
        self.sender.subscribe()
    }

    /// Reaches this process only. `Tx::signal` reaches every replica.
    pub fn deliver(&self, org: Org, signal: Signal) {
        if signal == Signal::Changed {
            let mut last_change = self.last_change.write().unwrap_or_else(PoisonError::into_inner);
            last_change.insert(org.clone(), Mark(self.changes.fetch_add(1, Ordering::SeqCst) + 1));
        }
        // No one need be listening.
        let _ = self.sender.send((org, signal));
    }

    /// Taken before reading what will be cached, so that a change during the read drops it too.
    pub fn mark(&self) -> Mark {
        Mark(self.changes.load(Ordering::SeqCst))
    }

    fn changed_since(&self, org: &str, mark: Mark) -> bool {
        self.last_change.read().unwrap_or_else(PoisonError::into_inner).get(org).is_some_and(|last| *last > mark)
    }
}

/// Values that hold until their organization next changes.
pub struct Cache<K, V>(RwLock<HashMap<K, (Org, Mark, V)>>);

const MAX_CACHED: usize = 50_000;

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub fn get(&self, bus: &Bus, key: &K) -> Option<V> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let (org, mark, value) = entries.get(key)?;
        (!bus.changed_since(org, *mark)).then(|| value.clone())
    }

    pub fn put(&self, key: K, org: &Org, mark: Mark, value: V) {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= MAX_CACHED {
            entries.clear();
        }
        entries.insert(key, (org.clone(), mark, value));
    }
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache(RwLock::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_drops_its_organizations_values_even_while_they_are_read() {
        let (bus, cache) = (Bus::new(), Cache::default());
        let (ours, theirs) = (Org::from("ours"), Org::from("theirs"));
        let before = bus.mark();
        bus.deliver(ours.clone(), Signal::Changed);
        cache.put("stale", &ours, before, 1);
        cache.put("unrelated", &theirs, before, 2);
        cache.put("fresh", &ours, bus.mark(), 3);
        assert_eq!(["stale", "unrelated", "fresh"].map(|key| cache.get(&bus, &key)), [None, Some(2), Some(3)]);
    }
}
