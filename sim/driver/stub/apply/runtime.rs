//! The CUDA runtime behind this library: NVIDIA's, or Dovetail's under `sim capture`.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::link;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> usize;
    fn dlsym(library: usize, name: *const c_char) -> usize;
    fn dladdr(address: usize, info: &mut [*const c_char; 4]) -> c_int;
    fn dl_iterate_phdr(visit: Visit, data: &mut u64) -> c_int;
}

type Visit = extern "C" fn(&[u64; 6], usize, &mut u64) -> c_int;
type Function = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;

const NEXT: usize = usize::MAX;
const LAZY: c_int = 1;

/// A `cudaError_t`.
pub type Code = u32;
pub const INVALID_VALUE: Code = 1;

/// The arguments of a call.
pub type Words = [u64; 10];

pub fn words(given: &[u64]) -> Words {
    std::array::from_fn(|at| given.get(at).copied().unwrap_or(0))
}

fn symbol(library: usize, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends with a zero.
    Some(unsafe { dlsym(library, name.as_ptr()) }).filter(|address| *address != 0)
}

fn library() -> usize {
    static LIBRARY: OnceLock<usize> = OnceLock::new();
    *LIBRARY.get_or_init(|| {
        let settings = link::settings();
        // SAFETY: each name ends with a zero.
        let open = |name| Some(unsafe { dlopen(name, LAZY) }).filter(|library| *library != 0);
        let linked = symbol(NEXT, "cudaMalloc").and_then(|function| {
            let mut info = [std::ptr::null(); 4];
            // SAFETY: `info` is as large as a `Dl_info`, which starts with the file's name.
            (unsafe { dladdr(function, &mut info) } != 0).then(|| open(info[0]))?
        });
        let is_usable =
            |it: &usize| settings.is_simulated || symbol(*it, "dovetailDriverCall").is_none();
        let suits_driver = |library: &usize| {
            let count = symbol(*library, "cudaGetDeviceCount");
            count.is_some_and(|it| call_at(it, &[address_mut(&mut 0u32)]) as Code == 0)
        };
        let named = |name: &String| {
            open(CString::new(&name[..]).ok()?.as_ptr()).filter(is_usable).filter(suits_driver)
        };
        let found = linked.filter(is_usable).or_else(|| settings.runtimes.iter().find_map(named));
        found.unwrap_or_else(|| {
            link::refuse(
                "no CUDA runtime was found that works with this GPU's driver. Put the folder of \
                 libcudart.so.12 or libcudart.so.13 on LD_LIBRARY_PATH, or set CUDA_HOME",
            )
        })
    })
}

/// The address of the function `name`, if the runtime has it.
pub fn function(name: &'static str) -> Option<usize> {
    static KNOWN: Mutex<BTreeMap<(usize, usize), Option<usize>>> = Mutex::new(BTreeMap::new());
    let (library, key) = (library(), (name.as_ptr() as usize, name.len()));
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    *known.entry(key).or_insert_with(|| symbol(library, name))
}

pub fn required(name: &'static str) -> usize {
    function(name).unwrap_or_else(|| {
        link::refuse(format!("the program calls `{name}`, which this CUDA runtime does not have"))
    })
}

/// Calls the function `name` with arguments that are valid for it.
pub fn call(name: &'static str, arguments: &[u64]) -> u64 {
    call_at(required(name), arguments)
}

fn call_at(function: usize, arguments: &[u64]) -> u64 {
    let [a, b, c, d, e, f, g, h, i, j] = words(arguments);
    // SAFETY: it takes at most ten words, and in C's convention ignores the rest.
    let function = unsafe { std::mem::transmute::<usize, Function>(function) };
    function(a, b, c, d, e, f, g, h, i, j)
}

/// A call that the program has not made, and whose failure it must not see.
pub fn own(name: &'static str, arguments: &[u64]) -> Result<(), Code> {
    match call(name, arguments) as Code {
        0 => Ok(()),
        code => {
            call("cudaGetLastError", &[]);
            Err(code)
        }
    }
}

/// The same for a function that writes a result to the address in its first argument.
pub fn get<T: Default>(name: &'static str, rest: &[u64]) -> Result<T, Code> {
    let mut result = T::default();
    own(name, &[&[address_mut(&mut result)], rest].concat()).map(|()| result)
}

/// The calling thread's device.
pub fn device() -> u32 {
    let mut device = 0u32;
    call("cudaGetDevice", &[address_mut(&mut device)]);
    device
}

/// Does `work` with `wanted` as the calling thread's device.
pub fn on_device<T>(wanted: u32, work: impl FnOnce() -> T) -> T {
    let own = device();
    let set = |device: u32| (own != wanted).then(|| call("cudaSetDevice", &[device.into()]));
    set(wanted);
    let result = work();
    set(own);
    result
}

pub fn version() -> u32 {
    static VERSION: OnceLock<u32> = OnceLock::new();
    *VERSION.get_or_init(|| get("cudaRuntimeGetVersion", &[]).unwrap_or(0))
}

pub fn error_name(code: Code) -> String {
    text(call("cudaGetErrorName", &[code.into()]))
}

/// How many files the process has loaded so far.
pub fn files_loaded() -> u64 {
    extern "C" fn first(info: &[u64; 6], _: usize, count: &mut u64) -> c_int {
        *count = info[4];
        1
    }
    let mut count = 0;
    // SAFETY: a `dl_phdr_info` has at least six words.
    unsafe { dl_iterate_phdr(first, &mut count) };
    count
}

pub fn address<T: ?Sized>(value: &T) -> u64 {
    (&raw const *value).cast::<c_void>() as u64
}

pub fn address_mut<T: ?Sized>(value: &mut T) -> u64 {
    (&raw mut *value).cast::<c_void>() as u64
}

/// What the program has passed the address of, as the runtime would read it.
pub fn read<T>(address: u64) -> T {
    // SAFETY: the runtime's interface has a `T` there.
    unsafe { (address as *const T).read_unaligned() }
}

pub fn write<T>(address: u64, value: T) {
    // SAFETY: the runtime's interface has room for a `T` there.
    unsafe { (address as *mut T).write_unaligned(value) }
}

pub fn text(address: u64) -> String {
    // SAFETY: the runtime's interface has a C string there.
    unsafe { std::ffi::CStr::from_ptr(address as *const c_char) }.to_string_lossy().into_owned()
}
