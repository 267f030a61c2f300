//! A priority queue for times that never go back: a radix heap with a byte for each digit.
//!
//! An item lies in the bucket of the highest digit in which its time differs from that of the last item
//! taken. When a bucket's turn comes, its items move to lower digits. So an item moves two or three
//! times, however many others there are, and is never compared with them.

use dovetail_model::Time;

const RADIX: usize = 256;
const BUCKETS: usize = RADIX * size_of::<Time>();
const NO_NODE: u32 = u32::MAX;

/// A list of nodes, in the order in which they came.
#[derive(Clone, Copy)]
struct Bucket {
    least: Time,
    first: u32,
    last: u32,
}

const EMPTY: Bucket = Bucket { least: Time::NEVER, first: NO_NODE, last: NO_NODE };

struct Node<T> {
    time: Time,
    next: u32,
    item: T,
}

/// Items by time, and then in the order in which they were added.
pub(super) struct EventQueue<T> {
    buckets: Box<[Bucket; BUCKETS]>,
    /// A bit for each bucket that is not empty, and one for each of those words that is not zero.
    filled: [u64; BUCKETS / 64],
    filled_words: u32,
    nodes: Vec<Node<T>>,
    /// The first of a list of nodes that are not in use.
    vacant: u32,
    len: usize,
    /// The time of the last item taken, and that of the next.
    base: Time,
    least: Time,
}

impl<T> Default for EventQueue<T> {
    fn default() -> Self {
        EventQueue {
            buckets: Box::new([EMPTY; BUCKETS]),
            filled: [0; BUCKETS / 64],
            filled_words: 0,
            nodes: Vec::new(),
            vacant: NO_NODE,
            len: 0,
            base: Time::ZERO,
            least: Time::NEVER,
        }
    }
}

impl<T: Copy> EventQueue<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// That of the next item, or `Time::NEVER`.
    #[inline(always)]
    pub fn next_time(&self) -> Time {
        self.least
    }

    /// `time` must not be before that of the last item taken.
    #[inline(always)]
    pub fn add(&mut self, time: Time, item: T) {
        debug_assert!(time >= self.base);
        let (node, mut at) = (Node { time, next: NO_NODE, item }, self.vacant);
        match self.nodes.get_mut(at as usize) {
            Some(vacant) => self.vacant = std::mem::replace(vacant, node).next,
            None => {
                at = self.nodes.len() as u32;
                self.nodes.push(node);
            }
        }
        self.append(at, time);
        (self.len, self.least) = (self.len + 1, self.least.min(time));
    }

    /// The next item, if its time is `now` or earlier.
    #[inline(always)]
    pub fn take_due(&mut self, now: Time) -> Option<T> {
        if self.least > now || self.len == 0 {
            return None;
        }
        self.base = self.least;
        let mut index = self.first_filled();
        // The items of a bucket of the lowest digit all have one time.
        if index >= RADIX && self.buckets[index].first != self.buckets[index].last {
            self.spread(index);
            index = self.base.0 as usize % RADIX;
        }
        let Bucket { first, last, .. } = self.buckets[index];
        let node = &mut self.nodes[first as usize];
        let (item, next) = (node.item, std::mem::replace(&mut node.next, self.vacant));
        (self.vacant, self.len) = (first, self.len - 1);
        if first == last {
            self.clear(index);
            self.least = self.buckets[self.first_filled()].least;
        } else {
            self.buckets[index].first = next;
        }
        Some(item)
    }

    /// Any bucket, if all are empty.
    #[inline(always)]
    fn first_filled(&self) -> usize {
        let word = self.filled_words.trailing_zeros() as usize % self.filled.len();
        word * 64 + self.filled[word].trailing_zeros() as usize % 64
    }

    #[inline(always)]
    fn append(&mut self, node: u32, time: Time) {
        let digit = ((time.0 ^ self.base.0) | 1).ilog2() / 8;
        let index = digit as usize * RADIX + (time.0 >> (8 * digit)) as usize % RADIX;
        let bucket = &mut self.buckets[index];
        // In an empty bucket the node is linked to itself, which spares a branch that is hard to predict.
        let is_empty = bucket.last == NO_NODE;
        self.nodes[if is_empty { node } else { bucket.last } as usize].next = node;
        let first = if is_empty { node } else { bucket.first };
        *bucket = Bucket { least: bucket.least.min(time), first, last: node };
        self.filled[index / 64] |= 1 << (index % 64);
        self.filled_words |= 1 << (index / 64);
    }

    #[inline(always)]
    fn clear(&mut self, index: usize) {
        self.buckets[index] = EMPTY;
        self.filled[index / 64] &= !(1 << (index % 64));
        self.filled_words &= !(u32::from(self.filled[index / 64] == 0) << (index / 64));
    }

    /// Moves the items of a bucket, which has the time `base`, to lower digits.
    fn spread(&mut self, index: usize) {
        let Bucket { first: mut at, last, .. } = self.buckets[index];
        self.clear(index);
        loop {
            let Node { time, next, .. } = self.nodes[at as usize];
            self.append(at, time);
            if std::mem::replace(&mut at, next) == last {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn items_come_as_from_a_sorted_set(steps in prop::collection::vec((0..5u64, 0..64u32, 0..3usize), 0..200)) {
            let (mut queue, mut plain, mut now) = (EventQueue::default(), BTreeSet::new(), Time::ZERO);
            for (number, &(delay, shift, taken)) in steps.iter().enumerate() {
                let time = now + Time((delay * 0x55) << (shift * shift / 64));
                queue.add(time, number);
                plain.insert((time, number));
                for _ in 0..taken.min(plain.len()) {
                    let (time, number) = plain.pop_first().unwrap();
                    prop_assert_eq!(queue.next_time(), time);
                    prop_assert!(time == now || queue.take_due(time - Time(1)).is_none());
                    now = time;
                    prop_assert_eq!(queue.take_due(now), Some(number));
                }
                prop_assert_eq!(queue.len(), plain.len());
            }
            let rest = Vec::from_iter(std::iter::from_fn(|| queue.take_due(Time::NEVER)));
            prop_assert_eq!(rest, Vec::from_iter(plain.into_iter().map(|it| it.1)));
            prop_assert_eq!(queue.next_time(), Time::NEVER);
        }
    }
}
