//! The figures that tests take from a run.

use std::ops::Deref;

use dovetail_engine::{Comparison, Dependences, GroupRun, Pass, Value};

/// A run that has passed every check. It stands for the policy's [`Pass`].
pub struct Finished {
    pub(crate) pass: Pass,
    /// The pass under `barrier` that came before.
    pub reference: Pass,
    /// Of the final buffers of the two.
    pub comparison: Comparison,
}

impl Deref for Finished {
    type Target = Pass;

    fn deref(&self) -> &Pass {
        &self.pass
    }
}

impl Finished {
    /// The makespan.
    pub fn ns(&self) -> f64 {
        self.schedule.makespan().ns()
    }

    /// The rows of the schedule.
    pub fn groups(&self) -> Vec<GroupRun> {
        self.schedule.groups().collect()
    }

    /// The edges of the traced graph.
    pub fn edges(&self) -> u64 {
        self.reference.recording.graph(Dependences::Traced).edges()
    }

    /// The launches that kernels enqueued.
    pub fn child_launches(&self) -> usize {
        self.schedule.launches().iter().filter(|launch| launch.parent.is_some()).count()
    }

    /// Whether the reference or the final buffers showed that the results depend on timing.
    pub fn is_order_dependent(&self) -> bool {
        !self.reference.recording.timing_sources().is_empty()
            || matches!(self.comparison, Comparison::OrderDependent(_))
    }

    /// What the script reported as `name`.
    #[track_caller]
    pub fn value(&self, name: &str) -> &Value {
        let found = self.reports.iter().find(|(known, _)| known == name);
        &found.unwrap_or_else(|| panic!("no `{name}` in {:?}", self.reports)).1
    }

    /// The number that the script reported as `name`.
    #[track_caller]
    pub fn number(&self, name: &str) -> f64 {
        match self.value(name) {
            Value::Integer(integer) => *integer as f64,
            Value::Number(number) => *number,
            other => panic!("`{name}` is {other:?}"),
        }
    }

    /// The final elements of the buffer `name`.
    #[track_caller]
    pub fn buffer<T: bytemuck::Pod>(&self, name: &str) -> Vec<T> {
        self.bytes(name).chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// The final bytes of the buffer `name`.
    #[track_caller]
    pub fn bytes(&self, name: &str) -> &[u8] {
        let mut buffers = self.memory.as_ref().expect("the run was live").buffers().iter();
        buffers.find(|buffer| buffer.name == name).unwrap_or_else(|| panic!("no `{name}`")).bytes()
    }
}
