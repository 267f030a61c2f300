//! From a kernel's IR to its [`Summary`].

use std::sync::Arc;

use dovetail_model::{AccessKind, KernelInfo};
use rustc_hash::FxHashMap;

use super::arrays::{Arrays, Store, object_under};
use super::expression::{Expressions, Id, Loops, Node};
use super::growth::classify;
use super::summary::{Address, Growth, Loop, Reach, Recurrence, Site, Stepping, Summary, Target};
use crate::analysis::Origins;
use crate::ir::{BlockId, Exit, Flow, Function, Object, Op, Pure, QueueCall, Space, Ty, Value};
use crate::parameter::{Parameter, ParameterKind};

/// Earlier accesses among which a neighbour of a new one is looked for.
const NEIGHBOURS: usize = 32;

impl Summary {
    /// `origins` has those of each value.
    pub fn new(
        f: &Function,
        flow: &Flow,
        origins: &[Origins],
        reach: Reach,
        kernel: Arc<KernelInfo>,
        parameters: Vec<Parameter>,
    ) -> Summary {
        let mut builder = Builder {
            f,
            flow,
            origins,
            reach,
            uses: f.use_counts(),
            arrays: Arrays::new(f),
            ids: vec![None; f.values.len()],
            entered: Vec::new(),
            reached: Vec::new(),
            ways: FxHashMap::default(),
            summary: Summary {
                kernel,
                parameters,
                expressions: Expressions::new(),
                loops: Vec::new(),
                recurrences: Vec::new(),
                sites: Vec::new(),
            },
        };
        (0..f.blocks.len()).for_each(|block| builder.block(block));
        (0..flow.loops.len()).for_each(|index| builder.close_loop(index));
        let mut summary = builder.summary;
        let recurrences = &summary.recurrences;
        summary
            .expressions
            .spread_data(|index| [recurrences[index].first, recurrences[index].next]);
        summary.plan_stepping();
        summary
    }
}

struct Builder<'a> {
    f: &'a Function,
    flow: &'a Flow,
    origins: &'a [Origins],
    reach: Reach,
    uses: Vec<u32>,
    arrays: Arrays,
    ids: Vec<Option<Id>>,
    /// For each block, whether a work-item gets there from its immediate dominator.
    entered: Vec<Id>,
    /// For each block, whether a work-item gets there at all.
    reached: Vec<Id>,
    /// The answers of [`Builder::between`].
    ways: FxHashMap<(BlockId, BlockId), Id>,
    summary: Summary,
}

