//! A call's way through the layer and on to `sim`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

use super::functions::FUNCTIONS;
use super::link;
use super::settings::{DUE, LAYER_VARIABLE, NEXT_DUE, ROOTS};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> usize;
}

const RTLD_NOW: c_int = 2;

pub type Function = unsafe extern "C" fn(
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
) -> u64;

struct Platform {
    /// See [`ROOTS`]. A handle points to the address of the dispatch table.
    roots: [usize; 3],
    /// The layer's functions, which keep the time of a call from counting as the host's own.
    clock: Option<[extern "C" fn(); 2]>,
}

fn platform() -> &'static Platform {
    static PLATFORM: OnceLock<Platform> = OnceLock::new();
    PLATFORM.get_or_init(|| {
        let own =
            Vec::from_iter(FUNCTIONS.iter().map(|(_, to_driver, _)| *to_driver as usize)).leak();
        // SAFETY: `sim` names its own layer.
        let (table, clock) = unsafe { load_layer(own) }.unwrap_or((own.as_ptr() as usize, None));
        Platform { roots: [table, table, relay as *const () as usize], clock }
    })
}

/// The layer's dispatch table and its clock.
unsafe fn load_layer(below: &[usize]) -> Option<(usize, Option<[extern "C" fn(); 2]>)> {
    type Init = unsafe extern "C" fn(u32, *const usize, *mut u32, *mut usize) -> i32;
    let path = CString::new(std::env::var_os(LAYER_VARIABLE)?.into_vec()).ok()?;
    // SAFETY: the layer's functions have these types.
    unsafe {
        let layer = Some(dlopen(path.as_ptr(), RTLD_NOW)).filter(|layer| !layer.is_null())?;
        let find = |name: &CStr| dlsym(layer, name.as_ptr());
        let init = transmute::<usize, Option<Init>>(find(c"clInitLayer"))?;
        let (mut entries, mut table) = (0, 0);
        let status = init(below.len() as u32, below.as_ptr(), &mut entries, &mut table);
        let [enter, leave] = [c"dovetailEnterDriver", c"dovetailLeaveDriver"]
            .map(|name| transmute::<usize, Option<extern "C" fn()>>(find(name)));
        (status == 0).then_some((table, enter.zip(leave).map(Into::into)))
    }
}

/// Calls the function at `index` of the layer's table.
pub unsafe fn layered(index: usize, [a, b, c, d, e, f, g, h, i, j, k, l, m, n]: [u64; 14]) -> u64 {
    // SAFETY: the table has a function for each of `FUNCTIONS`.
    unsafe {
        (*(platform().roots[0] as *const Function).add(index))(
            a, b, c, d, e, f, g, h, i, j, k, l, m, n,
        )
    }
}

/// Has `sim` run the function `name`, and makes the callbacks that this leads to.
pub unsafe fn driver(name: &str, arguments: [u64; 14]) -> u64 {
    // SAFETY: these take a string, and `sim` gives only callbacks that the program gave it.
    unsafe {
        match name {
            "clGetExtensionFunctionAddress" => return extension(arguments[0]),
            "clGetExtensionFunctionAddressForPlatform" => {
                let is_own = arguments[0] == platform().roots.as_ptr() as u64;
                return if is_own { extension(arguments[1]) } else { 0 };
            }
            _ => {}
        }
        let (value, mut due) = exchange(name, arguments);
        while due[0] != 0 {
            let [function, object, data] = due;
            transmute::<usize, extern "C" fn(u64, u64)>(function as usize)(object, data);
            due = exchange(NEXT_DUE, arguments).1;
        }
        value
    }
}

fn exchange(name: &str, arguments: [u64; 14]) -> (u64, [u64; 3]) {
    let (Platform { roots, clock }, mut words, mut due) = (platform(), [0; 16], [0u64; 3]);
    words[..arguments.len()].copy_from_slice(&arguments);
    (words[ROOTS], words[DUE]) = (roots.as_ptr() as u64, (&raw mut due) as u64);
    clock.inspect(|[enter, _]| enter());
    let value = link::call(name, &words);
    clock.inspect(|[_, leave]| leave());
    // SAFETY: it is a live variable, which `sim` may have written.
    (value, unsafe { (&raw const due).read_volatile() })
}

/// The address of the extension function whose name lies at `name`, or null.
unsafe fn extension(name: u64) -> u64 {
    if name == 0 {
        return 0;
    }
    // SAFETY: the caller passes a string.
    let core = match unsafe { CStr::from_ptr(name as *const c_char) }.to_bytes() {
        b"clIcdGetPlatformIDsKHR" => "clGetPlatformIDs",
        b"clGetPlatformInfo" => "clGetPlatformInfo",
        b"clCreateProgramWithILKHR" => "clCreateProgramWithIL",
        b"clGetKernelSubGroupInfoKHR" => "clGetKernelSubGroupInfo",
        b"clCreateCommandQueueWithPropertiesKHR" => "clCreateCommandQueueWithProperties",
        _ => return 0,
    };
    FUNCTIONS.iter().find(|it| it.0 == core).map_or(0, |(_, _, to_layer)| *to_layer as usize as u64)
}

function! {
    #[unsafe(no_mangle)]
    pub fn clIcdGetPlatformIDsKHR(words) {
        layered(0, words)
    }
}

/// Makes the callback of an event, which is told the status that it waited for unless the command failed.
extern "C" fn relay(
    function: extern "C" fn(u64, i32, u64),
    event: u64,
    status: i32,
    data: u64,
    outcome: i32,
) {
    function(event, if outcome < 0 { outcome } else { status }, data);
    // SAFETY: the call takes a handle alone.
    unsafe { driver("clReleaseEvent", [event; 14]) };
}
