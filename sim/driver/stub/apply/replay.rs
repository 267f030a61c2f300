//! Sends a sequence of launches on its way, as a graph once that is likely to pay.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::flags::{self, Analysis};
use super::graph::Graph;
use super::launch::Launch;
use super::link;
use super::memory::Memory;
use super::messages::Report;
use super::modules::Kernel;
use super::runtime::{self, Code, get};

/// How often a sequence must have come for a graph to be built.
const BUILD_AT: u32 = 3;
/// The same where another graph could be updated instead, which costs a twelfth as much.
const BUILD_OWN_AT: u32 = 12;
const MOST_NODES: usize = 1 << 16;
const MOST_REMEMBERED: usize = 1 << 16;
const MOST_FLAG_BYTES: u64 = 512 << 20;
const NON_BLOCKING: u64 = 1;

/// A sequence with the same grids and arguments each time.
#[derive(Default)]
struct Repeated {
    seen: u32,
    /// The launches that `graph` or `analysis` stands for.
    launches: Vec<Launch>,
    graph: Option<Graph>,
    analysis: Option<Analysis>,
    is_analysed: bool,
    has_flags: bool,
}

/// All sequences of the same kernels.
#[derive(Default)]
struct Similar {
    seen: u32,
    graph: Option<Graph>,
}

/// What a sequence's graph is built from and counted in.
pub struct Context<'a> {
    pub kernels: &'a [Kernel],
    pub memory: &'a Memory,
    pub report: &'a mut Report,
    /// Another thread's wait for the device would break a capture.
    pub may_capture: bool,
}

#[derive(Default)]
pub struct Replays {
    repeated: HashMap<u64, Repeated>,
    similar: HashMap<u64, Similar>,
    own_stream: Option<u64>,
    nodes: usize,
    /// The allocations for flags, and their size in all.
    flag_memory: Vec<u64>,
    flag_bytes: u64,
    has_failed: bool,
}

fn hash(parts: impl Iterator<Item = impl Hash>, stream: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.for_each(|part| part.hash(&mut hasher));
    stream.hash(&mut hasher);
    hasher.finish()
}

fn kind(launch: &Launch) -> (u64, bool) {
    (launch.handle, launch.is_early)
}

impl Replays {
    /// Gives the first error of a launch.
    pub fn send(&mut self, launches: &[Launch], stream: u64, mut context: Context<'_>) -> Code {
        if launches.len() > 1 && !self.has_failed {
            match self.replay(launches, stream, &mut context) {
                Ok(true) => return 0,
                Ok(false) => {}
                // A kernel's fault fails every call, and the program will hear of it.
                Err(code) if runtime::call("cudaPeekAtLastError", &[]) as Code == code => {}
                Err(code) => {
                    self.has_failed = true;
                    let error = runtime::error_name(code);
                    link::warn(format!("a graph failed with {error}, so no more are used"));
                }
            }
        }
        context.report.prelaunched += launches.iter().filter(|it| it.is_early).count() as u64;
        context.report.lacking_flags += launches.iter().filter(|it| it.wants_flags).count() as u64;
        let codes = launches.iter().map(|it| it.send(&context.kernels[it.kernel].facts, stream));
        codes.fold(0, |first, code| if first == 0 { code } else { first })
    }

    /// Whether a graph has done it.
    fn replay(
        &mut self,
        launches: &[Launch],
        stream: u64,
        context: &mut Context<'_>,
    ) -> Result<bool, Code> {
        if self.repeated.len() > MOST_REMEMBERED {
            self.repeated.retain(|_, it| !it.launches.is_empty());
            self.similar.retain(|_, it| it.graph.is_some());
        }
        let own_stream = match self.own_stream {
            Some(stream) => stream,
            None => *self.own_stream.insert(get("cudaStreamCreateWithFlags", &[NON_BLOCKING])?),
        };
        let repeated = self.repeated.entry(hash(launches.iter(), stream)).or_default();
        let similar = self.similar.entry(hash(launches.iter().map(kind), stream)).or_default();
        if !repeated.launches.is_empty() && repeated.launches != launches {
            return Ok(false);
        }
        (repeated.seen, similar.seen) =
            (repeated.seen.saturating_add(1), similar.seen.saturating_add(1));
        let may_build = context.may_capture && self.nodes < MOST_NODES;
        let mut build = |launches: Vec<Launch>| {
            self.nodes += launches.len();
            Graph::build(launches, context.kernels, own_stream).map(Some)
        };

        let wants_flags = launches.iter().any(|launch| launch.wants_flags);
        if let Some(tables) =
            repeated.analysis.as_ref().and_then(Analysis::tables).filter(|_| may_build)
        {
            if tables.iter().any(Option::is_some) && self.flag_bytes < MOST_FLAG_BYTES {
                let flagged = flags::add(launches, tables, context.kernels, own_stream)?;
                self.flag_memory.push(flagged.memory);
                self.flag_bytes += flagged.bytes;
                (repeated.graph, repeated.has_flags) = (build(flagged.launches)?, true);
            }
            (repeated.analysis, repeated.is_analysed) = (None, true);
        } else if wants_flags && repeated.seen >= BUILD_AT - 1 && !repeated.is_analysed && may_build
        {
            let start = || Analysis::start(launches, context.kernels, context.memory);
            repeated.analysis.get_or_insert_with(start);
            repeated.launches = launches.to_vec();
        }
        let own_at = if similar.graph.is_some() { BUILD_OWN_AT } else { BUILD_AT };
        if repeated.graph.is_none() && repeated.seen >= own_at && may_build {
            (repeated.graph, repeated.launches) = (build(launches.to_vec())?, launches.to_vec());
        }
        if repeated.graph.is_none()
            && similar.graph.is_none()
            && similar.seen >= BUILD_AT
            && may_build
        {
            similar.graph = build(launches.to_vec())?;
        }
        let graph = match (&repeated.graph, &mut similar.graph) {
            (Some(graph), _) => graph,
            (None, Some(graph))
                if graph.launches.iter().map(kind).eq(launches.iter().map(kind)) =>
            {
                graph.update(launches, context.kernels)?;
                graph
            }
            _ => return Ok(false),
        };
        graph.replay(stream)?;

        let count = |launches: &[Launch], has: fn(&Launch) -> bool| {
            launches.iter().filter(|it| has(it)).count() as u64
        };
        let report = &mut *context.report;
        let with_flags = count(&graph.launches, |it| it.wants_flags && it.is_early);
        report.in_graphs += launches.len() as u64;
        report.prelaunched += count(launches, |it| it.is_early);
        report.with_flags += with_flags;
        report.lacking_flags += count(launches, |it| it.wants_flags) - with_flags;
        Ok(true)
    }

    /// Footprints hold only for the allocations for which they were found, and flags only for one stream.
    pub fn forget_flags(&mut self) {
        self.repeated.retain(|_, it| !it.has_flags && it.analysis.is_none());
    }

    /// What [`Replays::forget_flags`] has left on the device, for the caller to free.
    pub fn take_flag_memory(&mut self) -> Vec<u64> {
        self.flag_bytes = 0;
        std::mem::take(&mut self.flag_memory)
    }

    /// Graphs keep the attributes that their kernels had.
    pub fn forget_graphs(&mut self) {
        self.repeated.clear();
        self.similar.clear();
        self.nodes = 0;
    }
}
