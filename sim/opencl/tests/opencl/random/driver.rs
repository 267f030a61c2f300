//! Runs the twins of kernels on PoCL. A twin is the kernel's own text, built so that it also lists
//! the bytes that it touches.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr;

use dovetail_model::NdRange;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const MOST_MARKS: usize = 1 << 20;

/// One access of a group.
pub struct Mark {
    pub group: usize,
    /// Within the arena.
    pub bytes: Range<usize>,
    pub reads: bool,
    pub writes: bool,
}

pub enum TwinArgument {
    /// These bytes of the arena.
    Buffer(Range<usize>),
    Number(u32),
}

pub struct Twins {
    program: Program,
    queue: CommandQueue,
    context: Context,
}

impl Twins {
    pub fn build(source: &str) -> Twins {
        let platforms = get_platforms().unwrap_or_default();
        let pocl = platforms.iter().find(|it| it.name().unwrap().contains("Portable Computing"));
        let devices = pocl.expect("PoCL is installed").get_devices(CL_DEVICE_TYPE_CPU).unwrap();
        let context = Context::from_device(&Device::new(devices[0])).unwrap();
        let options = format!("-w -cl-opt-disable -DTWIN={MOST_MARKS}");
        let program = Program::create_and_build_from_source(&context, source, &options);
        let program = program.unwrap_or_else(|log| panic!("PoCL does not build it: {log}"));
        Twins { program, queue: CommandQueue::create_default(&context, 0).unwrap(), context }
    }

    /// Runs the kernel `name` on `arena`, which holds all buffers.
    pub fn launch(
        &self,
        name: &str,
        range: &NdRange,
        arguments: &[TwinArgument],
        arena: &mut [u8],
    ) -> opencl3::Result<Vec<Mark>> {
        let (kernel, queue) = (Kernel::create(&self.program, name)?, &self.queue);
        let [offset, global, local] = [range.offset, range.global, range.local.map(u64::from)]
            .map(|it| it.map(|n| n as usize));
        // SAFETY: every transfer blocks, the arguments have the types of the parameters, and the
        // generator keeps the kernel within its buffers.
        let marks = unsafe {
            let mut memory = Buffer::<u8>::create(
                &self.context,
                CL_MEM_READ_WRITE,
                arena.len(),
                ptr::null_mut(),
            )?;
            let mut list = Buffer::<u64>::create(
                &self.context,
                CL_MEM_READ_WRITE,
                MOST_MARKS + 1,
                ptr::null_mut(),
            )?;
            queue.enqueue_write_buffer(&mut memory, CL_BLOCKING, 0, arena, &[])?;
            queue.enqueue_write_buffer(&mut list, CL_BLOCKING, 0, &[0], &[])?;
            let mut parts = Vec::new();
            for (index, argument) in (0..).zip(arguments) {
                match argument {
                    TwinArgument::Number(number) => kernel.set_arg(index, number)?,
                    TwinArgument::Buffer(bytes) => {
                        let part = memory.create_sub_buffer(
                            CL_MEM_READ_WRITE,
                            bytes.start,
                            bytes.len(),
                        )?;
                        kernel.set_arg(index, &part.get())?;
                        parts.push(part);
                    }
                }
            }
            kernel.set_arg(arguments.len() as u32, &memory.get())?;
            kernel.set_arg(arguments.len() as u32 + 1, &list.get())?;
            queue.enqueue_nd_range_kernel(
                kernel.get(),
                range.dimensions,
                offset.as_ptr(),
                global.as_ptr(),
                local.as_ptr(),
                &[],
            )?;
            let mut count = [0];
            queue.enqueue_read_buffer(&memory, CL_BLOCKING, 0, arena, &[])?;
            queue.enqueue_read_buffer(&list, CL_BLOCKING, 0, &mut count, &[])?;
            assert!(count[0] < MOST_MARKS as u64, "`{name}` makes too many accesses to list");
            let mut marks = vec![0; count[0] as usize];
            queue.enqueue_read_buffer(&list, CL_BLOCKING, size_of::<u64>(), &mut marks, &[])?;
            marks
        };
        let unpack = |mark: u64| {
            let (start, len) = ((mark >> 32) as usize, usize::from((mark >> 8) as u8));
            let group = usize::from((mark >> 16) as u16);
            Mark { group, bytes: start..start + len, reads: mark & 1 != 0, writes: mark & 2 != 0 }
        };
        Ok(marks.into_iter().map(unpack).collect())
    }
}
