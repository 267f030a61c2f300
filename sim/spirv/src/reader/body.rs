//! Function bodies: control flow and calls.

use dovetail_ir::{Edge, Exit, Function, Op, Pure, Space, Ty, Values};
use dovetail_model::KernelInfo;
use spirv::Op as Spv;

use super::module::{Body, Id, Kind, Module};
use super::names::source_name;
use super::signature::LITERAL_HEADER;
use super::translator::{Call, Translator, only};
use super::words::{Instruction, Result, malformed};

const MAX_CALL_DEPTH: usize = 64;

impl Module {
    /// The IR of an entry, as it is written.
    pub fn translate(&self, entry: usize) -> Result<Function> {
        let mut f = Function::default();
        f.locals = self.locals.clone();
        let (block, relaxed) = (f.add_block(), self.flags.relaxed_maths);
        let (call, callers) = (Call::default(), Vec::new());
        let mut reader =
            Translator { module: self, f, block, line: 0, relaxed, call, callers, work: 0 };
        let arguments = reader.kernel_arguments(entry)?;
        reader.inline(self.entry_functions[entry], arguments, &[])?;
        reader.finish(Exit::Return);
        Ok(reader.f)
    }
}

impl Translator<'_> {
    fn kernel_arguments(&mut self, entry: usize) -> Result<Vec<Values>> {
        let (function, entry) = (self.module.entry_functions[entry], &self.module.entries[entry]);
        let mut params = self.module.body(function)?.params.iter();
        let mut arguments = Vec::new();
        let mut index = 0;
        if let Some(bytes) = entry.literal_bytes {
            params.next();
            let literal = self.private_variable("", bytes.max(LITERAL_HEADER).next_multiple_of(8));
            for offset in (LITERAL_HEADER..bytes).step_by(8) {
                let word = self.f.leaf(Op::Argument { index, offset: 0 }, Ty::I64);
                self.store(literal, Self::place(Space::Private, offset, 8), word);
                index += 1;
            }
            arguments.push(Values::from_slice(&[literal]));
        }
        for (index, (_, ty)) in (index..).zip(params) {
            if let Kind::Pointer(Space::Private, pointee) = self.module.ty(*ty)?.kind {
                let size = self.module.ty(pointee)?.size;
                let copy = self.private_variable("", size);
                for (offset, ty) in Self::pieces(size, 4) {
                    let piece = self.f.leaf(Op::Argument { index, offset }, ty);
                    self.store(copy, Self::place(Space::Private, offset, 4), piece);
                }
                self.spend(size as usize)?;
                arguments.push(Values::from_slice(&[copy]));
            } else {
                let scalars = self.module.scalars(*ty)?.into_iter();
                let leaf = |(offset, ty)| self.f.leaf(Op::Argument { index, offset }, ty);
                arguments.push(scalars.map(leaf).collect());
            }
        }
        Ok(arguments)
    }

    /// Continues the present block with the body of `function`, and gives what that returns.
    fn inline(&mut self, function: Id, arguments: Vec<Values>, result: &[Ty]) -> Result<Values> {
        let module = self.module;
        let (body, name) = (module.body(function)?, || source_name(&module.notes(function).name));
        let Some(first) = body.first else {
            return Err(self.unsupported(format!("calling `{}`, which is never defined,", name())));
        };
        if self.callers.contains(&function) {
            return Err(self.unsupported(format!("the recursive call of `{}`", name())));
        }
        if self.callers.len() == MAX_CALL_DEPTH {
            return Err(self.unsupported("nesting calls more than 64 deep"));
        }
        if arguments.len() != body.params.len() {
            return Err(malformed("a call has the wrong number of arguments"));
        }
        let after = self.f.add_block();
        let returned = result.iter().map(|ty| self.f.add_param(after, *ty)).collect();
        let caller = std::mem::replace(&mut self.call, Call { after, ..Call::default() });
        let line = self.line;
        for ((id, ty), mut parts) in body.params.iter().zip(arguments) {
            if module.notes(*id).by_value && !self.callers.is_empty() {
                parts = Values::from_slice(&[self.private_copy(*ty, only(&parts)?)?]);
            }
            if let (true, &[pointer]) =
                (module.notes(*id).restricted && self.callers.len() < 2, &parts[..])
                && let Op::Argument { index, .. } = self.f[pointer].op
                && !self.f.restricted.contains(&index)
            {
                self.f.restricted.push(index);
            }
            self.define(*id, *ty, parts)?;
        }
        self.callers.push(function);
        let edge = self.edge(body, first)?;
        self.finish(Exit::Jump(edge));
        while let Some(label) = self.call.unread.pop() {
            self.read_block(body, label)?;
        }
        self.callers.pop();
        (self.call, self.block, self.line) = (caller, after, line);
        Ok(returned)
    }

    fn read_block(&mut self, body: &Body, label: Id) -> Result<()> {
        (self.call.label, self.block) = (label, self.call.blocks[&label]);
        let (mut at, end) = (body.blocks[&label].start, body.blocks[&label].end);
        while at < end {
            let inst = Instruction::at(&self.module.words, &mut at)?;
            self.spend(1)?;
            if let Some(exit) = self.exit(body, inst)? {
                self.finish(exit);
                return Ok(());
            }
            self.instruction(inst)?;
        }
        Err(malformed("a block has no end"))
    }

    fn exit(&mut self, body: &Body, inst: Instruction) -> Result<Option<Exit>> {
        let target = self.call.after;
        Ok(Some(match inst.op {
            Spv::Branch => Exit::Jump(self.edge(body, inst.word(0)?)?),
            Spv::BranchConditional => {
                let edges = [self.edge(body, inst.word(1)?)?, self.edge(body, inst.word(2)?)?];
                Exit::Branch(self.scalar(inst.word(0)?)?, edges)
            }
            Spv::Switch => {
                let selector = self.scalar(inst.word(0)?)?;
                let words = if self.f[selector].ty == Ty::I64 { 3 } else { 2 };
                for case in inst.from(2).chunks_exact(words) {
                    let bits = u64::from(case[1]) << 32 | u64::from(case[0]);
                    let matches = self.with_constant(Pure::Eq, selector, bits);
                    let (taken, next) = (self.edge(body, case[words - 1])?, self.f.add_block());
                    self.finish(Exit::Branch(matches, [taken, Edge::to(next)]));
                    self.block = next;
                }
                Exit::Jump(self.edge(body, inst.word(1)?)?)
            }
            Spv::Return => Exit::Jump(Edge::to(target)),
            Spv::ReturnValue => {
                Exit::Jump(Edge { target, args: self.parts(inst.word(0)?)?.to_vec() })
            }
            Spv::Unreachable => Exit::Unreachable,
            _ => return Ok(None),
        }))
    }

    /// The edge from the present block to `label`, which passes what its phis take from here.
    fn edge(&mut self, body: &Body, label: Id) -> Result<Edge> {
        let range = body.blocks.get(&label).ok_or_else(|| malformed("a branch has no target"))?;
        let known = self.call.blocks.get(&label).copied();
        let target = known.unwrap_or_else(|| self.f.add_block());
        if known.is_none() {
            self.call.blocks.insert(label, target);
            self.call.unread.push(label);
        }
        let (mut at, mut args) = (range.start, Vec::new());
        while at < range.end {
            let inst = Instruction::at(&self.module.words, &mut at)?;
            self.spend(inst.operands.len())?;
            match inst.op {
                Spv::Phi => {}
                Spv::Line | Spv::NoLine | Spv::ExtInst => continue,
                _ => break,
            }
            let mut pairs = inst.from(2).chunks_exact(2);
            let pair = pairs.find(|pair| pair[1] == self.call.label);
            args.extend(self.parts(pair.ok_or_else(|| malformed("a phi lacks an edge"))?[0])?);
            if known.is_none() {
                let types = self.types(inst.word(0)?)?;
                let params = types.into_iter().map(|ty| self.f.add_param(target, ty)).collect();
                self.define(inst.word(1)?, inst.word(0)?, params)?;
            }
        }
        Ok(Edge { target, args })
    }

    fn instruction(&mut self, inst: Instruction) -> Result<()> {
        match inst.op {
            Spv::Line => {
                let file = self.module.file_indices.get(&inst.word(0)?);
                if let (Some(file), line @ 1..0x40_0000) = (file, inst.word(1)?) {
                    self.line = file << KernelInfo::LINE_BITS | line;
                }
            }
            Spv::Phi | Spv::Nop | Spv::NoLine | Spv::LoopMerge | Spv::SelectionMerge => {}
            Spv::LifetimeStart | Spv::LifetimeStop => {}
            _ if self.memory_effect(inst)? || self.runtime_effect(inst)? => {}
            _ => {
                let parts = self.result(inst)?;
                self.define(inst.word(1)?, inst.word(0)?, parts)?;
            }
        }
        Ok(())
    }

    fn result(&mut self, inst: Instruction) -> Result<Values> {
        if inst.op == Spv::FunctionCall {
            if let Some(parts) = self.import(inst)? {
                return Ok(parts);
            }
            let arguments = inst.from(3).iter().map(|id| self.parts(*id)).collect::<Result<_>>()?;
            return self.inline(inst.word(2)?, arguments, &self.types(inst.word(0)?)?);
        }
        let readers = [
            Self::memory,
            Self::wide,
            Self::arithmetic,
            Self::composite,
            Self::library,
            Self::runtime,
        ];
        for reader in readers {
            if let Some(parts) = reader(self, inst)? {
                return Ok(parts);
            }
        }
        Err(self.unsupported(format!("the operation Op{:?}", inst.op)))
    }
}
