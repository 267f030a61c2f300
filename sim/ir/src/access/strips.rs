//! Lattices of addresses as strided spans inside a buffer.

use super::affine::{Affine, Comparator};
use super::form::gcd;
use super::project::{Axis, Lattice};

/// Strips into which one lattice is cut, at most.
const MAX_STRIPS: i128 = 256;

/// A [`Span`](dovetail_model::Span) that follows the group id. A stride of 0 means one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Strip {
    pub start: Affine,
    pub len: Affine,
    pub stride: i128,
    pub count: Affine,
}

impl Strip {
    pub fn row(start: Affine, len: Affine) -> Strip {
        Strip { start, len, stride: 0, count: 1.into() }
    }

    /// The one strip that holds exactly the bytes of both, where `later` continues this one.
    pub fn joined(self, later: Strip, comparator: &Comparator) -> Option<Strip> {
        let gap = (later.start - self.start).fixed().filter(|&gap| gap >= 0)?;
        if self.stride == later.stride
            && self.count == later.count
            && comparator.at_most(gap, self.len)
        {
            return Some(Strip { len: comparator.max(self.len, later.len + gap), ..self });
        }
        let stride = self.stride.max(later.stride);
        let aligned =
            stride > 0 && gap % stride == 0 && [0, stride].contains(&self.stride.min(later.stride));
        (aligned && self.len == later.len && comparator.at_most(gap / stride, self.count)).then(
            || Strip {
                stride,
                count: comparator.max(self.count, later.count + gap / stride),
                ..self
            },
        )
    }

    /// Adds to `strips` the parts of this one that lie in the first `size` bytes. An access to the
    /// rest would fault.
    fn clip(self, size: i128, comparator: &Comparator, strips: &mut Vec<Strip>) {
        let Strip { start, len, stride, count } = self;
        if stride == 0 {
            let (first, end) =
                (comparator.max(start, Affine::ZERO), comparator.min(start + len, size.into()));
            return strips
                .extend(comparator.less(first, end).then(|| Strip::row(first, end - first)));
        }
        let (mut first, mut last) = (Affine::ZERO, count - 1);
        let mut cut_rows = Vec::new();
        if comparator.less(start, 0) {
            first = comparator.ceiling(-start, stride);
            cut_rows.push(first - 1);
        }
        if comparator.less(size, start + last * stride + len) {
            last = comparator.floor(-start - len + size, stride);
            cut_rows.push(last + 1);
        }
        for row in cut_rows
            .into_iter()
            .filter(|&row| comparator.at_most(0, row) && comparator.less(row, count))
        {
            Strip::row(start + row * stride, len).clip(size, comparator, strips);
        }
        if comparator.less(first, last) {
            strips.push(Strip { start: start + first * stride, count: last - first + 1, ..self });
        } else if comparator.at_most(first, last) {
            strips.push(Strip::row(start + first * stride, len));
        }
    }
}

impl Lattice {
    /// Adds strips that hold `bytes` at each address, within a buffer of `size` bytes. Says whether
    /// they hold nothing else.
    pub fn strips(
        mut self,
        bytes: i128,
        size: i128,
        comparator: &Comparator,
        strips: &mut Vec<Strip>,
    ) -> bool {
        let mut len = Affine::from(bytes);
        let mut exact = true;
        let rows = loop {
            self.compact(&mut len, comparator);
            let longer =
                |a: usize, b: usize| comparator.less(self.axes[a].extent, self.axes[b].extent);
            let Some(longest) =
                (0..self.axes.len()).reduce(|a, b| if longer(a, b) { b } else { a })
            else {
                break Axis { stride: 0, extent: Affine::ZERO };
            };
            let others = self.axes.iter().enumerate().filter(|(position, _)| *position != longest);
            let copies = others.map(|(_, axis)| {
                comparator.pin(comparator.min(axis.extent, MAX_STRIPS.into())) + 1
            });
            if copies.fold(1, i128::saturating_mul) <= MAX_STRIPS {
                break self.axes.remove(longest);
            }
            exact = false;
            self.coarsen(&mut len, comparator);
        };
        let mut starts = vec![self.start];
        for axis in &self.axes {
            let copies =
                |start: Affine| (0..=axis.extent.here).map(move |step| start + step * axis.stride);
            starts = starts.into_iter().flat_map(copies).collect();
        }
        for start in starts {
            Strip { start, len, stride: rows.stride, count: rows.extent + 1 }
                .clip(size, comparator, strips);
        }
        exact
    }

    /// Folds into `len` the axes that leave no gap, and into each other those that continue.
    fn compact(&mut self, len: &mut Affine, comparator: &Comparator) {
        self.axes.sort_by_key(|axis| axis.stride);
        let mut kept: Vec<Axis> = Vec::new();
        for axis in self.axes.drain(..) {
            let continues = |finer: &&mut Axis| {
                axis.stride % finer.stride == 0
                    && comparator.at_most(axis.stride / finer.stride - 1, finer.extent)
            };
            if kept.is_empty() && comparator.at_most(axis.stride, *len) {
                *len = *len + axis.extent * axis.stride;
            } else if let Some(finer) = kept.iter_mut().find(continues) {
                finer.extent = finer.extent + axis.extent * (axis.stride / finer.stride);
            } else if comparator.less(0, axis.extent) {
                kept.push(axis);
            }
        }
        self.axes = kept;
    }

    /// Fills the gaps of the finest of several axes.
    fn coarsen(&mut self, len: &mut Affine, comparator: &Comparator) {
        let finest = self.axes.remove(0);
        let next = &mut self.axes[0];
        let reach = finest.extent * finest.stride;
        if comparator.less(*len + reach, next.stride) {
            *len = *len + reach;
        } else {
            let stride = gcd(finest.stride, next.stride);
            let extent =
                finest.extent * (finest.stride / stride) + next.extent * (next.stride / stride);
            *next = Axis { stride, extent };
        }
    }
}
