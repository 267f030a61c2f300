//! Queues, events and sub-devices: situations that went wrong in other runtimes.

use std::sync::Arc;

use dovetail_engine::{Comparison, Host, HostWaits, Operation, Options, Pass, Result};
use dovetail_model::{QueueId, Region};

use crate::support::*;

fn read(
    host: &Host,
    queue: QueueId,
    region: Region,
    after: &[dovetail_model::CommandId],
) -> Result<Vec<u8>> {
    let event = host.enqueue(queue, Operation::Read { from: region.into() }, after)?;
    assert_eq!(host.wait(&[event])?, 0);
    Ok(host.take_bytes(event)?.unwrap())
}

#[test]
fn a_read_on_one_queue_follows_a_write_on_another() {
    let workload = program(|host| {
        let data = buffer(host, "data", 3);
        let write = Operation::Write { to: data.into(), bytes: Arc::from([1, 2, 3]) };
        let written = host.enqueue(host.default_queue(false)?, write, &[])?;
        assert_eq!(read(host, host.default_queue(false)?, data, &[written])?, [1, 2, 3]);
        Ok(())
    });
    under_every_policy(&workload, "h100", |_, pass| assert_eq!(pass.schedule.transfers().len(), 2));
}

#[test]
fn a_blocked_head_starves_nobody() {
    let workload = program(|host| {
        let [shared, own] = ["shared", "own"].map(|name| buffer(host, name, 1));
        let [first, second, third] = [(); 3].map(|()| host.default_queue(false).unwrap());
        let slow = host.enqueue(third, increment("slow", shared, 100_000), &[])?;
        host.enqueue(first, increment("head", shared, 10), &[slow])?;
        (0..100).try_for_each(|_| host.enqueue(second, increment("short", own, 10), &[]).map(drop))
    });
    under_every_policy(&workload, "ideal:units=2", |spec, pass| {
        assert_eq!((bytes(&pass, 0), bytes(&pass, 1)), (&[2][..], &[100][..]));
        // A planner may put short kernels behind the slow one.
        let launches = pass.schedule.launches();
        assert!(spec.starts_with("heft") || launches[101].end < launches[1].start, "{spec}");
    });
}

fn behind_a_user_event(out_of_order: bool) -> dovetail_engine::Workload {
    program(move |host| {
        let [a, b] = ["a", "b"].map(|name| buffer(host, name, 1));
        let queue = host.default_queue(out_of_order)?;
        host.at_line("mine.rhai:7");
        let gate = host.user_event()?;
        host.at_line("mine.rhai:8");
        let gated = host.enqueue(queue, increment("gated", a, 10), &[gate])?;
        host.wait(&[host.enqueue(queue, increment("free", b, 10), &[])?])?;
        assert_eq!(host.status(gated)?, None);
        host.set_user_event(gate, 0)
    })
}

#[test]
fn independent_work_passes_a_user_event_only_out_of_order() {
    under_every_policy(&behind_a_user_event(true), "ideal", |_, pass| {
        assert_eq!(bytes(&pass, 0), [1])
    });
    for (spec, devices) in policies() {
        let error =
            passes(&behind_a_user_event(false), policy(spec), &machine(&vec!["ideal"; devices]))
                .0
                .error
                .unwrap();
        assert_eq!((error.status(), error.exit_code()), ("deadlock", 3), "{spec}");
        assert!(
            error.to_string().contains("the user event made at mine.rhai:7"),
            "{spec}: {error}"
        );
    }
}

#[test]
fn a_failed_user_event_fails_all_that_follows_it() {
    for fails_first in [true, false] {
        let workload = program(move |host| {
            let [a, b, c] = ["a", "b", "c"].map(|name| buffer(host, name, 1));
            let (queue, other, gate) =
                (host.default_queue(false)?, host.default_queue(false)?, host.user_event()?);
            if fails_first {
                host.set_user_event(gate, -5)?;
            }
            let first = host.enqueue(queue, increment("first", a, 10), &[gate])?;
            let second = host.enqueue(queue, increment("second", b, 10), &[first])?;
            host.enqueue(other, increment("unrelated", c, 10), &[])?;
            if !fails_first {
                host.set_user_event(gate, -5)?;
            }
            assert_eq!((host.wait(&[second])?, host.status(first)?), (-5, Some(-5)));
            // The host has seen the failure, so the queue is of use again.
            assert_eq!(read(host, queue, b, &[])?, [0]);
            Ok(())
        });
        under_every_policy(&workload, "h100", |spec, pass| {
            assert_eq!([0, 1, 2].map(|buffer| bytes(&pass, buffer)[0]), [0, 0, 1], "{spec}");
        });
    }
}

