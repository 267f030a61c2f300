//! The pages that are watched, and the log of the program's touches.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::system::{Lock, allow};
use crate::wire::{self, LOG_HEAD_WORDS, MOST_TOUCHES, MOST_WATCHED, TOUCH_WORDS};

const PAGE: usize = 4096;
/// After so many touches since the last `watch`, a page stays open from its next touch on.
const MOST_STEPS: u32 = 64;

struct Pages {
    /// The first `count` are watched. They rise, and are whole pages.
    ranges: [[usize; 2]; MOST_WATCHED],
    count: usize,
    /// How often they have changed.
    version: u64,
    steps: u32,
    /// The buffers of the system calls under way. One that is empty is a free place.
    lent: [[usize; 2]; 1024],
}

static PAGES: Lock<Pages> = Lock::new(Pages {
    ranges: [[0; 2]; MOST_WATCHED],
    count: 0,
    version: 0,
    steps: 0,
    lent: [[0; 2]; 1024],
});
static BOUNDS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
const LOG_WORDS: usize = LOG_HEAD_WORDS + MOST_TOUCHES * TOUCH_WORDS;
static LOG: [AtomicU64; LOG_WORDS] = [const { AtomicU64::new(0) }; LOG_WORDS];

thread_local! {
    /// The pages that are open for this thread's present instruction.
    static STEPPING: Cell<[usize; 4]> = const { Cell::new([0; 4]) };
    /// The version at which this thread last tried again after a fault on no watched page.
    static RETRIED: Cell<u64> = const { Cell::new(0) };
}

fn overlap(a: [usize; 2], b: [usize; 2]) -> bool {
    a[0] < b[1] && b[0] < a[1]
}

fn whole_pages([start, end]: [usize; 2]) -> [usize; 2] {
    [start / PAGE * PAGE, end.saturating_add(PAGE - 1) / PAGE * PAGE]
}

impl Pages {
    fn watched(&self) -> &[[usize; 2]] {
        &self.ranges[..self.count]
    }

    fn holding(&self, address: usize) -> Option<[usize; 2]> {
        let at = self.watched().partition_point(|range| range[1] <= address);
        self.watched().get(at).copied().filter(|range| range[0] <= address)
    }

    fn protect(&self, pages: [usize; 2]) {
        if !self.lent.iter().any(|lent| overlap(*lent, pages)) {
            allow(pages, false);
        }
    }

    /// Opening a part of a `range` fails if the process has too many mappings.
    fn open(&self, pages: [usize; 2], range: [usize; 2]) {
        let _ = allow(pages, true) || allow(range, true);
    }

    /// It is a method so that only the holder of the lock writes the log.
    fn log(&self, address: usize, instruction: usize, flags: u64) {
        let count = LOG[0].load(SeqCst);
        if count - LOG[1].load(SeqCst) < MOST_TOUCHES as u64 {
            let entry = &LOG[LOG_HEAD_WORDS + count as usize % MOST_TOUCHES * TOUCH_WORDS..];
            let words = [address as u64, instruction as u64, flags];
            entry.iter().zip(words).for_each(|(place, word)| place.store(word, SeqCst));
            LOG[0].store(count + 1, SeqCst);
        }
    }
}

pub fn log_address() -> usize {
    LOG.as_ptr() as usize
}

pub fn watch(bounds: [usize; 2], ranges: &[[usize; 2]]) {
    PAGES.with(|pages| {
        BOUNDS.iter().zip(bounds).for_each(|(place, bound)| place.store(bound, SeqCst));
        pages.watched().iter().for_each(|range| _ = allow(*range, true));
        (pages.count, pages.steps) = (ranges.len().min(MOST_WATCHED), 0);
        pages.ranges[..pages.count].copy_from_slice(&ranges[..pages.count]);
        pages.version += 1;
        pages.watched().iter().for_each(|range| pages.protect(*range));
    });
}

