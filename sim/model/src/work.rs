//! The contract between whatever executes groups and the engine that decides when they run.

use std::sync::Arc;

use crate::operator::Operator;
use crate::outline::Outline;
use crate::{
    Access, AccessKind, Binding, Code, Counters, DeviceQueue, Examiner, Fault, GridControl, Memory,
    NdRange, Region, Threads,
};

/// The groups of one launch: a kernel with its range and arguments.
pub trait Work: Send + Sync {
    /// What is known without running anything.
    fn shape(&self) -> &Shape;

    /// The ids by which the user knows the groups, where those are not the linear ones. A table's
    /// launch may hold only some of the groups of its kernel.
    fn group_names(&self) -> Option<&Arc<[u32]>> {
        None
    }

    /// The kernel's mangled name, where its language has those.
    fn symbol(&self) -> Option<&Arc<str>> {
        None
    }

    /// Whether the program lets it start once the launch before it in its queue has triggered.
    fn is_programmatic(&self) -> bool {
        false
    }

    /// The operator that it stands for, if it is no kernel. Its groups then wait and are waited
    /// for together, by their static footprint.
    fn operator(&self) -> Option<&Operator> {
        None
    }

    /// The same launch, whose groups tell `examiner` what they do, if they can.
    fn examined(&self, _examiner: Arc<dyn Examiner>) -> Option<Arc<dyn Work>> {
        None
    }

    /// Runs the first slice of the group with the linear id `group`.
    fn start(&self, group: u32, context: &mut Context<'_>) -> Stop;

    /// Adds to `footprint` accesses that contain all that `group` and its descendants can touch,
    /// whatever the data.
    fn static_footprint(&self, _group: u32, footprint: &mut Vec<Access>) {
        footprint.extend(self.shape().whole_arguments());
    }

    /// What [`Work::static_footprint`] is found from, if that is code.
    fn binding(&self) -> Option<(Arc<Code>, Binding)> {
        None
    }

    /// How [`Work::static_footprint`] came about, if from an analysis.
    fn explain(&self) -> Option<Explanation> {
        None
    }

    /// The same launch as if its kernel had been compiled for other sizes, one for each of
    /// [`Shape::sized`]. An access past such a size is out of bounds.
    fn compiled_for(&self, sizes: &[u32]) -> Arc<dyn Work>;
}

/// What becomes of an access outside the object that its pointer derives from.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub enum OutOfBounds {
    /// It ends the run.
    #[default]
    Fault,
    /// A read gives 0, a write is dropped, and the report says so.
    Warn,
}

impl std::str::FromStr for OutOfBounds {
    type Err = crate::Error;

    fn from_str(name: &str) -> crate::Result<OutOfBounds> {
        match name.trim().to_ascii_lowercase().as_str() {
            "fault" => Ok(OutOfBounds::Fault),
            "warn" => Ok(OutOfBounds::Warn),
            _ => Err(crate::Error::input(format!(
                "`{name}` is no way to treat an access out of bounds; write fault or warn"
            ))),
        }
    }
}

/// A kernel's access summary, for people.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Explanation {
    /// The summary in readable form.
    pub summary: String,
    /// The accesses that were widened, by [`Access::line`], each with its cause.
    pub widenings: Vec<(u32, String)>,
}

/// A group that stopped before its end.
pub trait Paused: Send {
    /// Runs the next slice.
    fn resume(self: Box<Self>, context: &mut Context<'_>) -> Stop;

    /// Where the group stands, for reports: a work-item and a source line.
    fn position(&self) -> String;
}

/// What a slice runs against.
pub struct Context<'a> {
    /// Global memory.
    pub memory: &'a mut Memory,
    /// They are zero when a slice begins, and it leaves there what it alone did.
    pub counters: &'a mut Counters,
    /// Where children go.
    pub queue: &'a mut dyn DeviceQueue,
    /// A slice that ends its group, or stops at a [control](Stop::Control), adds here what the group
    /// has touched since its start or its last control.
    pub footprint: &'a mut Vec<Access>,
    /// The output of `printf`.
    pub printed: &'a mut String,
    /// Warp instructions after which the slice stops at its next loop turn or barrier.
    pub slice_instructions: u64,
    /// The threads that may be used, which are the same for all slices against one memory.
    pub threads: &'a mut Threads,
    /// Linear ids of groups of this launch that are likely to start next, each once. With several
    /// threads they can be run ahead, as long as nothing shows before each is started.
    pub upcoming: &'a [u32],
}

