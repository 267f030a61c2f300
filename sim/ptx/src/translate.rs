//! Function bodies: branches and calls.
//!
//! A call is inlined. Its arguments and results stay in the caller's `.param` variables, and the
//! callee gets their addresses. Functions that call each other get one copy each, for each call from
//! outside. Among those a call is a jump, round which the live registers go to the thread's stack.

use dovetail_ir::{BlockId, Edge, Exit, Function, Op, ReadError, Space, Ty};
use rustc_hash::FxHashMap;

use crate::build::{Builder, Val, Var};
use crate::calls::{Call, Calls};
use crate::error::Result;
use crate::instructions::{self, Binding, Frame, Hints, Kernel, Step, place};
use crate::library;
use crate::link::{Fault, Program, function_address};
use crate::syntax::{Constant, Instruction, Kind, Label, Operand, StateSpace, Statement, Type};

const MAX_CALL_DEPTH: usize = 100;
/// Values, statements and variables of a kernel, once its calls are inlined.
const MAX_SIZE: usize = 1 << 21;
/// What a call counts as, for its blocks.
const CALL_SIZE: usize = 16;
/// That of CUDA.
const MAX_PARAMETER_BYTES: u64 = 32_764;

pub fn kernel(program: &Program, function: usize) -> Result<(Function, Hints)> {
    let (b, declared) = (Builder::default(), &program.functions[function]);
    if declared.parameters.iter().map(|it| u64::from(it.bytes.max(1))).sum::<u64>()
        > MAX_PARAMETER_BYTES
    {
        return Err(ReadError::limit("the kernel's parameters have more than 32764 bytes"));
    }
    let kernel = Kernel::new(program, &b, declared.parameters.len() as u32);
    let mut walker = Walker {
        kernel: &kernel,
        b: &b,
        calls: Calls::new(program),
        cycles: Vec::new(),
        depth: 0,
        work: 0,
    };
    if let Some(directive) = &declared.refused {
        b.position
            .set(walker.calls.body(function)?.instructions().next().map_or(0, |it| it.position));
        return Err(kernel.unsupported(format!("the directive `.{directive}`")));
    }
    walker.body(function, None, false)?;
    b.leave(Exit::Return);
    kernel.finish()
}

/// Functions that call each other, for one call from outside.
struct Cycle<'a> {
    members: Vec<Member>,
    sites: Vec<Site<'a>>,
}

#[derive(Clone)]
struct Member {
    function: usize,
    entry: BlockId,
    /// The addresses of its results and arguments, and the index of the site that called it.
    formals: Vec<Var>,
    caller: Var,
}

/// A call of a member. Until the cycle is complete, `before` leads straight to `after`.
struct Site<'a> {
    member: usize,
    formals: Vec<Val<'a>>,
    before: BlockId,
    after: BlockId,
}

/// What is known of a body while it is translated.
struct Inlined<'a> {
    frame: Frame<'a>,
    labels: FxHashMap<usize, BlockId>,
    end: BlockId,
    is_recursive: bool,
}

struct Walker<'a> {
    kernel: &'a Kernel<'a>,
    b: &'a Builder,
    calls: Calls<'a>,
    cycles: Vec<Cycle<'a>>,
    depth: usize,
    work: usize,
}

impl<'a> Walker<'a> {
    fn spend(&mut self, work: usize) -> Result {
        self.work += work;
        match self.work + self.b.size() > MAX_SIZE {
            true => Err(ReadError::limit(
                "the kernel has more than 2 million instructions once its calls are inlined",
            )),
            false => Ok(()),
        }
    }

