//! A kernel's IR, with all that both interpreters need to know of it before it runs: the prices of
//! its blocks, how a device would make its accesses, and where its variables lie.

use std::ops::Range;
use std::sync::Arc;

use dovetail_ir::analysis::{self, Origins};
use dovetail_ir::pointer::{self, Kind};
use dovetail_ir::price::{BlockPrice, Marks, Prices, SlowPath};
use dovetail_ir::{
    Atomic, BlockId, Combine, Flow, Function, Object, Op, Pure, Space, Ty, Unsupported, Value,
    Variable, passes, price,
};
use dovetail_model::outline::Outline;
use dovetail_model::{AccessKind, Manner};
use rustc_hash::FxHashMap;

/// The passes of a warp's access to an image, since a texture unit serves four lanes at a time.
pub const TEXTURE_PASSES: u32 = 8;
/// Scalars in one access.
const MAX_SCALARS: usize = 32;
const MAX_VARIABLE_BYTES: u64 = 256 << 20;

pub struct Executable {
    /// In it, a value leaves a loop only through a parameter.
    pub function: Function,
    pub flow: Flow,
    /// Of each block.
    pub prices: Vec<BlockPrice>,
    /// The length of a GPU's code for it.
    pub instructions: u32,
    /// The bytes of a work-item's arrays that a GPU keeps in memory.
    pub private_array_bytes: u32,
    /// Whether it has atomics on floating-point numbers outside local memory.
    pub float_atomics: bool,
    pub marks: Vec<Marks>,
    pub outline: Option<Arc<Outline>>,
    /// In the order of [`Flow::loops`].
    pub loops: Vec<Loop>,
    pub layout: Arc<Layout>,
    /// By the instruction of the first scalar.
    accesses: FxHashMap<Value, (MemoryOp, Vec<Value>)>,
    slow_paths: Vec<Option<SlowPath>>,
    /// For each instruction, the arguments that its first operand may point into.
    reaches: Vec<Origins>,
    /// The allocation of each private and local variable that is used.
    allocations: FxHashMap<Object, (Kind, u32)>,
}

#[derive(Clone)]
pub struct Loop {
    pub blocks: Range<BlockId>,
    /// Whether every turn changes a counter.
    pub counts: bool,
    /// Whether its end depends on reading one address again and again.
    pub waits: bool,
}

/// An atomic, or a load or store of neighbouring scalars. It is checked and counted as a whole.
#[derive(Clone, Copy)]
pub struct MemoryOp {
    pub kind: AccessKind,
    pub atomic: Option<Atomic>,
    /// Of each scalar.
    pub ty: Ty,
    /// Of all scalars together.
    pub bytes: u32,
    /// The bytes that one instruction of a device moves, and how many of those it takes.
    pub width: u32,
    pub pieces: u32,
    pub volatile: bool,
    pub manner: Manner,
    /// Whether it is known to go to local memory.
    pub is_local: bool,
    /// The part of a load's sectors that its work-items have not touched before.
    pub fresh_eighths: u8,
    /// Whether several warps of a group ask for the same.
    pub is_shared: bool,
    /// How many of a store's pieces go to the sector of the store just before.
    pub following: u32,
    pub from_constant_bank: bool,
    /// Whether it makes no traffic of its own: a GPU's compiler would remove it, or it is the store of
    /// an asynchronous copy.
    pub uncounted: bool,
    /// Whether a GPU's compiler would make one atomic of those of a warp.
    pub per_warp: bool,
    /// Whether it is an atomic by 1 or -1, which local memory serves as it does a load.
    pub counts: bool,
    /// Whether it is an atomic that local memory lacks, and makes by a loop of exchanges.
    pub retries: bool,
    /// The arguments that it may go to.
    pub reach: Origins,
    pub line: u32,
}

impl MemoryOp {
    /// Whether it is a sum that `retries`. Adding zero changes nothing, so no other warp must try again.
    pub fn is_retried_sum(&self) -> bool {
        let is_sum = |op| matches!(op, Pure::Add | Pure::FAdd | Pure::FlushedAdd);
        self.retries && matches!(self.atomic, Some(Atomic::Apply(it)) if is_sum(it.operation()))
    }

    /// The tries and the passes of one warp's local atomic that `retries`. So many of its `lanes` compete
    /// for one address, so many `warps` of the group change the address at which it begins, and a plain
    /// access would take so many `passes`. The rule is from `results/hardware/contention.csv`.
    pub fn with_retries(lanes: u64, warps: u64, passes: u64) -> [u64; 2] {
        let warps = warps.max(1);
        // One lane wins in each try. Of many warps, only some try at the same moment.
        let tries = lanes * (2 * warps).min((16 * warps).isqrt() - 1) / 2;
        [tries, 3 * tries + 2 * (passes - 1)]
    }
}

/// The kernel's own variables.
#[derive(Default)]
pub struct Layout {
    pub privates: Vec<Storage>,
    pub locals: Vec<Storage>,
    /// The size of each of the program's constant variables.
    pub constants: Vec<u64>,
}

