//! Contents that no logged transfer shows, and that the layer therefore reads itself.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::driver::{self, value};
use super::log::{Handle, Record};
use super::objects::{self, Contents, Memory};
use super::recorder::{Call, store};
use super::watch::Store;
use super::{gates, pending, queues, watches};

const MEMORY_CONTEXT: u32 = 0x1106;

/// Larger buffers get fresh pages of zeros from the system.
const LARGEST_PROBE: usize = 32 << 20;
const ALL_PROBES: usize = 512 << 20;

static PROBED: AtomicUsize = AtomicUsize::new(0);

/// Logs what `root` holds, if this is the first command to use it and the log does not say.
pub unsafe fn first_use(call: &Call, root: Handle, is_launch: bool) {
    let Some(known) = objects::touch(root) else { return };
    watches::start(root);
    match known.contents {
        Contents::Unknown => match contents(root, &known).and_then(|bytes| store(&bytes)) {
            Some(payload) => call.log(Record::Contents { memory: root, payload }),
            None => call.gap("the contents of a buffer that the layer could not read"),
        },
        // Programs often read back more than their kernels write.
        Contents::Undefined
            if is_launch
                && known.size <= LARGEST_PROBE
                && PROBED.fetch_add(known.size, Ordering::Relaxed) < ALL_PROBES =>
        {
            let leftovers =
                contents(root, &known).filter(|bytes| bytes.iter().any(|&byte| byte != 0));
            if let Some(payload) = leftovers.and_then(|bytes| store(&bytes)) {
                call.log(Record::Uninitialised { memory: root, payload });
            }
        }
        Contents::Undefined | Contents::Logged => {}
    }
}

/// Logs `record` once all queues are finished. What buffers hold then stands for all that came before.
pub unsafe fn start_afresh(record: Record) {
    let call = Call::begin();
    if gates::any_unset() {
        // Waiting for the queues could now block for ever.
        call.gap("commands that waited for a user event when the range of launches began");
    } else {
        queues::all().into_iter().for_each(|queue| _ = driver::finish(queue));
    }
    pending::settle(&call);
    watches::restart();
    objects::forget_contents();
    call.log(record);
}

/// Logs the host's direct stores, if the driver shows them to commands. The first to a buffer tells.
pub unsafe fn log_stores(call: &Call, stores: Vec<Store>) {
    let mut ignored = Vec::new();
    for store in stores {
        let (root, bytes) = (store.to.memory, store.to.offset..store.to.end());
        // Some drivers would make a read wait for the commands that wait for a user event.
        if !gates::any_unset()
            && let Some(known) = objects::ask_once_whether_shared(root)
            && contents(root, &known).is_some_and(|all| all.get(bytes) != Some(&store.bytes))
        {
            watches::ignore(root);
            ignored.push(root);
        }
        if !ignored.contains(&root) {
            store.log(call);
        }
    }
}

/// Reads through a copy, on a queue of its own: the host may be barred from the buffer itself.
unsafe fn contents(memory: Handle, known: &Memory) -> Option<Vec<u8>> {
    let context = value(driver::memory_info, memory, MEMORY_CONTEXT)?;
    let queue = driver::create_queue(context, driver::first_device(context)?, 0, null_mut());
    if queue == 0 {
        return None;
    }
    let copy = driver::create_buffer(context, 0, known.size, 0, null_mut());
    let mut bytes = vec![0; known.size];
    let copied = match &known.pixels {
        Some(pixels) => {
            let region = [pixels.width, pixels.height, 1];
            driver::copy_image(queue, memory, copy, &[0; 3], &region, 0, 0, 0, 0)
        }
        None => driver::copy(queue, memory, copy, 0, 0, known.size, 0, 0, 0),
    };
    // Without room for the copy, the buffer itself may still be readable.
    let from = if copied == 0 { copy } else { memory };
    let status =
        driver::read(queue, from, 1, 0, known.size, bytes.as_mut_ptr(), 0, null(), null_mut());
    driver::release_memory(copy);
    driver::release_queue(queue);
    (status == 0).then_some(bytes)
}
