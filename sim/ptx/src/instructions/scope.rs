//! Where the variables of a kernel, and of each call in it, lie.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::rc::Rc;

use dovetail_ir::{self as ir, BlockId, Function, Object, Op, Place, ReadError, Space, Ty, Value};
use rustc_hash::FxHashMap;

use super::short_addresses::ShortAddresses;
use crate::build::{Builder, Val, Var};
use crate::error::Result;
use crate::link::{Fault, Program};
use crate::syntax::{Body, Variable};

/// Values, statements and variables of a kernel, once its calls are inlined.
const MAX_SIZE: usize = 1 << 21;
const MAX_SHARED_BYTES: u64 = 1 << 24;
/// The period of the widest swizzle.
const SWIZZLE_BYTES: u32 = 1024;
/// The stack has at least these bytes, and room for this many of the largest frame.
const STACK_BYTES: u32 = 16 << 10;
const STACK_FRAMES: u32 = 16;
const MAX_STACK_BYTES: u32 = 256 << 10;

pub fn place(space: Space, offset: i32, align: u32) -> Place {
    Place { space, offset, volatile: false, manner: Default::default(), align: align.min(16) as u8 }
}

/// What the text says of values, and the IR does not.
#[derive(Default)]
pub struct Hints {
    /// Those that are surely addresses.
    pub pointers: Vec<Value>,
    /// Loads of memory that the kernel does not write.
    pub read_only: Vec<Value>,
    /// Private variables that are copies of parameters, with the index of each parameter.
    pub parameter_copies: Vec<(u32, u32)>,
}

/// What a variable of a function stands for in one call.
#[derive(Clone, Copy)]
pub enum Binding {
    /// The kernel's parameter with this index.
    Argument(u32),
    /// Holds its address.
    Pointer(Var),
    Shared,
    Unsupported,
}

/// One call of a function.
pub struct Frame<'a> {
    pub function: usize,
    pub body: Rc<Body<'a>>,
    /// The number of the variable that its first register is.
    pub registers: u64,
    pub bindings: Vec<Binding>,
    pub carry: Var,
}

/// Who declares a part of shared memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Program,
    Function(usize),
    Barriers,
    CooperativeGroups,
}

#[derive(Clone, Copy)]
struct Stack {
    start: Value,
    top: Var,
    bytes: Var,
}

/// Block 0 holds only what is set up here, once all else is known.
pub struct Kernel<'a> {
    pub program: &'a Program,
    pub b: &'a Builder,
    pub hints: RefCell<Hints>,
    /// The block in which all lanes of a warp have last met for a tensor core.
    pub converged: Cell<Option<BlockId>>,
    pub short_addresses: ShortAddresses,
    /// Whether it has a matrix descriptor.
    pub has_descriptors: Cell<bool>,
    parameters: u32,
    /// What counts towards its size beside values.
    work: Cell<usize>,
    /// By owner, and index among its variables.
    shared: RefCell<FxHashMap<(Owner, usize), u64>>,
    shared_bytes: Cell<u64>,
    dynamic_start: Var,
    dynamic_align: Cell<u32>,
    stack: Stack,
    has_stack: Cell<bool>,
    largest_frame: Cell<u32>,
}