    /// Goes on with the body of `function`. A kernel has no `formals`.
    fn body(&mut self, function: usize, formals: Option<&[Var]>, is_recursive: bool) -> Result {
        let (b, program, body) = (self.b, self.kernel.program, self.calls.body(function)?);
        self.spend(CALL_SIZE + body.variables.len())?;
        let (stack_top, callers_position) = (self.kernel.stack_top(), b.position.get());
        let uses_stack = is_recursive || body.instructions().any(|it| it.opcode == "alloca");
        let callers_top = uses_stack.then(|| b.hold(b.get(stack_top)));
        let frame = self.frame(function, formals, is_recursive)?;
        let mut inlined =
            Inlined { frame, labels: FxHashMap::default(), end: b.new_block(), is_recursive };
        // Results and parameters may also be registers.
        let (results, first_register) =
            (program.functions[function].results.len(), inlined.frame.registers);
        let in_registers = || {
            body.formals.iter().zip(formals.unwrap_or(&[])).enumerate().filter_map(
                |(at, (formal, address))| {
                    let Operand::Register(own) = formal else { return None };
                    let register = Var { id: first_register + own.index, ty: own.ty };
                    Some((
                        at < results,
                        register,
                        b.get(*address),
                        place(Space::Private, 0, own.ty.bytes()),
                    ))
                },
            )
        };
        for (_, register, address, at) in in_registers().filter(|it| !it.0) {
            b.set(register, address.load(at, register.ty));
        }
        let is_built_in = program.functions[function].unit >= program.first_built_in;
        for statement in &body.statements {
            match statement {
                Statement::Label(label) => {
                    b.go_to(*inlined.labels.entry(*label).or_insert_with(|| b.new_block()))
                }
                Statement::Instruction(instruction) => {
                    let defers =
                        (is_built_in || instruction.is_in_toolkit) && callers_position != 0;
                    b.position.set(if defers { callers_position } else { instruction.position });
                    self.instruction(&mut inlined, instruction)?;
                    self.spend(1)?;
                }
            }
        }
        b.go_to(inlined.end);
        for (_, register, address, at) in in_registers().filter(|it| it.0) {
            address.store(at, b.get(register));
        }
        if let Some(top) = callers_top {
            b.set(stack_top, b.get(top));
        }
        b.position.set(callers_position);
        Ok(())
    }

