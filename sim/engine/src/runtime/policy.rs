//! What a policy is: it says what waits for what, and which ready group goes where.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;

use dovetail_model::{Error, GroupId, Parameter, Result, Settings, Spec};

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

    /// Called after `plan`, as the run begins. In a replay no kernel and no host program executes.
    fn begin(&mut self, _is_replay: bool) {}

    /// `group` may be dispatched from now on. That is said again after each preemption.
    fn ready(&mut self, view: &View<'_>, group: GroupId);

    /// `group` has ended and left its slot.
    fn finished(&mut self, _view: &View<'_>, _group: GroupId) {}

    /// A timer that [`Decision::timer`] set is due.
    fn timer(&mut self, _view: &View<'_>) {}

    /// The next decision, or `None` to leave the free slots idle until something changes.
    fn next(&mut self, view: &View<'_>) -> Option<Decision>;

    /// Why the policy cannot go on, if it cannot. That ends the run as an illegal decision does. It is
    /// asked whenever `next` has given `None`.
    fn failure(&mut self) -> Option<String> {
        None
    }

    /// Says that the policy only keeps the ready groups in one line, and gives the first its
    /// [free unit](View::free_unit). It is asked once, after `plan`. In a replay of one application on
    /// one device, the engine then does that itself, which is faster, and makes no further calls.
    fn ready_order(&self) -> Option<ReadyOrder> {
        None
    }
}

/// The order of a line of ready groups. See [`Policy::ready_order`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ReadyOrder {
    /// As they became ready.
    Fifo,
    /// By the rank that each gets as it becomes ready, the lowest first, and then by id.
    Ranked(fn(&View<'_>, GroupId) -> u64),
}

/// Makes a policy. It reads every key that the policy takes, also those that end up unused.
pub type BuildPolicy = fn(&mut Settings) -> Result<Box<dyn Policy>>;

/// Makes a policy that is known only at run time, such as one in another language.
pub trait PolicyBuilder: Debug + Sync + RefUnwindSafe {
    /// As [`BuildPolicy`].
    fn build(&self, settings: &mut Settings) -> Result<Box<dyn Policy>>;

    /// Text that changes whenever the policy's code does.
    fn fingerprint(&self) -> String;
}

/// Reads the policy in the file with this name.
pub type LoadPolicy = fn(&str) -> Result<&'static PolicyEntry>;

#[derive(Clone, Copy, Debug)]
enum Origin {
    Compiled(BuildPolicy),
    Builder(&'static dyn PolicyBuilder),
    Files(LoadPolicy),
}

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
    /// Whether it shares the devices among applications, and so needs more than one.
    pub several_applications: bool,
    /// Whether it runs only when it is named.
    pub on_request: bool,
    origin: Origin,
}

impl PolicyEntry {
    /// A policy for any machine.
    pub const fn new(name: &'static str, description: &'static str, build: BuildPolicy) -> Self {
        PolicyEntry::of(name, description, Origin::Compiled(build))
    }

    /// The same from a `builder`.
    pub const fn with_builder(
        name: &'static str,
        description: &'static str,
        builder: &'static dyn PolicyBuilder,
    ) -> Self {
        PolicyEntry::of(name, description, Origin::Builder(builder))
    }

    /// Stands for every file with the same ending as `name`, such as `FILE.py`.
    pub const fn for_files(
        name: &'static str,
        description: &'static str,
        load: LoadPolicy,
    ) -> Self {
        PolicyEntry::of(name, description, Origin::Files(load)).only_on_request()
    }

    const fn of(name: &'static str, description: &'static str, origin: Origin) -> Self {
        PolicyEntry {
            name,
            description,
            several_devices: false,
            several_applications: false,
            on_request: false,
            origin,
        }
    }

    /// The entry that the SPEC's `name` stands for, if that is this one or one of its files.
    pub fn resolve(&self, name: &str) -> Option<Result<&PolicyEntry>> {
        let ending = |name: &str| name.rsplit_once('.').map(|(_, ending)| ending.to_lowercase());
        match self.origin {
            Origin::Files(load) => (ending(name) == ending(self.name)).then(|| load(name)),
            _ => (name == self.name).then_some(Ok(self)),
        }
    }

    /// Text that changes with the policy's code. It is empty for one that is compiled in.
    pub fn fingerprint(&self) -> String {
        match self.origin {
            Origin::Builder(builder) => builder.fingerprint(),
            _ => String::new(),
        }
    }

    fn read(&self, settings: &mut Settings) -> Result<Box<dyn Policy>> {
        match self.origin {
            Origin::Compiled(build) => build(settings),
            Origin::Builder(builder) => builder.build(settings),
            Origin::Files(_) => Err(Error::input(format!("name a file in place of {}", self.name))),
        }
    }

    /// Marks a policy that shares work among devices.
    pub const fn for_several_devices(self) -> Self {
        PolicyEntry { several_devices: true, ..self }
    }

    /// Marks a policy that shares the devices among applications.
    pub const fn for_several_applications(self) -> Self {
        PolicyEntry { several_applications: true, ..self }
    }

    /// Marks a policy that `sim compare` leaves out unless it is named.
    pub const fn only_on_request(self) -> Self {
        PolicyEntry { on_request: true, ..self }
    }

    /// Whether `sim compare` and `sim tune` try it on a machine of this many devices.
    pub fn applies(&self, devices: usize) -> bool {
        self.applies_to(devices, 1)
    }

    /// The same where this many `applications` share them.
    pub fn applies_to(&self, devices: usize, applications: usize) -> bool {
        !self.on_request
            && (devices > 1 || !self.several_devices)
            && (applications > 1 || !self.several_applications)
    }

    /// The policy with the settings of `spec`.
    pub fn build(&self, spec: &Spec) -> Result<Box<dyn Policy>> {
        let mut settings = Settings::new(spec.clone());
        let policy = self.read(&mut settings)?;
        settings.finish()?;
        Ok(policy)
    }

    /// The keys that it takes.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut settings = Settings::new(Spec::named(self.name));
        // A policy that refuses its own defaults has still declared the keys before that one.
        drop(self.read(&mut settings));
        settings.finish().unwrap_or_default()
    }
}
