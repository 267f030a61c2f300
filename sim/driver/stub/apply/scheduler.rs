//! Gives each launch what the plan has for its boundary, holds launches back for graphs, and drops waits.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::busy::Busy;
use super::launch::{self, Grid, LEGACY, Launch, PER_THREAD};
use super::link;
use super::memory::Memory;
use super::messages::{Change, Report, kind};
use super::modules::Modules;
use super::pauses::Pauses;
use super::replay::{Context, Replays};
use super::runtime::{self, Code, Words, address};
use super::versions::FOLLOWS_12;

/// For how long launches are held back. A simulated device is in no hurry.
const PATIENCE: Duration = Duration::from_micros(200);
const SIMULATED_PATIENCE: Duration = Duration::from_millis(500);

/// The latest launch in a stream.
#[derive(Clone, Copy)]
struct Latest {
    /// The index of its kernel, unless the plan has no say in it.
    kernel: Option<usize>,
    /// [`Scheduler::calls`] at that time.
    calls: u64,
    /// Whether it has a trigger that the program did not write.
    triggers: bool,
}

/// All work since the last real wait is in one stream, and the host can see none of it.
#[derive(Clone, Copy)]
pub struct Unseen {
    pub stream: Option<u64>,
    /// Whether that wait was for the whole device.
    pub covers_device: bool,
}

#[derive(Default)]
pub struct Scheduler {
    pub modules: Modules,
    pub memory: Memory,
    pub replays: Replays,
    pub report: Report,
    pub busy: Busy,
    /// Counts the calls that come between launches and so keep their barrier.
    pub calls: u64,
    /// The program's calls that are inside the runtime, and its captures that are under way.
    pub inside: u32,
    pub captures: u32,
    /// Whether launches are left as they are from now on.
    pub is_off: bool,
    pub unseen: Option<Unseen>,
    /// The error of a launch that was held back, which the next wait gives.
    pub failure: Code,
    /// The stream of the last launch.
    pub stream: u64,
    held: Vec<Launch>,
    held_since: Option<Instant>,
    pauses: Pauses,
    /// The stream of a dropped wait, which any other work must still follow.
    owed: Option<u64>,
    follows_dropped_wait: bool,
    latest: BTreeMap<(u64, u64), Latest>,
    cooperative_stream: Option<(u64, u64)>,
    /// That of the first launch.
    device: Option<u32>,
    files_checked: u64,
}

/// Tells apart the streams that threads have under one handle.
fn key(stream: u64) -> (u64, u64) {
    thread_local!(static THREAD: u8 = const { 0 });
    (stream, if stream == PER_THREAD { THREAD.with(address) } else { 0 })
}

pub fn patience() -> Duration {
    if link::settings().is_simulated { SIMULATED_PATIENCE } else { PATIENCE }
}

impl Scheduler {
    pub fn load(&mut self) {
        if self.modules.has_new() {
            let start = Instant::now();
            self.modules.load().into_iter().for_each(|(at, bytes)| self.memory.share(at, bytes));
            // The runtime has loaded NVIDIA's driver by now.
            self.check_libraries();
            self.report.loading_ns += start.elapsed().as_nanos() as u64;
        }
    }

    /// A library that launches past the runtime would overtake what is held back.
    fn check_libraries(&mut self) {
        let files = runtime::files_loaded();
        if std::mem::replace(&mut self.files_checked, files) != files
            && !link::ask::<bool>(kind::LIBRARIES, &())
        {
            link::end();
        }
    }

