//! Keeps what a program registers before `main`, until its first real call.
//!
//! So a program that never uses its GPU needs no server, and a forked child can tell its own.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::link;

/// What the handle of a module points to.
#[repr(C)]
struct Module {
    wrapper: u64,
    is_initialised: AtomicBool,
}

struct Log {
    /// The first word of each is its module's handle.
    calls: Vec<(&'static str, [u64; 7])>,
    /// How many of them the server knows.
    sent: usize,
}

static LOG: Mutex<Log> = Mutex::new(Log { calls: Vec::new(), sent: 0 });
static HAS_UNSENT: AtomicBool = AtomicBool::new(false);

fn log() -> MutexGuard<'static, Log> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

fn keep(name: &'static str, words: [u64; 7]) {
    log().calls.push((name, words));
    HAS_UNSENT.store(true, SeqCst);
}

/// Calls the server, once that knows all modules.
pub fn forward(name: &str, words: &[u64]) -> u64 {
    if HAS_UNSENT.load(SeqCst) || !link::is_connected() {
        let mut log = log();
        let known = if link::is_connected() { log.sent } else { 0 };
        HAS_UNSENT.store(true, SeqCst);
        log.calls[known..].iter().for_each(|(name, words)| _ = link::call(name, words));
        log.sent = log.calls.len();
        HAS_UNSENT.store(false, SeqCst);
    }
    link::call(name, words)
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(wrapper: u64) -> u64 {
    let module = Module { wrapper, is_initialised: AtomicBool::new(false) };
    let handle = Box::into_raw(Box::new(module)) as u64;
    keep("__cudaRegisterFatBinary", [handle, wrapper, 0, 0, 0, 0, 0]);
    handle
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinaryEnd() {}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(handle: u64) {
    let mut log = log();
    let was_sent = log.calls[..log.sent].iter().filter(|(_, words)| words[0] == handle).count();
    log.calls.retain(|(_, words)| words[0] != handle);
    log.sent -= was_sent;
    if was_sent > 0 && link::is_connected() {
        link::call("__cudaUnregisterFatBinary", &[handle]);
    }
}

/// Comes before each use of a managed variable.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(module: &Module) -> u8 {
    if !module.is_initialised.load(SeqCst) {
        forward("__cudaInitModule", &[(&raw const *module) as u64]);
        module.is_initialised.store(true, SeqCst);
    }
    1
}

macro_rules! kept {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) {
            keep(stringify!($name), [a, b, c, d, e, f, 0]);
        }
    )*};
}

kept! {
    __cudaRegisterFunction __cudaRegisterVar __cudaRegisterManagedVar __cudaRegisterTexture
    __cudaRegisterSurface __cudaRegisterHostVar __cudaRegisterUnifiedTable
}
