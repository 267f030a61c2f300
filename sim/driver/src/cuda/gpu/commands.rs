//! Copies, fills and launches, from addresses to the engine's commands.

use std::sync::Arc;

use dovetail_engine::Operation;
use dovetail_kernel::{Allocations, Grid, Kernel};
use dovetail_model::trace::{GridOptions, Handling, Launch};
use dovetail_model::{Area, Argument, EventId};

use super::parts::divided;
use super::sampled::sampled;
use super::state::{Gpu, Order};
use crate::cuda::error::{INVALID_VALUE, Outcome, require};
use crate::process::Rows;

/// A launch as the program asks for it.
#[derive(Clone, Debug)]
pub struct KernelCall {
    /// The address of its function in the program.
    pub function: u64,
    pub grid: Grid,
    pub arguments: Vec<Vec<u8>>,
    pub programmatic: bool,
    pub cooperative: bool,
}

/// No address of a process is as high, and each of the device is.
const PROCESS_END: u64 = 1 << 57;

impl Gpu {
    /// Fails unless `rows` lie in one allocation, or in the host's memory.
    pub fn check(&self, rows: &Rows) -> Outcome {
        match self.divided([*rows]) {
            Some(_) => self.check_allocated(rows),
            None => self.area(rows).map(drop),
        }
    }

    /// Fails unless `rows` lie in one allocation.
    pub fn check_allocated(&self, rows: &Rows) -> Outcome {
        require(self.end_of(rows.address) >= Some(rows.bounds().end), INVALID_VALUE)
    }

    fn divided<const N: usize>(&self, sides: [Rows; N]) -> Option<[[Rows; N]; 2]> {
        divided(sides, |at| self.allocations.contains_key(&at))
    }

    /// The part of a buffer that `rows` are, or none if they are the host's memory.
    pub(super) fn area(&self, rows: &Rows) -> Outcome<Option<Area>> {
        let found = self.find(rows.address).filter(|found| !found.kind.is_host());
        let Some((start, region)) = found.and_then(|it| Some((it.address, it.region?))) else {
            require(
                rows.address < PROCESS_END && Allocations::admits(rows.address),
                INVALID_VALUE,
            )?;
            return Ok(self.session.process.check(rows).map(|()| None)?);
        };
        require(rows.bounds().end - start <= region.len.into(), INVALID_VALUE)?;
        let Rows { width, height, depth, pitch, slice_pitch, .. } = rows.joined();
        let is_apart =
            pitch >= width && (depth == 1 || slice_pitch >= (height - 1) * pitch + width);
        require(is_apart, INVALID_VALUE)?;
        let (size, pitches) = ([width, height, depth], [pitch, slice_pitch]);
        let offset = (rows.address - start) as u32;
        Ok(Some(Area::rectangle(
            region.buffer,
            offset,
            size.map(|it| it as u32),
            pitches.map(|it| it as u32),
        )))
    }

    fn prepare(&mut self, rows: &Rows, order: &mut Order) -> Outcome<Option<Area>> {
        let area = self.area(rows)?;
        match &area {
            Some(area) => self.prepare_device(area.buffer, order)?,
            None => self.prepare_host(rows.bounds(), order)?,
        }
        Ok(area)
    }

    fn transfer(&mut self, order: &Order, what: Operation, areas: &[Area]) -> Outcome<EventId> {
        let event = self.enqueue(order, what, None)?;
        areas.iter().for_each(|area| self.note_use(area.buffer, (event, order.queue), [false; 2]));
        Ok(event)
    }

    /// Moves the bytes of `from`, of which there are some, to as many in `to`.
    pub fn copy(&mut self, from: &Rows, to: &Rows, mut order: Order) -> Outcome<EventId> {
        if let Some([[from, to], rest]) = self.divided([*from, *to]) {
            self.copy(&from, &to, order.clone())?;
            return self.copy(&rest[0], &rest[1], order);
        }
        let source = self.prepare(from, &mut order)?;
        // A read takes effect in its turn, whatever else is on its way to that memory.
        let is_plain = self.find(to.address).is_none_or(|found| found.region.is_none());
        let target = if is_plain { self.area(to)? } else { self.prepare(to, &mut order)? };
        if target.is_none() {
            self.compare_sources_in(to.bounds());
        }
        if source.is_some() != target.is_some()
            && [from, to].iter().any(|rows| self.find(rows.address).is_none())
        {
            order.handling = Handling::Pageable;
        }
        match (source, target) {
            (Some(from), Some(to)) => {
                let areas = [from.clone(), to.clone()];
                self.transfer(&order, Operation::Copy { from, to }, &areas)
            }
            (Some(from), None) => {
                let areas = [from.clone()];
                let read = self.transfer(&order, Operation::Read { from: from.clone() }, &areas)?;
                self.note_transfer((read, order.queue), (*to, from), None);
                self.session.deliver(read, *to);
                self.deliveries.insert(read, to.address);
                Ok(read)
            }
            (None, Some(to)) => {
                let bytes = Arc::<[u8]>::from(self.session.process.gather(from)?);
                self.expose_named(&bytes)?;
                let what = Operation::Write { to: to.clone(), bytes: bytes.clone() };
                let write = self.transfer(&order, what, std::slice::from_ref(&to))?;
                self.note_transfer((write, order.queue), (*from, to), Some(bytes));
                Ok(write)
            }
            (None, None) => {
                self.wait(&self.before(&order))?;
                self.session.process.scatter(to, &self.session.process.gather(from)?)?;
                self.marker(&order)
            }
        }
    }

