//! Runs the IR: one instruction at a time, for each active work-item in rising order.

use std::sync::Arc;

use dovetail_ir::price::ONE;
use dovetail_ir::{
    Atomic, Edge, Exit, Function, MatrixOp, Op, Pure, Query, Rendezvous, Value, evaluate, pointer,
};
use dovetail_model::{Context, Paused, Region, Stop};
use smallvec::SmallVec;

use super::counters::{Prices, WARP, count_access, count_pixels};
use super::memory::{GroupMemory, View};
use super::schedule::{Position, Schedule};
use super::{matrices, together};
use crate::address_map::{Request, Store};
use crate::block::Sibling;
use crate::builtins::{self, Call, ItemMemory, Output, Services};
use crate::executable::MemoryOp;
use crate::fault::{Cause, position};
use crate::halt::{Admission, Halt, Passed, Step};
use crate::launch::{Launch, argument_at};
use crate::target::Strays;

struct Group {
    launch: Arc<Launch>,
    arguments: Vec<u64>,
    id: [u32; 3],
    size: [u32; 3],
    /// By value and work-item: its bits, or all its parts. Empty until it is first set.
    values: Vec<Vec<SmallVec<[u64; 4]>>>,
    schedule: Schedule,
    memory: GroupMemory,
    prices: Prices,
    /// The price of this slice so far.
    spent: u64,
    strays: Strays,
    printed: usize,
    admission: Admission,
    passed: Passed,
    /// The last source line that was reached.
    line: u32,
}

/// Runs the first slice of `group`, with the arguments in `words`.
pub fn start(launch: &Arc<Launch>, words: &[u64], group: u32, context: &mut Context<'_>) -> Stop {
    let id = launch.shape.range.coordinates(group);
    let size = launch.shape.range.local_size(id);
    let items = size.iter().product::<u32>() as usize;
    let mut group = Box::new(Group {
        launch: launch.clone(),
        arguments: words.to_vec(),
        id,
        size,
        values: vec![Vec::new(); launch.executable().function.values.len()],
        schedule: Schedule::new(items),
        memory: GroupMemory::new(launch, items),
        prices: Prices::default(),
        spent: 0,
        strays: Strays::default(),
        printed: 0,
        admission: Admission(false),
        passed: Passed::default(),
        line: 0,
    });
    group.charge_block();
    group.resume(context)
}

impl Paused for Group {
    fn resume(mut self: Box<Self>, context: &mut Context<'_>) -> Stop {
        let launch = self.launch.clone();
        let halt = loop {
            if let Err(halt) = self.step(&launch, context) {
                break halt;
            }
        };
        self.prices.report(context.counters);
        self.spent = 0;
        self.strays.report(&launch, self.id, context.memory);
        self.admission = Admission(matches!(halt, Halt::Shared | Halt::Parked(_)));
        if let Halt::Done | Halt::Control(_) = halt {
            context.footprint.extend(self.memory.take_footprint());
        }
        match halt {
            Halt::Done => Stop::Done,
            Halt::Control(control) => Stop::Control(self, control),
            Halt::Shared => Stop::Shared(self),
            Halt::Spent => Stop::Spent(self),
            Halt::Parked(spin) => Stop::Parked(self, *spin),
            Halt::Fault(fault) => Stop::Fault(fault.report(&launch, self.id, context.memory)),
        }
    }

    fn position(&self) -> String {
        position(&self.launch, self.id, self.schedule.active[0], self.line)
    }
}

impl Group {
    fn get(&self, value: Value, item: usize) -> u64 {
        let (launch, executable) = (&self.launch, self.launch.executable());
        let inst = &executable.function[value];
        match inst.op {
            Op::Const(bits) => bits,
            Op::Argument { index, offset } => {
                let start = launch.kernel.compiled().offsets[index as usize];
                argument_at(&self.arguments, start + offset, inst.ty)
            }
            Op::Query(query, axis) => self.query(query, axis.into(), item as u32),
            Op::Address(variable) => match executable.allocation(variable) {
                Some((kind, index)) => pointer::to(kind, index, launch.depth),
                None => launch.map.variables(),
            },
            _ => self.part(value, item, 0),
        }
    }

    fn part(&self, value: Value, item: usize, part: usize) -> u64 {
        self.values[value.index()].get(item).and_then(|parts| parts.get(part)).map_or(0, |it| *it)
    }

    fn set(&mut self, value: Value, item: usize, bits: u64) {
        self.set_parts(value, item, &[bits]);
    }

