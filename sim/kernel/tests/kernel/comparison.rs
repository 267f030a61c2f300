//! Runs a launch under every executor, and compares each with the reference.

use std::collections::BTreeSet;

use dovetail_kernel::{Accelerator, Accelerators, Argument, Executor, Kernel};
use dovetail_model::{AccessKind, BufferId, Fault, NdRange, Region, Threads};

use crate::support::Machine;

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub range: NdRange,
    pub arguments: &'a [Argument],
    pub variables: Option<Region>,
    /// Whether work-items wait for each other, so that the number of turns is not defined.
    pub spins: bool,
}

impl<'a> Launch<'a> {
    pub fn new(kernel: &'a Kernel, range: NdRange, arguments: &'a [Argument]) -> Launch<'a> {
        Launch { kernel, range, arguments, variables: None, spins: false }
    }

    /// Leaves in `machine` what the fast executor makes of it. The outer error says how an executor
    /// differs from the reference.
    pub fn try_everywhere(&self, machine: &mut Machine) -> Result<Result<(), Fault>, String> {
        let (expected, reference) = self.run(Executor::Reference, machine);
        let mut default = None;
        for executor in Executor::all().into_iter().filter(|it| *it != Executor::Reference) {
            let (outcome, fast) = self.run(executor, machine);
            let difference = match (&expected, &outcome) {
                (Ok(()), Ok(())) => self.difference(&reference, &fast),
                _ => (expected != outcome).then(|| format!("gives {outcome:?}, not {expected:?}")),
            };
            if let Some(difference) = difference {
                return Err(format!("the executor `{executor}` {difference}"));
            }
            default = default.or((executor == Executor::default()).then_some(fast));
        }
        *machine = default.unwrap();
        Ok(expected)
    }

    pub fn run_everywhere(&self, machine: &mut Machine) -> Result<(), Fault> {
        let kernel = self.kernel;
        self.try_everywhere(machine)
            .unwrap_or_else(|how| panic!("{kernel:?}: {how}\n{}", kernel.listing()))
    }

    fn run(&self, executor: Executor, like: &Machine) -> (Result<(), Fault>, Machine) {
        let mut machine = Machine {
            memory: like.memory.clone(),
            slice_instructions: like.slice_instructions,
            threads: Threads::new(like.threads.count()),
            ..Machine::default()
        };
        let kernel = self.kernel.with_executor(executor);
        let outcome =
            machine.run(&*kernel.bind(self.range, self.arguments, self.variables).unwrap());
        machine.used = kernel.accelerators_used();
        let allowed =
            if let Executor::Fast(allowed) = executor { allowed } else { Accelerators::NONE };
        for one in Accelerator::ALL {
            assert!(
                allowed.contains(one) || !machine.used.contains(one),
                "`{executor}` used {one:?}"
            );
        }
        (outcome, machine)
    }

    fn difference(&self, reference: &Machine, fast: &Machine) -> Option<String> {
        let buffers = reference.memory.buffers().iter().zip(fast.memory.buffers());
        if let Some((buffer, _)) = buffers.into_iter().find(|(a, b)| a.bytes() != b.bytes()) {
            return Some(format!("leaves other bytes in `{}`", buffer.name));
        }
        if let Some(byte) = touched(reference).symmetric_difference(&touched(fast)).next() {
            return Some(format!("has another footprint, at {byte:?}"));
        }
        if reference.printed != fast.printed {
            return Some(format!("prints {:?}, not {:?}", fast.printed, reference.printed));
        }
        (!self.spins && reference.counters != fast.counters)
            .then(|| format!("counts\n{:?}, not\n{:?}", fast.counters, reference.counters))
    }
}

/// Each byte, with the kind and the source line of its access.
fn touched(machine: &Machine) -> BTreeSet<(BufferId, AccessKind, u32, u32)> {
    let accesses: BTreeSet<_> = machine.footprint.iter().collect();
    let bytes = accesses
        .into_iter()
        .flat_map(|it| it.span.rows().flatten().map(|at| (it.buffer, it.kind, it.line, at)));
    bytes.collect()
}