#[test]
fn what_the_host_waited_for_precedes_what_its_user_event_releases() {
    let workload = program(|host| {
        let (data, gate) = (buffer(host, "data", 1), host.user_event()?);
        host.enqueue(host.default_queue(false)?, increment("gated", data, 10), &[gate])?;
        host.wait(&[host.enqueue(
            host.default_queue(false)?,
            increment("early", data, 10),
            &[],
        )?])?;
        host.set_user_event(gate, 0)
    });
    under_every_policy(&workload, "ideal", |_, pass| {
        assert_eq!((bytes(&pass, 0)[0], pass.recording.races()), (2, Vec::new()))
    });
}

#[test]
fn a_barrier_holds_later_commands_back_and_a_marker_does_not() {
    for (operation, start) in [(Operation::Marker, false), (Operation::Barrier, true)] {
        let workload = program(move |host| {
            let queue = host.default_queue(true)?;
            let slow = host.enqueue(queue, increment("slow", buffer(host, "a", 1), 1000), &[])?;
            let fence = host.enqueue(queue, operation.clone(), &[])?;
            host.enqueue(queue, increment("later", buffer(host, "b", 1), 10), &[])?;
            host.wait(&[fence])?;
            assert_eq!(host.times(slow)?.unwrap().1, host.now());
            Ok(())
        });
        let pass = run(&workload, "barrier", &machine(&["ideal"]));
        assert_eq!(pass.schedule.launches()[1].start > ns(0), start);
    }
}

#[test]
fn a_blocked_sub_device_does_not_hold_up_another() {
    let workload = program(|host| {
        let parts = host.devices()[0].by_counts(&[4, 2])?;
        let (quarter, gate) = (parts[0].equally(2)?[1], host.user_event()?);
        let wide = |name| launch(name, vec![(10, Vec::new()); 5]);
        host.enqueue(host.queue(quarter, false)?, wide("blocked"), &[gate])?;
        host.wait(&[host.enqueue(host.queue(parts[1], false)?, wide("free"), &[])?])?;
        host.set_user_event(gate, 0)
    });
    under_every_policy(&workload, "ideal:units=8", |spec, pass| {
        assert!(
            pass.schedule
                .groups()
                .all(|group| group.device.0 == 0 && group.unit.0 / 2 == 1 + group.launch),
            "{spec}"
        );
    });
}

#[test]
fn a_transfer_takes_latency_plus_bytes_over_bandwidth() {
    let workload = program(|host| {
        read(host, host.default_queue(false)?, buffer(host, "data", 1000), &[]).map(drop)
    });
    let pass = run(
        &workload,
        "dag",
        &machine(&["ideal:enqueue_ns=7,link_ns=50,to_host_gbps=4,wait_ns=3"]),
    );
    assert_eq!(pass.schedule.makespan(), ns(7 + 50 + 250 + 3));
}

#[test]
fn waits_that_read_nothing_can_be_dropped() {
    let workload = program(|host| {
        let (queue, buffers) =
            (host.default_queue(false)?, ["a", "b", "c"].map(|name| buffer(host, name, 1)));
        for region in buffers {
            host.enqueue(queue, increment("timed", region, 100), &[])?;
            host.finish(queue)?;
        }
        assert_eq!(read(host, queue, buffers[2], &[])?, [1]);
        Ok(())
    });
    let (device, mut options) = (machine(&["ideal"]), Options::default());
    options.host_waits = HostWaits::Needed;
    let kept = run(&workload, "dag", &device);
    let needed = Pass::run(
        &workload,
        Some(&reference(&workload, &device).recording),
        &device,
        policy("dag"),
        &options,
    )
    .unwrap();
    assert_eq!((kept.needless_waits, needed.audit()), (3, Ok(())));
    assert_eq!(kept.schedule.makespan().0, 3 * needed.schedule.makespan().0);
}

#[test]
fn a_script_that_departs_from_the_reference_keeps_its_order() {
    let workload = program(|host| {
        let (queue, data) = (host.default_queue(false)?, buffer(host, "data", 1));
        host.enqueue(queue, increment("before", data, 1000), &[])?;
        // The reference has four devices, and so other kernels from here on.
        for turn in 0..3 {
            host.enqueue(
                queue,
                increment(&format!("{turn} of {}", host.devices().len()), data, 10),
                &[],
            )?;
        }
        Ok(())
    });
    let reference = reference(&workload, &machine(&["ideal"; 4]));
    for (spec, devices) in policies() {
        let pass = Pass::run(
            &workload,
            Some(&reference.recording),
            &machine(&vec!["ideal"; devices]),
            policy(spec),
            &Options::default(),
        )
        .unwrap();
        assert_eq!((pass.departed, &pass.error, pass.audit()), (true, &None, Ok(())), "{spec}");
        assert_eq!(pass.compare(&reference), Ok(Comparison::Identical(1)), "{spec}");
    }
}
