use std::ops::AddAssign;

use crate::outline::TALLIES;

/// Instructions that a device issues at one rate. An operation on a vector counts once per
/// component, except that a load or store of up to 16 bytes is one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Integer logic, shift, compare and select.
    Integer,
    /// Integer multiply.
    Multiply,
    /// Integer division or remainder by a value that is not a constant.
    Divide,
    /// Single-precision add, multiply, fused multiply-add, compare, minimum and maximum.
    Float,
    /// The same in double precision.
    Double,
    /// One step of a special-function unit: reciprocal, root, exp2, log2, sine or cosine. A precise
    /// division or maths built-in counts as these and the `Float` or `Double` steps around them.
    Special,
    /// Conversion to or from floating point.
    Convert,
    /// A branch, or an add or move that any pipeline can take: it costs only an issue slot.
    Branch,
    /// A work-group barrier.
    Barrier,
    /// A load from global memory or an image.
    GlobalLoad,
    /// A store to global memory or an image.
    GlobalStore,
    /// An atomic on global memory.
    GlobalAtomic,
    /// A load or store of local memory.
    Local,
    /// An atomic on local memory.
    LocalAtomic,
    /// A load from constant memory.
    Constant,
    /// A load or store of a private array that did not become registers.
    Private,
}

impl Class {
    /// The number of classes.
    pub const COUNT: usize = Class::Private as usize + 1;
}

/// What [`Counters::tensor`] counts. The first nine are multiply-adds on tensor cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tensor {
    /// Of half precision or bfloat16, by instructions of one warp.
    WarpHalf,
    /// The same in TF32.
    WarpTf32,
    /// The same in 8-bit integers. Narrower ones count by their bits.
    WarpInteger,
    /// The same in 8-bit floating point.
    WarpFloat8,
    /// The same in double precision.
    WarpDouble,
    /// Of half precision or bfloat16, by instructions that four warps make together.
    WarpgroupHalf,
    /// The same in TF32.
    WarpgroupTf32,
    /// The same in 8-bit integers.
    WarpgroupInteger,
    /// The same in 8-bit floating point.
    WarpgroupFloat8,
    /// Passes over the banks of local memory in which those instructions read their factors.
    OperandPasses,
    /// The longest chain of one warp's dependent products in each block, summed over warps.
    Chained,
    /// Waits for all of a warpgroup's products to end, summed over warps.
    Drains,
    /// Rounds of asynchronous copies that follow each other while their loop works on, summed over
    /// warps. A wait with nothing else to do counts in `path_global_rounds` instead.
    CopyRounds,
    /// Warp instructions that copy asynchronously.
    Copies,
    /// Sectors of 32 bytes that they fill, if whole warps make them.
    CopiedSectors,
    /// Warp instructions of loops that never wait for all of their warpgroup's products.
    BesideProducts,
}

impl Tensor {
    /// The number of counts.
    pub const COUNT: usize = Tensor::BesideProducts as usize + 1;
}