    /// None if the plan has no say in this launch, and the caller must make it.
    pub fn launch(
        &mut self,
        function: u64,
        grid: Grid,
        arguments: u64,
        stream: u64,
    ) -> Option<Code> {
        self.load();
        let device = runtime::device();
        if *self.device.get_or_insert(device) != device
            && !std::mem::replace(&mut self.is_off, true)
        {
            link::warn(
                "the program uses several devices, so its launches stay as they are from here on",
            );
        }
        let index =
            *self.modules.indices.get(&function).filter(|_| self.captures == 0 && !self.is_off)?;
        let now = Instant::now();
        let before = self.enter(stream, now);
        let before = before.filter(|it| it.calls == self.calls).and_then(|it| it.kernel);
        let planned = before.and_then(|from| self.modules.change(from, index, grid.block_count()));
        // A wait that the plan keeps at this boundary stands for a barrier.
        let change = planned.filter(|it| it.drop_wait || !self.follows_dropped_wait);

        let kernel = &self.modules.kernels[index];
        let early = kernel.prelaunch(grid.threads);
        let may_overlap =
            before.is_some_and(|from| !self.modules.kernels[from].facts.is_programmatic);
        let Change { prelaunch, flags, graph, .. } = change.unwrap_or_default();
        let mut launch = Launch {
            kernel: index,
            handle: early.unwrap_or(kernel.plain),
            grid,
            is_early: prelaunch && may_overlap && early.is_some() && kernel.facts.waits,
            wants_flags: flags,
            words: launch::arguments(&kernel.facts, arguments),
        };
        let is_valid =
            |(threads, bytes): &(_, u64)| *threads == grid.threads && grid.shared_bytes <= *bytes;
        // An error must come from this very call, and no other thread can reach this one's stream.
        let is_known = kernel.valid_blocks.iter().any(is_valid);
        let holds = (graph || kernel.starts_graphs)
            && is_known
            && grid.has_valid_count()
            && stream != PER_THREAD;
        let is_unplanned = before.is_some() && change.is_none();
        let has_failed = !graph && prelaunch != launch.is_early;
        self.report.meant_for_graphs += u64::from(graph);
        self.report.departed += u64::from(is_unplanned || has_failed);
        let is_hidden = self.unseen.is_some() && self.memory.hides(&kernel.facts, &launch.words);
        self.note_work(stream, is_hidden);
        self.latest.insert(
            key(stream),
            Latest { kernel: Some(index), calls: self.calls, triggers: early.is_some() },
        );
        // A later wait for the dropped one would also cover this launch, which may never end by itself.
        if self.owed.is_some() && !is_hidden {
            self.settle();
        }
        self.follows_dropped_wait = false;

        if !(graph && holds) || self.ends_before(&launch) || self.is_overdue(now) {
            self.flush();
        }
        if holds {
            if self.held.is_empty() {
                self.check_libraries();
                (launch.is_early, launch.wants_flags, self.held_since) =
                    (false, false, Some(Instant::now()));
            }
            self.held.push(launch);
            if self.pauses.is_expected_after(index) {
                self.flush();
            }
            self.pauses.host_leaves();
            return Some(0);
        }
        let kernel = &mut self.modules.kernels[index];
        let code = launch.send(&kernel.facts, stream);
        if code == 0 && !is_known {
            kernel.valid_blocks.push((grid.threads, grid.shared_bytes));
        }
        // The next launch would follow an earlier one than the plan has in mind.
        self.calls += u64::from(code != 0);
        self.report.prelaunched += u64::from(launch.is_early && code == 0);
        Some(code)
    }

    /// Counts a launch, and gives the latest one before it in its stream.
    fn enter(&mut self, stream: u64, now: Instant) -> Option<Latest> {
        self.pauses.host_returns(patience() / 10, true);
        self.report.launches += 1;
        self.busy.launch(now);
        if stream != self.stream {
            self.settle();
            // The default stream waits for others, and they for it.
            self.calls += u64::from(stream == LEGACY || self.stream == LEGACY);
            self.stream = stream;
        }
        self.latest.get(&key(stream)).copied()
    }

    /// Notes a launch that the caller makes. Gives whether the one before has a trigger of the plan's.
    pub fn other_launch(&mut self, stream: u64) -> bool {
        self.settle();
        if self.captures > 0 {
            return false;
        }
        let before = self.enter(stream, Instant::now());
        self.latest
            .insert(key(stream), Latest { kernel: None, calls: self.calls, triggers: false });
        self.unseen = None;
        before.is_some_and(|it| it.triggers)
    }

    /// Notes that `stream` has more to do.
    pub fn note_work(&mut self, stream: u64, is_hidden: bool) {
        let goes_on = |unseen: &Unseen| is_hidden && unseen.stream.is_none_or(|it| it == stream);
        self.unseen = self.unseen.filter(goes_on).map(|it| Unseen { stream: Some(stream), ..it });
    }