impl Builder<'_> {
    fn id(&mut self, value: Value) -> Id {
        let (inst, expressions) = (&self.f[value], &mut self.summary.expressions);
        *self.ids[value.index()].get_or_insert_with(|| expressions.leaf(inst.op, inst.ty))
    }

    fn loops(&self, block: BlockId) -> Loops {
        self.flow.innermost[block]
            .map_or(Loops::default(), |index| self.summary.loops[index].around)
    }

    fn block(&mut self, block: BlockId) {
        let dominator = self.flow.dominator[block];
        let entered = match self.flow.innermost[block] {
            _ if block == 0 => Id::TRUE,
            Some(index) if self.flow.is_header(block) => self.open_loop(index),
            _ => self.join(block),
        };
        let before = self.reached.get(dominator).copied().unwrap_or(Id::TRUE);
        self.entered.push(entered);
        self.reached.push(self.summary.expressions.and(before, entered));
        for &value in &self.f.blocks[block].insts {
            self.instruction(value, block);
        }
    }

    fn open_loop(&mut self, index: usize) -> Id {
        let found = self.flow.loops[index];
        let around = found
            .parent
            .map_or(Loops::default(), |parent| self.summary.loops[parent].around)
            .with(index);
        let line = self.f.blocks[found.header].line;
        let (stays, tests, stepped) = (Id::TRUE, Vec::new(), Vec::new());
        self.summary.loops.push(Loop {
            line,
            parent: found.parent,
            around,
            stays,
            tests,
            stepped,
            stepping: Stepping::Never,
        });
        for [param, first, next] in found.carried(self.f) {
            let node = Node::Recurrence(self.summary.recurrences.len());
            let line = Some(self.f[next].line).filter(|&line| line != 0).unwrap_or(line);
            let id = self.summary.expressions.source(node, self.f[param].ty, line, around, None);
            let first = self.id(first);
            self.summary.recurrences.push(Recurrence {
                id,
                home: index,
                first,
                next: id,
                growth: Growth::Irregular,
            });
            self.ids[param.index()] = Some(id);
        }
        Id::TRUE
    }

    fn close_loop(&mut self, index: usize) {
        let found = self.flow.loops[index];
        for [param, _, next] in found.carried(self.f) {
            let (id, next) = (self.id(param), self.id(next));
            if let Node::Recurrence(recurrence) = self.summary.expressions[id].node {
                let recurrence = &mut self.summary.recurrences[recurrence];
                recurrence.next = next;
                recurrence.growth = classify(&self.summary.expressions, recurrence);
            }
        }
        let stays = self.between(found.header, found.latch);
        let Summary { expressions, loops, .. } = &mut self.summary;
        loops[index].stays = stays;
        loops[index].tests = expressions.conjuncts(stays);
        loops[index].tests.retain(|test| expressions[test.0].loops.contains(index));
    }

    /// Whether a work-item gets from `dominator` to `block`.
    fn between(&mut self, dominator: BlockId, block: BlockId) -> Id {
        // The cases of a switch lie along one chain, so what is known of it is kept.
        let (mut chain, mut at) = (Vec::new(), block);
        while at != dominator && !self.ways.contains_key(&(dominator, at)) {
            chain.push(at);
            at = self.flow.dominator[at];
        }
        let mut all = self.ways.get(&(dominator, at)).copied().unwrap_or(Id::TRUE);
        for block in chain.into_iter().rev() {
            all = self.summary.expressions.and(all, self.entered[block]);
            self.ways.insert((dominator, block), all);
        }
        all
    }

    /// Makes each parameter of `block` a choice by the edge taken, and gives whether any was.
    fn join(&mut self, block: BlockId) -> Id {
        let (f, dominator) = (self.f, self.flow.dominator[block]);
        let mut sources = self.flow.predecessors[block].clone();
        sources.dedup();
        let mut ways = Vec::new();
        for source in sources {
            let exit = &f.blocks[source].exit;
            for (side, edge) in
                exit.edges().iter().enumerate().filter(|(_, edge)| edge.target == block)
            {
                let condition = exit.condition().map_or(Id::TRUE, |condition| self.id(condition));
                let taken =
                    if side == 0 { condition } else { self.summary.expressions.not(condition) };
                let arrives = self.between(dominator, source);
                ways.push((self.summary.expressions.and(arrives, taken), &edge.args));
            }
        }
        for (position, &param) in f.blocks[block].params.iter().enumerate() {
            let passed: Vec<_> =
                ways.iter().map(|(taken, args)| (*taken, self.id(args[position]))).collect();
            let choice = passed.into_iter().rev().reduce(|(_, otherwise), (taken, value)| {
                let line = self.summary.expressions[taken].line;
                let choose = || {
                    self.summary.expressions.pure(
                        Pure::Select,
                        f[param].ty,
                        &[taken, value, otherwise],
                        line,
                    )
                };
                (taken, (value != otherwise).then(choose).unwrap_or(value))
            });
            self.ids[param.index()] = choice.map(|choice| choice.1);
        }
        if self.is_inevitable(dominator, block) {
            return Id::TRUE;
        }
        ways.iter()
            .map(|way| way.0)
            .reduce(|a, b| self.summary.expressions.or(a, b))
            .unwrap_or(Id::TRUE)
    }

    /// Whether every way on from `dominator` leads to `block`, once the loops between have ended.
    fn is_inevitable(&self, dominator: BlockId, block: BlockId) -> bool {
        let mut passed = vec![false; block - dominator + 1];
        passed[0] = true;
        for from in dominator..block {
            let exit = &self.f.blocks[from].exit;
            if !passed[from - dominator] {
                continue;
            }
            if matches!(exit, Exit::Return | Exit::Unreachable) {
                return false;
            }
            for edge in exit.edges().iter().filter(|edge| edge.target > from) {
                let Some(target) = passed.get_mut(edge.target - dominator) else { return false };
                *target = true;
            }
        }
        true
    }

    fn instruction(&mut self, value: Value, block: BlockId) {
        let inst = &self.f[value];
        let operands: Vec<Id> = inst.args.iter().map(|&operand| self.id(operand)).collect();
        let loops = self.loops(block);
        let elements = self.elements(value, block);
        let expressions = &mut self.summary.expressions;
        self.ids[value.index()] = Some(match inst.op {
            Op::Pure(op) => expressions.pure(op, inst.ty, &operands, inst.line),
            Op::Load(place) if let Some(elements) = elements => {
                let unknown = expressions.source(Node::Unknown, inst.ty, inst.line, loops, None);
                elements.into_iter().rev().fold(unknown, |otherwise, (start, offset, element)| {
                    let offset = expressions
                        .leaf(Op::Const((offset - i64::from(place.offset)) as u64), Ty::I64);
                    let address =
                        expressions.pure(Pure::Offset, Ty::I64, &[start, offset], inst.line);
                    let chosen =
                        expressions.pure(Pure::Eq, Ty::Bool, &[operands[0], address], inst.line);
                    expressions.pure(
                        Pure::Select,
                        inst.ty,
                        &[chosen, element, otherwise],
                        inst.line,
                    )
                })
            }
            Op::Load(place)
                if let Some(Object::Constant(table)) = object_under(self.f, inst.args[0]) =>
            {
                let entry = Node::Entry { table, pointer: operands[0], offset: place.offset };
                expressions.derived(entry, inst.ty, inst.line)
            }
            Op::ImageQuery(query) => match expressions[operands[0]].node {
                Node::Leaf(Op::Argument { index, .. }) => expressions.source(
                    Node::Image(query, index),
                    inst.ty,
                    inst.line,
                    Loops::default(),
                    None,
                ),
                _ => expressions.source(Node::Unknown, inst.ty, inst.line, loops, None),
            },
            _ => expressions.source(Node::Unknown, inst.ty, inst.line, loops, Some(inst.line)),
        });

        let site = |kind, targets, address| Site {
            kind,
            line: inst.line,
            targets,
            address,
            guard: self.reached[block],
            loops,
        };
        let targets = || self.targets(self.origins[inst.args[0].index()]);
        let bytes = |ty: Ty| {
            let offset = inst.op.place().map_or(0, |place| place.offset.into());
            Address::Bytes { pointer: operands[0], offset, len: ty.bytes() }
        };
        let sites = match inst.op {
            op if op
                .place()
                .is_some_and(|place| matches!(place.space, Space::Private | Space::Local)) =>
            {
                return;
            }
            Op::Load(_) => vec![site(AccessKind::Read, targets(), bytes(inst.ty))],
            Op::Store(_) => {
                vec![site(AccessKind::Write, targets(), bytes(self.f[inst.args[1]].ty))]
            }
            Op::Atomic(atomic, _) => {
                let kind = atomic.access_kind(self.uses[value.index()] > 0);
                vec![site(kind, targets(), bytes(inst.ty))]
            }
            Op::ImageRead { float_coordinates } => {
                let address = Address::Sample {
                    sampler: operands[1],
                    x: operands[2],
                    y: operands[3],
                    float_coordinates,
                };
                vec![site(AccessKind::Read, targets(), address)]
            }
            Op::ImageWrite => vec![site(
                AccessKind::Write,
                targets(),
                Address::Pixel { x: operands[1], y: operands[2] },
            )],
            Op::Queue(QueueCall::Enqueue { .. } | QueueCall::Marker) => {
                let children = |kind| site(kind, self.targets(Origins::LOADED), Address::Children);
                vec![children(AccessKind::Read), children(AccessKind::Write)]
            }
            Op::PrintList | Op::Texture(_) => {
                let (expressions, line) = (&mut self.summary.expressions, inst.line);
                let pointer = expressions.source(Node::Unknown, Ty::I64, line, loops, Some(line));
                let anywhere = |kind| Site {
                    kind,
                    line,
                    targets: self.targets(Origins::LOADED),
                    address: Address::Bytes { pointer, offset: 0, len: 1 },
                    guard: self.reached[block],
                    loops,
                };
                let stores = inst.op != Op::PrintList && inst.op.has_effect();
                let kinds = &[AccessKind::Read, AccessKind::Write][..1 + usize::from(stores)];
                kinds.iter().copied().map(anywhere).collect()
            }
            _ => return,
        };
        sites.into_iter().filter(|site| !site.targets.is_empty()).for_each(|site| self.add(site));
    }

    /// Where `load` reads a private array that is filled once: each element stored before it, with
    /// the array's address and its offset.
    fn elements(&mut self, load: Value, block: BlockId) -> Option<Vec<(Id, i64, Id)>> {
        let inst = &self.f[load];
        let stores = self.arrays.stores_under(self.f, load)?;
        let is_done = |store: &&Store| {
            self.ids[store.instruction.index()].is_some() && self.flow.dominates(store.block, block)
        };
        let element =
            |store: &Store| (store.start, store.offset, self.f[store.instruction].args[1]);
        let elements: Vec<_> = stores
            .iter()
            .filter(is_done)
            .map(element)
            .filter(|element| self.f[element.2].ty == inst.ty)
            .collect();
        let whole = elements.len() == stores.len();
        let as_ids = |(start, offset, element)| (self.id(start), offset, self.id(element));
        whole.then(|| elements.into_iter().map(as_ids).collect())
    }

    /// A pointer that was loaded, or made from a plain number, may lead anywhere.
    fn targets(&self, origins: Origins) -> Vec<Target> {
        let anywhere = origins == Origins::NONE || origins.meets(Origins::LOADED);
        if anywhere && self.reach.allocations {
            return vec![Target::Allocations];
        }
        let buffers = self.summary.parameters.iter().enumerate().filter(|(_, parameter)| {
            matches!(
                parameter.kind,
                ParameterKind::Global | ParameterKind::Constant | ParameterKind::Image
            )
        });
        let arguments =
            buffers.map(|(index, _)| (Origins::argument(index), Target::Argument(index as u32)));
        let all =
            arguments.chain(self.reach.variables.then_some((Origins::GLOBALS, Target::Variables)));
        all.filter(|(origin, _)| anywhere || origins.meets(*origin))
            .map(|(_, target)| target)
            .collect()
    }

    /// Adds `site`, or lengthens one that it continues, as the parts of a vector or a struct do.
    fn add(&mut self, site: Site) {
        let sites = &mut self.summary.sites;
        if let Address::Bytes { pointer, offset, len } = site.address {
            for earlier in sites.iter_mut().rev().take(NEIGHBOURS) {
                let alike = (earlier.kind, earlier.line, earlier.guard, earlier.loops)
                    == (site.kind, site.line, site.guard, site.loops);
                if let Address::Bytes { pointer: same, offset: start, len: reach } =
                    &mut earlier.address
                    && alike
                    && *same == pointer
                    && (*start - i64::from(len)..=*start + i64::from(*reach)).contains(&offset)
                {
                    let end = (*start + i64::from(*reach)).max(offset + i64::from(len));
                    *start = offset.min(*start);
                    *reach = (end - *start) as u32;
                    return;
                }
            }
        }
        sites.push(site);
    }
}
