//! Buffers and samplers, and the objects that a script has no form for.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::driver::{self, slice, value};
use super::host_area::HostArea;
use super::locks::lock;
use super::log::{Handle, Pixels, Record};
use super::range::{Phase, phase};
use super::recorder::{Call, gap};
use super::watches;

const MEMORY_FLAGS: u32 = 0x1101;
const READ_ONLY: u64 = 4;
const USE_HOST_POINTER: u64 = 8;
const SAMPLER_NORMALIZED: u32 = 0x1152;
const SAMPLER_ADDRESSING: u32 = 0x1153;
const SAMPLER_FILTER: u32 = 0x1154;

#[derive(Clone)]
pub struct Memory {
    pub size: usize,
    pub pixels: Option<Pixels>,
    /// The whole buffer that holds it, which may be itself, and where it starts there.
    pub root: Handle,
    pub offset: usize,
    /// For kernels.
    pub is_read_only: bool,
    pub contents: Contents,
    parent: Option<Handle>,
    was_asked_whether_shared: bool,
    /// The program's references, and one for each part.
    references: u32,
}

/// What the log says of the bytes in a whole buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    /// Nothing has written them.
    Undefined,
    /// They were written where the layer could not see it.
    Unknown,
    Logged,
}

static MEMORIES: Mutex<BTreeMap<Handle, Memory>> = Mutex::new(BTreeMap::new());

pub fn find(memory: Handle) -> Option<Memory> {
    lock(&MEMORIES).get(&memory).cloned()
}

impl Memory {
    /// A whole buffer, and its flags.
    unsafe fn new(memory: Handle, size: usize, pixels: Option<Pixels>) -> (Memory, u64) {
        let flags = value(driver::memory_info, memory, MEMORY_FLAGS).unwrap_or(0);
        let known = Memory {
            size,
            pixels,
            root: memory,
            offset: 0,
            is_read_only: flags & READ_ONLY != 0,
            contents: Contents::Undefined,
            parent: None,
            was_asked_whether_shared: false,
            references: 1,
        };
        (known, flags)
    }
}

/// Logs a buffer or an image, with the memory that the program gave for it.
pub unsafe fn add_memory(
    call: &Call,
    memory: Handle,
    size: usize,
    pixels: Option<Pixels>,
    host: Option<HostArea>,
) {
    let (mut known, flags) = Memory::new(memory, size, pixels.clone());
    call.log(Record::Buffer { memory, size, pixels });
    if let Some(host) = host {
        known.contents = Contents::Unknown;
        if flags & USE_HOST_POINTER != 0 {
            // The program may fill it only later.
            watches::add(memory, 0, host, false);
        } else if phase() == Phase::Within
            && let Some(payload) = host.store()
        {
            known.contents = Contents::Logged;
            call.log(Record::Contents { memory, payload });
        }
    }
    lock(&MEMORIES).insert(memory, known);
}

pub unsafe fn add_part(
    call: &Call,
    memory: Handle,
    parent: Handle,
    offset: usize,
    size: usize,
    pixels: Option<Pixels>,
) {
    let Some(outer) = find(parent) else { return };
    retain(parent);
    let own = Memory::new(memory, size, pixels.clone()).0;
    let known =
        Memory { root: outer.root, offset: outer.offset + offset, parent: Some(parent), ..own };
    lock(&MEMORIES).insert(memory, known);
    call.log(Record::Part { memory, parent, offset, size, pixels });
}

/// Notes that a logged command uses `root`. Gives it as it was, if that is the first.
pub fn touch(root: Handle) -> Option<Memory> {
    let mut memories = lock(&MEMORIES);
    let known = memories.get_mut(&root).filter(|known| known.contents != Contents::Logged)?;
    let before = known.clone();
    known.contents = Contents::Logged;
    Some(before)
}

pub fn ask_once_whether_shared(root: Handle) -> Option<Memory> {
    let mut memories = lock(&MEMORIES);
    let known = memories.get_mut(&root)?;
    (!std::mem::replace(&mut known.was_asked_whether_shared, true)).then(|| known.clone())
}

