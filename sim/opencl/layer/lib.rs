//! An OpenCL layer that logs a program's calls and passes each on to the driver.
//!
//! `build.rs` compiles it on its own, with only the standard library. It runs inside the user's
//! program, so it never panics or prints, holds no lock across a call to the driver, and reads
//! the program's data only where the system has memory.

#![allow(unsafe_code, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

use std::ffi::c_void;
use std::sync::OnceLock;

/// Defines functions that stand in for those at the given indices of the dispatch table.
/// In a body, `forward!()` calls the driver with the parameters as they then are.
macro_rules! hooks {
    ($($index:literal fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block)*) => {
        $(
            #[allow(unused_mut)]
            unsafe extern "system" fn $name($(mut $parameter: $type),*) -> $result {
                let next: unsafe extern "system" fn($($type),*) -> $result =
                    std::mem::transmute(super::driver::entry($index));
                macro_rules! forward { () => { next($($parameter),*) } }
                $body
            }
        )*

        pub fn hooks() -> Vec<(usize, *const ())> {
            vec![$(($index, $name as *const ())),*]
        }
    };
}

mod commands;
mod driver;
mod events;
mod extensions;
mod gates;
mod host_area;
mod images;
mod launches;
mod locks;
#[allow(dead_code, reason = "reading is for `sim`")]
mod log;
mod mirror;
mod objects;
mod pending;
mod predefined;
mod programs;
mod queues;
mod range;
mod recorder;
mod snapshot;
mod source;
mod system;
mod transfers;
mod variables;
mod watch;
mod watches;

const INVALID_VALUE: i32 = -30;
const LAYER_API_VERSION: u32 = 0x4240;
const LAYER_NAME: u32 = 0x4241;

static DISPATCH: OnceLock<Vec<usize>> = OnceLock::new();

/// Tells the loader the layer's version and name.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clGetLayerInfo(
    name: u32,
    size: usize,
    value: *mut u8,
    size_out: *mut usize,
) -> i32 {
    let answer: &[u8] = match name {
        LAYER_API_VERSION => &100u32.to_ne_bytes(),
        LAYER_NAME => b"dovetail-capture\0",
        _ => return INVALID_VALUE,
    };
    if !value.is_null() {
        if size < answer.len() {
            return INVALID_VALUE;
        }
        value.copy_from(answer.as_ptr(), answer.len());
    }
    if !size_out.is_null() {
        *size_out = answer.len();
    }
    0
}

/// Takes the table of the next layer or the driver, and gives this layer's.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayer(
    entries: u32,
    target: *const usize,
    entries_out: *mut u32,
    dispatch_out: *mut *const usize,
) -> i32 {
    // A second loader in the process has a table of its own, which one set of hooks cannot serve.
    if !driver::connect(driver::slice(target, entries as usize)) {
        recorder::gap("calls through a second OpenCL loader in the same process");
        return INVALID_VALUE;
    }
    let dispatch = DISPATCH.get_or_init(|| {
        let mut table = driver::slice(target, entries as usize).to_vec();
        let topics = [
            queues::hooks,
            extensions::hooks,
            objects::hooks,
            programs::hooks,
            launches::hooks,
            transfers::hooks,
            images::hooks,
            events::hooks,
        ];
        if recorder::start() {
            system::pthread_atfork(locks::before_fork, locks::after_fork_in_parent, forked);
            system::atexit(exiting);
            for (index, hook) in topics.into_iter().flat_map(|hooks| hooks()) {
                table
                    .get_mut(index)
                    .filter(|entry| **entry != 0)
                    .into_iter()
                    .for_each(|entry| *entry = hook as usize);
            }
        }
        table
    });
    (*entries_out, *dispatch_out) = (dispatch.len() as u32, dispatch.as_ptr());
    0
}

/// A child's log begins with the objects that it inherits, and with none of its parent's commands.
extern "C" fn forked() {
    locks::after_fork_in_child();
    if !locks::is_held() {
        recorder::forked();
        pending::forked();
        watches::restart();
        objects::forget_contents();
        range::set_warming_up(false);
    }
}

extern "C" fn exiting() {
    if !locks::is_held() {
        watches::conclude(&recorder::Call::begin(), None);
    }
}

/// For a driver that loads the layer itself: until [`dovetailLeaveDriver`], time is not the host's.
#[unsafe(no_mangle)]
pub extern "C" fn dovetailEnterDriver() {
    recorder::enter();
}

/// Ends what [`dovetailEnterDriver`] began.
#[unsafe(no_mangle)]
pub extern "C" fn dovetailLeaveDriver() {
    recorder::leave();
}

/// The entry point of newer loaders.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayerWithProperties(
    entries: u32,
    target: *const usize,
    entries_out: *mut u32,
    dispatch_out: *mut *const usize,
    _properties: *const c_void,
) -> i32 {
    clInitLayer(entries, target, entries_out, dispatch_out)
}

/// The log is written as calls happen, so nothing is left to do.
#[unsafe(no_mangle)]
pub extern "system" fn clDeinitLayer() -> i32 {
    0
}
