//! Takes each call of the program, and sees that nothing which was held back can be noticed.

use std::sync::MutexGuard;

use super::handles::{self, Node, Redirected};
use super::launch::{self, Attribute, Configuration, Grid, LEGACY, PER_THREAD};
use super::reads;
use super::replay::Replays;
use super::runtime::{self, Code, Words, address, read, words, write};
use super::scheduler::{Scheduler, Unseen};
use super::state::{attend, record_shared, scheduler};
use super::{link, versions};

type Locked = MutexGuard<'static, Scheduler>;

/// These neither order work nor show how far it has come.
const INQUIRIES: [&str; 13] = [
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cudaGetError",
    "cudaGetDevice",
    "cudaSetDevice",
    "cudaDeviceGetAttribute",
    "cudaFuncGet",
    "cudaOccupancy",
    "cudaGetSymbol",
    "cudaPointerGetAttributes",
    "cudaRuntimeGetVersion",
    "cudaDriverGetVersion",
    "cudaEventCreate",
];
const PAST_THE_RUNTIME: [&str; 3] =
    ["cudaGetDriverEntryPoint", "cudaGetExportTable", "cudaGetFuncBySymbol"];

pub fn forward(name: &'static str, given: &[u64]) -> u64 {
    let mut a = words(given);
    let base = name.strip_suffix("_ptsz").or(name.strip_suffix("_ptds")).unwrap_or(name);
    let stream = |handle: u64| match handle {
        0 if base != name => PER_THREAD,
        1 => LEGACY,
        _ => handle,
    };
    let sizes = |at: usize| [a[at] as u32, (a[at] >> 32) as u32, a[at + 1] as u32];
    match base {
        "cudaLaunchKernel" | "__cudaLaunchKernel" => {
            let (mut scheduler, on) = (scheduler(), stream(a[7]));
            let grid = Grid { blocks: sizes(1), threads: sizes(3), shared_bytes: a[6] };
            if let Some(code) = scheduler.launch(a[0], grid, a[5], on) {
                attend(&scheduler);
                return code.into();
            }
            scheduler.other_launch(on);
            a[7] = on;
            make(scheduler, "cudaLaunchKernel", "cudaLaunchKernel", a).1
        }
        "cudaLaunchKernelExC" if a[0] != 0 => {
            let configuration: Configuration = read(a[0]);
            launch_with_attributes(
                Configuration { stream: stream(configuration.stream), ..configuration },
                a,
            )
        }
        "cudaLaunchCooperativeKernel" | "cudaGraphLaunch" => {
            let (mut scheduler, is_graph) = (scheduler(), base == "cudaGraphLaunch");
            let on = stream(a[if is_graph { 1 } else { 7 }]);
            scheduler.load();
            scheduler.other_launch(on);
            if !is_graph {
                scheduler.follow_cooperative(on);
            }
            make(scheduler, name, base, a).1
        }
        "cudaFuncSetAttribute" | "cudaFuncSetCacheConfig" | "cudaFuncSetSharedMemConfig" => {
            let mut scheduler = scheduler();
            scheduler.set_attribute(name, a);
            make(scheduler, name, base, a).1
        }
        // The handle of a kernel is its address, until it is launched.
        "__cudaGetKernel" => {
            write(a[0], a[1]);
            0
        }
        "cudaDeviceSynchronize" | "cudaThreadSynchronize" => wait(name, base, a, None),
        "cudaStreamSynchronize" => wait(name, base, a, Some(stream(a[0]))),
        _ if !base.starts_with("cuda") && !base.starts_with("__")
            || PAST_THE_RUNTIME.iter().any(|it| base.starts_with(it)) =>
        {
            link::refuse(format!(
                "the program calls `{base}`, and so may launch kernels past the runtime, where their \
                 order cannot be kept"
            ))
        }
        _ if INQUIRIES.iter().any(|it| base.starts_with(it)) => make(scheduler(), name, base, a).1,
        _ => command(name, base, a),
    }
}

/// Makes the call without the lock, since it may wait for another thread.
fn make(mut scheduler: Locked, name: &'static str, base: &str, a: Words) -> (Locked, u64) {
    let mut node = Node::default();
    let mut call = Redirected::Call(name, a);
    if handles::concerns(base) {
        scheduler.load();
        call = handles::redirect(&scheduler.modules, name, base, a, &mut node);
    }
    let (name, a) = match call {
        Redirected::Call(name, a) => (name, a),
        Redirected::Done(code) => return (scheduler, code.into()),
    };
    scheduler.inside += 1;
    drop(scheduler);
    let result = versions::forward(name, a);
    let mut scheduler = super::state::scheduler();
    scheduler.inside -= 1;
    attend(&scheduler);
    (scheduler, result)
}

