//! Policies that are wrong, and what the engine and the audit say of them.

use std::sync::Arc;

use dovetail_engine::{
    Decision, Dependences, Device, Error, GroupId, Options, Pass, Plan, Policy, Recording, Result,
    Unit, View, Workload,
};
use dovetail_model::{Access, AccessKind, Region};

use crate::support::*;

/// Follows the graph less the edges into `unleashed`, and dispatches as `decide` says.
struct Wrong {
    unleashed: Option<GroupId>,
    decide: fn(&View<'_>, GroupId) -> Option<Decision>,
    ready: Vec<GroupId>,
}

impl Policy for Wrong {
    fn plan(&mut self, recording: &Recording, _: &[Device]) -> Result<Plan> {
        let drop_edges = |group, producers: &mut Vec<GroupId>| {
            producers.retain(|_| Some(group) != self.unleashed)
        };
        Ok(Plan::groups(Arc::new(recording.graph(Dependences::Traced).edited(drop_edges))))
    }

    fn ready(&mut self, _: &View<'_>, group: GroupId) {
        self.ready.insert(0, group);
    }

    fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        let decision = (self.decide)(view, *self.ready.last()?)?;
        self.ready.pop();
        Some(decision)
    }
}

fn wrong(
    unleashed: Option<u32>,
    decide: fn(&View<'_>, GroupId) -> Option<Decision>,
) -> Box<dyn Policy> {
    Box::new(Wrong { unleashed: unleashed.map(GroupId), decide, ready: Vec::new() })
}

/// A greedy policy under which the group `id` waits for nothing.
pub fn unleashing(id: u32) -> Box<dyn Policy> {
    wrong(Some(id), greedily)
}

fn greedily(view: &View<'_>, group: GroupId) -> Option<Decision> {
    Some(Decision::run(group, view.free_unit(group)?))
}

/// Group 1 of `reader` reads bytes 8..12 slowly, and `writer` overwrites them. With `bystander`,
/// an unordered command reads the buffer too.
fn write_after_read(bystander: bool) -> Workload {
    program(move |host| {
        let (data, queue) = (buffer(host, "data", 16), host.default_queue(false)?);
        let part = |start, kind| vec![Region { start, len: 4, ..data }.access(kind)];
        host.enqueue(
            queue,
            launch("reader", vec![(1, Vec::new()), (100, part(8, AccessKind::Read))]),
            &[],
        )?;
        host.enqueue(queue, launch("writer", vec![(1, part(8, AccessKind::Write))]), &[])?;
        if bystander {
            host.enqueue(
                host.default_queue(false)?,
                launch("bystander", vec![(1, part(0, AccessKind::Read))]),
                &[],
            )?;
        }
        Ok(())
    })
}

#[test]
fn the_audit_names_both_groups_and_the_bytes_of_a_dropped_edge() {
    for bystander in [false, true] {
        let (pass, reference) =
            passes(&write_after_read(bystander), unleashing(2), &machine(&["ideal"]));
        assert!(pass.compare(&reference).is_ok(), "the buffers alone do not show it");
        let error = pass.audit().unwrap_err();
        assert_eq!(error.exit_code(), 4);
        for part in [
            "group 0 of launch 1 (`writer`)",
            "group 1 of launch 0 (`reader`)",
            "write after read of bytes 8..12 of `data`",
        ] {
            assert!(error.to_string().contains(part), "{error}");
        }
    }
}

#[test]
fn atomics_that_do_not_commute_excuse_no_buffer_that_they_cannot_reach() {
    let workload = program(|host| {
        let (count, queue) = (buffer(host, "count", 1), host.default_queue(false)?);
        let [from, to] = ["from", "to"].map(|name| buffer(host, name, 1));
        let update = |line| Access { line, ..count.access(AccessKind::Update) };
        let (read, write) = (AccessKind::Read, AccessKind::Write);
        let counters = vec![(1, vec![update(1), to.access(read)]), (1, vec![update(2)])];
        host.enqueue(queue, launch("hold", vec![(100, vec![from.access(read)])]), &[])?;
        host.enqueue(queue, launch("fill", vec![(1, vec![from.access(write)])]), &[])?;
        host.enqueue(
            queue,
            launch("copy", vec![(1, vec![from.access(read), to.access(write)])]),
            &[],
        )?;
        host.enqueue(queue, launch("count", counters), &[])?;
        Ok(())
    });
    let (pass, reference) = passes(&workload, unleashing(2), &machine(&["ideal"]));
    let error = pass.compare(&reference).unwrap_err();
    assert!(error.to_string().contains("the buffer `to` differs"), "{error}");
}

#[test]
fn a_replay_is_audited_too() {
    let (workload, device, mut options) =
        (write_after_read(false), machine(&["ideal"]), Options::default());
    options.replay = true;
    let pass = Pass::run(
        &workload,
        Some(&reference(&workload, &device).recording),
        &device,
        unleashing(2),
        &options,
    );
    let message = pass.unwrap().audit().unwrap_err().to_string();
    assert!(message.contains("write after read of bytes 8..12 of `data`"), "{message}");
}

#[test]
fn illegal_decisions_are_typed_errors() {
    let message =
        |decide| match passes(&write_after_read(false), wrong(None, decide), &machine(&["ideal"]))
            .0
            .error
        {
            Some(Error::Schedule(message)) => message,
            other => panic!("{other:?}"),
        };
    assert!(
        message(|_, group| Some(Decision::run(group, Unit::default())))
            .contains("the unit has no room")
    );
    assert!(
        message(|view, group| Some(Decision::run(GroupId(2), view.free_unit(group)?)))
            .contains("it is not ready")
    );
    assert!(
        message(|view, group| Some(Decision::run(GroupId(0), view.free_unit(group)?)))
            .contains("dispatched before")
    );
    assert!(
        message(|_, _| Some(Decision::run(GroupId(99), Unit::default())))
            .contains("which no group has")
    );
    assert!(message(|_, _| None).contains("leaves 2 ready groups undispatched"));
}