/// Why a slice stopped.
pub enum Stop {
    /// The group ended.
    Done,
    /// The next instruction accesses a [watched](crate::Buffer::watched) buffer or calls the
    /// [`DeviceQueue`]. It takes effect on resuming, when the work before it has taken its time.
    Shared(Box<dyn Paused>),
    /// A turn of a loop changed nothing, so no later turn will until memory does.
    Parked(Box<dyn Paused>, Spin),
    /// A work-item has reached the group's first trigger, or its first wait. The whole group stops there.
    Control(Box<dyn Paused>, GridControl),
    /// The slice's instructions ran out.
    Spent(Box<dyn Paused>),
    /// The program faulted.
    Fault(Fault),
}

/// What a parked group waits for.
#[derive(Clone, Debug, Default)]
pub struct Spin {
    /// The global memory that the loop reads. With none, the loop is endless.
    pub polled: Vec<Region>,
    /// Whether it reads any of that without `volatile` or an atomic.
    pub plain: bool,
}

/// Facts about a kernel that hold for every launch.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct KernelInfo {
    /// The name in the source.
    pub name: String,
    /// Equal for two kernels only if their code is the same.
    pub identity: u64,
    /// An estimate of the 32-bit registers that a work-item needs.
    pub registers: u32,
    /// The bytes of further registers that a work-item keeps in memory, if a compiler has told them.
    pub spilled_bytes: u32,
    /// The bytes of a work-item's arrays that stay in memory.
    pub private_bytes: u32,
    /// An estimate of the length of its machine code.
    pub instructions: u32,
    /// Whether it has atomics on global memory.
    pub global_atomics: bool,
    /// Whether some of them work on floating-point numbers.
    pub float_atomics: bool,
    /// Whether it has a call of `printf`.
    pub prints: bool,
    /// Whether it enqueues children.
    pub enqueues: bool,
    /// The source files, the main one first.
    pub files: Vec<String>,
    /// Its code in outline, if it has code.
    pub outline: Option<Arc<Outline>>,
}

impl KernelInfo {
    /// A source position is a line number in this many low bits, under an index into `files`.
    /// Line 0 is unknown.
    pub const LINE_BITS: u32 = 22;

    /// A source position as `file:line`.
    pub fn place(&self, position: u32) -> String {
        let line = position & ((1 << Self::LINE_BITS) - 1);
        match self.files.get((position >> Self::LINE_BITS) as usize) {
            Some(file) if line > 0 => format!("{file}:{line}"),
            _ => "an unknown line".to_owned(),
        }
    }
}

/// Facts about one launch.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Shape {
    /// The kernel.
    pub kernel: Arc<KernelInfo>,
    /// The work-items.
    pub range: NdRange,
    /// Bytes of local memory that the kernel declares, without its arguments.
    pub declared_local_bytes: u32,
    /// The global memory that the launch can reach. A child may leave it empty: it reaches no
    /// more than the host's launch that it descends from.
    pub buffers: Vec<BufferArgument>,
    /// The local and constant arguments, in order.
    pub sized: Vec<SizedArgument>,
    /// A hash of the values of all arguments, to tell whether two of the host's launches are the same.
    pub arguments_hash: u64,
    /// The value of each of [`Outline::arguments`] that is no pointer. A child leaves it empty.
    pub arguments: Vec<Option<i64>>,
}

impl Shape {
    /// Bytes of local memory that a group needs.
    pub fn local_bytes(&self) -> u64 {
        let arguments = self.sized.iter().filter(|argument| argument.local);
        u64::from(self.declared_local_bytes) + arguments.map(|a| u64::from(a.bytes)).sum::<u64>()
    }

    /// The footprint that takes every buffer argument whole.
    pub fn whole_arguments(&self) -> impl Iterator<Item = Access> + '_ {
        self.buffers.iter().flat_map(|argument| {
            let read = argument.read.then(|| argument.region.access(AccessKind::Read));
            let written = argument.written.then(|| argument.region.access(AccessKind::Write));
            read.into_iter().chain(written)
        })
    }
}

/// A buffer, sub-buffer or image that a launch can reach.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct BufferArgument {
    /// Its bytes.
    pub region: Region,
    /// Whether the kernel or a descendant may read it.
    pub read: bool,
    /// Whether the kernel or a descendant may write it.
    pub written: bool,
    /// Whether the kernel or a descendant may wait for another to change it: it reads it as
    /// `volatile`, or a loop's exit depends on reading one address of it again and again.
    pub polled: bool,
}

/// An argument whose size a kernel is compiled for.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct SizedArgument {
    /// Local memory, or else constant memory.
    pub local: bool,
    /// Its size in this launch.
    pub bytes: u32,
}
