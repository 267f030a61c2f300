//! Times the executor alone, with footprints and counters, on all launches of a workload.
//!
//! `executor_time WORKLOAD REPEATS JOBS...` prints the sum of each launch's best time, in seconds,
//! for each number of jobs. Those take turns, so that all meet the same load on the machine.

use std::time::Instant;

use dovetail_engine::{Device, Options, Pass};
use dovetail_kernel::Program;
use dovetail_model::trace::{Call, Data, Operation, Trace};
use dovetail_model::{
    Area, Buffer, Context, Element, Limits, Memory, NoDeviceQueue, Stop, Threads, Work,
};
use dovetail_workloads::Source;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn kept(data: &Option<Data>) -> Result<Vec<u8>> {
    Ok(data.as_ref().ok_or("the trace lacks an input")?.load()?.to_vec())
}

fn transfer(memory: &mut Memory, operation: &Operation) -> Result<()> {
    let (to, bytes) = match operation {
        Operation::Write { to, bytes } => (to, kept(bytes)?),
        Operation::Fill { to, pattern } => {
            (to, pattern.repeat((to.bytes() as usize).div_ceil(pattern.len())))
        }
        Operation::Copy { from, to } => (to, from.gather(memory)),
        _ => return Ok(()),
    };
    to.scatter(memory, &bytes);
    Ok(())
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

/// The time of each call, of which only launches take any.
fn perform(trace: &Trace, programs: &[Program], jobs: usize) -> Result<Vec<f64>> {
    let (mut memory, mut threads) = (Memory::default(), Threads::new(jobs));
    let time = |call: &Call| {
        match call {
            Call::Create(id) => {
                let bytes = kept(&trace.buffers[id.index()].contents)?;
                memory.add(Buffer::from_bytes("", Element::U8, &bytes));
            }
            Call::Store { to, bytes } => Area::from(*to).scatter(&mut memory, &bytes.load()?),
            Call::Issue(event) => match &trace.commands[event.index()].operation {
                Operation::Launch(it) => {
                    let program = &programs[it.program.ok_or("a launch has no program")? as usize];
                    let work = program.kernel(&it.kernel)?.bind(it.range, &it.arguments, None)?;
                    return launch(&mut memory, &*work, &mut threads);
                }
                other => transfer(&mut memory, other)?,
            },
            _ => {}
        }
        Ok(0.0)
    };
    trace.calls.iter().map(time).collect()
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

    let (trace, mut programs) = (source.take_trace(), Vec::new());
    for code in &trace.programs {
        programs.push(Program::from_spirv_with_options(&kept(&code.spirv)?, &code.options)?);
    }
    let mut best = vec![vec![f64::INFINITY; trace.calls.len()]; jobs.len()];
    for _ in 0..repeats.parse()? {
        for (jobs, best) in jobs.iter().zip(&mut best) {
            for (best, time) in best.iter_mut().zip(perform(&trace, &programs, jobs.parse()?)?) {
                *best = best.min(time);
            }
        }
    }
    best.iter().for_each(|times| println!("{:.6}", times.iter().sum::<f64>()));
    Ok(())
}
