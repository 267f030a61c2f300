//! The order of blocks, their dominators and their loops.

use smallvec::SmallVec;

use super::function::{BlockId, Edge, Exit, Function, Value};
use super::operations::{Op, Pure};

/// Loops inside one another.
const MAX_LOOP_DEPTH: u32 = 64;

/// The control flow of a function whose blocks are arranged:
///
/// - Every block is reachable, and every edge leads to a later block, but for one per loop.
/// - A loop is the run of blocks from its header to its latch.
/// - A header has two predecessors, the preheader and the latch, and both end in a plain jump.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// The blocks with an edge to each block, in rising order, once for each edge.
    pub predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// The immediate dominator of each block. The entry has itself.
    pub dominator: Vec<BlockId>,
    /// In order of their headers, so a loop comes before those inside it.
    pub loops: Vec<Loop>,
    /// The innermost loop around each block.
    pub innermost: Vec<Option<usize>>,
    /// The numbers that each block's subtree takes in a walk of the dominator tree.
    subtrees: Vec<std::ops::Range<usize>>,
}

/// A natural loop.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The block from which it is entered.
    pub preheader: BlockId,
    /// Its first block.
    pub header: BlockId,
    /// Its last block, which jumps back to the header.
    pub latch: BlockId,
    /// The loop around it, as an index into [`Flow::loops`].
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
}

impl Loop {
    /// Its blocks, with those of the loops inside it.
    pub fn blocks(&self) -> std::ops::RangeInclusive<BlockId> {
        self.header..=self.latch
    }

    /// Whether `block` is one of them.
    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks().contains(&block)
    }

    /// Each parameter of the header, with its first value and its value for the next iteration.
    pub fn carried<'f>(&self, f: &'f Function) -> impl Iterator<Item = [Value; 3]> + use<'f> {
        let passed = |block: BlockId| &f.blocks[block].exit.edges()[0].args;
        let values = passed(self.preheader).iter().zip(passed(self.latch));
        f.blocks[self.header]
            .params
            .iter()
            .zip(values)
            .map(|(p, (first, next))| [*p, *first, *next])
    }

    /// The parameters that each iteration adds something to, with what it adds.
    pub fn counters<'f>(&self, f: &'f Function) -> impl Iterator<Item = (Value, Value)> + use<'f> {
        self.carried(f).filter_map(|[param, _, next]| match (f[next].op, &f[next].args[..]) {
            (Op::Pure(Pure::Add | Pure::Sub | Pure::Offset), &[a, b]) if a == param => Some((a, b)),
            (Op::Pure(Pure::Add), &[a, b]) if b == param => Some((b, a)),
            _ => None,
        })
    }
}

/// What a kernel has that is past a limit, with its source position.
#[derive(Clone, Copy, Debug)]
pub struct Unsupported {
    /// The subject of "is not supported".
    pub what: &'static str,
    /// 0 if it has no one place.
    pub line: u32,
}

impl Flow {
    /// Arranges the blocks of `f`, which renumbers them.
    pub fn arrange(f: &mut Function) -> Result<Flow, Unsupported> {
        sort_blocks(f);
        if give_loops_one_way_in_and_round(f)? {
            sort_blocks(f);
        }
        let order = order_with_whole_loops(f)?;
        reorder(f, &order);
        let mut flow = Flow::without_loops(f);
        for block in 0..f.blocks.len() {
            let mut around = block.checked_sub(1).and_then(|before| flow.innermost[before]);
            while let Some(ended) = around.filter(|index| flow.loops[*index].latch < block) {
                around = flow.loops[ended].parent;
            }
            if let &[preheader, latch] = &flow.predecessors[block][..]
                && latch >= block
            {
                let depth = around.map_or(1, |parent| flow.loops[parent].depth + 1);
                flow.loops.push(Loop { preheader, header: block, latch, parent: around, depth });
                around = Some(flow.loops.len() - 1);
            }
            flow.innermost.push(around);
        }
        Ok(flow)
    }

    /// Whether every path to `block` goes through `dominator`, which may be `block` itself.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.subtrees[dominator].contains(&self.subtrees[block].start)
    }

    /// Whether a loop starts at `block`.
    pub fn is_header(&self, block: BlockId) -> bool {
        self.innermost[block].is_some_and(|index| self.loops[index].header == block)
    }

    /// The loops around `block`, from the inside out.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.innermost[block], |index| self.loops[*index].parent)
            .map(|index| &self.loops[index])
    }

    /// Backward edges are left out of the dominators, which is right if they all close loops.
    fn without_loops(f: &Function) -> Flow {
        let count = f.blocks.len();
        let predecessors = predecessors(f);
        let mut dominator = vec![0; count];
        for block in 1..count {
            let earlier = predecessors[block].iter().copied().filter(|from| *from < block);
            let common = earlier.rev().reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = dominator[a] } else { b = dominator[b] }
                }
                a
            });
            dominator[block] = common.unwrap_or(0);
        }
        let mut sizes = vec![1; count];
        for block in (1..count).rev() {
            sizes[dominator[block]] += sizes[block];
        }
        let mut subtrees = vec![0..count; count];
        let mut next_child = vec![1; count];
        for block in 1..count {
            let start = next_child[dominator[block]];
            next_child[dominator[block]] += sizes[block];
            next_child[block] = start + 1;
            subtrees[block] = start..start + sizes[block];
        }
        Flow { predecessors, dominator, subtrees, ..Flow::default() }
    }
}

