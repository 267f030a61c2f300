//! Extension functions. Calls through their addresses pass no layer, so the program gets the address
//! of a stand-in for those that make buffers and programs. Queues are noticed when they are used.

use std::ffi::{CStr, c_char};
use std::mem::transmute;

use super::driver::{self, slice, value};
use super::log::Handle;
use super::objects::made_buffer;
use super::programs::made_from_module;
use super::recorder::{Call, gap};

const DEVICE_PLATFORM: u32 = 0x1031;
const INVALID_CONTEXT: i32 = -34;

const PROGRAM: &CStr = c"clCreateProgramWithILKHR";
const INTEL_BUFFER: &CStr = c"clCreateBufferWithPropertiesINTEL";
const NVIDIA_BUFFER: &CStr = c"clCreateBufferNV";

type CreateProgram = unsafe extern "system" fn(Handle, *const u8, usize, *mut i32) -> Handle;
/// The second and third parameters are properties and flags, which each vendor orders in its own way.
type CreateBuffer = unsafe extern "system" fn(Handle, u64, u64, usize, usize, *mut i32) -> Handle;

/// The function that the platform of `context` has under `name`. Without one, it sets `status`.
unsafe fn real(context: Handle, name: &CStr, status: *mut i32) -> Option<usize> {
    let platform = driver::first_device(context)
        .and_then(|it| value(driver::device_info, it, DEVICE_PLATFORM));
    let address = platform.map(|platform| {
        match driver::platform_extension_address(platform, name.as_ptr()) {
            0 => driver::extension_address(name.as_ptr()),
            address => address,
        }
    });
    status.as_mut().into_iter().for_each(|status| *status = INVALID_CONTEXT);
    address.filter(|address| *address != 0)
}

unsafe extern "system" fn create_program(
    context: Handle,
    module: *const u8,
    size: usize,
    status: *mut i32,
) -> Handle {
    let call = Call::begin();
    let Some(real) = real(context, PROGRAM, status) else { return 0 };
    let program = transmute::<usize, CreateProgram>(real)(context, module, size, status);
    made_from_module(&call, program, || slice(module, size))
}

unsafe extern "system" fn create_buffer<const IS_INTELS: bool>(
    context: Handle,
    first: u64,
    second: u64,
    size: usize,
    host: usize,
    status: *mut i32,
) -> Handle {
    let (call, name) = (Call::begin(), if IS_INTELS { INTEL_BUFFER } else { NVIDIA_BUFFER });
    let Some(real) = real(context, name, status) else { return 0 };
    let memory = transmute::<usize, CreateBuffer>(real)(context, first, second, size, host, status);
    made_buffer(&call, memory, size, host)
}

unsafe fn looked_up(address: usize, name: *const c_char) -> usize {
    let stand_ins = [
        (PROGRAM, create_program as *const ()),
        (INTEL_BUFFER, create_buffer::<true> as *const ()),
        (NVIDIA_BUFFER, create_buffer::<false> as *const ()),
    ];
    if address == 0 {
        return 0;
    }
    let name = driver::string(name);
    if ["clEnqueue", "clCommand"].iter().any(|start| name.starts_with(start)) {
        gap(&format!("any calls of the extension function {name}"));
    }
    let stand_in = stand_ins.iter().find(|(known, _)| known.to_bytes() == name.as_bytes());
    stand_in.map_or(address, |(_, function)| *function as usize)
}

hooks! {
    65 fn extension_address(name: *const c_char) -> usize {
        looked_up(forward!(), name)
    }
    107 fn platform_extension_address(platform: Handle, name: *const c_char) -> usize {
        looked_up(forward!(), name)
    }
}
