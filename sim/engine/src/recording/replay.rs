//! Whether a recording can stand in for executing its workload.

use super::contents::Recording;
use crate::device::{CacheStrategy, Device};

impl Recording {
    /// Why replay would not give the schedule of a live pass, if it would not.
    pub fn obstacle_to_replay(&self) -> Option<&'static str> {
        let racy = self
            .order_dependence()
            .affects_any()
            .then_some("its results depend on the order of groups");
        self.unrepeatable.or(racy)
    }

    /// Whether replay on `devices` stands for a live pass. A size-blind cache changes results.
    pub fn can_replay_on(&self, devices: &[Device]) -> bool {
        let blind = devices.iter().any(|device| device.kernel_cache == CacheStrategy::SizeBlind);
        (self.is_stored || self.obstacle_to_replay().is_none()) && !(blind && self.has_footprints())
    }

    /// Whether it would be the same on any other machine.
    pub fn suits_any_machine(&self) -> bool {
        !self.asked_about_devices && (self.is_stored || self.obstacle_to_replay().is_none())
    }
}
