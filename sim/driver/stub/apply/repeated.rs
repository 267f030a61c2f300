//! A sequence that comes again and again with the same grids and arguments.
//!
//! Only such a one can have flags, and can be timed with and without overlap. The model may be wrong
//! about a gain of a few percent, and the plan may be for another size.

use std::time::Duration;

use super::flags::{self, Analysis, FlagMemory};
use super::graph::Graph;
use super::launch::Launch;
use super::link;
use super::memory::Memory;
use super::modules::Kernel;
use super::runtime::Code;
use super::timings::{AHEAD, Timings};

/// The replays of a trial take turns, and the first two upload their graphs.
const TRIAL: usize = 6;
const UPLOADS: usize = 2;
/// The part of the plan's time below which barriers are taken instead.
const MARGIN: f32 = 0.995;

/// What graphs are built from.
pub struct Builder<'a> {
    pub kernels: &'a [Kernel],
    pub memory: &'a Memory,
    pub flag_memory: &'a mut FlagMemory,
    /// The library's own.
    pub stream: u64,
    /// The nodes built so far, and the time for which the host has been held up.
    pub nodes: &'a mut usize,
    pub waited: &'a mut Duration,
}

impl Builder<'_> {
    pub fn build(&mut self, launches: Vec<Launch>) -> Result<Graph, Code> {
        *self.nodes += launches.len();
        Graph::build(launches, self.kernels, self.stream)
    }
}

#[derive(Default)]
enum Stage {
    #[default]
    Counting,
    Analysing(Analysis),
    /// With the number of replays so far.
    Trying(usize),
    Decided,
}

#[derive(Default)]
pub struct Repeated {
    pub seen: u32,
    /// Empty while it is only counted.
    pub launches: Vec<Launch>,
    stage: Stage,
    /// The graph of the plan, and that of the program's own kernels with barriers.
    planned: Option<Graph>,
    plain: Option<Graph>,
    timings: Timings,
}

fn overlaps(launches: &[Launch]) -> bool {
    launches.iter().any(|launch| launch.is_early)
}

impl Repeated {
    pub fn wants_flags(&self) -> bool {
        self.launches.iter().any(|launch| launch.wants_flags)
    }

    /// Whether barriers have proved faster than the plan.
    pub fn has_lost(&self) -> bool {
        matches!(self.stage, Stage::Decided) && self.planned.is_none()
    }

    /// Builds what the next replay needs. `is_due` says whether it has come often enough for a graph.
    pub fn prepare(
        &mut self,
        launches: &[Launch],
        is_due: bool,
        builder: &mut Builder<'_>,
    ) -> Result<(), Code> {
        let wants_flags = launches.iter().any(|launch| launch.wants_flags);
        let ready = match &self.stage {
            Stage::Counting if wants_flags && self.seen > 1 => {
                self.stage =
                    Stage::Analysing(Analysis::start(launches, builder.kernels, builder.memory));
                self.launches = launches.to_vec();
                return Ok(());
            }
            Stage::Counting if is_due => Some(launches.to_vec()),
            Stage::Analysing(analysis) => {
                // Otherwise the host would have enqueued its whole loop before the flags are found.
                if self.timings.len() >= AHEAD {
                    self.timings.wait_for(0, builder.waited, || analysis.tables().is_some());
                    self.timings.forget_oldest();
                }
                let add = |tables| {
                    flags::add(
                        launches,
                        tables,
                        builder.kernels,
                        builder.flag_memory,
                        builder.stream,
                    )
                };
                analysis.tables().map(add).transpose()?
            }
            Stage::Trying(replays) if *replays >= TRIAL => {
                if *replays >= TRIAL + AHEAD - 1 {
                    self.timings.wait_for(TRIAL - 1, builder.waited, || false);
                }
                return self.decide();
            }
            _ => return Ok(()),
        };
        if let Some(ready) = ready {
            let is_tried = overlaps(&ready) && link::settings().has_trials;
            self.planned = Some(builder.build(ready)?);
            self.stage = if is_tried { Stage::Trying(0) } else { Stage::Decided };
            (self.launches, self.timings) = (launches.to_vec(), Timings::default());
        }
        if self.plain.is_none()
            && !matches!(self.stage, Stage::Decided)
            && (is_due || self.planned.is_some())
        {
            let kernels = builder.kernels;
            let plain = |it: &Launch| Launch {
                handle: kernels[it.kernel].plain,
                is_early: false,
                ..it.clone()
            };
            self.plain = Some(builder.build(launches.iter().map(plain).collect())?);
        }
        Ok(())
    }

    fn decide(&mut self) -> Result<(), Code> {
        let Some(times) = self.timings.milliseconds()? else { return Ok(()) };
        let [planned, plain] =
            [0, 1].map(|turn| times.iter().skip(UPLOADS + turn).step_by(2).sum::<f32>());
        *(if plain < MARGIN * planned { &mut self.planned } else { &mut self.plain }) = None;
        (self.stage, self.timings) = (Stage::Decided, Timings::default());
        Ok(())
    }

    /// Gives the graph that it has replayed, if it has one.
    pub fn replay(&mut self, stream: u64) -> Result<Option<&Graph>, Code> {
        let (is_timed, takes_plain) = match &mut self.stage {
            Stage::Analysing(_) => (self.timings.len() < AHEAD, true),
            Stage::Trying(replays) => {
                *replays += 1;
                (*replays <= TRIAL, *replays <= TRIAL && *replays % 2 == 0)
            }
            _ => (false, self.planned.is_none()),
        };
        let Some(graph) = (if takes_plain { &self.plain } else { &self.planned }) else {
            return Ok(None);
        };
        if is_timed { self.timings.replay(graph, stream) } else { graph.replay(stream) }?;
        Ok(Some(graph))
    }
}
