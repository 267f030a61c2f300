//! The random choices that make one program.

use std::cell::Cell;

use dovetail_model::scramble;

/// Each has choices of its own.
pub enum Purpose {
    Source,
    Commands,
    Runs,
}

/// It draws through a shared reference, so that draws can nest in the arguments of `format!`.
pub struct Choices(Cell<u64>);

impl Choices {
    pub fn new(seed: u64, purpose: Purpose) -> Choices {
        Choices(Cell::new(scramble(scramble(seed).wrapping_add(purpose as u64))))
    }

    pub fn bits(&self) -> u64 {
        scramble(self.0.replace(self.0.get().wrapping_add(1)))
    }

    pub fn below(&self, end: u32) -> u32 {
        (self.bits() % u64::from(end)) as u32
    }

    pub fn one_in(&self, cases: u32) -> bool {
        self.below(cases) == 0
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize].clone()
    }

    /// One of the `items` that are `wanted`, if any is.
    pub fn find<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        wanted: impl FnMut(&T) -> bool,
    ) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().filter(wanted).collect();
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len() as u32) as usize))
    }

    /// Data in which the extremes of every integer type are common.
    pub fn bytes(&self, len: u32) -> Vec<u8> {
        let byte =
            |_| if self.one_in(3) { self.pick(&[0, 0, 127, 128, 255]) } else { self.bits() as u8 };
        (0..len).map(byte).collect()
    }
}