/// For when the log begins in the middle of the program.
pub fn forget_contents() {
    lock(&MEMORIES).values_mut().for_each(|known| known.contents = Contents::Unknown);
}

fn retain(memory: Handle) {
    lock(&MEMORIES).entry(memory).and_modify(|known| known.references += 1);
}

fn release(call: &Call, memory: Handle) {
    let mut memories = lock(&MEMORIES);
    let Some(known) = memories.get_mut(&memory) else { return };
    known.references -= 1;
    if known.references == 0 {
        let parent = memories.remove(&memory).and_then(|known| known.parent);
        drop(memories);
        watches::conclude(call, Some(memory));
        call.log(Record::Release { memory });
        parent.into_iter().for_each(|parent| release(call, parent));
    }
}

pub unsafe fn made_buffer(call: &Call, memory: Handle, size: usize, host: usize) -> Handle {
    if memory != 0 {
        add_memory(call, memory, size, None, (host != 0).then(|| HostArea::linear(host, size)));
    }
    memory
}

unsafe fn made_sampler(call: &Call, sampler: Handle) -> Handle {
    if sampler != 0 {
        let [normalized, addressing, filter] =
            [SAMPLER_NORMALIZED, SAMPLER_ADDRESSING, SAMPLER_FILTER]
                .map(|name| value::<u32>(driver::sampler_info, sampler, name).unwrap_or(0));
        call.log(Record::Sampler { sampler, normalized: normalized != 0, addressing, filter });
    }
    sampler
}

/// Names `what` if the driver made `object`.
pub fn unrepresented(object: Handle, what: &str) -> Handle {
    if object != 0 {
        gap(what);
    }
    object
}

hooks! {
    14 fn create_buffer(context: Handle, flags: u64, size: usize, host: usize, status: usize) -> Handle {
        made_buffer(&Call::begin(), forward!(), size, host)
    }
    146 fn create_buffer_with_properties(
        context: Handle, properties: usize, flags: u64, size: usize, host: usize, status: usize,
    ) -> Handle {
        made_buffer(&Call::begin(), forward!(), size, host)
    }
    82 fn create_sub_buffer(parent: Handle, flags: u64, kind: u32, region: *const usize, status: usize) -> Handle {
        let (call, memory) = (Call::begin(), forward!());
        if memory != 0 && let &[offset, size] = slice(region, 2) {
            add_part(&call, memory, parent, offset, size, None);
        }
        memory
    }
    17 fn retain_memory(memory: Handle) -> i32 {
        retain(memory);
        forward!()
    }
    // Logged first: once the driver has freed it, another thread may get the same handle.
    18 fn release_memory(memory: Handle) -> i32 {
        let call = Call::begin();
        release(&call, memory);
        forward!()
    }
    22 fn create_sampler(context: Handle, normalized: u32, addressing: u32, filter: u32, status: usize) -> Handle {
        made_sampler(&Call::begin(), forward!())
    }
    133 fn create_sampler_with_properties(context: Handle, properties: usize, status: usize) -> Handle {
        made_sampler(&Call::begin(), forward!())
    }
    126 fn allocate_shared(context: Handle, flags: u64, size: usize, alignment: u32) -> usize {
        unrepresented(forward!(), "shared virtual memory (clSVMAlloc)")
    }
    124 fn create_pipe(context: Handle, flags: u64, size: u32, packets: u32, properties: usize, status: usize) -> Handle {
        unrepresented(forward!(), "pipes (clCreatePipe)")
    }
    66 fn share_buffer(context: Handle, flags: u64, buffer: u32, status: usize) -> Handle {
        unrepresented(forward!(), "OpenGL buffers (clCreateFromGLBuffer)")
    }
    108 fn share_texture(context: Handle, flags: u64, target: u32, level: i32, texture: u32, status: usize) -> Handle {
        unrepresented(forward!(), "OpenGL textures (clCreateFromGLTexture)")
    }
}
