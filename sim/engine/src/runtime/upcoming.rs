//! Which groups other threads could run ahead. No result depends on it.
//!
//! A group's writes are made when it starts, long before its simulated end. So a consumer's inputs
//! are there once all its producers have executed: it is *fed*, though not yet ready. Where groups
//! become ready one by one and start at once, only the fed ones give the threads enough to share.

use super::State;
use crate::pass::Options;

/// A launch's groups in the order in which they were fed or became ready, from the first that has
/// not started.
#[derive(Default)]
pub(super) struct Upcoming {
    listed: Vec<u32>,
    first: usize,
    /// By group.
    stages: Vec<Stage>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unlisted,
    Listed,
    Started,
}

impl Upcoming {
    fn push(&mut self, group: u32, groups: usize) {
        self.stages.resize(groups, Stage::Unlisted);
        if self.stages[group as usize] == Stage::Unlisted {
            self.stages[group as usize] = Stage::Listed;
            self.listed.push(group);
        }
    }

    pub fn start(&mut self, group: u32) {
        self.stages.get_mut(group as usize).into_iter().for_each(|stage| *stage = Stage::Started);
        let has_started = |group: &&u32| self.stages[**group as usize] == Stage::Started;
        self.first += self.groups().iter().take_while(has_started).count();
    }

    pub fn groups(&self) -> &[u32] {
        &self.listed[self.first..]
    }
}

/// Empty unless groups run on several threads.
#[derive(Default)]
pub(super) struct Feeding {
    /// By node of the graph: its inputs that have not executed.
    lacking: Vec<u32>,
    passing: Vec<u32>,
}

impl Feeding {
    /// `inputs` has each node's number of them.
    pub fn new(inputs: &[u32], options: &Options) -> Feeding {
        let lacking = if options.runs_ahead() { inputs.to_vec() } else { Vec::new() };
        Feeding { lacking, passing: Vec::new() }
    }
}

impl Options {
    #[inline(always)]
    pub(super) fn runs_ahead(&self) -> bool {
        self.jobs > 1 && !self.replay
    }
}

impl State {
    /// Lists `node`, if it is one of several groups of a launch.
    pub(super) fn expect_start(&mut self, node: u32) {
        let task = &mut self.tasks[self.task_of[node as usize] as usize];
        if task.ids.len() > 1 && !task.done {
            task.live.get_or_insert_default().upcoming.push(node - task.ids.start, task.ids.len());
        }
    }

    /// `node` has made all its writes. It is told once at most.
    pub(super) fn feed_consumers(&mut self, node: u32) {
        if node >= self.graph.groups() || self.feeding.lacking.is_empty() {
            return;
        }
        self.feeding.passing.push(node);
        while let Some(node) = self.feeding.passing.pop() {
            for at in self.graph.output_range(node) {
                let consumer = self.graph.output(at);
                let lacking = &mut self.feeding.lacking[consumer as usize];
                *lacking -= 1;
                match *lacking {
                    0 if consumer < self.graph.groups() => self.expect_start(consumer),
                    0 => self.feeding.passing.push(consumer),
                    _ => {}
                }
            }
        }
    }
}
