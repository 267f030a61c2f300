//! The choice of an interpreter, and of the fast one's shortcuts.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use dovetail_model::{Error, suggest};

/// What runs the groups of a kernel. All give the same values, faults, counters and touched bytes.
/// They may list those bytes as different spans, and take different numbers of turns in a spin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Executor {
    /// The plain interpreter that defines what a kernel does.
    Reference,
    /// The fast interpreter, with these accelerators.
    Fast(Accelerators),
}

impl Default for Executor {
    fn default() -> Executor {
        Executor::Fast(Accelerators::ALL)
    }
}

impl Executor {
    /// The reference, and then the fast one with all accelerators, with none, and without each.
    pub fn all() -> Vec<Executor> {
        let all_but_one = Accelerator::ALL.map(|one| Accelerators::ALL.without(one));
        let sets = [Accelerators::ALL, Accelerators::NONE].into_iter().chain(all_but_one);
        [Executor::Reference].into_iter().chain(sets.map(Executor::Fast)).collect()
    }
}

impl fmt::Display for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Executor::Reference => f.write_str("reference"),
            Executor::Fast(Accelerators::ALL) => f.write_str("fast"),
            Executor::Fast(Accelerators::NONE) => f.write_str("fast without accelerators"),
            Executor::Fast(on) => {
                let off = Accelerator::ALL.into_iter().filter(|it| !on.contains(*it));
                let names: Vec<_> = off.map(Accelerator::name).collect();
                write!(f, "fast without {}", names.join(", "))
            }
        }
    }
}

/// Reads what [`Display`](fmt::Display) writes, such as `fast without tapes, threads`.
impl FromStr for Executor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Executor, Error> {
        let without = |on: Accelerators, name: &str| {
            let named = Accelerator::ALL.into_iter().find(|it| it.name() == name.trim());
            named.map(|one| on.without(one)).ok_or_else(|| {
                let advice = suggest(name.trim(), Accelerator::ALL.map(Accelerator::name));
                Error::input(format!("unknown accelerator `{}`; {advice}", name.trim()))
            })
        };
        match (text, text.strip_prefix("fast without ")) {
            ("reference", _) => Ok(Executor::Reference),
            ("fast", _) => Ok(Executor::default()),
            (_, Some("accelerators")) => Ok(Executor::Fast(Accelerators::NONE)),
            (_, Some(names)) => {
                names.split(',').try_fold(Accelerators::ALL, without).map(Executor::Fast)
            }
            (_, None) => Err(Error::input(format!(
                "unknown executor `{text}`; use `reference`, `fast`, or `fast without` and some accelerators"
            ))),
        }
    }
}

/// A shortcut of the fast interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Accelerator {
    /// Values that are uniform, or affine in the local id, are computed once for the group.
    AffineRegisters,
    /// What a lone active work-item computes is treated as uniform.
    SingleItem,
    /// Common operations run as loops of vector instructions.
    VectorLoops,
    /// An access is checked, made and recorded for all work-items at once.
    WholeAccesses,
    /// A load by few work-items is one pass over them. It needs [`Accelerator::WholeAccesses`].
    SparseGathers,
    /// Sectors, lines and bank conflicts are remembered by the pattern of offsets.
    TrafficMemo,
    /// What the groups of a launch have in common is computed once.
    Tapes,
    /// Other threads run groups ahead.
    Threads,
}

impl Accelerator {
    /// Every accelerator.
    pub const ALL: [Accelerator; 8] = {
        use Accelerator::*;
        [
            AffineRegisters,
            SingleItem,
            VectorLoops,
            WholeAccesses,
            SparseGathers,
            TrafficMemo,
            Tapes,
            Threads,
        ]
    };

    /// Its name in the manual, such as `single-item`.
    pub fn name(self) -> &'static str {
        match self {
            Accelerator::AffineRegisters => "affine-registers",
            Accelerator::SingleItem => "single-item",
            Accelerator::VectorLoops => "vector-loops",
            Accelerator::WholeAccesses => "whole-accesses",
            Accelerator::SparseGathers => "sparse-gathers",
            Accelerator::TrafficMemo => "traffic-memo",
            Accelerator::Tapes => "tapes",
            Accelerator::Threads => "threads",
        }
    }
}

/// A set of accelerators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accelerators(u16);

impl Accelerators {
    /// The empty set.
    pub const NONE: Accelerators = Accelerators(0);
    /// The set of all.
    pub const ALL: Accelerators = Accelerators((1 << Accelerator::ALL.len()) - 1);

    /// This set and `one`.
    #[inline]
    pub fn with(self, one: Accelerator) -> Accelerators {
        Accelerators(self.0 | 1 << one as u16)
    }

    /// This set but for `one`.
    pub fn without(self, one: Accelerator) -> Accelerators {
        Accelerators(self.0 & !(1 << one as u16))
    }

    /// Whether `one` is in the set.
    #[inline]
    pub fn contains(self, one: Accelerator) -> bool {
        self.0 & 1 << one as u16 != 0
    }
}

/// A kernel's executor, and the accelerators that its groups have used. Clones share the latter.
#[derive(Clone, Default)]
pub(crate) struct Execution {
    pub executor: Executor,
    used: Arc<AtomicU16>,
}

impl Execution {
    pub fn new(executor: Executor) -> Execution {
        Execution { executor, used: Arc::default() }
    }

    #[inline]
    pub fn enabled(&self) -> Accelerators {
        match self.executor {
            Executor::Reference => Accelerators::NONE,
            Executor::Fast(enabled) => enabled,
        }
    }

    #[inline]
    pub fn used(&self) -> Accelerators {
        Accelerators(self.used.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn note_used(&self, used: Accelerators) {
        // Writing each time would make threads fight over the cache line.
        if used.0 & !self.used().0 != 0 {
            self.used.fetch_or(used.0, Ordering::Relaxed);
        }
    }
}

/// The same for one slice, on one thread.
pub(crate) struct Switches {
    enabled: Accelerators,
    used: [Cell<bool>; Accelerator::ALL.len()],
}

impl Switches {
    #[inline]
    pub fn new(enabled: Accelerators) -> Switches {
        Switches { enabled, used: Default::default() }
    }

    #[inline(always)]
    pub fn allow(&self, one: Accelerator) -> bool {
        self.enabled.contains(one)
    }

    #[inline(always)]
    pub fn note_used(&self, one: Accelerator) {
        self.used[one as usize].set(true);
    }

    /// Says whether `one` is allowed, for a caller that then uses it.
    #[inline(always)]
    pub fn take(&self, one: Accelerator) -> bool {
        let is_allowed = self.allow(one);
        if is_allowed {
            self.note_used(one);
        }
        is_allowed
    }

    #[inline]
    pub fn used(&self) -> Accelerators {
        let bits = self.used.iter().rev().map(|used| u16::from(used.get()));
        Accelerators(bits.fold(0, |all, bit| all << 1 | bit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn executors_are_read_as_they_are_written() {
        let two = Accelerators::ALL.without(Accelerator::Tapes).without(Accelerator::Threads);
        assert_eq!("fast without threads,tapes".parse(), Ok(Executor::Fast(two)));
        for executor in Executor::all() {
            assert_eq!(executor.to_string().parse(), Ok(executor));
        }
        let refusal = |text: &str| text.parse::<Executor>().unwrap_err().to_string();
        assert!(refusal("fast without tape").contains("did you mean `tapes`?"));
        assert!(refusal("slow").starts_with("unknown executor `slow`"));
    }
}