fn launch_with_attributes(mut configuration: Configuration, mut a: Words) -> u64 {
    const COOPERATIVE: u32 = 2;
    let (mut scheduler, Configuration { grid, stream, .. }) = (scheduler(), configuration);
    let places =
        (0..configuration.attribute_count.into()).map(|at: u64| configuration.attributes + 72 * at);
    let mut attributes = Vec::from_iter(places.map(read::<Attribute>));
    if attributes.is_empty()
        && let Some(code) = scheduler.launch(a[1], grid, a[2], stream)
    {
        attend(&scheduler);
        return code.into();
    }
    scheduler.load();
    // The program has not reckoned with a trigger at the very start of the launch before.
    if scheduler.other_launch(stream) {
        attributes.retain(|attribute| !launch::is_programmatic(attribute));
    }
    if attributes.iter().any(|it| it[0] as u32 == COOPERATIVE && it[1] as u32 != 0) {
        scheduler.follow_cooperative(stream);
    }
    configuration.attributes = address(&attributes[..]);
    configuration.attribute_count = attributes.len() as u32;
    a[0] = address(&configuration);
    make(scheduler, "cudaLaunchKernelExC", "cudaLaunchKernelExC", a).1
}

/// For `stream`, or else for the device.
fn wait(name: &'static str, base: &str, a: Words, stream: Option<u64>) -> u64 {
    let mut scheduler = scheduler();
    if scheduler.drops_wait(stream) {
        return 0;
    }
    scheduler.interrupt();
    scheduler.busy.wait_begins();
    let before = (scheduler.report.launches, scheduler.calls, scheduler.inside);
    let (mut scheduler, result) = make(scheduler, name, base, a);
    scheduler.busy.wait_ends(stream.is_none());
    // Other threads may have added work meanwhile.
    let is_settled =
        result as Code == 0 && before == (scheduler.report.launches, scheduler.calls, 0);
    let covers_device = stream.is_none()
        || scheduler.unseen.is_some_and(|it| it.covers_device && it.stream == stream);
    scheduler.unseen =
        (is_settled && scheduler.inside == 0).then_some(Unseen { stream, covers_device });
    with_failure(&mut scheduler, result)
}

fn with_failure(scheduler: &mut Scheduler, result: u64) -> u64 {
    if result as Code == 0 { std::mem::take(&mut scheduler.failure).into() } else { result }
}

/// Any other call, which the launches before it must precede.
fn command(name: &'static str, base: &'static str, a: Words) -> u64 {
    let mut scheduler = scheduler();
    scheduler.interrupt();
    let is_copy = base.starts_with("cudaMemcpy");
    let blocks =
        is_copy && !base.contains("Async") || ["cudaEventSynchronize", "cudaFree"].contains(&base);
    // The host sees a copy to itself at once, and no fill of the device.
    let is_hidden = name == "cudaMemcpy" && scheduler.memory.shared.0.is_empty()
        || name == "cudaMemset" && scheduler.memory.device.holds(a[0]);
    scheduler.note_work(LEGACY, is_hidden);
    if blocks {
        scheduler.busy.wait_begins();
    }
    let mut flag_memory = Vec::new();
    match base {
        "cudaFree" | "cudaFreeAsync" | "cudaFreeHost" | "cudaHostUnregister" => {
            record_shared(&mut scheduler, Some(a[0]));
            scheduler.memory.shared.0.remove(&a[0]);
            if scheduler.memory.device.0.remove(&a[0]).is_some() {
                scheduler.replays.forget_flags();
                // This call waits for the device anyway.
                if base == "cudaFree" {
                    flag_memory = std::mem::take(&mut scheduler.replays.flag_memory).addresses;
                }
            }
        }
        "cudaStreamDestroy" => scheduler.forget_stream(a[0]),
        "cudaDeviceReset" | "cudaThreadExit" => {
            record_shared(&mut scheduler, None);
            (scheduler.replays, scheduler.memory) = (Replays::default(), Default::default());
            for kernel in &mut scheduler.modules.kernels {
                (kernel.valid_blocks, kernel.attributes) = Default::default();
            }
        }
        _ => {}
    }
    let (mut scheduler, result) = make(scheduler, name, base, a);
    match base {
        "cudaStreamBeginCapture" | "cudaStreamBeginCaptureToGraph" => {
            scheduler.captures += u32::from(result as Code == 0)
        }
        "cudaStreamEndCapture" => scheduler.captures = scheduler.captures.saturating_sub(1),
        _ if result as Code == 0 => scheduler.memory.note(base, &a),
        _ => {}
    }
    if blocks {
        scheduler.busy.wait_ends(is_copy);
    }
    if is_copy && result as Code == 0 && link::settings().hashes_reads && scheduler.captures == 0 {
        record_copy(&mut scheduler, base, &a, blocks);
    }
    let result = if blocks { with_failure(&mut scheduler, result) } else { result };
    drop(scheduler);
    flag_memory.into_iter().for_each(|memory| _ = runtime::own("cudaFree", &[memory]));
    result
}

fn record_copy(scheduler: &mut Scheduler, base: &str, a: &Words, is_complete: bool) {
    match reads::destination(base, a) {
        Ok(rows) if rows.is_empty() => {}
        Ok(rows) => {
            if !is_complete {
                scheduler.report.is_disturbed = true;
                runtime::call("cudaDeviceSynchronize", &[]);
            }
            reads::record(&rows, &mut scheduler.report);
        }
        Err(()) => scheduler.report.unhashed_reads += 1,
    }
}