    /// Repeats `pattern` over `to`.
    pub fn fill(&mut self, to: &Rows, pattern: &[u8], mut order: Order) -> Outcome<EventId> {
        if let Some([[first], [rest]]) = self.divided([*to]) {
            self.fill(&first, pattern, order.clone())?;
            return self.fill(&rest, pattern, order);
        }
        if let Some(to) = self.prepare(to, &mut order)? {
            return self.transfer(
                &order,
                Operation::Fill { to: to.clone(), pattern: pattern.into() },
                &[to],
            );
        }
        self.wait(&self.before(&order))?;
        self.session.process.scatter(to, &pattern.repeat(to.bytes() as usize / pattern.len()))?;
        self.marker(&order)
    }

    /// Writes `bytes` of the runtime's own to the device's `address`.
    pub fn write(&mut self, address: u64, bytes: &[u8], mut order: Order) -> Outcome<EventId> {
        let to = self
            .prepare(&Rows::flat(address, bytes.len() as u64), &mut order)?
            .ok_or(INVALID_VALUE)?;
        self.transfer(&order, Operation::Write { to: to.clone(), bytes: bytes.into() }, &[to])
    }

    /// Starts the trace, with what all buffers hold once the commands so far have run.
    fn begin_recording(&mut self) -> Outcome {
        let is_idle = self.session.settle()?;
        if !is_idle && self.session.has_callbacks() {
            self.wait_for_all()?;
        }
        self.download_all();
        self.recorder.begin();
        if !is_idle {
            self.recorder
                .gap("the commands that were still waiting at the first launch that is kept");
        }
        for (address, region) in self.reachable.iter() {
            let create = |it: &dovetail_model::Buffer| {
                self.recorder.create(address, region, Some(it.bytes()))
            };
            self.session.look(region.buffer, create);
        }
        Ok(())
    }

    /// A launch of so many `groups` comes next.
    pub(super) fn expect_launch(&mut self, groups: u64) -> Outcome {
        if self.is_trial() {
            return Ok(());
        }
        if self.recorder.is_due() {
            self.begin_recording()?;
        }
        self.recorder.expect_launch(groups);
        Ok(())
    }

    /// Launches `kernel` of the recorder's `program`. If it `signals`, it may set flags for the host.
    /// A compiler may have told its `registers`.
    pub fn launch(
        &mut self,
        (kernel, signals, registers): (&Kernel, bool, Option<u32>),
        program: u32,
        call: &KernelCall,
        mut order: Order,
    ) -> Outcome<EventId> {
        let (range, shared_bytes) = (call.grid.range(), call.grid.shared_bytes);
        self.expect_launch(range.groups())?;
        call.arguments.iter().try_for_each(|bytes| self.expose_named(bytes))?;
        // What is uploaded may name more of the host's memory.
        let work = loop {
            let (unreachable, work) = (
                self.unreachable.len(),
                kernel.bind_programmatic(
                    call.grid,
                    &call.arguments,
                    &self.reachable,
                    call.programmatic,
                ),
            );
            let work = work.map_err(|error| self.refused(&error))?;
            for reached in &work.shape().buffers {
                self.prepare_device(reached.region.buffer, &mut order)?;
            }
            if self.unreachable.len() == unreachable {
                break work;
            }
        };
        let launch = Launch {
            program: Some(program),
            arguments: call.arguments.iter().cloned().map(Argument::Value).collect(),
            grid: Some(GridOptions { shared_bytes, programmatic: call.programmatic }),
            registers,
            spilled_bytes: kernel.info().spilled_bytes,
            ..Launch::new(kernel.symbol().map_or(&kernel.info().name, |symbol| symbol), range)
        };
        let work = if self.is_trial() { sampled(work) } else { work };
        let event = self.enqueue(&order, Operation::Launch(work.clone()), Some(launch))?;
        for reached in &work.shape().buffers {
            self.note_use(reached.region.buffer, (event, order.queue), [reached.polled, signals]);
        }
        Ok(event)
    }
}
