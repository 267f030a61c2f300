//! A launch with its own copy of the arguments, and how it reaches the runtime.

use super::messages::Facts;
use super::runtime::{self, Code, address, read};

const PROGRAMMATIC: u64 = 6;
const MOST_BLOCKS: [u32; 3] = [i32::MAX as u32, 65535, 65535];

/// The default stream that all threads share, and the one that each has.
pub const LEGACY: u64 = 0;
pub const PER_THREAD: u64 = 2;

/// A `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Configuration {
    pub grid: Grid,
    pub stream: u64,
    pub attributes: u64,
    pub attribute_count: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Grid {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u64,
}

impl Grid {
    pub fn block_count(&self) -> u64 {
        self.blocks.into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    pub fn has_valid_count(&self) -> bool {
        (0..3).all(|axis| (1..=MOST_BLOCKS[axis]).contains(&self.blocks[axis]))
    }
}

/// A `cudaLaunchAttribute`.
pub type Attribute = [u64; 9];

pub fn is_programmatic(attribute: &Attribute) -> bool {
    attribute[0] as u32 == PROGRAMMATIC as u32
}

/// A `cudaKernelNodeParams`.
#[repr(C)]
struct Node {
    function: u64,
    blocks: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
    arguments: u64,
    extra: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The index of its kernel, and the handle of the copy that runs.
    pub kernel: usize,
    pub handle: u64,
    pub grid: Grid,
    /// Whether it may start before the launch before it has ended.
    pub is_early: bool,
    /// Whether the plan has flags before it.
    pub wants_flags: bool,
    /// Each argument starts a word. Flags add some at the end.
    pub words: Vec<u64>,
}

/// Copies the arguments that the array at `pointers` leads to.
pub fn arguments(kernel: &Facts, pointers: u64) -> Vec<u64> {
    let sizes = kernel.parameter_bytes.iter().map(|bytes| *bytes as usize);
    let mut words = vec![0u64; sizes.clone().map(|bytes| bytes.div_ceil(8)).sum()];
    let mut at = 0;
    for (index, bytes) in (0..).zip(sizes) {
        let (from, to) = (read::<*const u8>(pointers + 8 * index), words[at..].as_mut_ptr());
        // SAFETY: the program has an argument of that size there, and `words` has room for it.
        unsafe { from.copy_to_nonoverlapping(to.cast(), bytes) };
        at += bytes.div_ceil(8);
    }
    words
}

impl Launch {
    fn pointers(&self, kernel: &Facts) -> Vec<u64> {
        let sizes = kernel.parameter_bytes.iter().map(|bytes| bytes.div_ceil(8) as usize);
        let (mut pointers, mut at) = (Vec::with_capacity(self.words.len() + 1), 0);
        for words in sizes.chain(std::iter::repeat(1)) {
            // One more does no harm, and keeps the array of a kernel without parameters valid.
            pointers.push(address(&self.words[at.min(self.words.len())..]));
            at += words;
            if at > self.words.len() {
                break;
            }
        }
        pointers
    }

    /// The runtime keeps a failure as the thread's last error.
    pub fn send(&self, kernel: &Facts, stream: u64) -> Code {
        let attribute: Attribute = [PROGRAMMATIC, 1, 0, 0, 0, 0, 0, 0, 0];
        let (attributes, attribute_count) = (address(&attribute), self.is_early.into());
        let configuration = Configuration { grid: self.grid, stream, attributes, attribute_count };
        let pointers = self.pointers(kernel);
        let words = [address(&configuration), self.handle, address(&pointers[..])];
        runtime::call("cudaLaunchKernelExC", &words) as Code
    }

    /// Makes it the launch of a graph's `node`, from the next replay on.
    pub fn replace(&self, kernel: &Facts, graph: u64, node: u64) -> Result<(), Code> {
        let (Grid { blocks, threads, shared_bytes }, pointers) = (self.grid, self.pointers(kernel));
        let (arguments, shared_bytes) = (address(&pointers[..]), shared_bytes as u32);
        let new =
            Node { function: self.handle, blocks, threads, shared_bytes, arguments, extra: 0 };
        runtime::own("cudaGraphExecKernelNodeSetParams", &[graph, node, address(&new)])
    }
}
