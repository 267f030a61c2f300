//! Random programs of launches on two streams, against the transitive closure of what CUDA promises.

use std::collections::BTreeSet;

use dovetail_model::scramble;

use super::{findings, scratch};

const PROGRAMS: u64 = 80;
const LAUNCHES: usize = 6;
const STEPS: usize = 4;
const BLOCKS: usize = 2;
const CELLS: u64 = 9;
const BUFFERS: [&str; 3] = ["a", "b", "c"];

/// In the order in which the kernel `interpret` numbers them.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Read,
    Write,
    Trigger,
    Wait,
    Fence,
    Set,
    Poll,
}

#[derive(Debug)]
struct Launch {
    stream: usize,
    programmatic: bool,
    /// An earlier launch whose event it waits for.
    after: Option<usize>,
    /// Each block's, with a cell or a flag. Each flag is set once, and polled only by later launches.
    steps: Vec<(Action, u64)>,
}

fn program(seed: u64) -> Vec<Launch> {
    use Action::*;
    let mut count = 0;
    let mut below = |bound: u64| {
        count += 1;
        scramble(seed << 20 | count) % bound
    };
    let (mut launches, mut flags) = (Vec::new(), 0);
    for number in 0..LAUNCHES as u64 {
        let earlier_flags = flags;
        let step = |_| match [Read, Read, Write, Trigger, Trigger, Wait, Wait, Fence, Set, Poll]
            [below(8 + seed % 2 * 2) as usize]
        {
            Poll if earlier_flags == 0 => (Fence, 0),
            Poll => (Poll, below(earlier_flags)),
            Set => {
                flags += 1;
                (Set, flags - 1)
            }
            action => (action, below(CELLS)),
        };
        let steps = (0..BLOCKS * STEPS).map(step).collect();
        let after = (number > 0 && below(5) == 0).then(|| below(number) as usize);
        launches.push(Launch {
            stream: usize::from(below(6) == 0),
            programmatic: below(8) > 0,
            after,
            steps,
        });
    }
    launches
}

fn script(launches: &[Launch]) -> String {
    let mut text =
        r#"let k = build("kernels.cu").kernel("interpret"); let q = [queue(), queue()]; let e = [];
        let cells = ["a", "b", "c", "flags"].map(|name| zeros(name, "i32", 64));"#
            .to_owned();
    for (number, Launch { stream, programmatic, after, steps }) in launches.iter().enumerate() {
        let steps = Vec::from_iter(steps.iter().flat_map(|&(action, what)| [action as u64, what]));
        let after = after.map_or("()".to_owned(), |earlier| format!("e[{earlier}]"));
        text += &format!(
            "\ne.push(q[{stream}].launch_grid(k, [{BLOCKS}], [1], [buffer(\"steps{number}\", \"i32\", {steps:?}), {STEPS}] + cells,
                #{{ programmatic: {programmatic}, after: {after} }}));"
        );
    }
    text
}