    fn set_parts(&mut self, value: Value, item: usize, parts: &[u64]) {
        let all = &mut self.values[value.index()];
        all.resize(all.len().max(item + 1), SmallVec::new());
        all[item] = SmallVec::from_slice(parts);
    }

    fn query(&self, query: Query, axis: usize, item: u32) -> u64 {
        let (range, [width, height, _]) = (&self.launch.shape.range, self.size);
        let local = u64::from([item % width, item / width % height, item / width / height][axis]);
        let group = u64::from(self.id[axis]);
        match query {
            Query::GlobalId => range.offset[axis] + group * u64::from(range.local[axis]) + local,
            Query::LocalId => local,
            Query::GroupId => group,
            Query::GlobalSize => range.global[axis],
            Query::LocalSize => self.size[axis].into(),
            Query::EnqueuedLocalSize => range.local[axis].into(),
            Query::Groups => range.grid()[axis],
            Query::GlobalOffset => range.offset[axis],
            Query::Dimensions => range.dimensions.into(),
        }
    }

    /// Runs the instruction or the exit at which the active work-items stand.
    fn step(&mut self, launch: &Launch, context: &mut Context<'_>) -> Step {
        let (executable, (block, index)) = (launch.executable(), self.schedule.position);
        let (f, active) = (&executable.function, self.schedule.active.clone());
        let Some(&value) = f.blocks[block].insts.get(index) else {
            return self.exit(launch, context);
        };
        let inst = &f[value];
        self.line = if inst.line == 0 { self.line } else { inst.line };
        match inst.op {
            Op::Pure(op) => {
                if let Some(path) = executable.slow_path(value) {
                    let operands =
                        |item| [0, inst.args.len() - 1].map(|at| self.get(inst.args[at], item));
                    let slow = active.iter().filter(|item| path.is_taken(operands(**item)));
                    let warps: std::collections::BTreeSet<_> =
                        slow.map(|item| item / WARP).collect();
                    context.counters.slow_path_instructions +=
                        warps.len() as u64 * path.instructions();
                }
                for item in active {
                    let operand =
                        |at: usize| inst.args.get(at).map_or(0, |arg| self.get(*arg, item));
                    let operands = [0, 1, 2].map(operand);
                    self.set(value, item, evaluate(op, inst.ty, f[inst.args[0]].ty, operands));
                }
            }
            // Later scalars of an access are made with the first.
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
                if let Some((op, scalars)) = executable.access(value) {
                    self.access(launch, op, scalars, context)?;
                }
            }
            Op::Barrier => return self.barrier(inst.line, context),
            Op::Sync(who) => return self.sync(who, f, value, context),
            Op::Collective { .. } | Op::Warp(_) => {
                let get = |operand, item| self.get(operand, item);
                let results: Vec<_> = active
                    .iter()
                    .map(|item| together::result(f, value, &active, *item, &get))
                    .collect();
                active
                    .into_iter()
                    .zip(results)
                    .for_each(|(item, bits)| self.set(value, item, bits));
            }
            Op::Clock => {
                let warps = (self.size.iter().product::<u32>() as usize).div_ceil(WARP);
                let cycles = builtins::cycles(self.prices.elapsed, warps);
                active.into_iter().for_each(|item| self.set(value, item, cycles));
                self.schedule.note_progress();
            }
            Op::Part(part) => {
                for item in active {
                    self.set(value, item, self.part(inst.args[0], item, part.into()));
                }
            }
            Op::Matrix(op) => self.matrix(f, value, op, context)?,
            Op::Fence | Op::DeviceFence | Op::Pending(_) => {}
            Op::Control(control) => {
                self.schedule.position.1 += 1;
                return self.passed.pass(control);
            }
            _ => self.call(launch, value, context)?,
        }
        self.schedule.position.1 += 1;
        Ok(())
    }

    fn exit(&mut self, launch: &Launch, context: &mut Context<'_>) -> Step {
        let (executable, from) = (launch.executable(), self.schedule.position.0);
        let (f, block) = (&executable.function, &executable.function.blocks[from]);
        self.line = if block.line == 0 { self.line } else { block.line };
        let mut repeat = true;
        for item in self.schedule.active.clone() {
            let edge = match &block.exit {
                Exit::Jump(edge) => Some(edge),
                Exit::Branch(condition, [yes, no]) => {
                    Some(if self.get(*condition, item) != 0 { yes } else { no })
                }
                Exit::Return => None,
                Exit::Unreachable => return Err(Cause::Unreachable.at(item, block.line).into()),
            };
            self.schedule.send(item, edge.map(|edge| edge.target));
            repeat &= edge.is_some_and(|edge| self.pass_arguments(f, edge, item));
        }
        // Only a jump leads to the header of a loop.
        if let Exit::Jump(Edge { target, .. }) = block.exit
            && let Some(index) = executable.loop_at(target)
        {
            if target <= from {
                self.schedule.turn(
                    target,
                    executable.loops[index].waits,
                    repeat,
                    self.memory.changes,
                );
                self.select(context)?;
                return self.check_budget(context);
            }
            self.schedule.enter_loop(target);
        }
        self.select(context)
    }

    /// Sets the parameters of the target, all at once. Says whether they all keep their values.
    fn pass_arguments(&mut self, f: &Function, edge: &Edge, item: usize) -> bool {
        let params = &f.blocks[edge.target].params;
        let of = |values: &[Value]| values.iter().map(|it| self.get(*it, item)).collect::<Vec<_>>();
        let (old, new) = (of(params), of(&edge.args));
        params.iter().zip(&new).for_each(|(param, bits)| self.set(*param, item, *bits));
        old == new
    }

    /// Goes on with the earliest work-items, which are at the start of a block or have waited.
    fn select(&mut self, context: &mut Context<'_>) -> Step {
        if self.schedule.release()? {
            self.pass_barrier(context);
        }
        let spin = self.schedule.select(context.memory, self.memory.changes)?;
        if self.schedule.position.1 == 0 {
            self.charge_block();
        }
        spin.map_or(Ok(()), |spin| Err(Halt::Parked(Box::new(spin))))
    }

    fn charge_block(&mut self) {
        let (executable, block) = (self.launch.executable(), self.schedule.position.0);
        let (price, marks) = (&executable.prices[block], &executable.marks[block]);
        self.spent += self.prices.add(price, marks, &self.schedule.active);
    }

    fn check_budget(&self, context: &Context<'_>) -> Step {
        let budget = context.slice_instructions.saturating_mul(ONE.into());
        if self.spent >= budget { Err(Halt::Spent) } else { Ok(()) }
    }

    fn barrier(&mut self, line: u32, context: &mut Context<'_>) -> Step {
        if !self.schedule.arrive(line)? {
            return self.select(context);
        }
        self.pass_barrier(context);
        self.schedule.position.1 += 1;
        self.check_budget(context)
    }

    fn pass_barrier(&mut self, context: &mut Context<'_>) {
        self.prices.pass_barrier();
        context.counters.path_barriers += 1;
    }

    fn sync(
        &mut self,
        who: Rendezvous,
        f: &Function,
        value: Value,
        context: &mut Context<'_>,
    ) -> Step {
        let mask =
            |item: &usize| f[value].args.first().map_or(u32::MAX, |it| self.get(*it, *item) as u32);
        let masks: Vec<_> = self.schedule.active.iter().map(mask).collect();
        let only_returns = |(block, _): Position| {
            f.blocks[block].insts.is_empty() && matches!(f.blocks[block].exit, Exit::Return)
        };
        if !self.schedule.meet(who, &masks, f[value].line, &only_returns) {
            return self.select(context);
        }
        self.schedule.position.1 += 1;
        if who == Rendezvous::Group {
            self.pass_barrier(context);
            return self.check_budget(context);
        }
        Ok(())
    }

    /// No work-item's access is made unless those of all are valid.
    fn access(
        &mut self,
        launch: &Launch,
        op: &MemoryOp,
        scalars: &[Value],
        context: &mut Context<'_>,
    ) -> Step {
        let f = &launch.executable().function;
        let (address, offset) =
            (f[scalars[0]].args[0], f[scalars[0]].op.place().map_or(0, |it| it.offset));
        let base = f.operands_of(address, Pure::Offset).map_or(address, |operands| operands[0]);
        let mut located = Vec::new();
        for &item in &self.schedule.active {
            let (base, pointer) =
                (self.get(base, item), self.get(address, item).wrapping_add_signed(offset.into()));
            let request = Request {
                base,
                pointer,
                bytes: op.bytes,
                writes: op.kind.writes(),
                reach: op.reach,
            };
            located.push((item, self.strays.locate(launch, request, (item, op))?));
        }
        let is_watched = |store| matches!(store, Store::Global(id) if context.memory[id].watched);
        if located.iter().any(|(_, at)| is_watched(at.location.store)) {
            self.admission.require()?;
        }
        let is_idle = |item| op.is_retried_sum() && self.get(f[scalars[0]].args[1], item) == 0;
        let changing: Vec<_> = located.iter().map(|it| it.0).filter(|it| !is_idle(*it)).collect();
        let size = op.ty.bytes();
        for (index, &scalar) in (0..).zip(scalars) {
            for &(item, target) in &located {
                let Some(at) = target.scalar(&launch.map, index * size, size) else {
                    self.set(scalar, item, 0);
                    continue;
                };
                let operand =
                    |at: usize| f[scalar].args.get(at).map_or(0, |arg| self.get(*arg, item));
                let (given, expected) = (operand(1), operand(2));
                let mut view = View {
                    launch,
                    global: context.memory,
                    own: &mut self.memory,
                    item,
                    line: op.line,
                };
                let old = view.read(at, size);
                let new = match f[scalar].op {
                    Op::Load(_) => old,
                    Op::Atomic(Atomic::Apply(with), _) => {
                        evaluate(with.operation(), op.ty, op.ty, [old, given, 0])
                    }
                    Op::Atomic(Atomic::CompareExchange, _) if old != expected => old,
                    _ => given,
                };
                view.write(at, size, new);
                view.touch(at, size, op.kind);
                if !matches!(f[scalar].op, Op::Store(_)) {
                    self.set(scalar, item, old);
                    if let Some((buffer, span)) = at.in_buffer(size) {
                        let region = Region { buffer, start: span.start, len: size };
                        self.schedule.note_read(region, old, !op.volatile && op.atomic.is_none());
                    }
                }
            }
        }
        let lanes: Vec<_> = located.iter().map(|(item, at)| (*item, at.location.offset)).collect();
        count_access(op, located[0].1.location.store, &lanes, &changing, context.counters);
        Ok(())
    }

    fn matrix(
        &mut self,
        f: &Function,
        value: Value,
        op: MatrixOp,
        context: &mut Context<'_>,
    ) -> Step {
        let (active, line) = (self.schedule.active.clone(), f[value].line);
        let warps = || active.chunk_by(|a, b| a / WARP == b / WARP);
        if let Some(part) = warps().find(|items| items.len() < WARP) {
            return Err(Cause::PartOfWarp.at(part[0], line).into());
        }
        for first in warps().map(|items| items[0]) {
            let lanes = |arg: &Value| std::array::from_fn(|lane| self.get(*arg, first + lane));
            let operands: Vec<_> = f[value].args.iter().map(lanes).collect();
            let results =
                matrices::run(op, first / WARP, &operands, &mut self.memory, context.counters)
                    .map_err(|cause| cause.at(first, line))?;
            for lane in 0..WARP {
                let parts: Vec<_> = results.iter().map(|lanes| lanes[lane]).collect();
                self.set_parts(value, first + lane, &parts);
            }
        }
        Ok(())
    }

    /// An image function, `printf`, or a call of the device's queue.
    fn call(&mut self, launch: &Launch, value: Value, context: &mut Context<'_>) -> Step {
        let (f, reach) = (&launch.executable().function, launch.executable().reach(value));
        let (inst, active) = (&f[value], self.schedule.active.clone());
        let types: Vec<_> = inst.args.iter().map(|arg| f[*arg].ty).collect();
        let mut pixels = Vec::new();
        for &item in &active {
            let operands: Vec<_> = inst.args.iter().map(|arg| self.get(*arg, item)).collect();
            let call =
                Call { launch, op: inst.op, item, operands: &operands, types: &types, reach };
            if item == active[0] && builtins::is_shared(&call, context.memory) {
                self.admission.require()?;
            }
            let mut view = View {
                launch,
                global: context.memory,
                own: &mut self.memory,
                item,
                line: inst.line,
            };
            let output = Output { text: context.printed, bytes: &mut self.printed };
            let mut services = Services {
                queue: context.queue,
                output,
                sibling: &mut Sibling::default(),
                texture: None,
            };
            let answer = builtins::call(&call, &mut view, &mut services)
                .map_err(|cause| cause.at(item, inst.line))?;
            self.set_parts(value, item, &answer.values);
            pixels.extend(answer.pixel.map(|offset| (item, offset)));
        }
        if let Op::Queue(_) = inst.op {
            self.schedule.note_progress();
        }
        count_pixels(inst.op.has_effect(), &pixels, context.counters);
        Ok(())
    }
}