/// The blocks with an edge to each block, in rising order, once for each edge.
pub fn predecessors(f: &Function) -> Vec<SmallVec<[BlockId; 2]>> {
    let mut predecessors = vec![SmallVec::new(); f.blocks.len()];
    for (id, block) in f.blocks.iter().enumerate() {
        block.exit.edges().iter().for_each(|edge| predecessors[edge.target].push(id));
    }
    predecessors
}

/// Drops the blocks that cannot be reached, and puts the others in reverse postorder: only an edge
/// that closes a cycle leads to an earlier block.
pub fn sort_blocks(f: &mut Function) {
    reorder(f, &reverse_postorder(f));
}

fn reverse_postorder(f: &Function) -> Vec<BlockId> {
    let mut seen = vec![false; f.blocks.len()];
    let mut order = Vec::new();
    let mut path = vec![(0, f.blocks[0].exit.edges().iter())];
    while let Some((block, edges)) = path.last_mut() {
        match edges.next_back() {
            Some(edge) if std::mem::replace(&mut seen[edge.target], true) => {}
            Some(edge) => path.push((edge.target, f.blocks[edge.target].exit.edges().iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

fn reorder(f: &mut Function, order: &[BlockId]) {
    let mut renumbered = vec![0; f.blocks.len()];
    for (new, old) in order.iter().enumerate() {
        renumbered[*old] = new;
    }
    f.blocks = order.iter().map(|old| std::mem::take(&mut f.blocks[*old])).collect();
    for edge in f.blocks.iter_mut().flat_map(|block| block.exit.edges_mut()) {
        edge.target = renumbered[edge.target];
    }
}

/// Adds preheaders and latches where they lack, and says whether any did.
fn give_loops_one_way_in_and_round(f: &mut Function) -> Result<bool, Unsupported> {
    let flow = Flow::without_loops(f);
    let count = f.blocks.len();
    for (header, from) in flow.predecessors.iter().enumerate() {
        let (entries, returns) = from.split_at(from.partition_point(|block| *block < header));
        if returns.is_empty() {
            continue;
        }
        if let Some(block) = returns.iter().find(|block| !flow.dominates(header, **block)) {
            let line = f.blocks[*block].line;
            return Err(Unsupported { what: "a jump into the middle of a loop", line });
        }
        for sources in [entries, returns] {
            if matches!(sources, [only] if matches!(f.blocks[*only].exit, Exit::Jump(_))) {
                continue;
            }
            let funnel = f.add_block();
            let params = f.blocks[header].params.clone();
            let args = params.iter().map(|param| f.add_param(funnel, f[*param].ty)).collect();
            f.blocks[funnel].exit = Exit::Jump(Edge { target: header, args });
            for source in sources {
                f.blocks[funnel].line = f.blocks[*source].line;
                let edges = f.blocks[*source].exit.edges_mut().iter_mut();
                edges.filter(|edge| edge.target == header).for_each(|edge| edge.target = funnel);
            }
        }
    }
    Ok(f.blocks.len() > count)
}

/// The present order, changed so that nothing stands between the blocks of a loop.
fn order_with_whole_loops(f: &Function) -> Result<Vec<BlockId>, Unsupported> {
    let predecessors = predecessors(f);
    // The header of the innermost loop around each block; for a header, of the next loop out.
    let mut around: Vec<Option<BlockId>> = vec![None; f.blocks.len()];
    for header in (0..f.blocks.len()).rev() {
        let mut pending: Vec<_> =
            predecessors[header].iter().copied().filter(|from| *from > header).collect();
        while let Some(mut block) = pending.pop() {
            while let Some(outer) = around[block] {
                block = outer;
            }
            if block != header {
                around[block] = Some(header);
                pending.extend(predecessors[block].iter().filter(|from| **from < block));
            }
        }
    }
    let mut members = vec![Vec::new(); f.blocks.len()];
    let mut pending = Vec::new();
    for (block, header) in around.iter().enumerate().rev() {
        match header {
            Some(header) => members[*header].push(block),
            None => pending.push((block, 0)),
        }
    }
    let mut order = Vec::with_capacity(f.blocks.len());
    while let Some((block, depth)) = pending.pop() {
        if depth > MAX_LOOP_DEPTH {
            return Err(Unsupported {
                what: "nesting loops more than 64 deep",
                line: f.blocks[block].line,
            });
        }
        order.push(block);
        pending.extend(members[block].iter().map(|member| (*member, depth + 1)));
    }
    Ok(order)
}
