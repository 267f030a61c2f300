//! Runs what a workload's script did on a real device, and times its kernels.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use dovetail_engine::{Area, Operation};
use dovetail_kernel::Argument;
use dovetail_model::{BufferArgument, BufferId, Error, NdRange, Region, Result};
use dovetail_workloads::{BuiltProgram, Step};

use crate::RealDevice;
use crate::driver::{RealArgument, RealBuffer, RealImage, RealKernel, RealProgram, RealSampler};
use crate::timing::{median, median_of};

const EMPTY_REPEATS: usize = 101;
const TOUCH: &str = "kernel void touch(global uint* x, uint zero) { x[get_global_id(0)] ^= zero; }";

/// What a kernel took on a real device.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's name.
    pub kernel: String,
    /// The mean over its launches of each launch's median, by the driver's profiling events.
    pub profiled_ns: f64,
}

/// What the driver's profiling events report for a kernel that does nothing.
pub fn empty_kernel_ns(device: &RealDevice) -> Result<f64> {
    let kernel = device.build("kernel void empty(int unused) {}", "")?.kernel("empty")?;
    kernel.set_arguments(&[RealArgument::Value(&[0; 4])])?;
    median_of(EMPTY_REPEATS, || device.launch(&kernel, &NdRange::linear(1, 1))?.duration_ns())
}

/// Runs `steps` one after another, once to warm the device and then `repeats` times. Gives the
/// kernels in order of their first launch. `progress` hears of each step, with the steps in all.
pub fn kernel_times(
    device: &RealDevice,
    steps: &[Step],
    repeats: usize,
    progress: &dyn Fn(usize, usize),
) -> Result<Vec<KernelTime>> {
    let spoiled = spoiled_inputs(steps)?;
    let mut replay = Replay { device, buffers: HashMap::new(), programs: Vec::new() };
    let toucher = device.build(TOUCH, "")?.kernel("touch")?;
    let mut samples = vec![Vec::new(); steps.len()];
    for pass in 0..=repeats.max(1) {
        for (index, step) in steps.iter().enumerate() {
            progress(pass * steps.len() + index, (repeats.max(1) + 1) * steps.len());
            match step {
                Step::Buffer { id, bytes } if pass == 0 || spoiled.contains(id) => {
                    replay.initialise(*id, bytes)?;
                    if pass > 0 {
                        replay.warm(*id, &toucher)?;
                    }
                }
                Step::Buffer { .. } => {}
                Step::Other(operation) => replay.transfer(operation)?,
                Step::Launch { program, kernel, range, arguments } => {
                    let time = replay.launch(program, kernel, range, arguments);
                    let time = time.map_err(|error| error.at(format!("kernel `{kernel}`")))?;
                    samples[index].extend((pass > 0).then_some(time));
                }
            }
        }
    }

    let mut kernels: Vec<(&str, Vec<f64>)> = Vec::new();
    for (step, samples) in steps.iter().zip(&mut samples) {
        if let Step::Launch { kernel, .. } = step {
            match kernels.iter_mut().find(|(name, _)| name == kernel) {
                Some((_, launches)) => launches.push(median(samples)),
                None => kernels.push((kernel, vec![median(samples)])),
            }
        }
    }
    let mean = |(kernel, launches): (&str, Vec<f64>)| KernelTime {
        kernel: kernel.to_owned(),
        profiled_ns: launches.iter().sum::<f64>() / launches.len() as f64,
    };
    Ok(kernels.into_iter().map(mean).collect())
}

/// The buffers that a pass both reads and changes, which must be reset before the next. Refuses
/// launches that cannot run one after another.
fn spoiled_inputs(steps: &[Step]) -> Result<HashSet<BufferId>> {
    let (mut read, mut written) = (HashSet::new(), HashSet::new());
    for step in steps {
        match step {
            Step::Launch { program, kernel, range, arguments } => {
                let refuse = |cause| Err(Error::input(format!("kernel `{kernel}` {cause}")));
                if program.program.variables().is_some() {
                    return refuse(
                        "has program-scope variables, which cannot be reset between runs",
                    );
                }
                let work = program.program.kernel(kernel)?.bind(*range, arguments, None)?;
                if work.shape().kernel.enqueues {
                    return refuse("enqueues children, whose times the driver does not report");
                }
                for &BufferArgument { region, read: reads, written: writes, polled } in
                    &work.shape().buffers
                {
                    if polled && !writes {
                        return refuse(
                            "waits for the host or another kernel, so it cannot be timed alone",
                        );
                    }
                    read.extend(reads.then_some(region.buffer));
                    written.extend(writes.then_some(region.buffer));
                }
            }
            Step::Other(Operation::Copy { from, to }) => {
                read.insert(from.buffer);
                written.insert(to.buffer);
            }
            Step::Other(Operation::Write { to, .. } | Operation::Fill { to, .. }) => {
                written.insert(to.buffer);
            }
            _ => {}
        }
    }
    Ok(&read & &written)
}

struct Replay<'a> {
    device: &'a RealDevice,
    buffers: HashMap<BufferId, RealBuffer>,
    programs: Vec<(Arc<BuiltProgram>, RealProgram)>,
}

/// What one launch needs made for an argument.
enum Made {
    Nothing,
    Part(RealBuffer),
    Image(RealImage),
    Sampler(RealSampler),
}

