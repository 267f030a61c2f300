//! The work-items of a group, and those of them that are running.

use std::ops::Range;
use std::sync::Arc;

use crate::warp::{MASKS, WARP, Warp, bits};

/// The shape of a group.
pub struct Geometry {
    pub size: [u32; 3],
    pub items: u32,
    /// The local ids of each warp, by axis.
    pub ids: Vec<[Warp; 3]>,
    /// The lanes of each warp that hold a work-item.
    pub full: Vec<u32>,
}

impl Geometry {
    pub fn new(size: [u32; 3]) -> Geometry {
        let items = size.iter().product::<u32>();
        let warps = (items as usize).div_ceil(WARP);
        let (mut ids, mut full) =
            (vec![[[0; WARP]; 3]; warps], vec![0; warps.next_multiple_of(MASKS)]);
        let mut id = [0; 3];
        for lane in 0..items as usize {
            full[lane / WARP] |= 1 << (lane % WARP);
            (0..3).for_each(|axis| ids[lane / WARP][axis][lane % WARP] = id[axis]);
            for axis in 0..3 {
                id[axis] = if id[axis] + 1 == size[axis] { 0 } else { id[axis] + 1 };
                if id[axis] != 0 {
                    break;
                }
            }
        }
        Geometry { size, items, ids, full }
    }

    #[inline]
    pub fn id(&self, lane: usize) -> [u32; 3] {
        let [x, y, z] = &self.ids[lane / WARP];
        [x[lane % WARP], y[lane % WARP], z[lane % WARP]]
    }
}

/// A box of local ids.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub first: [u32; 3],
    pub size: [u32; 3],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Outline {
    #[default]
    Unknown,
    Box,
    Irregular,
}

#[derive(Clone)]
pub struct Active {
    pub geometry: Arc<Geometry>,
    /// That of the geometry, which nearly every instruction needs.
    pub size: [u32; 3],
    /// One word for each warp, padded as [`Geometry::full`] is. [`Active::update`] follows a change.
    pub mask: Vec<u32>,
    pub items: u32,
    /// Warps with any active lane, and the stretch from the first of them to the last.
    pub warps: u32,
    pub stretch: Range<usize>,
    outline: Outline,
    extent: Extent,
}

impl Active {
    /// With none active, until it is [reset](Active::reset).
    pub fn new(geometry: Arc<Geometry>) -> Active {
        let (mask, items, warps, stretch, outline, extent) = Default::default();
        Active { size: geometry.size, geometry, mask, items, warps, stretch, outline, extent }
    }

    #[inline(always)]
    pub fn is_whole_group(&self) -> bool {
        self.items == self.geometry.items
    }

    pub fn has(&self, lane: usize) -> bool {
        self.mask[lane / WARP] >> (lane % WARP) & 1 != 0
    }

    /// Makes all work-items active.
    pub fn reset(&mut self) {
        if !self.is_whole_group() {
            self.mask.clone_from(&self.geometry.full);
            self.update();
        }
    }

    #[inline(always)]
    pub fn update(&mut self) {
        let (mut items, mut warps, mut first, mut end) = (0, 0, usize::MAX, 0);
        for (index, masks) in self.mask.as_chunks::<MASKS>().0.iter().enumerate() {
            let mut busy = 0u32;
            for (warp, mask) in masks.iter().enumerate() {
                busy |= u32::from(*mask != 0) << warp;
                items += mask.count_ones();
            }
            if busy != 0 {
                warps += busy.count_ones();
                first = first.min(index * MASKS + busy.trailing_zeros() as usize);
                end = index * MASKS + busy.ilog2() as usize + 1;
            }
        }
        (self.items, self.warps, self.stretch, self.outline) =
            (items, warps, first..end, Outline::Unknown);
    }

    /// `clone_from`, between two of one group.
    #[inline(always)]
    pub fn become_like(&mut self, other: &Active) {
        for (masks, new) in
            self.mask.as_chunks_mut::<MASKS>().0.iter_mut().zip(other.mask.as_chunks().0)
        {
            *masks = *new;
        }
        (self.items, self.warps, self.stretch) = (other.items, other.warps, other.stretch.clone());
        (self.outline, self.extent) = (other.outline, other.extent);
    }

    /// The warps with any active lane, with their masks.
    #[inline(always)]
    pub fn masks(&self) -> Masks<'_> {
        Masks { masks: &self.mask[..self.stretch.end], warp: self.stretch.start }
    }

    #[inline]
    pub fn lanes(&self) -> impl Iterator<Item = usize> + '_ {
        self.masks().flat_map(|(warp, mask)| bits(mask).map(move |lane| warp * WARP + lane))
    }

    #[inline(always)]
    pub fn first(&self) -> usize {
        self.stretch.start * WARP + self.mask[self.stretch.start].trailing_zeros() as usize
    }

    #[inline(always)]
    pub fn last(&self) -> usize {
        self.stretch.end * WARP - 1 - self.mask[self.stretch.end - 1].leading_zeros() as usize
    }

    /// The box that the active work-items fill, if they do.
    #[inline(always)]
    pub fn extent(&mut self) -> Option<Extent> {
        if self.outline == Outline::Unknown {
            let is_box = if self.size[0] == self.geometry.items {
                self.extent =
                    Extent { first: [self.first() as u32, 0, 0], size: [self.items, 1, 1] };
                self.last() - self.first() + 1 == self.items as usize
            } else {
                self.find_extent()
            };
            self.outline = if is_box { Outline::Box } else { Outline::Irregular };
        }
        (self.outline == Outline::Box).then_some(self.extent)
    }

    fn find_extent(&mut self) -> bool {
        let geometry = &self.geometry;
        let (first, last) = (geometry.id(self.first()), geometry.id(self.last()));
        let side = |axis: usize| (last[axis] + 1).saturating_sub(first[axis]);
        self.extent = Extent { first, size: [side(0), side(1), side(2)] };
        if side(0) * side(1) * side(2) != self.items {
            return false;
        }
        let [width, height, _] = geometry.size;
        let rows =
            (first[2]..=last[2]).flat_map(|z| (first[1]..=last[1]).map(move |y| z * height + y));
        self.items == geometry.items
            || rows.map(|row| row * width + first[0]).all(|lane| self.has_run(lane, side(0)))
    }

    fn has_run(&self, mut lane: u32, mut count: u32) -> bool {
        while count > 0 {
            let here = count.min(32 - lane % 32);
            if (self.mask[lane as usize / WARP] >> (lane % 32)).trailing_ones() < here {
                return false;
            }
            (lane, count) = (lane + here, count - here);
        }
        true
    }
}

pub struct Masks<'a> {
    masks: &'a [u32],
    warp: usize,
}

impl Iterator for Masks<'_> {
    type Item = (usize, u32);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, u32)> {
        loop {
            let mask = *self.masks.get(self.warp)?;
            self.warp += 1;
            if mask != 0 {
                return Some((self.warp - 1, mask));
            }
        }
    }
}