/// What a group did, in terms that belong to no device. A warp is 32 neighbouring work-items.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Counters {
    /// Warp instructions by [`Class`]: one for each warp with any active work-item.
    pub issued: [u64; Class::COUNT],
    /// Instructions summed over active work-items.
    pub item_instructions: u64,
    /// The part of `item_instructions` that ran inside a loop without a barrier. CPU runtimes
    /// vectorise across work-items only outside such loops.
    pub looped_item_instructions: u64,
    /// Instructions of the slowest path: of the busiest warp from each barrier to the next.
    pub path_instructions: u64,
    /// The time of that path without its waits for memory, in dependent single-precision instructions.
    pub path_depth: u64,
    /// Rounds of global loads and used atomics that the path waits for one after another.
    /// Independent loads of one block, and of four turns of a counted loop, share a round.
    pub path_global_rounds: u64,
    /// The part of them for sectors that the work-items have not touched, as far as the code tells.
    pub path_fresh_rounds: u64,
    /// Rounds of loads from local memory.
    pub path_local_rounds: u64,
    /// Barriers that the group passed.
    pub path_barriers: u64,
    /// 32-byte sectors that global loads asked for, summed over warp instructions.
    pub sectors_loaded: u64,
    /// The part of them that `path_fresh_rounds` waits for, in eighths of a sector.
    pub fresh_eighths: u64,
    /// The part of those that several warps of the group ask for alike.
    pub shared_eighths: u64,
    /// `fresh_eighths`, times the iterations in which a warp's lanes enter new sectors. That is more than
    /// one where they walk rows that are no whole number of sectors apart.
    pub staggered_eighths: u64,
    /// Sectors that global stores asked for.
    pub sectors_stored: u64,
    /// The part of them that the store just before may have asked for too.
    pub sectors_stored_again: u64,
    /// Sectors that global atomics asked for.
    pub sectors_updated: u64,
    /// 128-byte lines that global loads and stores asked for, summed over warp instructions.
    pub lines: u64,
    /// The part of `lines` that stores asked for.
    pub lines_stored: u64,
    /// Passes of global loads and stores over the 32 four-byte banks of a unit's cache.
    pub global_passes: u64,
    /// The warp accesses, of up to 16 bytes an item, that `local_passes` is summed over.
    pub local_accesses: u64,
    /// Passes over the 32 four-byte banks of local memory: one per access without a conflict.
    pub local_passes: u64,
    /// 32-byte sectors that stores to private arrays wrote, with the words of a warp side by side.
    pub private_sectors_stored: u64,
    /// Passes beyond the first where the work-items of a warp index a private array differently:
    /// one for each further word.
    pub extra_passes: u64,
    /// The distinct words that loads from the constant cache asked for, summed over warp instructions.
    pub constant_passes: u64,
    /// Global atomics, summed over work-items.
    pub global_atomics: u64,
    /// The most work-items of a warp that hit one address, summed over global atomic instructions.
    pub global_atomic_passes: u64,
    /// The same for local atomics, by bank, with the retries of those that are loops of exchanges.
    pub local_atomic_passes: u64,
    /// The iterations of those loops, summed over warps.
    pub local_atomic_tries: u64,
    /// Warp instructions beyond `issued`, in the routines that divide zeros and other unusual numbers.
    pub slow_path_instructions: u64,
    /// The work of tensor cores and asynchronous copies, by [`Tensor`].
    pub tensor: [u64; Tensor::COUNT],
    /// The warps and the work-items that ran the blocks of the kernel's outline, by
    /// [tally](crate::outline::Block::tally).
    pub tallies: [[u64; 2]; TALLIES],
}

impl Counters {
    /// Warp instructions of one class.
    #[inline]
    pub fn of(&self, class: Class) -> u64 {
        self.issued[class as usize]
    }

    /// Warp instructions of all classes.
    #[inline]
    pub fn instructions(&self) -> u64 {
        self.issued.iter().sum()
    }
}

impl AddAssign<&Counters> for Counters {
    fn add_assign(&mut self, other: &Counters) {
        for (mine, theirs) in self.issued.iter_mut().zip(other.issued) {
            *mine += theirs;
        }
        self.item_instructions += other.item_instructions;
        self.looped_item_instructions += other.looped_item_instructions;
        self.path_instructions += other.path_instructions;
        self.path_depth += other.path_depth;
        self.path_global_rounds += other.path_global_rounds;
        self.path_fresh_rounds += other.path_fresh_rounds;
        self.fresh_eighths += other.fresh_eighths;
        self.shared_eighths += other.shared_eighths;
        self.staggered_eighths += other.staggered_eighths;
        self.sectors_stored_again += other.sectors_stored_again;
        self.constant_passes += other.constant_passes;
        self.path_local_rounds += other.path_local_rounds;
        self.path_barriers += other.path_barriers;
        self.sectors_loaded += other.sectors_loaded;
        self.sectors_stored += other.sectors_stored;
        self.sectors_updated += other.sectors_updated;
        self.lines += other.lines;
        self.lines_stored += other.lines_stored;
        self.global_passes += other.global_passes;
        self.local_accesses += other.local_accesses;
        self.local_passes += other.local_passes;
        self.private_sectors_stored += other.private_sectors_stored;
        self.extra_passes += other.extra_passes;
        self.global_atomics += other.global_atomics;
        self.global_atomic_passes += other.global_atomic_passes;
        self.local_atomic_passes += other.local_atomic_passes;
        self.local_atomic_tries += other.local_atomic_tries;
        self.slow_path_instructions += other.slow_path_instructions;
        let tallies = self.tallies.as_flattened_mut().iter_mut();
        tallies.zip(other.tallies.as_flattened()).for_each(|(mine, theirs)| *mine += theirs);
        for (mine, theirs) in self.tensor.iter_mut().zip(other.tensor) {
            *mine += theirs;
        }
    }
}
