//! Contents that no logged transfer shows, and that the layer therefore reads itself.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::driver::{self, value, values};
use super::events;
use super::log::{Handle, Record};
use super::objects::{MEMORIES, Memory, QUEUES, touch};
use super::recorder::{Call, Phase, lock, phase, store};

const MEMORY_CONTEXT: u32 = 0x1106;
const CONTEXT_DEVICES: u32 = 0x1081;

/// Larger buffers get fresh pages of zeros from the system.
const LARGEST_PROBE: usize = 32 << 20;
const ALL_PROBES: usize = 512 << 20;

static PROBED: AtomicUsize = AtomicUsize::new(0);

/// Logs what lies in a buffer that nothing has written, before a kernel first takes it. Programs
/// often read back more than their kernels write.
pub unsafe fn probe(memory: Handle) {
    let Some((memory, known)) = touch(memory) else { return };
    if phase() == Phase::Within
        && known.size <= LARGEST_PROBE
        && PROBED.fetch_add(known.size, Ordering::Relaxed) < ALL_PROBES
    {
        let call = Call::begin();
        let leftovers =
            contents(memory, &known).filter(|bytes| bytes.iter().any(|&byte| byte != 0));
        if let Some(payload) = leftovers.and_then(|bytes| store(&bytes)) {
            call.log(Record::Uninitialised { memory, payload });
        }
    }
}

/// Logs all buffers at the first recorded launch. They stand for all that came before.
pub unsafe fn take() {
    let call = Call::begin();
    if events::any_unset() {
        // Waiting for the queues could now block for ever.
        call.gap("commands that waited for a user event when the range of launches began");
    } else {
        let queues = lock(&QUEUES).clone();
        queues.into_keys().for_each(|queue| _ = driver::finish(queue));
    }
    let memories = lock(&MEMORIES).clone();
    for (memory, known) in memories.into_iter().filter(|(_, known)| known.parent.is_none()) {
        touch(memory);
        match contents(memory, &known).and_then(|bytes| store(&bytes)) {
            Some(payload) => call.log(Record::Contents { memory, payload }),
            None => call.gap("a buffer that could not be read when the range of launches began"),
        }
    }
}

/// Reads through a copy, on a queue of its own: the host may be barred from the buffer itself.
unsafe fn contents(memory: Handle, known: &Memory) -> Option<Vec<u8>> {
    let context = value(driver::memory_info, memory, MEMORY_CONTEXT)?;
    let device = *values::<Handle>(driver::context_info, context, CONTEXT_DEVICES).first()?;
    let queue =
        Some(driver::create_queue(context, device, 0, null_mut())).filter(|&queue| queue != 0)?;
    let copy = driver::create_buffer(context, 0, known.size, 0, null_mut());
    let mut bytes = vec![0; known.size];
    let copied = match &known.pixels {
        Some(pixels) => driver::copy_image(
            queue,
            memory,
            copy,
            &[0; 3],
            &[pixels.width, pixels.height, 1],
            0,
            0,
            0,
            0,
        ),
        None => driver::copy(queue, memory, copy, 0, 0, known.size, 0, 0, 0),
    };
    let read = copied == 0
        && driver::read(queue, copy, 1, 0, known.size, bytes.as_mut_ptr(), 0, 0, 0) == 0;
    driver::release_memory(copy);
    driver::release_queue(queue);
    read.then_some(bytes)
}
