use std::ops::Range;

use dovetail_model::trace::Queue;
use dovetail_model::{DeviceId, Error, Result};

/// Neighbouring units of a device, or all of them. A queue's launches run only there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubDevice {
    /// The device.
    pub device: DeviceId,
    /// The first of the units.
    pub first_unit: u32,
    /// How many units.
    pub units: u32,
}

impl SubDevice {
    /// The units of `queue`, if it names them.
    pub(crate) fn of(queue: &Queue) -> Option<SubDevice> {
        let Range { start, end } = queue.units.clone()?;
        Some(SubDevice { device: queue.device, first_unit: start, units: end - start })
    }

    /// The units' ids.
    #[inline]
    pub fn unit_ids(self) -> Range<u32> {
        self.first_unit..self.first_unit + self.units
    }

    /// One part for each of `counts` (OpenCL API, "Partitioning a Device").
    pub fn by_counts(self, counts: &[u32]) -> Result<Vec<SubDevice>> {
        let total: u64 = counts.iter().copied().map(u64::from).sum();
        if counts.is_empty() || counts.contains(&0) || total > u64::from(self.units) {
            return Err(Error::input(format!(
                "cannot split {} units by the counts {counts:?}: each count must be 1 or more, \
                 and their sum at most {0}",
                self.units
            )));
        }
        let mut next = self.first_unit;
        let part = |&units: &u32| {
            next += units;
            SubDevice { device: self.device, first_unit: next - units, units }
        };
        Ok(counts.iter().map(part).collect())
    }

    /// As many parts of `units` units each as fit.
    pub fn equally(self, units: u32) -> Result<Vec<SubDevice>> {
        if !(1..=self.units).contains(&units) {
            return Err(Error::input(format!(
                "cannot split {} units into parts of {units}: a part has 1 to {0} units",
                self.units
            )));
        }
        self.by_counts(&vec![units; (self.units / units) as usize])
    }
}
