//! Sends a sequence of launches on its way, as a graph once that is likely to pay.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::flags::FlagMemory;
use super::graph::Graph;
use super::launch::Launch;
use super::link;
use super::memory::Memory;
use super::messages::Report;
use super::modules::Kernel;
use super::repeated::{Builder, Repeated};
use super::runtime::{self, Code, get};

/// How often a sequence must have come to get a graph of its own, where another could be updated
/// instead. That costs a twelfth as much as building one.
const BUILD_OWN_AT: u32 = 12;
const MOST_NODES: usize = 1 << 16;
const MOST_REMEMBERED: usize = 1 << 16;
const NON_BLOCKING: u64 = 1;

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
    pub flag_memory: FlagMemory,
    own_stream: Option<u64>,
    nodes: usize,
    waited: Duration,
    has_failed: bool,
}

fn hash(parts: impl Iterator<Item = impl Hash>, stream: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.for_each(|part| part.hash(&mut hasher));
    stream.hash(&mut hasher);
    hasher.finish()
}

fn kinds(launches: &[Launch]) -> impl Iterator<Item = (u64, bool)> {
    launches.iter().map(|launch| (launch.handle, launch.is_early))
}

/// Counts the `planned` launches, which went as those `sent`.
fn count(planned: &[Launch], sent: &[Launch], has_lost: bool, report: &mut Report) {
    for (planned, sent) in planned.iter().zip(sent) {
        let part = match (planned.wants_flags, sent.wants_flags && sent.is_early) {
            (true, true) => &mut report.with_flags,
            (true, false) => &mut report.lacking_flags,
            (false, _) if sent.is_early => &mut report.prelaunched,
            (false, _) => &mut 0,
        };
        *part += 1;
        report.reverted += u64::from(has_lost && (planned.is_early || planned.wants_flags));
    }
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
        count(launches, launches, false, context.report);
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
        let similar = self.similar.entry(hash(kinds(launches), stream)).or_default();
        if !repeated.launches.is_empty() && repeated.launches != launches {
            return Ok(false);
        }
        repeated.seen = repeated.seen.saturating_add(1);
        similar.seen = similar.seen.saturating_add(1);
        let build_at = link::settings().plain_occurrences + 1;
        let may_build = context.may_capture && self.nodes < MOST_NODES;
        let mut builder = Builder {
            kernels: context.kernels,
            memory: context.memory,
            flag_memory: &mut self.flag_memory,
            stream: own_stream,
            nodes: &mut self.nodes,
            waited: &mut self.waited,
        };
        if may_build {
            let is_due =
                repeated.seen >= if similar.graph.is_some() { BUILD_OWN_AT } else { build_at };
            repeated.prepare(launches, is_due, &mut builder)?;
        }
        let has_lost = repeated.has_lost();
        let graph = match repeated.replay(stream)? {
            Some(graph) => graph,
            None => {
                if similar.graph.is_none() && similar.seen >= build_at && may_build {
                    similar.graph = Some(builder.build(launches.to_vec())?);
                }
                let alike =
                    similar.graph.as_mut().filter(|it| kinds(&it.launches).eq(kinds(launches)));
                let Some(graph) = alike else { return Ok(false) };
                graph.update(launches, context.kernels)?;
                graph.replay(stream)?;
                graph
            }
        };
        context.report.in_graphs += launches.len() as u64;
        count(launches, &graph.launches, has_lost, context.report);
        Ok(true)
    }

    /// Footprints hold only for the allocations for which they were found, and flags only for one stream.
    pub fn forget_flags(&mut self) {
        self.repeated.retain(|_, it| !it.wants_flags());
    }

    /// Graphs keep the attributes that their kernels had.
    pub fn forget_graphs(&mut self) {
        self.repeated.clear();
        self.similar.clear();
        self.nodes = 0;
    }
}
