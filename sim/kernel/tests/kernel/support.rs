//! Compiles kernels and runs their groups, with no engine.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use dovetail_kernel::{Accelerators, Argument, Compiler, Executor, Program};
use dovetail_model::{
    Access, AccessKind, Buffer, Context, Counters, DeviceQueue, Element, Fault, FaultKind, Memory,
    NdRange, NoDeviceQueue, Paused, Region, Result, Stop, Threads, Work,
};

/// The compilers that every kernel test runs under.
pub const VERSIONS: [u32; 2] = [15, 19];

pub fn compiler(version: u32) -> Compiler {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs");
    Compiler::search(&std::env::var_os("PATH").unwrap(), Some(version))
        .unwrap()
        .with_cache(cache, 64 << 20)
}

/// The SPIR-V of `source`, whose file is called `test.cl`.
pub fn spirv(source: &str, options: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.cl"), source).unwrap();
    compiler(VERSIONS[0]).compile(&folder.path().join("test.cl"), options)
}

pub fn program(source: &str, options: &str) -> Program {
    Program::from_spirv(&spirv(source, options).unwrap_or_else(|error| panic!("{error}"))).unwrap()
}

/// Memory, and what the groups that ran on it have left.
#[derive(Default)]
pub struct Machine {
    pub memory: Memory,
    pub footprint: Vec<Access>,
    pub printed: String,
    pub counters: Counters,
    /// Unlimited if none.
    pub slice_instructions: Option<u64>,
    pub threads: Threads,
    pub upcoming: Vec<u32>,
    /// By the launch that last ran [everywhere](crate::comparison).
    pub used: Accelerators,
}

impl Machine {
    pub fn bytes(&mut self, bytes: &[u8]) -> Region {
        let name = format!("b{}", self.memory.buffers().len());
        self.memory.add(Buffer::from_bytes(name, Element::U8, bytes))
    }

    pub fn ints(&mut self, values: &[i32]) -> Region {
        self.bytes(bytemuck::cast_slice(values))
    }

    pub fn read(&self, region: Region) -> Vec<i32> {
        bytemuck::cast_slice(self.memory.read(region)).to_vec()
    }

    pub fn write(&mut self, region: Region, index: usize, value: i32) {
        let bytes = &mut self.memory[region.buffer].bytes_mut()[region.bytes()];
        bytes[index * 4..][..4].copy_from_slice(&value.to_le_bytes());
    }

    /// The bytes of the buffer of `region` that the footprint has under `kind`.
    pub fn touched(&self, region: Region, kind: AccessKind) -> BTreeSet<u32> {
        let accesses =
            self.footprint.iter().filter(|it| (it.buffer, it.kind) == (region.buffer, kind));
        accesses.flat_map(|access| access.span.rows().flatten()).collect()
    }

    pub fn slice(
        &mut self,
        queue: &mut dyn DeviceQueue,
        run: Box<dyn FnOnce(&mut Context) -> Stop + '_>,
    ) -> Stop {
        let mut counters = Counters::default();
        let stop = run(&mut Context {
            counters: &mut counters,
            memory: &mut self.memory,
            queue,
            footprint: &mut self.footprint,
            printed: &mut self.printed,
            slice_instructions: self.slice_instructions.unwrap_or(u64::MAX),
            threads: &mut self.threads,
            upcoming: &self.upcoming,
        });
        self.counters += &counters;
        stop
    }

    pub fn start(&mut self, work: &dyn Work, group: u32) -> Stop {
        self.slice(&mut NoDeviceQueue, Box::new(|context| work.start(group, context)))
    }

    pub fn resume(&mut self, paused: Box<dyn Paused>) -> Stop {
        self.slice(&mut NoDeviceQueue, Box::new(|context| paused.resume(context)))
    }

    pub fn run(&mut self, work: &dyn Work) -> Result<(), Fault> {
        self.run_with(work, &mut NoDeviceQueue)
    }

    /// Starts every group, and then resumes those that paused, in turn. If they all stay parked,
    /// that is a deadlock.
    pub fn run_with(&mut self, work: &dyn Work, queue: &mut dyn DeviceQueue) -> Result<(), Fault> {
        let mut groups = 0..work.shape().range.groups() as u32;
        let (mut paused, mut parked) = (VecDeque::<Box<dyn Paused>>::new(), 0);
        loop {
            let stop = match groups.next() {
                Some(group) => {
                    self.upcoming = groups.clone().take(64).collect();
                    self.slice(queue, Box::new(|context| work.start(group, context)))
                }
                None if paused.is_empty() => return Ok(()),
                None if parked > 2 * paused.len() => {
                    return Err(Fault::new(FaultKind::Deadlock, paused[0].position()));
                }
                None => self
                    .slice(queue, Box::new(|context| paused.pop_front().unwrap().resume(context))),
            };
            parked = if matches!(stop, Stop::Parked(..)) { parked + 1 } else { 0 };
            match stop {
                Stop::Done => {}
                Stop::Fault(fault) => return Err(fault),
                Stop::Shared(rest)
                | Stop::Spent(rest)
                | Stop::Parked(rest, _)
                | Stop::Control(rest, _) => paused.push_back(rest),
            }
        }
    }
}

/// A launch of `groups` groups of `items` work-items, whose arguments are all buffers.
pub fn launch(
    program: &Program,
    kernel: &str,
    size: (u64, u32),
    buffers: &[Region],
) -> Arc<dyn Work> {
    launch_on(Executor::default(), program, kernel, size, buffers)
}

/// The reference, and the fast interpreter with all accelerators.
pub const BOTH: [Executor; 2] = [Executor::Reference, Executor::Fast(Accelerators::ALL)];

pub fn launch_on(
    executor: Executor,
    program: &Program,
    kernel: &str,
    (groups, items): (u64, u32),
    buffers: &[Region],
) -> Arc<dyn Work> {
    let arguments: Vec<_> = buffers.iter().copied().map(Argument::Buffer).collect();
    let kernel = program.kernel(kernel).unwrap().with_executor(executor);
    kernel.bind(NdRange::linear(groups, items), &arguments, None).unwrap()
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % end
    }
}
