//! Which groups other threads could run ahead. No result depends on it.
//!
//! A group's writes are made when it starts, long before its simulated end. So a consumer's inputs
//! are there once all its producers have executed, though it is not yet ready. Where groups become
//! ready one by one and start at once, only those others give the threads enough to share.

use dovetail_model::GroupId;
use rustc_hash::FxHashMap;

use super::commands::Commands;
use super::task::Stage;
use crate::graph::Graph;
use crate::runtime::ids::TaskId;

/// A launch's groups in the order in which their inputs were there, from the first that has not
/// started.
#[derive(Default)]
pub(crate) struct Line {
    listed: Vec<u32>,
    first: usize,
    /// By group.
    states: Vec<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unlisted,
    Listed,
    Started,
}

impl Line {
    fn push(&mut self, group: u32, groups: usize) {
        self.states.resize(groups, State::Unlisted);
        if self.states[group as usize] == State::Unlisted {
            self.states[group as usize] = State::Listed;
            self.listed.push(group);
        }
    }

    fn start(&mut self, group: u32) {
        self.states.get_mut(group as usize).into_iter().for_each(|state| *state = State::Started);
        let has_started = |group: &&u32| self.states[**group as usize] == State::Started;
        self.first += self.groups().iter().take_while(has_started).count();
    }

    pub fn groups(&self) -> &[u32] {
        &self.listed[self.first..]
    }
}

/// Does nothing unless groups run on several threads.
#[derive(Default)]
pub(crate) struct Upcoming {
    is_wanted: bool,
    lines: FxHashMap<TaskId, Line>,
    /// By node of the graph: its inputs that have not executed.
    lacking: Vec<u32>,
    passing: Vec<u32>,
}

impl Upcoming {
    /// `inputs` has each node's number of them.
    pub(super) fn new(inputs: &[u32]) -> Upcoming {
        Upcoming { is_wanted: true, lacking: inputs.to_vec(), ..Upcoming::default() }
    }

    /// Lists `node`, if it is one of several groups of a launch of the host.
    #[inline(always)]
    pub(super) fn expect(&mut self, node: GroupId, commands: &Commands) {
        if !self.is_wanted {
            return;
        }
        let id = commands.task_of(node);
        let task = &commands[id];
        if task.ids.len() > 1 && task.stage < Stage::Done && task.parent.is_none() {
            self.lines.entry(id).or_default().push(task.linear_id(node), task.ids.len());
        }
    }

    /// `node` has made all its writes. It is told once at most.
    pub(super) fn executed(&mut self, node: GroupId, graph: &Graph, commands: &Commands) {
        if node.0 >= graph.groups() || !self.is_wanted {
            return;
        }
        self.passing.push(node.0);
        while let Some(node) = self.passing.pop() {
            for &consumer in graph.outputs(node) {
                let lacking = &mut self.lacking[consumer as usize];
                *lacking -= 1;
                match *lacking {
                    0 if consumer < graph.groups() => self.expect(GroupId(consumer), commands),
                    0 => self.passing.push(consumer),
                    _ => {}
                }
            }
        }
    }

    /// Lends out the line of `task`, whose group with the linear id `group` starts now.
    pub fn take(&mut self, task: TaskId, group: u32) -> Option<Line> {
        let mut line = std::mem::take(self.lines.get_mut(&task)?);
        line.start(group);
        Some(line)
    }

    pub fn put_back(&mut self, task: TaskId, line: Option<Line>) {
        self.lines.extend(line.map(|line| (task, line)));
    }

    pub(super) fn forget(&mut self, task: TaskId) {
        self.lines.remove(&task);
    }
}
