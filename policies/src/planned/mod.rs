//! The policy `plan`: each launch synchronises as a [plan file](dovetail_plan) says.

mod applied;
mod junction;
mod mechanism;
mod sequences;
mod whole;

use std::path::Path;

pub use applied::Application;
use dovetail_engine::{
    self as engine, Decision, Device, Error, GroupId, Policy, Recording, Result, Settings, Spec,
    View,
};
use dovetail_plan::{Change, Choice, Order, Place, Plan, Run, Tiles};
pub use junction::{Junction, boundaries, junctions, kernels};
pub use mechanism::is_available;

use self::whole::Step;
use crate::parts::Series;

/// How much of a plan is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of it.
    Whole,
    /// What `sim apply` does.
    Applied(Application),
}

/// The plan and the part of it that the keys name. Without a file there is no plan.
pub fn read(settings: &mut Settings) -> Result<(Option<Plan>, Part)> {
    let help = "The plan's file; without one, a run takes the plan that sim advise finds";
    let file = settings.parsed("file", "none", help, |text| Ok(text.to_owned()))?;
    let parts = [("whole", None), ("applied", Some(false)), ("applied-without-waits", Some(true))];
    let applied = settings.choice("part", "whole", &parts, "All of it, or what sim apply does")?;
    let help = "For sim apply: the launches of the real run, if that is longer";
    let launches = settings.count("launches", Application::USUAL_LAUNCHES, help)?;
    let part = applied
        .map_or(Part::Whole, |drops_waits| Part::Applied(Application::new(drops_waits, launches)));
    Ok(((file != "none").then(|| Plan::read(Path::new(&file))).transpose()?, part))
}

/// The file that `policy` reads, if it is `plan` and names one.
pub fn file(policy: &Spec) -> Option<&Path> {
    policy.get("file").filter(|file| policy.name == "plan" && *file != "none").map(Path::new)
}

pub(crate) fn build(settings: &mut Settings) -> Result<Box<dyn Policy>> {
    let (plan, part) = read(settings)?;
    policy(plan.unwrap_or_default(), part)
}

/// The policy that carries out `part` of `plan`.
pub fn policy(plan: Plan, part: Part) -> Result<Box<dyn Policy>> {
    let in_order = crate::dag::build(&mut Settings::new(Spec::named("dag")))?;
    let Tiles { order, place, .. } = plan.tiles;
    let reordered = match (order, place) {
        _ if part != Part::Whole => None,
        (Order::Fifo, Place::Nvidia) => None,
        (Order::Steal, _) => Some(crate::steal::build(&mut Settings::new(Spec::named("steal")))?),
        _ => {
            let spec = Spec::named("dag").with("order", order).with("place", place);
            Some(crate::dag::build(&mut Settings::new(spec))?)
        }
    };
    let lines = Lines {
        in_order,
        reordered,
        has_tiles: Vec::new(),
        others_have_tiles: plan.others.choice == Choice::Tiles,
    };
    Ok(Box::new(Planned { plan, part, lines, series: Series::default() }))
}

struct Planned {
    plan: Plan,
    part: Part,
    lines: Lines,
    series: Series,
}

/// Where ready groups wait for a slot.
struct Lines {
    /// These two only dispatch. Groups that wait in their slots must enter in order, or they could
    /// keep their producers out, so only tiles can take another order.
    in_order: Box<dyn Policy>,
    reordered: Option<Box<dyn Policy>>,
    /// By launch.
    has_tiles: Vec<bool>,
    others_have_tiles: bool,
}

impl Lines {
    fn push(&mut self, view: &View<'_>, group: GroupId) {
        let has_tiles = || {
            let own = self.has_tiles.get(view.launch(group).number as usize);
            own.copied().unwrap_or(self.others_have_tiles)
        };
        match &mut self.reordered {
            Some(reordered) if has_tiles() => reordered.ready(view, group),
            _ => self.in_order.ready(view, group),
        }
    }
}

/// Refuses a change that one of `devices` does not have.
fn check(change: Change, devices: &[Device]) -> Result<()> {
    for choice in [change.choice].into_iter().chain(change.graph.then_some(Choice::Graph)) {
        if let Some(device) = devices.iter().find(|device| !is_available(choice, device)) {
            return Err(Error::input(format!(
                "the plan takes `{choice}`, which the device `{}` does not have; `sim advise` makes a plan for a device",
                device.name
            )));
        }
    }
    Ok(())
}

/// The devices of the recording's queues that have launches.
pub fn devices_in_use(recording: &Recording, devices: &[Device]) -> Vec<Device> {
    let is_used =
        |at: &usize| recording.launches().iter().any(|it| it.device.device.index() == *at);
    (0..devices.len()).filter(is_used).map(|at| devices[at].clone()).collect()
}

impl Policy for Planned {
    fn plan(&mut self, recording: &Recording, devices: &[Device]) -> Result<engine::Plan> {
        let (plan, junctions) = (&self.plan, junctions(recording));
        let found = boundaries(plan, recording.launches(), &junctions);
        let found = found.into_iter().map(|index| index.map(|index| &plan.boundaries[index]));
        let used = devices_in_use(recording, devices);
        if let Part::Applied(application) = self.part {
            let changes =
                Vec::from_iter(found.map(|it| it.map(|it| it.applied()).unwrap_or_default()));
            changes.iter().try_for_each(|change| check(*change, &used))?;
            let device = used.first().unwrap_or(&devices[0]);
            return Ok(applied::engine_plan(
                (&changes, &junctions),
                application,
                recording,
                device,
            ));
        }
        let steps = Vec::from_iter(found.map(|boundary| Step {
            change: boundary.map_or(plan.others, |it| it.change),
            size: boundary.and_then(|it| it.size).unwrap_or(plan.tiles.size),
        }));
        steps.iter().try_for_each(|step| check(step.change, &used))?;
        self.lines.has_tiles =
            steps.iter().map(|step| step.change.choice == Choice::Tiles).collect();
        let whole = whole::engine_plan(plan, (&steps, &junctions), recording, devices);
        self.series = Series::new(whole.graph.clone().filter(|_| plan.tiles.run == Run::Serial));
        Ok(whole)
    }

    fn ready(&mut self, view: &View<'_>, group: GroupId) {
        if !self.series.takes(view, group) {
            self.lines.push(view, group);
        }
    }

    fn finished(&mut self, view: &View<'_>, group: GroupId) {
        if let Some(reordered) = &mut self.lines.reordered {
            reordered.finished(view, group);
        }
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        let lines = &mut self.lines;
        let going_on = self.series.next(view, |group| lines.push(view, group));
        going_on
            .or_else(|| lines.reordered.as_mut()?.next(view))
            .or_else(|| lines.in_order.next(view))
    }

    fn ready_order(&self) -> Option<engine::ReadyOrder> {
        let is_one_line = self.lines.reordered.is_none() && self.plan.tiles.run != Run::Serial;
        self.lines.in_order.ready_order().filter(|_| is_one_line)
    }
}
