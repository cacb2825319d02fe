//! A map that forgets what was used longest ago.

use std::collections::HashMap;
use std::hash::Hash;

pub struct Cache<K, V> {
    entries: HashMap<K, Entry<V>>,
    most: usize,
    /// Counts insertions.
    clock: u64,
}

struct Entry<V> {
    value: V,
    weight: usize,
    used: u64,
}

impl<K: Clone + Eq + Hash, V> Cache<K, V> {
    /// Its entries weigh up to `most` in all.
    pub fn new(most: usize) -> Self {
        Self { entries: HashMap::new(), most, clock: 0 }
    }

    pub fn get(&mut self, key: &K) -> Option<&V> {
        let entry = self.entries.get_mut(key)?;
        entry.used = self.clock;
        Some(&entry.value)
    }

    /// What was used since the last insertion is on the screen, and stays even above the limit.
    pub fn insert(&mut self, key: K, value: V, weight: usize) {
        self.entries.insert(key, Entry { value, weight, used: self.clock });
        while self.entries.values().map(|entry| entry.weight).sum::<usize>() > self.most {
            let idle = self.entries.iter().filter(|(_, entry)| entry.used < self.clock);
            let Some(oldest) = idle.min_by_key(|(_, entry)| entry.used).map(|(key, _)| key.clone()) else { break };
            self.entries.remove(&oldest);
        }
        self.clock += 1;
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }
}
