use std::array::from_fn;

/// The work-items of a launch. Unused dimensions have sizes of 1 and an offset of 0.
///
/// A local size that does not divide the global size leaves a short group at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct NdRange {
    /// The number of dimensions, 1 to 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// Work-items in the launch.
    pub global: [u64; 3],
    /// Work-items in a whole group, at least 1.
    pub local: [u32; 3],
}

/// The largest group that the runtime picks. Every device of today takes it.
const PICKED_ITEMS: u64 = 256;

impl NdRange {
    /// The largest group that divides `global`; among those, one with rows of a warp, then a square one.
    /// Where short groups are allowed, an awkward size need not be divided.
    pub fn pick_local(global: [u64; 3], short_allowed: bool) -> [u32; 3] {
        let [widths, heights, depths] = global.map(|size| {
            let divides = |n: &u64| size.is_multiple_of(*n);
            let awkward =
                short_allowed && size > PICKED_ITEMS && !(32..=PICKED_ITEMS).any(|n| divides(&n));
            (1..=PICKED_ITEMS.min(size.max(1)))
                .filter(|n| awkward || divides(n))
                .collect::<Vec<u64>>()
        });
        let mut best = ((0, 0, 0, 0), [1; 3]);
        for &x in &widths {
            for &y in heights.iter().take_while(|&y| x * y <= PICKED_ITEMS) {
                for &z in depths.iter().take_while(|&z| x * y * z <= PICKED_ITEMS) {
                    best = best.max(((x * y * z, x.min(32), y.min(z), y), [x, y, z]));
                }
            }
        }
        best.1.map(|size| size as u32)
    }

    /// One dimension of `groups` groups with `items` work-items each.
    pub fn linear(groups: u64, items: u32) -> NdRange {
        NdRange {
            dimensions: 1,
            offset: [0; 3],
            global: [groups * u64::from(items), 1, 1],
            local: [items, 1, 1],
        }
    }

    /// Groups along each dimension.
    #[inline]
    pub fn grid(&self) -> [u64; 3] {
        from_fn(|axis| match (self.global[axis], u64::from(self.local[axis])) {
            // Most axes are unused, and a division is slow.
            (global, local) if global == local => 1,
            (global, local) => global.div_ceil(local),
        })
    }

    /// Groups in the launch, saturating.
    #[inline]
    pub fn groups(&self) -> u64 {
        self.grid().into_iter().fold(1, u64::saturating_mul)
    }

    /// Work-items in a whole group, saturating.
    #[inline]
    pub fn items_per_group(&self) -> u32 {
        self.local.into_iter().fold(1, u32::saturating_mul)
    }

    /// The group ids of the group whose linear id, x fastest, is `group`.
    #[inline]
    pub fn coordinates(&self, group: u32) -> [u32; 3] {
        let [width, height, _] = self.grid().map(|groups| groups as u32);
        [group % width, group / width % height, group / width / height]
    }

    /// The local size of the group at `coordinates`, which is smaller in a short group.
    #[inline]
    pub fn local_size(&self, coordinates: [u32; 3]) -> [u32; 3] {
        from_fn(|axis| {
            let whole = u64::from(self.local[axis]);
            whole.min(self.global[axis] - u64::from(coordinates[axis]) * whole) as u32
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_group_of_each_dimension_is_short() {
        let range = NdRange { dimensions: 2, offset: [0; 3], global: [10, 5, 1], local: [4, 4, 1] };
        assert_eq!(range.groups(), 6);
        assert_eq!(range.coordinates(5), [2, 1, 0]);
        assert_eq!(range.local_size([1, 0, 0]), [4, 4, 1]);
        assert_eq!(range.local_size([2, 1, 0]), [2, 1, 1]);
    }
}