    /// Whether a wait for `stream`, or else for the device, is needless and now dropped.
    pub fn drops_wait(&mut self, stream: Option<u64>) -> bool {
        let Some(Unseen { stream: Some(busy), covers_device }) = self.unseen else { return false };
        let latest = self.latest.get(&key(busy)).filter(|it| it.calls == self.calls);
        let is_planned = latest
            .and_then(|it| it.kernel)
            .is_some_and(|at| self.modules.kernels[at].may_drop_wait);
        let is_needless = stream.map_or(covers_device, |it| it == busy) && busy != PER_THREAD;
        let drops = is_planned && is_needless && self.failure == 0 && !self.is_off;
        if drops {
            (self.owed, self.follows_dropped_wait) = (Some(busy), true);
            self.report.dropped_waits += 1;
        }
        drops
    }

    fn ends_before(&self, next: &Launch) -> bool {
        let Some(first) = self.held.first() else { return false };
        let (len, is_same) = (self.held.len() as u32, first.kernel == next.kernel);
        let settings = link::settings();
        len >= settings.most_launches
            || is_same && len >= settings.cut_at_kernel
            || is_same
                && len >= settings.cut_at_launch
                && (first.grid, &first.words) == (next.grid, &next.words)
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        self.held_since.is_some_and(|since| now - since > patience())
    }

    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    /// Whether the stream of the last launch has nothing left to do, as far as any thread can ask.
    pub fn is_stream_idle(&self) -> bool {
        let query = || runtime::call("cudaStreamQuery", &[self.stream]) as Code == 0;
        self.stream != PER_THREAD && runtime::on_device(self.device.unwrap_or(0), query)
    }

    /// Sends what is held back.
    pub fn flush(&mut self) {
        if self.held_since.take().is_some() {
            let context = Context {
                kernels: &self.modules.kernels,
                memory: &self.memory,
                report: &mut self.report,
                may_capture: self.inside == 0,
            };
            let send = || self.replays.send(&self.held, self.stream, context);
            let code = runtime::on_device(self.device.unwrap_or(0), send);
            self.failure = if self.failure == 0 { code } else { self.failure };
            self.held.clear();
        }
    }

    /// Makes way for a call that keeps the launches on its two sides apart.
    pub fn interrupt(&mut self) {
        self.settle();
        self.calls += 1;
    }

    /// The grid-wide barrier of `sim cc` has one counter, which two launches must not use at once.
    pub fn follow_cooperative(&mut self, stream: u64) {
        let before = self.cooperative_stream.replace(key(stream));
        let is_other = before.is_some_and(|it| it != key(stream));
        if is_other && FOLLOWS_12.load(Ordering::Relaxed) && self.captures == 0 {
            runtime::call("cudaDeviceSynchronize", &[]);
        }
    }

    /// Its handle may come to mean another stream.
    pub fn forget_stream(&mut self, stream: u64) {
        self.latest.remove(&key(stream));
        self.replays.forget_flags();
        self.stream = if self.stream == stream { LEGACY } else { self.stream };
    }

    /// Gives the copies of a kernel what the call `name` is about to give the kernel.
    pub fn set_attribute(&mut self, name: &'static str, a: Words) {
        self.load();
        let Some(&index) = self.modules.indices.get(&a[0]) else { return };
        // Libraries set the same again before each launch.
        let (key, value) =
            if name == "cudaFuncSetAttribute" { (a[1] as u32, a[2]) } else { (0, a[1]) };
        let attributes = &mut self.modules.kernels[index].attributes;
        if attributes.insert((name, key), value as u32) != Some(value as u32) {
            self.flush();
            self.replays.forget_graphs();
            let kernel = &mut self.modules.kernels[index];
            kernel.handles().for_each(|handle| _ = runtime::own(name, &[handle, a[1], a[2]]));
            kernel.valid_blocks.clear();
        }
    }

    /// Leaves the device as if no launch had been held back and no wait dropped.
    pub fn settle(&mut self) {
        self.pauses.host_returns(patience() / 10, false);
        self.flush();
        if let Some(stream) = self.owed.take() {
            // A fault stays, for the program's next call.
            let wait = || runtime::call("cudaStreamSynchronize", &[stream]);
            runtime::on_device(self.device.unwrap_or(0), wait);
            self.report.dropped_waits -= u64::from(std::mem::take(&mut self.follows_dropped_wait));
            self.busy.wait_ends(self.unseen.is_some_and(|it| it.covers_device));
        }
    }
}