/// A forked child has a device of its own.
pub fn forget_parent() {
    PAGES.forget_holder();
    PAGES.with(|pages| pages.lent.fill([0; 2]));
    watch([0; 2], &[]);
    LOG[..LOG_HEAD_WORDS].iter().for_each(|count| count.store(0, SeqCst));
}

/// What is to follow a fault.
pub enum Fault {
    /// The instruction runs, and then [`end_step`] must.
    Step,
    Retry,
    /// It is the program's own.
    Foreign,
}

/// `flags` are those of the log.
pub fn fault(address: usize, instruction: usize, flags: u64) -> Fault {
    let (page, mut stepping, retried) = (address / PAGE * PAGE, STEPPING.get(), RETRIED.get());
    let (outcome, version) = PAGES.with(|pages| {
        let Some(range) = pages.holding(address) else {
            // Another thread may have ended the watch since the fault.
            let outcome = if retried == pages.version { Fault::Foreign } else { Fault::Retry };
            return (outcome, pages.version);
        };
        pages.open([page, page + PAGE], range);
        // The C library reads past the ends of strings, so only its first touch of a page is true.
        let may_step = flags & wire::BY_LIBRARY == 0 && pages.steps < MOST_STEPS;
        let Some(place) = stepping.iter_mut().find(|it| may_step && **it == 0) else {
            pages.log(address, instruction, flags | wire::OPENS);
            return (Fault::Retry, retried);
        };
        (*place, pages.steps) = (page, pages.steps + 1);
        pages.log(address, instruction, flags);
        (Fault::Step, retried)
    });
    STEPPING.set(stepping);
    RETRIED.set(version);
    outcome
}

/// Protects the pages of this thread's last instruction again. False if it was not being stepped.
pub fn end_step() -> bool {
    let stepped = STEPPING.take();
    PAGES.with(|pages| {
        let watched = stepped.iter().filter(|page| pages.holding(**page).is_some());
        watched.for_each(|&page| pages.protect([page, page + PAGE]));
    });
    stepped[0] != 0
}

/// Whether these bytes lie among memory that may ever be watched.
pub fn concerns(bytes: [usize; 2]) -> bool {
    overlap(bytes, [BOUNDS[0].load(SeqCst), BOUNDS[1].load(SeqCst)])
}

/// Opens `bytes` for a system call, which would fail on a protected page, until [`take_back`].
pub fn lend(bytes: [usize; 2]) {
    let lent = whole_pages(bytes);
    PAGES.with(|pages| {
        if let Some(place) = pages.lent.iter_mut().find(|it| it[1] == 0) {
            *place = lent;
        }
        for &range in pages.watched().iter().filter(|range| overlap(**range, lent)) {
            pages.open([range[0].max(lent[0]), range[1].min(lent[1])], range);
        }
    });
}

/// The call is over, and has touched the first `used` of `bytes`.
pub fn take_back(bytes: [usize; 2], used: usize, flags: u64) {
    let (lent, used) =
        (whole_pages(bytes), [bytes[0], bytes[0].saturating_add(used).min(bytes[1])]);
    PAGES.with(|pages| {
        if let Some(place) = pages.lent.iter_mut().find(|it| **it == lent) {
            *place = [0; 2];
        }
        let opens = pages.steps >= MOST_STEPS;
        let flags = flags | wire::BY_LIBRARY | (u64::from(opens) * wire::OPENS);
        pages.steps += u32::from(!opens && pages.watched().iter().any(|it| overlap(*it, lent)));
        for range in pages.watched().iter().filter(|range| overlap(**range, lent)) {
            let (start, end) = (range[0].max(used[0]), range[1].min(used[1]));
            if start < end {
                [start, end - 1].into_iter().for_each(|address| pages.log(address, 0, flags));
            }
            if !opens {
                pages.protect([range[0].max(lent[0]), range[1].min(lent[1])]);
            }
        }
    });
}
