//! Keeps what a program registers before `main`. The runtime gets nvcc's modules, and none of `sim cc`'s.

use std::sync::atomic::Ordering;

use super::messages::Image;
use super::modules::Module;
use super::runtime::{self, read, text};
use super::state::{is_forked, record_shared, scheduler};
use super::versions::FOLLOWS_12;

const FAT_BINARY: u32 = 0xBA55_ED50;

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(wrapper: u64) -> u64 {
    let is_text = read::<u32>(read(wrapper + 8)) != FAT_BINARY;
    FOLLOWS_12.fetch_or(is_text, Ordering::Relaxed);
    let handle =
        if is_text { wrapper } else { runtime::call("__cudaRegisterFatBinary", &[wrapper]) };
    let image = Image { wrapper, is_text, ..Image::default() };
    scheduler().modules.all.push(Module { handle, image, ..Module::default() });
    handle
}

/// Lets `keep` note a registration for the module in the first word.
fn register(name: &'static str, words: &[u64], keep: impl FnOnce(&mut Module)) {
    let is_text = scheduler().modules.find(words[0]).is_some_and(|module| {
        keep(module);
        module.image.is_text
    });
    if !is_text {
        runtime::call(name, words);
    }
}

macro_rules! registrations {
    ($($name:ident($a:ident) $keep:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(
            a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64,
        ) {
            let $a = [a, b, c, d, e, f, g, h, i, j];
            register(stringify!($name), &$a, $keep);
        }
    )*};
}

registrations! {
    __cudaRegisterFunction(a) |module| module.functions.push((a[1], text(a[3])));
    __cudaRegisterVar(a) |module| module.variables.push((a[1], text(a[3])));
    __cudaRegisterManagedVar(a) |module| module.managed.push((a[1], text(a[3]), a[5]));
    __cudaRegisterTexture(a) |_| ();
    __cudaRegisterSurface(a) |_| ();
    __cudaRegisterFatBinaryEnd(a) |_| ();
}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(handle: u64) {
    // The lock may have been taken when the process was copied.
    if is_forked() {
        return;
    }
    let mut scheduler = scheduler();
    let module = scheduler.modules.find(handle);
    let (is_text, managed) =
        module.map_or((false, Vec::new()), |it| (it.image.is_text, it.managed.clone()));
    // At the program's end the runtime may be gone, and nothing is left to do.
    if !scheduler.is_off {
        scheduler.interrupt();
        for place in managed.iter().map(|(pointer, ..)| read(*pointer)) {
            record_shared(&mut scheduler, Some(place));
            scheduler.memory.shared.0.remove(&place);
        }
        scheduler.replays.forget_graphs();
    }
    scheduler.modules.remove(handle);
    drop(scheduler);
    if !is_text {
        runtime::call("__cudaUnregisterFatBinary", &[handle]);
    }
}

/// Comes before each use of a managed variable.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule() -> u8 {
    scheduler().load();
    1
}