/// A variable in private or local memory.
pub struct Storage {
    pub name: String,
    pub start: u32,
    pub bytes: u32,
}

impl Storage {
    /// Variables start on the widest access that a device has.
    pub const ALIGN: u32 = 16;

    /// The bytes that `variables` span.
    pub fn end(variables: &[Storage]) -> u32 {
        variables.last().map_or(0, |last| (last.start + last.bytes).next_multiple_of(Self::ALIGN))
    }
}

impl Executable {
    /// `origins` has those of each value, and `constants` the sizes of the constant variables. The
    /// `local_arguments` take the first allocations of local memory.
    pub fn new(
        f: &Function,
        flow: &Flow,
        origins: &[Origins],
        constants: Vec<u64>,
        local_arguments: u32,
    ) -> Result<Executable, Unsupported> {
        let reach =
            |first: Option<&Value>| first.map_or(Origins::ANY, |it| origins[it.index()].reach());
        let reaches: Vec<_> = f.values.iter().map(|inst| reach(inst.args.first())).collect();
        let (mut f, mut flow) = (f.clone(), flow.clone());
        passes::cut_at_controls(&mut f, &mut flow)?;
        let waiting = analysis::waiting_loads(&f, &flow);
        let prices = price::prices(&f, &flow);
        let accesses = accesses(&f, &prices, &reaches, &waiting.concat());
        let (layout, allocations) = lay_out(&f, constants, local_arguments)?;
        let waiting = flow.loops.iter().zip(waiting);
        let waiting: Vec<_> =
            waiting.filter(|it| !it.1.is_empty()).map(|it| Some(it.0.header)).collect();

        f.blocks.iter_mut().enumerate().for_each(|(id, block)| block.former = Some(id));
        passes::close_loops(&mut f, &mut flow)?;
        let price =
            |former: Option<BlockId>| former.map(|id| prices.blocks[id]).unwrap_or_default();
        let loops = flow.loops.iter().map(|around| Loop {
            blocks: around.header..around.latch + 1,
            counts: around.counters(&f).any(|(_, by)| f.as_constant(by).is_some_and(|by| by != 0)),
            waits: waiting.contains(&f.blocks[around.header].former),
        });
        let (outline, marks) = price::tallies(&f);
        Ok(Executable {
            marks,
            outline: outline.map(Arc::new),
            prices: f.blocks.iter().map(|block| price(block.former)).collect(),
            instructions: prices.instructions,
            private_array_bytes: prices.private_bytes,
            float_atomics: accesses.values().any(|(op, _)| {
                !op.is_local
                    && matches!(op.atomic, Some(Atomic::Apply(combine)) if is_float(combine))
            }),
            loops: loops.collect(),
            layout: Arc::new(layout),
            function: f,
            flow,
            accesses,
            slow_paths: prices.slow_paths,
            reaches,
            allocations,
        })
    }

    /// The access that starts with `instruction`, and the instructions of all its scalars.
    pub fn access(&self, instruction: Value) -> Option<&(MemoryOp, Vec<Value>)> {
        self.accesses.get(&instruction)
    }

    /// What a GPU adds to `instruction` for unusual operands.
    pub fn slow_path(&self, instruction: Value) -> Option<SlowPath> {
        self.slow_paths.get(instruction.index()).copied().flatten()
    }

    /// The arguments that the first operand of `instruction` may point into.
    pub fn reach(&self, instruction: Value) -> Origins {
        self.reaches[instruction.index()]
    }

    /// The allocation of a variable that the kernel uses. None for the program's global variables.
    pub fn allocation(&self, variable: Object) -> Option<(Kind, u32)> {
        match variable {
            Object::Constant(index) => Some((Kind::Constant, index)),
            _ => self.allocations.get(&variable).copied(),
        }
    }

    /// The index of the loop that starts at `block`.
    pub fn loop_at(&self, block: BlockId) -> Option<usize> {
        self.flow.innermost[block].filter(|_| self.flow.is_header(block))
    }
}

