//! Kernels' arguments, and launches.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::commands::{Enqueue, Parameters};
use super::driver::{self, slice, value};
use super::locks::lock;
use super::log::{Argument, Handle, Launch, Operation, Record};
use super::range::{Phase, count_launch, phase, set_warming_up, uncount_launch};
use super::recorder::Call;
use super::{programs, snapshot};

const KERNEL_NAME: u32 = 0x1190;
const KERNEL_ARGUMENTS: u32 = 0x1191;
const KERNEL_PROGRAM: u32 = 0x1194;

#[derive(Default)]
struct Kernel {
    arguments: Vec<Argument>,
    /// Its program, its name and the number of its parameters, from its first launch on.
    facts: Option<(Handle, String, u32)>,
}

static KERNELS: Mutex<BTreeMap<Handle, Kernel>> = Mutex::new(BTreeMap::new());

fn set(kernel: Handle, index: u32, argument: Argument) {
    let mut all = lock(&KERNELS);
    let arguments = &mut all.entry(kernel).or_default().arguments;
    arguments.resize(arguments.len().max(index as usize + 1), Argument::Null { size: 0 });
    arguments[index as usize] = argument;
}

unsafe fn facts(kernel: Handle) -> Option<(Handle, String, u32)> {
    if let Some(known) = lock(&KERNELS).get(&kernel).and_then(|it| it.facts.clone()) {
        return Some(known);
    }
    let facts = Some((
        value(driver::kernel_info, kernel, KERNEL_PROGRAM)?,
        driver::text(driver::kernel_info, kernel, KERNEL_NAME),
        value(driver::kernel_info, kernel, KERNEL_ARGUMENTS)?,
    ));
    lock(&KERNELS).entry(kernel).or_default().facts.clone_from(&facts);
    facts
}

/// Begins a launch with the global sizes, the local sizes and the offsets in `sizes`.
unsafe fn begin(parameters: Parameters, kernel: Handle, sizes: [&[usize]; 3]) -> Enqueue {
    let call = Call::begin();
    let (program, name, count) = facts(kernel).unwrap_or_default();
    if count_launch() {
        snapshot::start_afresh(Record::RangeBegins {});
    } else if phase() == Phase::Before && programs::may_have_variables(program) {
        set_warming_up(true);
        snapshot::start_afresh(Record::WarmUp {});
    } else if phase() == Phase::Before && programs::is_first_launch(program) {
        call.log(Record::Launched { program });
    }
    drop(call);
    Enqueue::begin(parameters, || {
        let known = lock(&KERNELS).get(&kernel).map(|known| known.arguments.clone());
        let (kernel, mut arguments) = (name, known.unwrap_or_default());
        arguments.resize(count as usize, Argument::SharedPointer {});
        let [global, local, offset] = sizes.map(<[usize]>::to_vec);
        Operation::Launch { launch: Launch { program, kernel, global, local, offset, arguments } }
    })
}

fn counted(status: i32) -> i32 {
    if status != 0 {
        uncount_launch();
    }
    status
}

hooks! {
    // A new kernel may have the address of a freed one.
    34 fn create(program: Handle, name: usize, status: usize) -> Handle {
        let kernel = forward!();
        lock(&KERNELS).remove(&kernel);
        kernel
    }
    35 fn create_all(program: Handle, room: u32, kernels: *const Handle, count: *mut u32) -> i32 {
        let mut own_count = 0;
        if count.is_null() {
            count = &raw mut own_count;
        }
        let status = forward!();
        let made = if status == 0 { slice(kernels, room.min(*count) as usize) } else { &[] };
        made.iter().for_each(|kernel| _ = lock(&KERNELS).remove(kernel));
        status
    }
    38 fn set_argument(kernel: Handle, index: u32, size: usize, bytes: *const u8) -> i32 {
        let status = forward!();
        if status == 0 && bytes.is_null() {
            set(kernel, index, Argument::Null { size });
        } else if status == 0 {
            set(kernel, index, Argument::Bytes { bytes: slice(bytes, size).to_vec() });
        }
        status
    }
    134 fn set_shared_pointer(kernel: Handle, index: u32, pointer: usize) -> i32 {
        let status = forward!();
        if status == 0 {
            set(kernel, index, Argument::SharedPointer {});
        }
        status
    }
    137 fn clone_kernel(kernel: Handle, status: usize) -> Handle {
        let (copy, mut all) = (forward!(), lock(&KERNELS));
        let arguments = all.get(&kernel).map(|known| known.arguments.clone()).unwrap_or_default();
        all.insert(copy, Kernel { arguments, facts: None });
        copy
    }
    59 fn launch(
        queue: Handle, kernel: Handle, dimensions: u32, offset: *const usize, global: *const usize,
        local: *const usize, waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        let axes = if dimensions <= 3 { dimensions as usize } else { 0 };
        let sizes = [global, local, offset].map(|sizes| slice(sizes, axes));
        counted(begin(Parameters(queue, &mut waits, &mut after, &mut event), kernel, sizes).end(forward!()))
    }
    60 fn task(queue: Handle, kernel: Handle, waits: u32, after: *const Handle, event: *mut Handle) -> i32 {
        counted(begin(Parameters(queue, &mut waits, &mut after, &mut event), kernel, [&[1], &[1], &[]]).end(forward!()))
    }
    61 fn native_kernel(
        queue: Handle, function: usize, arguments: usize, size: usize, count: u32, memories: usize,
        places: usize, waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        let enqueue = Enqueue::begin(Parameters(queue, &mut waits, &mut after, &mut event), || Operation::Marker {});
        enqueue.call.gap("native kernels (clEnqueueNativeKernel)");
        enqueue.end(forward!())
    }
}
