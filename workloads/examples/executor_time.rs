//! Times the executor alone, with footprints and counters, on all launches of a workload.
//!
//! `executor_time WORKLOAD REPEATS JOBS...` prints the sum of each launch's best time, in seconds,
//! for each number of jobs. Those take turns, so that all meet the same load on the machine.

use std::time::Instant;

use dovetail_engine::{Area, Device, Operation, Options, Pass};
use dovetail_model::{
    Buffer, Context, Element, Limits, Memory, NoDeviceQueue, Stop, Threads, Work,
};
use dovetail_workloads::{Source, Step};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn bytes(area: &Area) -> impl Iterator<Item = usize> + '_ {
    area.spans.iter().flat_map(|span| span.rows().flatten()).map(|byte| byte as usize)
}

fn transfer(memory: &mut Memory, operation: &Operation) {
    let (to, data) = match operation {
        Operation::Write { to, bytes } => (to, bytes.to_vec()),
        Operation::Fill { to, pattern } => (to, pattern.clone()),
        Operation::Copy { from, to } => {
            (to, bytes(from).map(|at| memory[from.buffer].bytes()[at]).collect())
        }
        _ => return,
    };
    let target = memory[to.buffer].bytes_mut();
    bytes(to).zip(data.iter().cycle()).for_each(|(at, byte)| target[at] = *byte);
}

fn launch(memory: &mut Memory, work: &dyn Work, threads: &mut Threads) -> Result<f64> {
    let groups: Vec<u32> = (0..work.shape().range.groups() as u32).collect();
    let (mut footprint, printed, started) = (Vec::new(), &mut String::new(), Instant::now());
    for group in &groups {
        footprint.clear();
        let (queue, footprint, upcoming) =
            (&mut NoDeviceQueue, &mut footprint, &groups[*group as usize + 1..]);
        let mut context = Context {
            counters: &mut Default::default(),
            memory,
            queue,
            footprint,
            printed,
            slice_instructions: u64::MAX,
            threads,
            upcoming,
        };
        if !matches!(work.start(*group, &mut context), Stop::Done) {
            return Err("a group did not run to its end".into());
        }
    }
    Ok(started.elapsed().as_secs_f64())
}

/// The time of each step, of which only launches take any.
fn perform(steps: &[Step], jobs: usize) -> Result<Vec<f64>> {
    let (mut memory, mut threads) = (Memory::default(), Threads::new(jobs));
    let time = |step: &Step| {
        match step {
            Step::Buffer { bytes, .. } => {
                memory.add(Buffer::from_bytes("", Element::U8, bytes));
            }
            Step::Other(operation) => transfer(&mut memory, operation),
            Step::Launch { program, kernel, range, arguments } => {
                let work = program.program.kernel(kernel)?.bind(*range, arguments, None)?;
                return launch(&mut memory, &*work, &mut threads);
            }
        }
        Ok(0.0)
    };
    steps.iter().map(time).collect()
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().collect();
    let [_, workload, repeats, jobs @ ..] = &words[..] else {
        return Err("usage: executor_time WORKLOAD REPEATS JOBS...".into());
    };
    let source = Source::open(&workload.parse()?, Limits::default())?;
    let policies = dovetail_policies::bundled();
    let barrier = policies
        .iter()
        .find(|entry| entry.name == "barrier")
        .ok_or("no policy is called barrier")?;
    source.keep_journal();
    let (device, policy) = (Device::open(&"ideal".parse()?)?, barrier.build(&"barrier".parse()?)?);
    Pass::run(&source.workload(0)?, None, &[device], policy, &Options::default())?;

    let steps = source.take_journal();
    let mut best = vec![vec![f64::INFINITY; steps.len()]; jobs.len()];
    for _ in 0..repeats.parse()? {
        for (jobs, best) in jobs.iter().zip(&mut best) {
            for (best, time) in best.iter_mut().zip(perform(&steps, jobs.parse()?)?) {
                *best = best.min(time);
            }
        }
    }
    best.iter().for_each(|times| println!("{:.6}", times.iter().sum::<f64>()));
    Ok(())
}
