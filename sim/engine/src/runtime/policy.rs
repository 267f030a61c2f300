//! What a policy is: it says what waits for what, and which ready group goes where.

use dovetail_model::{GroupId, Parameter, Result, Settings, Spec};

use super::view::View;
use crate::decision::Decision;
use crate::device::Device;
use crate::plan::Plan;
use crate::recording::Recording;

/// A way to schedule work-groups. One value serves one pass.
///
/// At each instant the engine first tells the policy of everything that [`finished`] and became
/// [`ready`], and then calls [`next`] until it gives `None`. An illegal decision ends the run.
///
/// [`finished`]: Policy::finished
/// [`ready`]: Policy::ready
/// [`next`]: Policy::next
pub trait Policy {
    /// Called once, before the run. `recording` is the reference pass, and is empty for a policy
    /// that is making that pass.
    fn plan(&mut self, recording: &Recording, devices: &[Device]) -> Result<Plan>;

    /// `group` may be dispatched from now on. That is said again after each preemption.
    fn ready(&mut self, view: &View<'_>, group: GroupId);

    /// `group` has ended and left its slot.
    fn finished(&mut self, _view: &View<'_>, _group: GroupId) {}

    /// A timer that [`Decision::timer`] set is due.
    fn timer(&mut self, _view: &View<'_>) {}

    /// The next decision, or `None` to leave the free slots idle until something changes.
    fn next(&mut self, view: &View<'_>) -> Option<Decision>;
}

/// Makes a policy. It reads every key that the policy takes, also those that end up unused.
pub type BuildPolicy = fn(&mut Settings) -> Result<Box<dyn Policy>>;

/// A policy's line in the registry.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PolicyEntry {
    /// The name in a SPEC.
    pub name: &'static str,
    /// One line for `sim list`.
    pub description: &'static str,
    /// Whether it shares work among devices, and so needs more than one.
    pub several_devices: bool,
    /// Whether it runs only when it is named.
    pub on_request: bool,
    build: BuildPolicy,
}

impl PolicyEntry {
    /// A policy for any machine.
    pub const fn new(name: &'static str, description: &'static str, build: BuildPolicy) -> Self {
        PolicyEntry { name, description, several_devices: false, on_request: false, build }
    }

    /// Marks a policy that shares work among devices.
    pub const fn for_several_devices(self) -> Self {
        PolicyEntry { several_devices: true, ..self }
    }

    /// Marks a policy that `sim compare` leaves out unless it is named.
    pub const fn only_on_request(self) -> Self {
        PolicyEntry { on_request: true, ..self }
    }

    /// Whether `sim compare` and `sim tune` try it on a machine of this many devices.
    pub fn applies(&self, devices: usize) -> bool {
        !self.on_request && (devices > 1 || !self.several_devices)
    }

    /// The policy with the settings of `spec`.
    pub fn build(&self, spec: &Spec) -> Result<Box<dyn Policy>> {
        let mut settings = Settings::new(spec.clone());
        let policy = (self.build)(&mut settings)?;
        settings.finish()?;
        Ok(policy)
    }

    /// The keys that it takes.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut settings = Settings::new(Spec::named(self.name));
        // A policy that refuses its own defaults has still declared the keys before that one.
        drop((self.build)(&mut settings));
        settings.finish().unwrap_or_default()
    }
}