impl<'a> Kernel<'a> {
    pub fn new(program: &'a Program, b: &'a Builder, parameters: u32) -> Kernel<'a> {
        b.new_block();
        b.function().privates.push(ir::Variable { name: "the stack".to_owned(), bytes: 0 });
        let start = b.leaf(Op::Address(Object::Private(0)), Ty::I64).value;
        let stack = Stack { start, top: b.hold(b.constant(Ty::I64, 0)), bytes: b.declare(Ty::I64) };
        b.go_to(b.new_block());
        let (hints, shared, shared_bytes, dynamic_align, has_stack, largest_frame) =
            Default::default();
        let dynamic_start = b.declare(Ty::I64);
        Kernel {
            program,
            b,
            hints,
            converged: Cell::new(None),
            short_addresses: ShortAddresses::default(),
            has_descriptors: Cell::new(false),
            parameters,
            work: Cell::new(0),
            shared,
            shared_bytes,
            dynamic_start,
            dynamic_align,
            stack,
            has_stack,
            largest_frame,
        }
    }

    pub fn finish(self) -> Result<(Function, Hints)> {
        let b = self.b;
        // A device has no room for its barriers there, and swizzles depend on the address.
        let has_counters = self.shared.borrow().keys().any(|key| key.0 == Owner::Barriers);
        if has_counters && self.has_descriptors.get() {
            self.dynamic_align.update(|align| align.max(SWIZZLE_BYTES));
        }
        let bytes =
            self.shared_bytes.get().next_multiple_of(self.dynamic_align.get().max(1).into());
        if bytes > MAX_SHARED_BYTES {
            return Err(ReadError::limit("the kernel has more than 16 MiB of shared memory"));
        }
        b.function()
            .locals
            .push(ir::Variable { name: "shared memory".to_owned(), bytes: bytes as u32 });
        let frames = self.largest_frame.get().saturating_mul(STACK_FRAMES);
        let stack_bytes =
            u32::from(self.has_stack.get()) * frames.clamp(STACK_BYTES, MAX_STACK_BYTES);
        b.function().privates[0].bytes = stack_bytes;
        b.within(0, || {
            b.set(self.dynamic_start, b.constant(Ty::I64, bytes));
            b.set(self.stack.bytes, b.constant(Ty::I64, stack_bytes.into()));
        });
        let ((f, renamed), mut hints) = (b.finish()?, self.hints.take());
        hints.pointers.iter_mut().for_each(|value| *value = renamed[value.index()]);
        Ok((f, hints))
    }

    pub fn spend(&self, work: usize) -> Result {
        self.work.set(self.work.get() + work);
        match self.work.get() + self.b.size() > MAX_SIZE {
            true => Err(ReadError::limit(
                "the kernel has more than 2 million instructions once its calls are inlined",
            )),
            false => Ok(()),
        }
    }

    /// The refusal of `what` at the present source position.
    pub fn unsupported(&self, what: impl Display) -> ReadError {
        ReadError::unsupported(&self.program.files, what, self.b.position.get())
    }

    pub fn fault(&self, fault: Fault) {
        let message = Object::Constant(fault as u32);
        self.b.emit(Op::Trap, Ty::Bool, &[self.b.leaf(Op::Address(message), Ty::I64)]);
    }

    pub fn private(&self, name: &str, bytes: u32) -> Val<'a> {
        self.b.function().privates.push(ir::Variable { name: name.to_owned(), bytes });
        let index = self.b.function().privates.len() as u32 - 1;
        self.b.leaf(Op::Address(Object::Private(index)), Ty::I64)
    }

    /// A copy in memory of the parameter `index`, whose address the kernel takes.
    pub fn parameter_copy(&self, index: u32, bytes: u32) -> Val<'a> {
        let (b, copies) = (self.b, &mut self.hints.borrow_mut().parameter_copies);
        if let Some((private, _)) = copies.iter().find(|it| it.1 == index) {
            return b.leaf(Op::Address(Object::Private(*private)), Ty::I64);
        }
        let private = b.function().privates.len() as u32;
        copies.push((private, index));
        b.function().parameter_copies.push(private);
        let (copy, mut offset) = (self.private(&format!("parameter {index}"), bytes), 0);
        while let Some(ty) =
            (bytes - offset).checked_ilog2().and_then(|log| Ty::of_bytes(1 << log.min(3)))
        {
            let word = b.leaf(Op::Argument { index, offset }, ty);
            b.within(0, || copy.store(place(Space::Private, offset as i32, ty.bytes()), word));
            offset += ty.bytes();
        }
        copy
    }

    /// The start of shared memory.
    pub fn window(&self) -> Val<'a> {
        self.b.leaf(Op::Address(Object::Local(0)), Ty::I64)
    }

    /// The offset of a shared variable. Only those that the kernel names take room.
    pub fn shared(&self, key: (Owner, usize), variable: &Variable) -> Val<'a> {
        if variable.bytes > 0 {
            return self.shared_room(key, variable.bytes, variable.align);
        }
        self.dynamic_align.set(self.dynamic_align.get().max(variable.align).max(16));
        self.static_bytes()
    }

    /// Those of shared memory. The dynamic part starts there.
    pub fn static_bytes(&self) -> Val<'a> {
        self.b.get(self.dynamic_start)
    }

    pub fn dynamic_bytes(&self) -> Val<'a> {
        self.b.leaf(Op::Argument { index: self.parameters, offset: 0 }, Ty::I32)
    }

    pub fn shared_room(&self, key: (Owner, usize), bytes: u32, align: u32) -> Val<'a> {
        let start = *self.shared.borrow_mut().entry(key).or_insert_with(|| {
            let start = self.shared_bytes.get().next_multiple_of(align.into());
            self.shared_bytes.set(start + u64::from(bytes));
            start
        });
        self.b.constant(Ty::I64, start)
    }

    /// Holds the bytes of the stack that are in use.
    pub fn stack_top(&self) -> Var {
        self.stack.top
    }

    pub fn in_stack(&self, offset: Val<'a>) -> Val<'a> {
        self.has_stack.set(true);
        Val { builder: self.b, value: self.stack.start, ty: Ty::I64 }.offset(offset)
    }

    /// Takes `bytes` of the stack, and gives their address. The thread faults if they do not fit.
    pub fn push(&self, bytes: Val<'a>, align: u64) -> Val<'a> {
        let (b, room) = (self.b, self.b.get(self.stack.bytes));
        let known = bytes.known().unwrap_or(0).min(MAX_STACK_BYTES.into()) as u32;
        self.largest_frame.set(self.largest_frame.get().max(known));
        let start = (b.get(self.stack.top) + (align - 1)) & !(align - 1);
        b.when(room.below(bytes) | room.below(start + bytes), || self.fault(Fault::Overflow));
        b.set(self.stack.top, start + bytes);
        self.in_stack(start)
    }
}