    fn frame(
        &mut self,
        function: usize,
        formals: Option<&[Var]>,
        is_recursive: bool,
    ) -> Result<Frame<'a>> {
        let (b, body) = (self.b, self.calls.body(function)?);
        let mut bindings = vec![None; body.variables.len()];
        for (at, formal) in body.formals.iter().enumerate() {
            match (formal, formals) {
                (Operand::Variable(variable, _), None) => {
                    bindings[*variable] = Some(Binding::Argument(at as u32))
                }
                (Operand::Variable(variable, _), Some(all)) => {
                    bindings[*variable] = Some(Binding::Pointer(all[at]))
                }
                (Operand::Register(register), Some(_)) if register.ty != Ty::Bool => {}
                _ => {
                    return Err(self
                        .kernel
                        .unsupported("a parameter that is neither in memory nor one number"));
                }
            }
        }
        // The variables of a recursive call lie in one piece of the stack.
        let (mut bytes, mut on_stack) = (0u64, Vec::new());
        let bindings = bindings.into_iter().zip(&body.variables).map(|(given, variable)| {
            match (given, variable.space) {
                (Some(given), _) => given,
                (_, StateSpace::Shared) => Binding::Shared,
                (_, StateSpace::Local | StateSpace::Parameter) if is_recursive => {
                    let (holder, start) =
                        (b.declare(Ty::I64), bytes.next_multiple_of(variable.align.into()));
                    on_stack.push((holder, start));
                    bytes = start + u64::from(variable.bytes);
                    Binding::Pointer(holder)
                }
                (_, StateSpace::Local | StateSpace::Parameter) => {
                    Binding::Pointer(b.hold(self.kernel.private("", variable.bytes)))
                }
                _ => Binding::Unsupported,
            }
        });
        let bindings = bindings.collect();
        if is_recursive {
            let align = body.variables.iter().map(|it| it.align).fold(16, u32::max);
            let start = self.kernel.push(b.constant(Ty::I64, bytes), align.into());
            on_stack.into_iter().for_each(|(holder, offset)| b.set(holder, start.offset(offset)));
        }
        Ok(Frame {
            function,
            registers: b.reserve(body.registers),
            carry: b.declare(Ty::Bool),
            bindings,
            body,
        })
    }

    fn instruction(&mut self, inlined: &mut Inlined<'a>, instruction: &Instruction<'a>) -> Result {
        let (b, Inlined { frame, labels, end, is_recursive }) = (self.b, inlined);
        let step = Step::new(self.kernel, frame, instruction);
        let guard = instruction
            .guard
            .as_ref()
            .map(|guard| step.value(guard, Type::PREDICATE))
            .transpose()?;
        let mut block_of = |name: &'a str| match frame.body.label(instruction.scope, name) {
            Some(Label::Place(label)) => Ok(*labels.entry(*label).or_insert_with(|| b.new_block())),
            _ => Err(step.wrong(&format!("goes to `{name}`, which is not a label"))),
        };
        let name = |at: usize| match step.operand(at).map(|_| &instruction.operands[at])? {
            Operand::Name(name, _) => Ok(*name),
            _ => Err(step.wrong("needs a label")),
        };
        let jump = |target| {
            guard.map_or_else(
                || b.leave(Exit::Jump(Edge::to(target))),
                |guard| b.branch(guard, target),
            )
        };
        let guarded = |write: &mut dyn FnMut() -> Result| match guard {
            Some(guard) => b.when(guard, write),
            None => write(),
        };
        match instruction.opcode {
            "bra" => jump(block_of(name(0)?)?),
            "ret" => jump(*end),
            "exit" if self.depth == 0 => jump(*end),
            "exit" => guarded(&mut || {
                b.leave(Exit::Return);
                Ok(())
            })?,
            "trap" | "brkpt" => guarded(&mut || {
                b.emit(Op::Trap, Ty::Bool, &[]);
                b.leave(Exit::Unreachable);
                Ok(())
            })?,
            "brx" if step.has("idx") => guarded(&mut || {
                let (index, list) = (step.word(0)?, frame.body.label(instruction.scope, name(1)?));
                let Some(Label::Targets(targets)) = list else {
                    return Err(step.wrong("has no list of labels"));
                };
                for (at, target) in (0u64..).zip(targets) {
                    b.branch(index.is(at), block_of(target)?);
                }
                b.leave(Exit::Unreachable);
                Ok(())
            })?,
            "call" => {
                let targets = self.calls.targets(frame.function, instruction)?;
                return guarded(&mut || self.call(&step, &targets, *is_recursive));
            }
            _ => {
                let first = b.size();
                guarded(&mut || instructions::translate(&step))?;
                b.price_as_one(first);
                return step.finish();
            }
        }
        step.has("uni");
        step.finish()
    }

    fn call(&mut self, step: &Step, targets: &[usize], is_recursive: bool) -> Result {
        let (b, call, top) = (self.b, Call::of(step.instruction)?, self.kernel.stack_top());
        let (mut formals, mut in_registers) = (Vec::new(), Vec::new());
        let at = place(Space::Private, 0, 8);
        let callers_top = is_recursive.then(|| b.hold(b.get(top)));
        for (index, operand) in call.results.iter().chain(call.arguments).enumerate() {
            let ty = match operand {
                Operand::Register(register) => register.ty.max(Ty::I8),
                Operand::Constant(_) => Ty::I64,
                _ => {
                    formals.push(b.hold(step.symbol(operand)?.0));
                    continue;
                }
            };
            let room = if is_recursive {
                self.kernel.push(b.constant(Ty::I64, 8), 8)
            } else {
                self.kernel.private("", 8)
            };
            formals.push(b.hold(room));
            if index < call.results.len() {
                in_registers.push((operand, formals[index], ty));
            } else {
                let is_single = matches!(operand, Operand::Constant(Constant::Single(_)));
                room.store(
                    at,
                    step.value(
                        operand,
                        if is_single { Type::F32 } else { Type::new(Kind::Bits, ty) },
                    )?,
                );
            }
        }
        if let Operand::Name(..) = call.callee {
            self.enter(step, targets[0], &formals, call.results.len())?;
        } else {
            let (pointer, after) = (step.value(call.callee, Type::B64)?, b.new_block());
            for &target in targets {
                b.when(pointer.is(function_address(target)), || {
                    self.enter(step, target, &formals, call.results.len())?;
                    b.leave(Exit::Jump(Edge::to(after)));
                    Result::Ok(())
                })?;
            }
            self.kernel.fault(Fault::BadCall);
            b.end(Exit::Unreachable, after);
        }
        for (register, address, ty) in in_registers {
            step.write(register, b.get(address).load(at, ty), false)?;
        }
        if let Some(callers_top) = callers_top {
            b.set(top, b.get(callers_top));
        }
        Ok(())
    }

    fn enter(&mut self, step: &Step, function: usize, formals: &[Var], results: usize) -> Result {
        let (b, declared) = (self.b, &self.kernel.program.functions[function]);
        let addresses = || formals.iter().map(|it| b.get(*it)).collect::<Vec<_>>();
        if declared.body.is_none() {
            return library::call(self.kernel, &declared.name, &addresses(), results);
        } else if declared.is_kernel
            || (declared.results.len(), declared.parameters.len())
                != (results, formals.len() - results)
        {
            return Err(
                step.wrong(&format!("does not match the declaration of `{}`", declared.name))
            );
        } else if self.depth == MAX_CALL_DEPTH {
            return Err(self
                .kernel
                .unsupported(format!("nesting calls more than {MAX_CALL_DEPTH} deep")));
        }
        if let Some(root) = self.cycles.last().map(|cycle| cycle.members[0].function)
            && self.calls.leads_to(function, root)?
        {
            self.add_site(function, addresses());
            return Ok(());
        }
        self.depth += 1;
        match self.calls.leads_to(function, function)? {
            true => self.cycle(function, addresses())?,
            false => self.body(function, Some(formals), false)?,
        }
        self.depth -= 1;
        Ok(())
    }

    fn add_site(&mut self, function: usize, formals: Vec<Val<'a>>) {
        let (b, innermost) = (self.b, self.cycles.len() - 1);
        let Cycle { members, sites } = &mut self.cycles[innermost];
        let member = members.iter().position(|it| it.function == function).unwrap_or_else(|| {
            let formals = formals.iter().map(|_| b.declare(Ty::I64)).collect();
            members.push(Member {
                function,
                entry: b.new_block(),
                formals,
                caller: b.declare(Ty::I32),
            });
            members.len() - 1
        });
        let (before, after) = (b.block.get(), b.new_block());
        sites.push(Site { member, formals, before, after });
        b.go_to(after);
    }

    fn cycle(&mut self, root: usize, formals: Vec<Val<'a>>) -> Result {
        let (b, kernel, innermost) = (self.b, self.kernel, self.cycles.len());
        let (first_variable, first_block) = (b.reserve(0), b.new_block());
        self.cycles.push(Cycle { members: Vec::new(), sites: Vec::new() });
        self.add_site(root, formals);
        let mut returns = Vec::new();
        while let Some(member) = self.cycles[innermost].members.get(returns.len()).cloned() {
            b.block.set(member.entry);
            self.body(member.function, Some(&member.formals), true)?;
            returns.push((b.block.get(), b.get(member.caller)));
        }
        let Cycle { members, sites } = self.cycles.remove(innermost);
        let afters: Vec<_> = sites.iter().map(|site| site.after).collect();
        let (top, slot) = (kernel.stack_top(), |at: usize| place(Space::Private, 8 * at as i32, 4));
        for (index, (site, saved)) in
            (0u64..).zip(sites.iter().zip(b.live_at(first_variable, first_block, &afters)?))
        {
            self.spend(saved.len())?;
            let (member, bytes) = (&members[site.member], 8 * saved.len() as u64);
            b.block.set(site.before);
            let room = kernel.push(b.constant(Ty::I64, bytes), 8);
            for (at, variable) in saved.iter().enumerate() {
                room.store(slot(at), b.get(*variable).zext(variable.ty.max(Ty::I32)));
            }
            member
                .formals
                .iter()
                .zip(&site.formals)
                .for_each(|(formal, address)| b.set(*formal, *address));
            b.set(member.caller, b.word(index));
            let (dispatch, caller) = &mut returns[site.member];
            b.end(Exit::Jump(Edge::to(member.entry)), *dispatch);
            b.when(caller.is(index), || {
                b.set(top, b.get(top) - bytes);
                let room = kernel.in_stack(b.get(top));
                for (at, variable) in saved.iter().enumerate() {
                    let word = room.load(slot(at), variable.ty.max(Ty::I32));
                    b.set(
                        *variable,
                        if variable.ty == Ty::Bool {
                            word.differs(0)
                        } else {
                            word.zext(variable.ty)
                        },
                    );
                }
                b.leave(Exit::Jump(Edge::to(site.after)));
            });
            *dispatch = b.block.get();
        }
        b.block.set(sites[0].after);
        Ok(())
    }
}