fn rows(area: &Area) -> impl Iterator<Item = (usize, usize)> + '_ {
    area.spans.iter().flat_map(|span| span.rows()).map(|row| (row.start as usize, row.len()))
}

impl Replay<'_> {
    fn initialise(&mut self, id: BufferId, bytes: &[u8]) -> Result<()> {
        let buffer = match self.buffers.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.device.buffer(bytes.len())?),
        };
        self.device.write(buffer, 0, bytes).map(drop)
    }

    /// Leaves a buffer in the caches as a kernel would, which a write from the host does not.
    fn warm(&self, id: BufferId, toucher: &RealKernel) -> Result<()> {
        let buffer = &self.buffers[&id];
        let range = NdRange::linear(buffer.len() as u64 / 256, 64);
        if range.groups() > 0 {
            toucher.set_arguments(&[RealArgument::Buffer(buffer), RealArgument::Value(&[0; 4])])?;
            self.device.launch(toucher, &range)?.times()?;
        }
        Ok(())
    }

    fn buffer(&mut self, id: BufferId) -> Result<&mut RealBuffer> {
        self.buffers
            .get_mut(&id)
            .ok_or_else(|| Error::System(format!("buffer {id} was never made")))
    }

    /// Transfers are not timed, so all take the plain way through the host.
    fn transfer(&mut self, operation: &Operation) -> Result<()> {
        let device = self.device;
        let (to, bytes) = match operation {
            Operation::Write { to, bytes } => (to, bytes.to_vec()),
            Operation::Fill { to, pattern } => {
                (to, pattern.iter().copied().cycle().take(to.bytes() as usize).collect())
            }
            Operation::Copy { from, to } => {
                let mut bytes = Vec::new();
                for (start, len) in rows(from) {
                    let done = bytes.len();
                    bytes.resize(done + len, 0);
                    device.read(self.buffer(from.buffer)?, start, &mut bytes[done..])?;
                }
                (to, bytes)
            }
            _ => return Ok(()),
        };
        let mut left = &bytes[..];
        for (start, len) in rows(to) {
            let (row, rest) = left.split_at(len.min(left.len()));
            device.write(self.buffer(to.buffer)?, start, row)?;
            left = rest;
        }
        Ok(())
    }

    fn kernel(&mut self, program: &Arc<BuiltProgram>, name: &str) -> Result<RealKernel> {
        if let Some((_, built)) =
            self.programs.iter().find(|(known, _)| Arc::ptr_eq(known, program))
        {
            return built.kernel(name);
        }
        if program.source.is_empty() {
            return Err(Error::input(format!(
                "a driver needs the OpenCL C of {}; put it beside that file, ending in .cl",
                program.path.display()
            )));
        }
        // A driver is given only the text, and must be told where its headers are.
        let beside = program.path.canonicalize().ok();
        let include =
            beside.as_deref().and_then(Path::parent).map(|it| format!("-I{}", it.display()));
        let options = format!("{} {}", dovetail_kernel::join_options(&include), program.options);
        let built = self.device.build(&program.source, &options);
        let built = built.map_err(|error| error.at(program.path.display()))?;
        let kernel = built.kernel(name);
        self.programs.push((program.clone(), built));
        kernel
    }

    fn launch(
        &mut self,
        program: &Arc<BuiltProgram>,
        name: &str,
        range: &NdRange,
        arguments: &[Argument],
    ) -> Result<f64> {
        let (device, kernel) = (self.device, self.kernel(program, name)?);
        let mut made = Vec::new();
        for argument in arguments {
            made.push(match *argument {
                Argument::Buffer(Region { buffer, start, len }) => {
                    match (self.buffer(buffer)?, start) {
                        (_, 0) => Made::Nothing,
                        (whole, _) => Made::Part(whole.part(start as usize, len as usize)?),
                    }
                }
                Argument::Image(ref image) => Made::Image(device.image(
                    self.buffer(image.region.buffer)?,
                    image.region.start as usize,
                    [image.width as usize, image.height as usize],
                    [image.channel_order, image.channel_type],
                )?),
                Argument::Sampler(bits) => Made::Sampler(device.sampler(bits)?),
                _ => Made::Nothing,
            });
        }
        let real = arguments.iter().zip(&made).map(|pair| match pair {
            (_, Made::Part(part)) => RealArgument::Buffer(part),
            (_, Made::Image(image)) => RealArgument::Image(image),
            (_, Made::Sampler(sampler)) => RealArgument::Sampler(sampler),
            (Argument::Buffer(region), _) => RealArgument::Buffer(&self.buffers[&region.buffer]),
            (Argument::Local(bytes), _) => RealArgument::Local(*bytes as usize),
            (Argument::Value(bytes), _) => RealArgument::Value(bytes),
            _ => RealArgument::Null,
        });
        kernel.set_arguments(&real.collect::<Vec<_>>())?;
        let time = device.launch(&kernel, range)?.duration_ns()?;
        for pair in arguments.iter().zip(&made) {
            if let (Argument::Image(image), Made::Image(real)) = pair {
                device.unpack(
                    real,
                    self.buffer(image.region.buffer)?,
                    image.region.start as usize,
                )?;
            }
        }
        Ok(time)
    }
}