/// The buffer of each hazard, and whether its earlier and its later access write.
fn oracle(launches: &[Launch]) -> BTreeSet<(String, bool, bool)> {
    // Each step is two nodes: when it is made, and when others see it. Then come a launch's start, its end,
    // and the end of all before it.
    const NODES: usize = 2 * BLOCKS * STEPS + 3;
    let made = |launch: usize, step: usize| launch * NODES + 2 * step;
    let seen = |launch: usize, step: usize| made(launch, step) + 1;
    let [start, end, complete] =
        [3, 2, 1].map(|back| move |launch: usize| (launch + 1) * NODES - back);
    let mut edges = Vec::new();
    for (own, launch) in launches.iter().enumerate() {
        let previous = (0..own).rfind(|it| launches[*it].stream == launch.stream);
        let overlapped = previous.filter(|_| launch.programmatic && previous != launch.after);
        edges.extend(launch.after.map(|it| (complete(it), start(own))));
        edges.extend(previous.map(|it| {
            (complete(it), if overlapped.is_some() { complete(own) } else { start(own) })
        }));
        edges.push((end(own), complete(own)));
        for block in (0..BLOCKS).map(|block| block * STEPS..(block + 1) * STEPS) {
            if let Some(earlier) = overlapped {
                let trigger =
                    block.clone().find(|it| launches[earlier].steps[*it].0 == Action::Trigger);
                edges.push((made(earlier, trigger.unwrap_or(block.end - 1)), start(own)));
            }
            for step in block.clone() {
                let (action, what) = launch.steps[step];
                edges.push((
                    if step == block.start { start(own) } else { made(own, step - 1) },
                    made(own, step),
                ));
                edges.extend([(made(own, step), seen(own, step)), (seen(own, step), end(own))]);
                let writes = (block.start..step).filter(|it| launch.steps[*it].0 == Action::Write);
                match action {
                    Action::Wait => edges.extend(overlapped.map(|it| (end(it), made(own, step)))),
                    Action::Fence | Action::Set => {
                        edges.extend(writes.map(|it| (seen(own, it), made(own, step))))
                    }
                    Action::Poll => {
                        let setter = |(it, other): (usize, &Launch)| {
                            other
                                .steps
                                .iter()
                                .position(|step| *step == (Action::Set, what))
                                .map(|at| seen(it, at))
                        };
                        edges.extend(
                            launches
                                .iter()
                                .enumerate()
                                .find_map(setter)
                                .map(|it| (it, made(own, step))),
                        );
                    }
                    _ => {}
                }
            }
        }
    }
    let reaches = |from: usize| {
        let (mut found, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(node) = pending.pop() {
            pending.extend(
                edges
                    .iter()
                    .filter(|it| it.0 == node)
                    .map(|it| it.1)
                    .filter(|it| found.insert(*it)),
            );
        }
        found
    };
    let steps = (0..LAUNCHES).flat_map(|launch| {
        (0..BLOCKS * STEPS).map(move |step| (launch, step, launches[launch].steps[step]))
    });
    let accesses = Vec::from_iter(
        steps.filter(|(.., (action, _))| matches!(action, Action::Read | Action::Write)),
    );
    let mut hazards = BTreeSet::new();
    for &(first, at, (action, cell)) in &accesses {
        let writes = action == Action::Write;
        let later = reaches(if writes { seen(first, at) } else { made(first, at) });
        for &(second, step, (theirs, _)) in
            accesses.iter().filter(|it| it.0 > first && it.2.1 == cell)
        {
            if (writes || theirs == Action::Write) && !later.contains(&made(second, step)) {
                hazards.insert((
                    BUFFERS[cell as usize % 3].to_owned(),
                    writes,
                    theirs == Action::Write,
                ));
            }
        }
    }
    hazards
}

#[test]
fn the_hazards_are_those_of_the_oracle_and_no_run_fails_its_audit() {
    let (scratch, mut clean) = (scratch(), 0);
    for seed in 0..PROGRAMS {
        let launches = program(seed);
        let run = scratch
            .write("random.rhai", script(&launches))
            .run("random.rhai")
            .device("h100:units=2,enqueue_ns=0");
        let hazards = findings(&run).hazards.into_iter();
        let found =
            BTreeSet::from_iter(hazards.map(|it| (it.buffer, it.other.writes, it.party.writes)));
        assert_eq!(found, oracle(&launches), "seed {seed}: {launches:?}");
        clean += u64::from(found.is_empty());
        // Odd seeds have flags, and a policy that reorders their pollers may fill the slots with those.
        let policies =
            if seed % 2 == 0 { &["barrier", "prelaunch", "dag", "spin"][..] } else { &["barrier"] };
        run.policy(policies[(seed / 2) as usize % policies.len()]).passes();
    }
    assert!((PROGRAMS / 20..PROGRAMS / 2).contains(&clean), "{clean} programs have no hazard");
}
