//! The layer's own calls to what lies below it.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;
use std::sync::OnceLock;

use super::log::Handle;

static TABLE: OnceLock<Vec<usize>> = OnceLock::new();

/// Keeps the dispatch table, unless one is kept already.
pub fn connect(table: &[usize]) -> bool {
    TABLE.set(table.to_vec()).is_ok()
}

pub fn entry(index: usize) -> usize {
    TABLE.get().and_then(|table| table.get(index)).copied().unwrap_or(0)
}

macro_rules! calls {
    ($($index:literal fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[allow(clippy::too_many_arguments)]
        pub unsafe fn $name($($parameter: $type),*) -> $result {
            let call: unsafe extern "system" fn($($type),*) -> $result = std::mem::transmute(entry($index));
            call($($parameter),*)
        }
    )*};
}

calls! {
    3 fn device_info(device: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    8 fn context_info(context: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    9 fn create_queue(context: Handle, device: Handle, properties: u64, status: *mut i32) -> Handle;
    11 fn release_queue(queue: Handle) -> i32;
    12 fn queue_info(queue: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    14 fn create_buffer(context: Handle, flags: u64, size: usize, host: usize, status: *mut i32) -> Handle;
    18 fn release_memory(memory: Handle) -> i32;
    20 fn memory_info(memory: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    21 fn image_info(image: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    25 fn sampler_info(sampler: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    26 fn create_program(context: Handle, count: u32, texts: &*const u8, lengths: &usize, status: *mut i32) -> Handle;
    29 fn release_program(program: Handle) -> i32;
    30 fn build(program: Handle, count: u32, device: &Handle, options: *const c_char, notify: usize, data: usize) -> i32;
    32 fn program_info(program: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    34 fn create_kernel(program: Handle, name: *const c_char, status: *mut i32) -> Handle;
    37 fn release_kernel(kernel: Handle) -> i32;
    38 fn set_argument(kernel: Handle, index: u32, size: usize, value: &Handle) -> i32;
    39 fn kernel_info(kernel: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    42 fn event_info(event: Handle, name: u32, size: usize, out: *mut u8, len: *mut usize) -> i32;
    43 fn retain_event(event: Handle) -> i32;
    44 fn release_event(event: Handle) -> i32;
    47 fn finish(queue: Handle) -> i32;
    48 fn read(queue: Handle, memory: Handle, blocking: u32, offset: usize, size: usize, out: *mut u8, count: u32, after: *const Handle, event: *mut Handle) -> i32;
    49 fn write(queue: Handle, memory: Handle, blocking: u32, offset: usize, size: usize, host: usize, count: u32, after: *const Handle, event: *mut Handle) -> i32;
    50 fn copy(queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize, size: usize, count: u32, after: usize, event: usize) -> i32;
    54 fn copy_image(queue: Handle, from: Handle, to: Handle, origin: &[usize; 3], region: &[usize; 3], offset: usize, count: u32, after: usize, event: usize) -> i32;
    59 fn launch(queue: Handle, kernel: Handle, dimensions: u32, offset: usize, global: &usize, local: &usize, count: u32, after: usize, event: usize) -> i32;
    65 fn extension_address(name: *const c_char) -> usize;
    81 fn set_callback(event: Handle, when: i32, notify: Notify, data: usize) -> i32;
    107 fn platform_extension_address(platform: Handle, name: *const c_char) -> usize;
}

pub const CONTEXT_DEVICES: u32 = 0x1081;
pub const EXECUTION_STATUS: u32 = 0x11D3;
pub const COMPLETE: i32 = 0;
pub const RUNNING: i32 = 1;

pub type Notify = unsafe extern "system" fn(Handle, i32, usize);

/// A reference of the layer's own to an event. Dropping it calls the driver, so no lock may be held then.
pub struct Event(pub Handle);

impl Event {
    pub unsafe fn retain(event: Handle) -> Event {
        retain_event(event);
        Event(event)
    }

    /// Negative if its command has failed.
    pub unsafe fn status(&self) -> i32 {
        value(event_info, self.0, EXECUTION_STATUS).unwrap_or(-1)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        unsafe { release_event(self.0) };
    }
}

pub unsafe fn first_device(context: Handle) -> Option<Handle> {
    values(context_info, context, CONTEXT_DEVICES).first().copied()
}

pub type Query = unsafe fn(Handle, u32, usize, *mut u8, *mut usize) -> i32;

/// The answer to a query of fixed size.
pub unsafe fn value<T: Default>(query: Query, object: Handle, name: u32) -> Option<T> {
    let mut value = T::default();
    (query(object, name, size_of::<T>(), (&raw mut value).cast(), null_mut()) == 0).then_some(value)
}

/// The answer to a query of any size. It is empty if the query fails.
pub unsafe fn values<T: Default + Clone>(query: Query, object: Handle, name: u32) -> Vec<T> {
    let mut size = 0;
    query(object, name, 0, null_mut(), &mut size);
    let mut values = vec![T::default(); size.div_ceil(size_of::<T>())];
    if size == 0 || query(object, name, size, values.as_mut_ptr().cast(), null_mut()) != 0 {
        values.clear();
    }
    values
}

pub unsafe fn text(query: Query, object: Handle, name: u32) -> String {
    String::from_utf8_lossy(&values(query, object, name)).replace('\0', "")
}

/// The program's array, which is empty if its pointer is null.
pub unsafe fn slice<'a, T>(pointer: *const T, len: usize) -> &'a [T] {
    if pointer.is_null() { &[] } else { std::slice::from_raw_parts(pointer, len) }
}

pub unsafe fn bytes<'a>(pointer: *const c_char) -> &'a [u8] {
    if pointer.is_null() { &[] } else { CStr::from_ptr(pointer).to_bytes() }
}

pub unsafe fn string(pointer: *const c_char) -> String {
    String::from_utf8_lossy(bytes(pointer)).into_owned()
}
