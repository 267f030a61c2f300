//! A frame's tape: which launches it suits, and when it is worth recording one.

use dovetail_model::NdRange;
use smallvec::SmallVec;

use super::tape::{Tape, varies};
use crate::accelerators::Accelerators;
use crate::bytecode::Input;
use crate::launch::{Launch, argument_at};

const MAX_PATIENCE: u32 = 4096;
const FULL_CREDIT: i32 = 8;

/// All of a launch that a tape rests on.
#[derive(PartialEq)]
struct Setting {
    arguments: SmallVec<[u64; 8]>,
    locals: SmallVec<[u32; 2]>,
    range: NdRange,
    depth: u32,
    accelerators: Accelerators,
}

impl Setting {
    fn of(launch: &Launch) -> Setting {
        let fixed = |(_, input): &(_, Input)| match *input {
            Input::Argument(offset, ty) if !varies(*input, launch.depth > 0) => {
                Some(argument_at(&launch.words, offset, ty))
            }
            _ => None,
        };
        Setting {
            arguments: launch.kernel.compiled().code.inputs.iter().filter_map(fixed).collect(),
            locals: launch.locals.clone(),
            range: launch.shape.range,
            depth: launch.depth,
            accelerators: launch.kernel.execution.enabled(),
        }
    }
}

#[derive(Default)]
pub struct TapeCache {
    tape: Option<Box<Tape>>,
    launch: u64,
    setting: Option<Setting>,
    /// Groups with this setting since the last attempt, and how many must come before the next.
    seen: u32,
    patience: u32,
    /// Rises as groups stay on the tape, and falls as they leave it.
    credit: i32,
}

impl TapeCache {
    /// Drops a tape that does not suit `launch`, and says whether to record the group that now starts.
    #[inline]
    pub fn wants_tape(&mut self, launch: &Launch) -> bool {
        if std::mem::replace(&mut self.launch, launch.id) != launch.id
            && !self.setting.as_ref().is_some_and(|it| *it == Setting::of(launch))
        {
            (self.tape, self.setting, self.seen) = (None, None, 0);
        }
        self.seen = self.seen.saturating_add(1);
        if self.tape.is_some() || self.seen <= self.patience + 1 {
            return false;
        }
        (self.setting, self.seen, self.credit) = (Some(Setting::of(launch)), 0, 2);
        self.patience = (self.patience * 2 + 1).min(MAX_PATIENCE);
        true
    }

    pub fn keep(&mut self, tape: Tape) {
        self.tape = Some(Box::new(tape));
    }

    /// The tape, if there is one that ends within `budget`.
    #[inline]
    pub fn take(&mut self, budget: u64) -> Option<Box<Tape>> {
        self.tape.take_if(|tape| tape.price < budget)
    }

    /// `held` says whether the group passed all its guards.
    #[inline]
    pub fn give_back(&mut self, tape: Box<Tape>, held: bool) {
        self.credit = (self.credit + if held { 1 } else { -2 }).min(FULL_CREDIT);
        self.patience = if self.credit == FULL_CREDIT { 0 } else { self.patience };
        (self.tape, self.seen) = ((self.credit >= 0).then_some(tape), 0);
    }
}
