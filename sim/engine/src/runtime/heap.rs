//! The device heap that holds children's launch records and captured values.

use std::collections::{BTreeMap, BTreeSet};

const ALIGNMENT: u64 = 16;

/// How the device heap and queue were used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HeapUse {
    /// The most bytes in use at once.
    pub peak_bytes: u64,
    /// The bytes still in use at the end.
    pub final_bytes: u64,
    /// The largest share of the free bytes that lay outside the largest free block.
    pub fragmentation: f64,
    /// Enqueues that failed for want of heap, queue or events.
    pub failed_enqueues: u64,
}

/// A best-fit allocator that merges free neighbours.
pub(crate) struct Heap {
    capacity: u64,
    /// All is free from here on. That block changes most often, so it is in neither tree.
    top: u64,
    by_address: BTreeMap<u64, u64>,
    by_size: BTreeSet<(u64, u64)>,
    pub usage: HeapUse,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    address: u64,
    size: u64,
}

impl Heap {
    pub fn new(capacity: u64) -> Heap {
        let (by_address, by_size, usage) = Default::default();
        Heap { capacity, top: 0, by_address, by_size, usage }
    }

    pub fn allocate(&mut self, bytes: u64) -> Option<Block> {
        let size = bytes.max(1).next_multiple_of(ALIGNMENT);
        let (free, above) = (self.capacity - self.usage.final_bytes, self.capacity - self.top);
        if let Some(&(largest, _)) = self.by_size.last() {
            let scattered = (free - largest.max(above)) as f64 / free as f64;
            self.usage.fragmentation = self.usage.fragmentation.max(scattered);
        }
        let hole = self.by_size.range((size, 0)..).next().copied();
        let address = match hole.filter(|&(room, _)| room <= above || above < size) {
            Some((room, start)) => {
                self.remove_free(start, room);
                self.add_free(start + size, room - size);
                start
            }
            None if above >= size => {
                self.top += size;
                self.top - size
            }
            None => return None,
        };
        self.usage.final_bytes += size;
        self.usage.peak_bytes = self.usage.peak_bytes.max(self.usage.final_bytes);
        Some(Block { address, size })
    }

    pub fn free(&mut self, Block { mut address, mut size }: Block) {
        self.usage.final_bytes -= size;
        if let Some(&after) = self.by_address.get(&(address + size)) {
            self.remove_free(address + size, after);
            size += after;
        }
        let before = self.by_address.range(..address).next_back();
        if let Some((&start, &room)) = before.filter(|(start, room)| *start + *room == address) {
            self.by_size.remove(&(room, start));
            (address, size) = (start, size + room);
        }
        if address + size == self.top {
            self.by_address.remove(&address);
            self.top = address;
        } else {
            self.add_free(address, size);
        }
    }

    fn add_free(&mut self, address: u64, size: u64) {
        if size > 0 {
            self.by_address.insert(address, size);
            self.by_size.insert((size, address));
        }
    }

    fn remove_free(&mut self, address: u64, size: u64) {
        self.by_address.remove(&address);
        self.by_size.remove(&(size, address));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn free_bytes_in_two_holes_do_not_serve_one_request() {
        let mut heap = Heap::new(96);
        let [first, _, last] = [32; 3].map(|bytes| heap.allocate(bytes).unwrap());
        heap.free(first);
        heap.free(last);
        assert!(heap.allocate(64).is_none());
        assert_eq!((heap.usage.peak_bytes, heap.usage.fragmentation), (96, 0.5));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn blocks_never_overlap_and_merge_again(steps in prop::collection::vec((1..200u64, 0..16usize), 0..80)) {
            let mut heap = Heap::new(1024);
            let mut live: Vec<Block> = Vec::new();
            for (bytes, victim) in steps {
                if victim < live.len() {
                    heap.free(live.swap_remove(victim));
                } else if let Some(new) = heap.allocate(bytes) {
                    prop_assert!(new.size >= bytes && new.address + new.size <= 1024);
                    prop_assert!(live.iter().all(|old| old.address + old.size <= new.address || new.address + new.size <= old.address));
                    live.push(new);
                }
            }
            live.into_iter().for_each(|block| heap.free(block));
            prop_assert!(heap.allocate(1024).is_some());
        }
    }
}