/// The ends of loops depend on the reads `waiting`.
fn accesses(
    f: &Function,
    prices: &Prices,
    reaches: &[Origins],
    waiting: &[Value],
) -> FxHashMap<Value, (MemoryOp, Vec<Value>)> {
    let (uses, mut all) = (f.use_counts(), FxHashMap::default());
    let awaited = waiting.iter().fold(Origins::NONE, |all, read| all | reaches[read.index()]);
    let runs = f.blocks.iter().flat_map(|block| block.insts.chunk_by(|a, b| continues(f, *a, *b)));
    for scalars in runs.flat_map(|run| run.chunks(MAX_SCALARS)) {
        let (first, inst) = (scalars[0].index(), &f[scalars[0]]);
        let (kind, atomic, place) = match inst.op {
            Op::Load(place) => (AccessKind::Read, None, place),
            Op::Store(place) => (AccessKind::Write, None, place),
            Op::Atomic(atomic, place) => (atomic.access_kind(uses[first] > 0), Some(atomic), place),
            _ => continue,
        };
        let ty = accessed_type(f, scalars[0]);
        let bytes = ty.bytes() * scalars.len() as u32;
        let width = ty.bytes().max(place.align.into()).min(bytes.next_power_of_two());
        let combines = matches!(atomic, Some(Atomic::Apply(_)));
        // A warp reduces words of 32 bits in one instruction, and counts its lanes for wider sums.
        let joins = match atomic {
            Some(Atomic::Apply(Combine::CountUp | Combine::CountDown)) => false,
            Some(Atomic::Apply(Combine::Add)) if ty == Ty::I64 => {
                prices.uniform[inst.args[1].index()]
            }
            Some(Atomic::Apply(combine)) => !is_float(combine) && ty == Ty::I32,
            _ => false,
        };
        let is_one = |by: Value| f.as_constant(by).is_some_and(|by| by == 1 || by == ty.mask());
        // A compiler may copy a loop's first poll to before the loop.
        let is_strong_read =
            kind.reads() && uses[first] > 0 && (place.volatile || atomic.is_some());
        let polls =
            waiting.contains(&scalars[0]) || (is_strong_read && awaited.meets(reaches[first]));
        let manner = match place.manner {
            Manner::NonCoherent => Manner::NonCoherent,
            _ if polls => Manner::Poll,
            _ if atomic.is_some() => Manner::Atomic,
            Manner::Plain if place.volatile => Manner::Volatile,
            manner => manner,
        };
        let reuse = || scalars.iter().map(|scalar| prices.reuse[scalar.index()]);
        let fresh = reuse().map(|it| it.fresh).sum::<f32>() / bytes.div_ceil(width) as f32;
        let op = MemoryOp {
            kind,
            atomic,
            ty,
            bytes,
            width,
            pieces: bytes.div_ceil(width),
            volatile: place.volatile,
            manner,
            is_local: place.space == Space::Local,
            fresh_eighths: (8.0 * fresh.min(1.0)).ceil() as u8,
            is_shared: prices.shared[inst.args[0].index()],
            following: bytes
                .div_ceil(width)
                .saturating_sub(reuse().filter(|it| !it.follows).count() as u32),
            from_constant_bank: prices.from_constant_bank[first],
            uncounted: reuse().all(|it| it.removed)
                || (manner == Manner::Asynchronous && kind.writes()),
            per_warp: joins && prices.uniform[inst.args[0].index()],
            counts: combines && is_one(inst.args[1]),
            retries: matches!(atomic, Some(Atomic::Apply(combine)) if ty == Ty::I64 || is_float(combine)),
            reach: reaches[first],
            line: inst.line,
        };
        all.insert(scalars[0], (op, scalars.to_vec()));
    }
    all
}

fn is_float(combine: Combine) -> bool {
    use Combine::*;
    matches!(combine, FAdd | FMin | FMax | FlushedAdd | BrainAdd)
}

fn accessed_type(f: &Function, access: Value) -> Ty {
    f[*f[access].args.get(1).unwrap_or(&access)].ty
}

/// Whether `next` loads or stores the scalar after that of `last`, in the same way.
fn continues(f: &Function, last: Value, next: Value) -> bool {
    let ((Op::Load(before), Op::Load(after)) | (Op::Store(before), Op::Store(after))) =
        (f[last].op, f[next].op)
    else {
        return false;
    };
    let key = |value: Value| (f[value].args[0], f[value].line, accessed_type(f, value));
    let size = accessed_type(f, last).bytes();
    key(last) == key(next)
        && before.offset.checked_add_unsigned(size) == Some(after.offset)
        && (before.volatile, before.manner) == (after.volatile, after.manner)
        && size.max(before.align.into()) == size.max(after.align.into())
}

type Allocations = FxHashMap<Object, (Kind, u32)>;

fn lay_out(
    f: &Function,
    constants: Vec<u64>,
    local_arguments: u32,
) -> Result<(Layout, Allocations), Unsupported> {
    let (mut layout, mut all) = (Layout { constants, ..Layout::default() }, Allocations::default());
    for (inst, _) in f.values.iter().zip(f.use_counts()).filter(|(_, uses)| *uses > 0) {
        let Op::Address(object) = inst.op else { continue };
        let allocation = match object {
            Object::Private(at) => {
                (Kind::Private, place(&mut layout.privates, &f.privates[at as usize])?)
            }
            Object::Local(at) => {
                (Kind::Local, local_arguments + place(&mut layout.locals, &f.locals[at as usize])?)
            }
            Object::Constant(_) | Object::Globals => continue,
        };
        all.insert(object, allocation);
    }
    Ok((layout, all))
}

/// Finds room for `variable`, and gives its index.
fn place(placed: &mut Vec<Storage>, variable: &Variable) -> Result<u32, Unsupported> {
    let start = Storage::end(placed);
    if placed.len() >= pointer::MAX_OBJECTS / 2
        || u64::from(start) + u64::from(variable.bytes) > MAX_VARIABLE_BYTES
    {
        return Err(Unsupported {
            what: "a kernel with more than 2048 arrays, or 256 MiB of them,",
            line: 0,
        });
    }
    placed.push(Storage { name: variable.name.clone(), start, bytes: variable.bytes });
    Ok(placed.len() as u32 - 1)
}
