//! The access analysis against the executor's trace, byte by byte.

mod random;
mod shapes;

use dovetail_kernel::{Argument, Image, Kernel, ParameterKind, Program};
use dovetail_model::{
    Access, Buffer, Context, Element, Memory, NdRange, NoDeviceQueue, Stop, Work, random_stream,
};
use rand::Rng;

use crate::support::spirv;

const BUFFER_BYTES: usize = 1 << 16;

fn build(source: &str) -> Program {
    let spirv = spirv(source, "-cl-std=CL2.0 -w");
    Program::from_spirv(&spirv.unwrap_or_else(|error| panic!("{error}\n{source}"))).unwrap()
}

/// A launch in which each pointer has a buffer of its own, full of integers below 64.
struct Trial {
    work: std::sync::Arc<dyn Work>,
    memory: Memory,
}

/// Whether each byte of each buffer is read, and whether it is written.
#[derive(Clone, PartialEq)]
struct Touched(Vec<[u64; 2]>);

impl Touched {
    fn new(footprint: &[Access], memory: &Memory) -> Touched {
        let mut words = vec![[0; 2]; memory.buffers().len() * BUFFER_BYTES / 64];
        for access in footprint {
            assert!(
                access.span.end() as usize <= memory[access.buffer].bytes().len(),
                "{access:?}"
            );
            for byte in access.span.rows().flatten() {
                let at = access.buffer.index() * BUFFER_BYTES + byte as usize;
                words[at / 64][usize::from(access.kind.writes())] |= 1 << (at % 64);
            }
        }
        Touched(words)
    }

    /// The bytes that are not in `other`.
    fn beyond(&self, other: &Touched) -> u32 {
        let pairs = self.0.as_flattened().iter().zip(other.0.as_flattened());
        pairs.map(|(own, other)| (own & !other).count_ones()).sum()
    }
}

impl Trial {
    fn new(program: &Program, name: &str, range: NdRange, scalars: &[i64]) -> Trial {
        let kernel: Kernel = program.kernel(name).unwrap();
        let (mut memory, mut scalars) = (Memory::default(), scalars.iter());
        let mut random = random_stream(0, "buffers");
        let mut buffer = |memory: &mut Memory| {
            let words = (0..BUFFER_BYTES / 4).flat_map(|_| (random.next_u32() % 64).to_le_bytes());
            memory.add(Buffer::from_bytes("b", Element::I32, &words.collect::<Vec<_>>()))
        };
        let argument = |parameter: &dovetail_kernel::Parameter| match &parameter.kind {
            ParameterKind::Value(ty) => {
                let bytes = scalars.next().expect("too few scalars").to_le_bytes();
                Argument::Value(bytes[..ty.size() as usize].to_vec())
            }
            ParameterKind::Local => Argument::Local(4096),
            ParameterKind::Image => {
                let (channel_order, channel_type) = (0x10b5, 0x10de); // CL_RGBA, CL_FLOAT
                let region = buffer(&mut memory);
                Argument::Image(Image {
                    region,
                    width: 64,
                    height: 64,
                    channel_order,
                    channel_type,
                })
            }
            _ => Argument::Buffer(buffer(&mut memory)),
        };
        let arguments: Vec<_> = kernel.parameters().iter().map(argument).collect();
        let variables = program
            .variables()
            .map(|bytes| memory.add(Buffer::from_bytes("v", Element::U8, bytes)));
        Trial { work: kernel.bind(range, &arguments, variables).unwrap(), memory }
    }

    /// What `group` touches, unless it faults or runs on and on.
    fn trace(&mut self, group: u32) -> Option<Vec<Access>> {
        let (mut footprint, mut printed) = (Vec::new(), String::new());
        let mut context = Context {
            counters: &mut Default::default(),
            memory: &mut self.memory,
            queue: &mut NoDeviceQueue,
            footprint: &mut footprint,
            printed: &mut printed,
            slice_instructions: 200_000,
            threads: &mut Default::default(),
            upcoming: &[],
        };
        matches!(self.work.start(group, &mut context), Stop::Done).then_some(footprint)
    }

    /// The bytes that `group` touches, and the others that its static footprint holds. It fails
    /// unless that footprint holds all of the first.
    #[track_caller]
    fn compare(&mut self, group: u32, about: &dyn Fn() -> String) -> Option<(u32, u32)> {
        let mut claims = Vec::new();
        self.work.static_footprint(group, &mut claims);
        let claimed = Touched::new(&claims, &self.memory);
        let accesses = self.trace(group)?;
        let touched = Touched::new(&accesses, &self.memory);
        if touched.beyond(&claimed) > 0 {
            let missed = accesses
                .iter()
                .find(|access| Touched::new(&[**access], &self.memory).beyond(&claimed) > 0);
            panic!(
                "group {group} escapes with {missed:?}\nfrom {claims:?}\n{}\n{}",
                about(),
                self.summary()
            );
        }
        Some((touched.beyond(&Touched::new(&[], &self.memory)), claimed.beyond(&touched)))
    }

    fn summary(&self) -> String {
        let explanation = self.work.explain().unwrap();
        let causes =
            explanation.widenings.iter().map(|(line, cause)| format!("line {line}: {cause}\n"));
        format!("{}{}", explanation.summary, causes.collect::<String>())
    }
}

fn range(global: &[u64], local: &[u32]) -> NdRange {
    let mut range = NdRange { dimensions: global.len() as u32, ..NdRange::linear(1, 1) };
    range.global[..global.len()].copy_from_slice(global);
    range.local[..local.len()].copy_from_slice(local);
    range
}
